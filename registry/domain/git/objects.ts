import { concatUint8Arrays, hexToUint8Array, uint8ArrayToHex } from "uint8array-extras";
import { byteString, type Digest, encodeText } from "../bytes.ts";

// Git's objects: https://git-scm.com/book/en/v2/Git-Internals-Git-Objects

export interface Sha1 {
  startSha1(): Digest;
}

export type ObjectType = "commit" | "tree" | "blob" | "tag";

export const MODES = { folder: 0o40000, file: 0o100644, executable: 0o100755, link: 0o120000, submodule: 0o160000 };

export interface TreeEntry {
  mode: number;
  name: Uint8Array;
  id: string;
}

export const ID_BYTES = 20;

/** A hash that gives an object's id, once it is fed the content. */
export function startObject(hasher: Sha1, type: ObjectType, size: number): Digest {
  const hash = hasher.startSha1();
  hash.update(encodeText(`${type} ${size}\0`));
  return hash;
}

export function objectId(hasher: Sha1, type: ObjectType, content: Uint8Array): string {
  const hash = startObject(hasher, type, content.length);
  hash.update(content);
  return hash.hex();
}

/** Git sorts a tree by the bytes of its names, and a folder as if its name ended in a slash. */
export function treeId(hasher: Sha1, entries: readonly TreeEntry[]): string {
  const keyed = entries.map((entry) => ({
    entry,
    key: byteString(entry.name) + (entry.mode === MODES.folder ? "/" : ""),
  }));
  const parts = keyed
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .flatMap(({ entry: { mode, name, id } }) => [encodeText(`${mode.toString(8)} `), name, hexToUint8Array(`00${id}`)]);
  return objectId(hasher, "tree", concatUint8Arrays(parts));
}

export function* entriesOfTree(tree: Uint8Array): Generator<TreeEntry> {
  for (let at = 0; at < tree.length; ) {
    const [space, nul] = [tree.indexOf(0x20, at), tree.indexOf(0, at)];
    if (space < 0 || nul < space || nul + ID_BYTES >= tree.length) throw new Error("a tree is malformed");
    const mode = Number.parseInt(byteString(tree.subarray(at, Math.min(space, at + 8))), 8);
    at = nul + 1 + ID_BYTES;
    yield { mode, name: tree.subarray(space + 1, nul), id: uint8ArrayToHex(tree.subarray(nul + 1, at)) };
  }
}

/** A commit names its tree first, so its start is enough. */
export function treeOfCommit(commit: Uint8Array): string | undefined {
  return /^tree ([0-9a-f]{40})\n/.exec(byteString(commit.subarray(0, 46)))?.[1];
}
