import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { memoize, uniq } from "es-toolkit";
import ignore, { type Ignore } from "ignore";
import { type Bytes, decodeText, readAll } from "../../registry/domain/bytes.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { needsOfFile, needsOfFolder } from "../../registry/domain/modules/module-needs.ts";
import {
  entryFolders,
  folderOf,
  isAuxiliary,
  isConfiguration,
  isLocalSource,
  isNeverPublished,
  resolveWithin,
} from "../../registry/domain/modules/module-paths.ts";
import { UPLOAD_LIMITS } from "../../registry/domain/publication.ts";
import { FolderWalk, type LocalFile, packFiles } from "../archives/folder-walk.ts";
import { isFolder, pathWithin } from "../paths.ts";

interface ModuleFiles {
  /** By path in the archive, in order. */
  files: Map<string, LocalFile>;
  /** The module's folder in the archive. It is the top one, unless the module calls others beside it. */
  root: string;
  /** The links that were not followed, by their paths from the boundary. */
  leftOut: string[];
}

const IGNORE_FILE = ".terraformignore";
const refused = (message: string): RegistryError => new RegistryError("invalid-file", message);
const isInside = (path: string, folder: string): boolean => folder === "" || `${path}/`.startsWith(`${folder}/`);

/** Nothing outside it is ever packed: the git repository, or without one the current folder. */
function boundaryOf(folder: string): string {
  for (let above = folder; above !== dirname(above); above = dirname(above)) {
    if (existsSync(join(above, ".git"))) return above;
  }
  const current = realpathSync(".");
  return current !== dirname(current) && pathWithin(current, folder) !== undefined ? current : folder;
}

/** As with .gitignore, the nearest file that has a rule for a path decides. */
function ignoreRules(boundary: string): (path: string) => boolean {
  const rulesIn = memoize((folder: string): Ignore | undefined => {
    const file = join(boundary, folder, IGNORE_FILE);
    if (!existsSync(file)) return undefined;
    // Terraform trims each line, where git keeps leading spaces.
    const lines = decodeText(readFileSync(file), file).split(/[\r\n]+/);
    return ignore({ ignorecase: false, allowRelativePaths: true }).add(lines.map((line) => line.trim()));
  });
  return (path) => {
    for (let folder = folderOf(path.replace(/\/$/, "")); ; folder = folderOf(folder)) {
      const verdict = rulesIn(folder)?.test(folder === "" ? path : path.slice(folder.length + 1));
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
      if (folder === "") return false;
    }
  };
}

/** The folders that a folder's configuration calls by a local path. The gate judges one that the root can do without. */
function calledFrom({ files, boundary }: FolderWalk, folder: string, isNeeded: boolean): string[] {
  const configuration = [...files].filter(([path]) => folderOf(path) === folder && isConfiguration(path));
  const needs = configuration.map(([path, { location, size }]) => {
    if (size > UPLOAD_LIMITS.configurationFileBytes) {
      const limit = describeBytes(UPLOAD_LIMITS.configurationFileBytes);
      throw new RegistryError("too-large", `${path} is over ${limit}. Split it.`);
    }
    const bytes = readFileSync(location);
    const needs = needsOfFile(path, bytes);
    // The most likely fault is named before anything is uploaded.
    if (isNeeded && needs.fault) decodeText(bytes, path);
    return [path, needs] as const;
  });
  return needsOfFolder(new Map(needs)).calls.flatMap(({ name, source = "", isComputed }) => {
    if (isComputed || !isLocalSource(source)) return [];
    const target = resolveWithin(folder, source);
    if (target !== undefined && existsSync(join(boundary, target))) return [target];
    if (!isNeeded) return [];
    throw refused(
      `The module ${quoted(name)} comes from ${quoted(source)}, which is no folder within ${boundary}. Correct the path, or run this in a folder that holds both.`,
    );
  });
}

/** What `publish module` packs: a folder, and the local modules that it calls. */
export function listModuleFiles(folder: string): ModuleFiles {
  if (!isFolder(folder)) {
    throw new RegistryError("not-found", `${folder} is not a folder. Name the one that holds the module's .tf files.`);
  }
  const boundary = boundaryOf(realpathSync(folder));
  const root = pathWithin(boundary, realpathSync(folder)) ?? "";
  const leftOut: string[] = [];
  const walk = new FolderWalk(boundary, {
    isForbidden: isNeverPublished,
    isIgnored: ignoreRules(boundary),
    remedy: `Leave some out with ${IGNORE_FILE}.`,
    onBadLink: (path) => void leftOut.push(path),
  });
  walk.add(root);
  let top = root;
  function follow(entries: string[], isNeeded: boolean): Set<string> {
    const reached = new Set(entries);
    for (const caller of reached) {
      for (const called of calledFrom(walk, caller, isNeeded)) {
        if (!reached.has(called) && !isInside(called, root)) walk.add(called);
        while (!isInside(called, top)) top = folderOf(top);
        reached.add(called);
      }
    }
    return reached;
  }
  const needed = follow([root], true);
  follow(
    entryFolders([...walk.files.keys()].map(folderOf), root).filter((entry) => !needed.has(entry)),
    false,
  );
  const isLoaded = (path: string): boolean => needed.has(path) || (isConfiguration(path) && needed.has(folderOf(path)));
  const link = leftOut.find((path) => isLoaded(path) || !isAuxiliary(path, root));
  if (link !== undefined) {
    throw refused(
      `${link} is a link that loops, is broken, or leads to state or out of ${boundary}. Remove it, or name it in ${IGNORE_FILE}.`,
    );
  }
  return { files: walk.filesFrom(top), root: root.slice(top ? top.length + 1 : 0), leftOut: uniq(leftOut) };
}

const GZIP_SYSTEM_BYTE = 9;
const UNKNOWN_SYSTEM = 255;

function tooLarge({ files }: ModuleFiles, limit: string): RegistryError {
  const largest = [...files].sort(([, a], [, b]) => b.size - a.size).slice(0, 3);
  const named = largest.map(([path, { size }]) => `${path} (${describeBytes(size)})`).join(", ");
  return new RegistryError(
    "too-large",
    `The module is over the limit of ${limit}. Leave files out with .terraformignore. The largest: ${named}.`,
  );
}

export async function packModule(module: ModuleFiles): Promise<Bytes> {
  const { requestBytes, moduleUnpackedBytes } = UPLOAD_LIMITS;
  const unpackedBytes = [...module.files.values()].reduce((total, { size }) => total + size, 0);
  if (unpackedBytes > moduleUnpackedBytes) throw tooLarge(module, describeBytes(moduleUnpackedBytes));
  const archive = await readAll(packFiles(module.files), requestBytes, "The archive").catch((error: unknown) => {
    throw error instanceof RegistryError ? tooLarge(module, `${describeBytes(requestBytes)} packed`) : error;
  });
  archive[GZIP_SYSTEM_BYTE] = UNKNOWN_SYSTEM;
  return archive;
}
