import { concatUint8Arrays, hexToUint8Array, uint8ArrayToHex } from "uint8array-extras";
import { byteString, type Digest, encodeText } from "../bytes.ts";

// Git's objects: https://git-scm.com/book/en/v2/Git-Internals-Git-Objects

export interface GitHasher {
  startSha1(): Digest;
  startSha256(): Digest;
}

export type ObjectType = "commit" | "tree" | "blob" | "tag";

export const MODES = { folder: 0o40000, file: 0o100644, executable: 0o100755, link: 0o120000, submodule: 0o160000 };

export interface TreeEntry {
  mode: number;
  name: Uint8Array;
  id: string;
}

/** Of a SHA-1 id, which nearly all repositories have. */
export const ID_BYTES = 20;
export const SHA256_ID_BYTES = 32;

/** A whole id of either size, in lower case. */
export const OBJECT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

/** The size of the ids in the repository that has this one. */
export function idBytesOf(id: string | undefined): number {
  return id?.length === 2 * SHA256_ID_BYTES ? SHA256_ID_BYTES : ID_BYTES;
}

/** A hash that gives an object's id, once it is fed the content. */
export function startObject(hasher: GitHasher, type: ObjectType, size: number, idBytes = ID_BYTES): Digest {
  const hash = idBytes === ID_BYTES ? hasher.startSha1() : hasher.startSha256();
  hash.update(encodeText(`${type} ${size}\0`));
  return hash;
}

export function objectId(hasher: GitHasher, type: ObjectType, content: Uint8Array, idBytes = ID_BYTES): string {
  const hash = startObject(hasher, type, content.length, idBytes);
  hash.update(content);
  return hash.hex();
}

/** Git sorts a tree by the bytes of its names, and a folder as if its name ended in a slash. */
export function treeId(hasher: GitHasher, entries: readonly TreeEntry[]): string {
  const keyed = entries.map((entry) => ({
    entry,
    key: byteString(entry.name) + (entry.mode === MODES.folder ? "/" : ""),
  }));
  const parts = keyed
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .flatMap(({ entry: { mode, name, id } }) => [encodeText(`${mode.toString(8)} `), name, hexToUint8Array(`00${id}`)]);
  return objectId(hasher, "tree", concatUint8Arrays(parts));
}

export function* entriesOfTree(tree: Uint8Array, idBytes: number): Generator<TreeEntry> {
  for (let at = 0; at < tree.length; ) {
    const [space, nul] = [tree.indexOf(0x20, at), tree.indexOf(0, at)];
    if (space < 0 || nul < space || nul + idBytes >= tree.length) throw new Error("a tree is malformed");
    const mode = Number.parseInt(byteString(tree.subarray(at, Math.min(space, at + 8))), 8);
    at = nul + 1 + idBytes;
    yield { mode, name: tree.subarray(space + 1, nul), id: uint8ArrayToHex(tree.subarray(nul + 1, at)) };
  }
}

/** A commit names its tree first, so its start is enough. */
export function treeOfCommit(commit: Uint8Array): string | undefined {
  return /^tree ([0-9a-f]{40}|[0-9a-f]{64})\n/.exec(byteString(commit.subarray(0, 70)))?.[1];
}
