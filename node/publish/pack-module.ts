import { existsSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { memoize, uniq } from "es-toolkit";
import { type Bytes, decodeText, readAll } from "../../registry/domain/bytes.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { needsOfFile, needsOfFolder } from "../../registry/domain/modules/module-needs.ts";
import {
  entryFolders,
  fileNameOf,
  folderOf,
  isAuxiliary,
  isConfiguration,
  isInside,
  isLocalSource,
  isNeverPublished,
  resolveWithin,
} from "../../registry/domain/modules/module-paths.ts";
import { UPLOAD_LIMITS } from "../../registry/domain/publication.ts";
import { FolderWalk, type LocalFile, packFiles } from "../archives/folder-walk.ts";
import { isFolder, pathWithin } from "../paths.ts";
import { GitIgnores, repositoryAbove } from "./git-ignores.ts";
import { ignoreRules } from "./ignore-rules.ts";
import { findNeeded, pathsRead } from "./needed-files.ts";

export interface ModuleFiles {
  /** By path in the archive, in order. */
  files: Map<string, LocalFile>;
  /** The module's folder in the archive. It is the top one, unless the module calls others beside it. */
  root: string;
  /** The folders that were looked into, and the paths beside it that it reads. From the boundary. */
  reached: string[];
  /** The links that were not followed, by their paths from the boundary. */
  leftOut: string[];
  /** What git ignores, by the same paths. A folder's ends in a slash. */
  ignored: string[];
  /** Why git could not say which files it tracks. */
  gitProblem?: string;
}

const IGNORE_FILE = ".terraformignore";
const refused = (message: string): RegistryError => new RegistryError("invalid-file", message);

/** Nothing outside it is ever packed: the git repository, or without one the current folder. */
function boundaryOf(folder: string): string {
  const repository = repositoryAbove(folder);
  if (repository !== undefined) return repository;
  const current = realpathSync(".");
  return current !== dirname(current) && pathWithin(current, folder) !== undefined ? current : folder;
}

/** Where a path that --include names is, from the boundary. A link stays a link. */
function includedPath(boundary: string, name: string): string {
  const location = resolve(name);
  const path = existsSync(location)
    ? pathWithin(boundary, join(realpathSync(dirname(location)), basename(location)))
    : undefined;
  if (path !== undefined) return path.normalize();
  throw new RegistryError(
    "not-found",
    `--include names ${location}, which is nothing within ${boundary}. Generate it first, or correct the path.`,
  );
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

/** Adds a path that the configuration spells out. If there is no such, its name goes on in an expression. */
function addRead(walk: FolderWalk, path: string): void {
  const [folder, name, isWhole] = [folderOf(path), fileNameOf(path), existsSync(join(walk.boundary, path))];
  if (isFolder(join(walk.boundary, folder)))
    walk.add(folder, (other) => (isWhole ? other === name : other.startsWith(name)));
}

/**
 * What `publish module` packs: a folder, and the local modules that it calls, less what git ignores. `withFilesRead`
 * adds what they name after `${path.module}/../`, unless that holds the whole module.
 */
export function listModuleFiles(
  folder: string,
  include: readonly string[] = [],
  { withFilesRead = false } = {},
): ModuleFiles {
  if (!isFolder(folder)) {
    throw new RegistryError("not-found", `${folder} is not a folder. Name the one that holds the module's .tf files.`);
  }
  const boundary = boundaryOf(realpathSync(folder));
  const root = pathWithin(boundary, realpathSync(folder)) ?? "";
  const leftOut: string[] = [];
  const ignored: string[] = [];
  const git = new GitIgnores(boundary, root);
  const included = include.map((name) => includedPath(boundary, name));
  const used = new Set<string>();
  function isIncluded(path: string): boolean {
    const named = included.filter((one) => isInside(path.normalize(), one));
    for (const one of named) used.add(one);
    return named.length > 0;
  }
  const matches = ignoreRules(boundary, IGNORE_FILE);
  const isIgnored: (path: string) => boolean = memoize((path: string) => {
    const above = folderOf(path.replace(/\/$/, ""));
    return matches(path) || (above !== "" && isIgnored(`${above}/`));
  });
  const walk = new FolderWalk(boundary, {
    isForbidden: isNeverPublished,
    isIgnored,
    isLeftOut(path, entry, target = entry) {
      if ([path, target].filter(isIncluded).length > 0 || !(git.has(entry) || git.has(target))) return false;
      // The walk must pass through an ignored folder to reach what is included in it.
      if (path.endsWith("/") && included.some((one) => one.startsWith(path.normalize()))) return false;
      ignored.push(path);
      return true;
    },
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
  const offered = follow(
    entryFolders([...walk.files.keys()].map(folderOf), root).filter((entry) => !needed.has(entry)),
    false,
  );
  const loaded = new Set([...needed, ...offered]);
  const read = [...(withFilesRead ? pathsRead(walk.files, loaded).keys() : [])].filter(
    (path) => !isInside(path, root) && !isInside(root, path),
  );
  for (const path of read) {
    const before = walk.files.size;
    addRead(walk, path);
    while (walk.files.size > before && !isInside(path, top)) top = folderOf(top);
  }
  const isLoaded = (path: string): boolean => needed.has(path) || (isConfiguration(path) && needed.has(folderOf(path)));
  const link = leftOut.find((path) => isLoaded(path) || !isAuxiliary(path, root));
  if (link !== undefined) {
    throw refused(
      `${link} is a link that loops, is broken, or leads to state or out of ${boundary}. Remove it, or name it in ${IGNORE_FILE}.`,
    );
  }
  const unused = included.find((path) => !used.has(path) && !isInside(root.normalize(), path));
  if (unused !== undefined) {
    throw refused(
      `--include names ${unused}, which cannot be packed: it is outside the module, is state, or is named in ${IGNORE_FILE}.`,
    );
  }
  const missing = findNeeded(ignored, walk.files, loaded);
  if (missing) {
    const path = relative(".", join(boundary, missing.path));
    const doubt = git.problem ? ` Git could not say whether it is tracked: ${git.problem}.` : "";
    throw refused(
      `${missing.path} is ignored, but ${missing.need}. Pack it with --include ${quoted(path)}, or name it in ${IGNORE_FILE} to publish without it.${doubt}`,
    );
  }
  return {
    files: walk.filesFrom(top),
    root: root.slice(top ? top.length + 1 : 0),
    reached: [...walk.folders, ...read],
    leftOut: uniq(leftOut),
    ignored: uniq(ignored).sort(),
    gitProblem: git.problem,
  };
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
