import { lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../testkit/sha256.ts";

/** By path: a link's target, or a file's hash and whether it is executable. */
export type FileTree = Map<string, string>;

/** Everything in a folder but `.git`. */
export function readFileTree(root: string, { followsLinks = false } = {}): FileTree {
  const tree: FileTree = new Map();
  function add(folder: string): void {
    for (const name of readdirSync(join(root, folder)).filter((entry) => entry !== ".git")) {
      const [path, location] = [join(folder, name), join(root, folder, name)];
      const stats = (followsLinks && statSync(location, { throwIfNoEntry: false })) || lstatSync(location);
      if (stats.isDirectory()) add(path);
      else if (stats.isSymbolicLink()) tree.set(path, `a link to ${readlinkSync(location)}`);
      else {
        const hash = sha256(readFileSync(location));
        tree.set(path, `${stats.mode & 0o100 ? "an executable" : "a file"} with the hash ${hash}`);
      }
    }
  }
  add("");
  return tree;
}

export function treeDifferences(installed: FileTree, clone: FileTree): string[] {
  return [...new Set([...clone.keys(), ...installed.keys()])]
    .filter((path) => installed.get(path) !== clone.get(path))
    .map((path) => `${path} is ${installed.get(path) ?? "absent"}, but in a clone ${clone.get(path) ?? "absent"}.`);
}
