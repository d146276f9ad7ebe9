import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { decodeText } from "../../registry/domain/bytes.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { needsOfFile, needsOfFolder } from "../../registry/domain/modules/module-needs.ts";
import {
  entryFolders,
  folderOf,
  isConfiguration,
  isLocalSource,
  isNeverPublished,
  resolveWithin,
} from "../../registry/domain/modules/module-paths.ts";
import { UPLOAD_LIMITS } from "../../registry/domain/publication.ts";

export interface ModuleFile {
  location: string;
  size: number;
  isExecutable: boolean;
}

export interface ModuleFiles {
  /** By path in the archive, in order. */
  files: Map<string, ModuleFile>;
  /** The module's folder in the archive. It is the top one, unless the module calls others beside it. */
  root: string;
}

const IGNORE_FILE = ".terraformignore";
const refused = (message: string): RegistryError => new RegistryError("invalid-file", message);
const isInside = (path: string, folder: string): boolean => folder === "" || `${path}/`.startsWith(`${folder}/`);

function pathWithin(folder: string, location: string): string | undefined {
  const path = relative(folder, location).split(sep).join("/");
  return isAbsolute(path) || isInside(path, "..") ? undefined : path;
}

/** Nothing outside it is ever packed: the git repository, or without one the current folder. */
function boundaryOf(folder: string): string {
  for (let above = folder; above !== dirname(above); above = dirname(above)) {
    if (existsSync(join(above, ".git"))) return above;
  }
  const current = realpathSync(".");
  return current !== dirname(current) && pathWithin(current, folder) !== undefined ? current : folder;
}

/** Gathers files by their paths from the boundary. */
class Gatherer {
  readonly files = new Map<string, ModuleFile>();
  readonly #boundary: string;
  readonly #rules = new Map<string, Ignore | undefined>();

  constructor(boundary: string) {
    this.#boundary = boundary;
  }

  addFolder(folder: string, above: readonly string[] = []): void {
    const real = realpathSync(join(this.#boundary, folder));
    const target = pathWithin(this.#boundary, real);
    if (target === undefined || above.includes(real)) throw this.#badLink(folder);
    for (const name of readdirSync(real)) {
      const path = folder === "" ? name : `${folder}/${name}`;
      if (isNeverPublished(path) || this.#isIgnored(path)) continue;
      const stats = statSync(join(real, name), { throwIfNoEntry: false });
      if (stats?.isDirectory() && this.#isIgnored(`${path}/`)) continue;
      const location = stats && realpathSync(join(real, name));
      const linked = location && pathWithin(this.#boundary, location);
      if (!stats || !location || linked === undefined || isNeverPublished(linked)) throw this.#badLink(path);
      if (stats.isDirectory()) this.addFolder(path, [...above, real]);
      else if (stats.isFile())
        this.files.set(path, { location, size: stats.size, isExecutable: (stats.mode & 0o100) !== 0 });
      if (this.files.size > UPLOAD_LIMITS.moduleFiles) {
        throw new RegistryError(
          "too-large",
          `The module has over ${UPLOAD_LIMITS.moduleFiles} files. Leave some out with ${IGNORE_FILE}.`,
        );
      }
    }
  }

  /** The folders that a folder's configuration calls by a local path. */
  calledFrom(folder: string): string[] {
    const configuration = [...this.files].filter(([path]) => folderOf(path) === folder && isConfiguration(path));
    const needs = configuration.map(([path, { location, size }]) => {
      if (size > UPLOAD_LIMITS.configurationFileBytes) {
        const limit = describeBytes(UPLOAD_LIMITS.configurationFileBytes);
        throw new RegistryError("too-large", `${path} is over ${limit}. Split it.`);
      }
      const bytes = readFileSync(location);
      // Otherwise the modules that it calls would be missing from the archive.
      decodeText(bytes, path);
      return [path, needsOfFile(path, bytes)] as const;
    });
    return needsOfFolder(new Map(needs)).calls.flatMap(({ name, source = "", isComputed }) => {
      if (isComputed || !isLocalSource(source)) return [];
      const target = resolveWithin(folder, source);
      if (target !== undefined && existsSync(join(this.#boundary, target))) return [target];
      throw refused(
        `The module ${quoted(name)} comes from ${quoted(source)}, which is no folder within ${this.#boundary}. Correct the path, or run this in a folder that holds both.`,
      );
    });
  }

  /** As with .gitignore, the nearest file that has a rule for the path decides. */
  #isIgnored(path: string): boolean {
    for (let folder = folderOf(path.replace(/\/$/, "")); ; folder = folderOf(folder)) {
      const verdict = this.#rulesIn(folder)?.test(folder === "" ? path : path.slice(folder.length + 1));
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
      if (folder === "") return false;
    }
  }

  #rulesIn(folder: string): Ignore | undefined {
    if (!this.#rules.has(folder)) {
      const file = join(this.#boundary, folder, IGNORE_FILE);
      // Terraform trims each line, where git keeps leading spaces.
      const lines = existsSync(file)
        ? decodeText(readFileSync(file), file)
            .split(/[\r\n]+/)
            .map((line) => line.trim())
        : undefined;
      this.#rules.set(folder, lines && ignore({ ignorecase: false, allowRelativePaths: true }).add(lines));
    }
    return this.#rules.get(folder);
  }

  #badLink(path: string): RegistryError {
    return refused(
      `${path} is a link that loops, is broken, or leads to state or out of ${this.#boundary}. Remove it, or name it in ${IGNORE_FILE}.`,
    );
  }
}

/** What `publish module` packs: a folder, and the local modules that it calls. Links are replaced by their content. */
export function listModuleFiles(folder: string): ModuleFiles {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new RegistryError("not-found", `${folder} is not a folder. Name the one that holds the module's .tf files.`);
  }
  const boundary = boundaryOf(realpathSync(folder));
  const root = pathWithin(boundary, realpathSync(folder)) ?? "";
  const gatherer = new Gatherer(boundary);
  gatherer.addFolder(root);
  const reached = new Set(entryFolders([...gatherer.files.keys()].map(folderOf), root));
  let top = root;
  for (const caller of reached) {
    for (const called of gatherer.calledFrom(caller)) {
      if (!reached.has(called) && !isInside(called, root)) gatherer.addFolder(called);
      while (!isInside(called, top)) top = folderOf(top);
      reached.add(called);
    }
  }
  const fromTop = (path: string): string => (top === "" ? path : path.slice(top.length + 1));
  const files = [...gatherer.files].map(([path, file]) => [fromTop(path), file] as const);
  return { files: new Map(files.sort(([a], [b]) => (a < b ? -1 : 1))), root: fromTop(root) };
}
