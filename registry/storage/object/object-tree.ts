import { isCopiedPath, requireCopiedPath } from "../../domain/copied-paths.ts";
import { RegistryError } from "../../domain/errors.ts";
import { describeBytes, MIB } from "../../domain/limits.ts";
import type { ObjectInfo, ObjectStore } from "../../ports/object-store.ts";
import type { Hasher } from "../../ports/runtime.ts";
import type { Tree, TreeEntry } from "../../ports/tree.ts";
import type { FileDigest, TreeFiles } from "../../ports/tree-files.ts";
import { UNREADABLE_SHA256 } from "../../ports/tree-files.ts";
import { treeKey } from "./layout.ts";

/** A parsed file takes several times its size, and a Worker has 128 MB. */
const LARGEST_TREE_FILE = 8 * MIB;
/** Objects that were put there by other means have no recorded hash, and must be read for one. */
const MOST_HASHED_PER_PAGE = 100;

export interface ObjectTree extends Tree {
  stampOf(path: string): Promise<string | undefined>;
  /** With `after`, only the paths that follow it. */
  list(prefix: string, after?: string): AsyncIterable<TreeEntry[]>;
  files: TreeFiles;
}

function requireSizeLimit(size: number): void {
  if (size <= LARGEST_TREE_FILE) return;
  const limit = describeBytes(LARGEST_TREE_FILE);
  throw new RegistryError("too-large", `The file is over the limit of ${limit} on Workers. Remove old versions.`);
}

/** The tree in a bucket. A stamp is an ETag, and every write is conditional on one. */
export function createObjectTree(store: ObjectStore, hasher: Hasher, root = ""): ObjectTree {
  const keyOf = (path: string): string => treeKey(root, path);
  const pathAt = (key: string): string => key.slice(keyOf("").length);
  const spellingOf = (object: ObjectInfo): string => object.metadata?.path ?? pathAt(object.key);

  async function read(path: string): Promise<{ object: ObjectInfo; bytes: Uint8Array } | undefined> {
    const object = await store.get(keyOf(path));
    if (!object) return undefined;
    if (object.size > LARGEST_TREE_FILE) await object.stream().cancel();
    requireSizeLimit(object.size);
    return { object, bytes: await object.bytes() };
  }

  async function put(path: string, bytes: Uint8Array, etag: string | undefined): Promise<boolean> {
    requireCopiedPath(path);
    requireSizeLimit(bytes.length);
    return store.put(keyOf(path), bytes, { ifMatch: etag ?? null, metadata: { path, sha256: hasher.sha256(bytes) } });
  }

  async function sha256Of(object: ObjectInfo): Promise<string> {
    if (object.size > LARGEST_TREE_FILE) return UNREADABLE_SHA256;
    return object.metadata?.sha256 ?? hasher.sha256((await read(pathAt(object.key)))?.bytes ?? "");
  }

  const files: TreeFiles = {
    async page(cursor = "") {
      const { objects, next } = await store.list(keyOf(""), { after: keyOf(cursor), withMetadata: true });
      const digests: FileDigest[] = [];
      let hashed = 0;
      for (const object of objects) {
        const path = spellingOf(object);
        if (!isCopiedPath(path)) continue;
        digests.push({ path, size: object.size, sha256: await sha256Of(object) });
        if (!object.metadata?.sha256 && ++hashed === MOST_HASHED_PER_PAGE)
          return { files: digests, cursor: pathAt(object.key) };
      }
      return { files: digests, cursor: next && pathAt(next) };
    },
    async read(path) {
      requireCopiedPath(path);
      const found = await read(path);
      return found && spellingOf(found.object) === path ? found.bytes : undefined;
    },
    async replace(path, bytes, expectedSha256) {
      requireCopiedPath(path);
      if (bytes && expectedSha256 === undefined && (await put(path, bytes, undefined))) return true;
      const current = await store.head(keyOf(path));
      if (current && spellingOf(current) !== path) {
        const message = `It differs only in letter case from ${spellingOf(current)}. Keep one of the two.`;
        throw new RegistryError("conflict", message);
      }
      const sha256 = current ? await sha256Of(current) : undefined;
      if (sha256 === (bytes && hasher.sha256(bytes))) return true;
      if (sha256 !== expectedSha256) return false;
      if (bytes) return put(path, bytes, current?.etag);
      // A bucket has no conditional delete, so a write in the moment since the comparison would be lost.
      await store.remove([keyOf(path)]);
      return true;
    },
  };

  return {
    files,
    async *list(prefix, start = "") {
      for (let after: string | undefined = keyOf(start); after !== undefined; ) {
        const { objects, next } = await store.list(keyOf(prefix), { after });
        const entries = objects
          .map(({ key, etag }) => ({ path: pathAt(key), stamp: etag }))
          .filter(({ path }) => isCopiedPath(path) && !path.includes("/."));
        if (entries.length > 0) yield entries;
        after = next;
      }
    },
    async read(path) {
      const found = await read(path);
      return found && { bytes: found.bytes, stamp: found.object.etag };
    },
    async write(path, bytes, expectedStamp) {
      const current = expectedStamp === undefined ? null : await store.head(keyOf(path));
      return put(current ? spellingOf(current) : path, bytes, expectedStamp);
    },
    stampOf: async (path) => (await store.head(keyOf(path)))?.etag,
  };
}
