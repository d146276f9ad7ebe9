import { readFileSync } from "node:fs";
import {
  folderOf,
  isConfiguration,
  isInside,
  isOverride,
  resolveWithin,
} from "../../registry/domain/modules/module-paths.ts";
import type { LocalFile } from "../archives/folder-walk.ts";

const COMMENT_LINE = /^[ \t]*(#|\/\/).*/gm;
/** As far as the path is spelled out. What `archive_file` writes to its `output_path` is no input. */
const MODULE_PATH = /(?<output>\boutput_path"?\s*[=:]\s*")?\$\{\s*path\.module\s*\}\/(?<path>[^"'$%*\s\\]+)/g;

/** The paths that a folder's configuration reads through `${path.module}`, each with a file that names it. */
export function pathsRead(files: ReadonlyMap<string, LocalFile>, folders: ReadonlySet<string>): Map<string, string> {
  const [read, written] = [new Map<string, string>(), new Set<string>()];
  for (const [file, { location }] of files) {
    if (!isConfiguration(file) || !folders.has(folderOf(file))) continue;
    const text = readFileSync(location, "utf8").replace(COMMENT_LINE, "");
    for (const { groups: { output, path = "" } = {} } of text.matchAll(MODULE_PATH)) {
      const target = resolveWithin(folderOf(file), path.normalize());
      if (target && output) written.add(target);
      else if (target) read.set(target, file);
    }
  }
  return new Map([...read].filter(([path]) => !written.has(path)));
}

/** The first of the paths left out that the configuration in these folders needs, and how. */
export function findNeeded(
  leftOut: readonly string[],
  files: ReadonlyMap<string, LocalFile>,
  folders: ReadonlySet<string>,
): { path: string; need: string } | undefined {
  const read = leftOut.length > 0 ? [...pathsRead(files, folders)] : [];
  for (const path of leftOut) {
    const bare = path.replace(/\/$/, "");
    if ([...folders].some((folder) => isInside(folder, bare))) return { path, need: "the module calls it" };
    // An override file is meant to stay on one machine.
    if (isConfiguration(path) && !isOverride(path) && folders.has(folderOf(path)))
      return { path, need: "it is part of the configuration" };
    const reader = read.find(([target]) => isInside(target, bare.normalize()));
    if (reader) return { path, need: `${reader[1]} reads it` };
  }
  return undefined;
}
