// Paths within a module's package. They have `/` between segments, and the top folder is "".

export function folderOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

export const pathIn = (folder: string, name: string): string => (folder === "" ? name : `${folder}/${name}`);

/** Whether a path is this folder, or in it. */
export const isInside = (path: string, folder: string): boolean => folder === "" || `${path}/`.startsWith(`${folder}/`);

export function fileNameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** Where a relative path leads from a folder, or undefined if that is outside the package. */
export function resolveWithin(folder: string, relative: string): string | undefined {
  const segments: string[] = [];
  for (const segment of `${folder}/${relative}`.split(/[/\\]/)) {
    if (segment === "" || segment === ".") continue;
    if (segment !== "..") segments.push(segment);
    else if (segments.pop() === undefined) return undefined;
  }
  return segments.join("/");
}

/** A path as seen from a folder, or undefined if it is not inside. */
export function pathUnder(folder: string | undefined, path: string): string | undefined {
  if (!folder) return path;
  return isInside(path, folder) ? path.slice(folder.length + 1) : undefined;
}

export function isLocalSource(source: string): boolean {
  return /^\.\.?([/\\]|$)/.test(source);
}

/** Whether clients load this file. They pass over hidden ones. */
export function isConfiguration(path: string): boolean {
  return /^[^.].*\.(tf|tofu)(\.json)?$/.test(fileNameOf(path));
}

/** State and working folders hold secrets, so no module may carry them. */
export function isNeverPublished(path: string): boolean {
  const segments = path.toLowerCase().split("/");
  if (isConfiguration(path)) segments.pop();
  return segments.some((segment) => /^\.(git|terraform|terragrunt-cache)$|\.tfstate(\.|$)/.test(segment));
}

/** The folders that users of a module call: its root, and by convention those in `modules/`. */
export function entryFolders(folders: Iterable<string>, root: string): string[] {
  const submodules = resolveWithin(root, "modules");
  return [...folders].filter((folder) => folder === root || folderOf(folder) === submodules);
}

/** Whether a path is among a module's examples, tests, docs or hidden files, which its configuration does not read. */
export function isAuxiliary(path: string, root: string): boolean {
  const inner = root !== "" && path.startsWith(`${root}/`) ? path.slice(root.length) : path;
  return /(^|\/)(\.|(examples?|tests?|docs?)(\/|$))|\.md$/i.test(inner);
}

export const isOverride = (path: string): boolean => /(^|[/\\_])override\.(tf|tofu)(\.json)?$/.test(path);

/** As OpenTofu loads a folder: `x.tofu` hides `x.tf`, and override files come last. */
export function inLoadOrder(paths: string[]): string[] {
  const all = new Set(paths);
  const isHidden = (path: string): boolean =>
    /\.tf(\.json)?$/.test(path) && all.has(path.replace(/\.tf(?=(\.json)?$)/, ".tofu"));
  const loaded = paths.filter((path) => !isHidden(path)).sort();
  return [...loaded.filter((path) => !isOverride(path)), ...loaded.filter(isOverride)];
}
