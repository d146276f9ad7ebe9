import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { sha256 } from "./sha256.ts";

/** By path: a link's target, or a file's hash and whether it is executable. */
export type FileTree = Map<string, string>;

export function describeFile(content: string | Uint8Array, mode = 0o644): string {
  return `${mode & 0o100 ? "an executable" : "a file"} with the hash ${sha256(content)}`;
}

/** Everything in a folder but `.git`. If links are followed, those that are broken, loop or lead out are left out. */
export function readFileTree(root: string, { followsLinks = false } = {}): FileTree {
  const tree: FileTree = new Map();
  const top = realpathSync(root);
  function add(path: string, above: string[]): void {
    const location = join(top, path);
    if (!followsLinks && lstatSync(location).isSymbolicLink())
      return void tree.set(path, `a link to ${readlinkSync(location)}`);
    const real = existsSync(location) && realpathSync.native(location);
    if (!real || /(^|\/)\.(\.|git)(\/|$)/.test(relative(top, real)) || above.includes(real)) return;
    const stats = statSync(real);
    if (stats.isFile()) tree.set(path, describeFile(readFileSync(real), stats.mode));
    else for (const name of readdirSync(real)) add(join(path, name), [...above, real]);
  }
  add("", []);
  return tree;
}

export function treeDifferences(installed: FileTree, clone: FileTree): string[] {
  return [...new Set([...clone.keys(), ...installed.keys()])]
    .filter((path) => installed.get(path) !== clone.get(path))
    .map((path) => `${path} is ${installed.get(path) ?? "absent"}, but in a clone ${clone.get(path) ?? "absent"}.`);
}
