import { union } from "es-toolkit";
import { bytesOf, textIn } from "../domain/bytes.ts";
import { groupBy } from "../domain/lists.ts";
import { folderOf, isAuxiliary, isConfiguration, isInside, resolveWithin } from "../domain/modules/module-paths.ts";
import { UPLOAD_LIMITS } from "../domain/publication.ts";
import { pauseAfter } from "../domain/turns.ts";
import type { ModuleFiles } from "./module-files.ts";

// Which files of a repository one module in it needs. Where the configuration leaves a doubt, more are taken.

const COMMENT_LINE = /^[ \t]*(#|\/\/).*/gm;
/** A path that starts by going up, as far as it is spelled out. */
const PATH_UP = /(?<![\w.])(?:\.\.(?:[/\\]+|(?=")))+[^"$%*?[{\r\n]*(?<rest>.?)/g;
const PARENT = /\bdirname\(/g;
const MODULE_PATH = /\bpath\.module\b/;

/** The paths that a configuration file names above its folder. One that goes on in an expression gives its folder. */
export function pathsUpFrom(folder: string, text: string): string[] {
  const relative: string[] = [];
  for (const line of text.replace(COMMENT_LINE, "").split("\n")) {
    for (const { 0: match, groups: { rest = "" } = {} } of line.matchAll(PATH_UP)) {
      const spelled = match.slice(0, match.length - rest.length);
      const isWhole = rest === '"' || rest === "";
      // In a shell command a path ends at a space, and in a string it need not.
      relative.push(isWhole ? spelled : folderOf(spelled), ...spelled.split(/[\s';]/, 2).slice(0, -1));
    }
    const parents = MODULE_PATH.test(line) ? (line.match(PARENT)?.length ?? 0) : 0;
    if (parents > 0) relative.push("../".repeat(parents));
  }
  return relative.flatMap((path) => resolveWithin(folder, path) ?? []);
}

/** For each folder with configuration, the paths that it names above itself. */
async function pathsNamed({ entries, flat }: ModuleFiles): Promise<Map<string, string[]>> {
  const configuration = [...flat.files].filter(([path]) => isConfiguration(path));
  const byPosition = groupBy(configuration, ([, { position }]) => position);
  const named = new Map<string, string[]>();
  let position = 0;
  for await (const { size, open } of entries()) {
    const copies = byPosition.get(position++) ?? [];
    if (copies.length === 0 || size > UPLOAD_LIMITS.configurationFileBytes) continue;
    const bytes = await bytesOf(open());
    const text = textIn(bytes) ?? "";
    for (const folder of copies.map(([path]) => folderOf(path)))
      named.set(folder, union(named.get(folder) ?? [], pathsUpFrom(folder, text)));
    await pauseAfter(size / 100);
  }
  return named;
}

/** The same files without those that the module in `root` neither holds, calls nor reads. */
export async function narrowedTo(files: ModuleFiles, root: string): Promise<ModuleFiles> {
  const named = await pathsNamed(files);
  const extent = new Set([root]);
  for (const top of extent) {
    for (const [folder, paths] of named) {
      // Nobody installs a module's examples and tests, which often name all kinds of things.
      if (isInside(folder, top) && (folder === top || !isAuxiliary(`${folder}/`, top)))
        for (const path of paths) extent.add(path);
    }
    await pauseAfter(named.size);
  }
  const isNeeded = (path: string): boolean => extent.has(path) || (path !== "" && isNeeded(folderOf(path)));
  const only = <T>(byPath: Map<string, T>): Map<string, T> => new Map([...byPath].filter(([path]) => isNeeded(path)));
  return { ...files, flat: { ...files.flat, files: only(files.flat.files), folders: only(files.flat.folders) } };
}
