import { bytesOf } from "../domain/bytes.ts";
import { configurationText } from "../domain/hcl/encoding.ts";
import { groupBy } from "../domain/lists.ts";
import {
  entryFolders,
  folderOf,
  isAuxiliary,
  isConfiguration,
  isLocalSource,
  pathIn,
  resolveWithin,
} from "../domain/modules/module-paths.ts";
import { pathsUpIn } from "../domain/modules/paths-up.ts";
import { UPLOAD_LIMITS } from "../domain/publication.ts";
import { Refusal } from "../domain/refusal.ts";
import { inTurns, isTurnOver, pauseAfter, type Work } from "../domain/turns.ts";
import type { ModuleFiles } from "./module-files.ts";

// Which files of a repository one module in it needs.

/** Links can put one file's paths into any number of folders. Stated in docs/reference/limits.md. */
const MOST_PATHS = 200_000;

/** For each folder with configuration, the files and folders that it names by `..`. */
async function pathsNamed({ entries, flat }: ModuleFiles): Promise<Map<string, string[]>> {
  const configuration = [...flat.files].filter(([path]) => isConfiguration(path));
  const byPosition = groupBy(configuration, ([, { position }]) => position);
  const named = new Map<string, string[]>();
  let [position, count] = [0, 0];
  for await (const { name, size, open } of entries()) {
    const copies = byPosition.get(position++) ?? [];
    if (copies.length === 0 || size > UPLOAD_LIMITS.configurationFileBytes) continue;
    const text = await inTurns(configurationText(await bytesOf(open())));
    const paths = await inTurns(pathsUpIn(text, { isJson: name.endsWith(".json") }));
    // A long path takes as much work as several.
    for (const { length } of paths) count += copies.length * Math.ceil(length / 200);
    if (count > MOST_PATHS)
      throw new Refusal("too-large", `Its configuration names over ${MOST_PATHS} paths by "..". Name fewer.`);
    for (const folder of copies.map(([path]) => folderOf(path))) {
      const targets = named.get(folder) ?? [];
      named.set(folder, targets);
      for (const path of paths) {
        const target = resolveWithin(folder, path);
        if (target !== undefined && (flat.files.has(target) || flat.folders.has(target))) targets.push(target);
        await pauseAfter(5);
      }
    }
    await pauseAfter(size / 100);
  }
  return named;
}

/** The files and folders to take whole. */
function* extentOf({ flat, folders }: ModuleFiles, named: Map<string, string[]>, root: string): Work<Set<string>> {
  const extent = new Set([root, ...entryFolders(folders.keys(), root)]);
  for (const folder of extent) {
    const children = [...(flat.folders.get(folder)?.children.keys() ?? [])];
    // Examples and tests often name all kinds of things, so they count only if something calls them.
    const inner = children.filter((name) => !isAuxiliary(`${name}/`, "")).map((name) => pathIn(folder, name));
    const called = (folders.get(folder)?.calls ?? []).flatMap(({ source = "" }) =>
      isLocalSource(source) ? (resolveWithin(folder, source) ?? []) : [],
    );
    for (const path of [...inner, ...called, ...(named.get(folder) ?? [])]) {
      extent.add(path);
      if (isTurnOver(5)) yield;
    }
  }
  return extent;
}

/** The same files without those that the module in `root` neither holds, calls nor reads. */
export async function narrowedTo(files: ModuleFiles, root: string): Promise<ModuleFiles> {
  const extent = await inTurns(extentOf(files, await pathsNamed(files), root));
  const isNeeded = (path: string): boolean => extent.has(path) || (path !== "" && isNeeded(folderOf(path)));
  const only = <T>(byPath: Map<string, T>): Map<string, T> => new Map([...byPath].filter(([path]) => isNeeded(path)));
  return { ...files, flat: { ...files.flat, files: only(files.flat.files), folders: only(files.flat.folders) } };
}
