import { sumBy } from "es-toolkit";
import { streamOf } from "../../domain/bytes.ts";
import { partsOf } from "../../domain/stream-parts.ts";
import type { Blobs, ByteRange, StagedBlob } from "../../ports/blobs.ts";
import { type ObjectContent, type ObjectInfo, type ObjectStore, PART_BYTES } from "../../ports/object-store.ts";
import type { Hasher } from "../../ports/runtime.ts";
import { blobKey, blobPrefix, damagedKey, damagedPrefix, STAGING_PREFIX } from "./layout.ts";

function stagedInMemory(store: ObjectStore, root: string, sha256: string, bytes: Uint8Array): StagedBlob {
  return {
    sha256,
    size: bytes.length,
    read: async ({ offset, length }) => bytes.slice(offset, offset + length),
    stream: async () => streamOf(bytes),
    keep: async () => void (await store.put(blobKey(root, sha256), bytes)),
    [Symbol.asyncDispose]: async () => undefined,
  };
}

function stagedInStore(store: ObjectStore, root: string, key: string, sha256: string, size: number): StagedBlob {
  async function open(range?: ByteRange): Promise<ObjectContent> {
    const object = await store.get(key, range);
    if (!object) throw new Error("A staged file has gone from the bucket.");
    return object;
  }
  // A zip is read in many small steps, and each would otherwise be a request.
  let readAhead: { offset: number; bytes: Uint8Array } = { offset: 0, bytes: new Uint8Array() };
  return {
    sha256,
    size,
    async read({ offset, length }) {
      const end = Math.min(offset + length, size);
      if (offset >= end) return new Uint8Array();
      let part = readAhead;
      if (offset < part.offset || end > part.offset + part.bytes.length) {
        const range = { offset, length: Math.min(Math.max(length, PART_BYTES), size - offset) };
        part = { offset, bytes: await (await open(range)).bytes() };
        readAhead = part;
      }
      return part.bytes.slice(offset - part.offset, end - part.offset);
    },
    stream: async () => (await open()).stream(),
    keep: async () => store.putParts(blobKey(root, sha256), partsOf((await open()).stream(), PART_BYTES)),
    [Symbol.asyncDispose]: () => store.remove([key]),
  };
}

async function setObjectAside(store: ObjectStore, { key, etag }: ObjectInfo): Promise<void> {
  const current = await store.get(key);
  if (current?.etag !== etag) return current?.stream().cancel();
  await store.putParts(damagedKey(key, Date.now()), partsOf(current.stream(), PART_BYTES));
  // A bucket has no conditional delete. A file that is stored in the moment since this look is then found missing.
  if ((await store.head(key))?.etag === etag) await store.remove([key]);
}

/** A small download is staged in memory, and a larger one in the store, a part at a time. */
export function createObjectBlobs(store: ObjectStore, hasher: Hasher, root = ""): Blobs {
  const copiesSetAside = async (sha256: string): Promise<ObjectInfo[]> =>
    (await store.list(damagedPrefix(blobKey(root, sha256)))).objects;
  return {
    async stage(content) {
      const source = partsOf(content, PART_BYTES);
      const first = (await source.next()).value as Uint8Array;
      if (first.length < PART_BYTES) return stagedInMemory(store, root, hasher.sha256(first), first);
      const [hash, key] = [hasher.startSha256(), STAGING_PREFIX + crypto.randomUUID()];
      let size = 0;
      async function* hashed(): AsyncGenerator<Uint8Array> {
        for (const parts of [[first], source]) {
          for await (const part of parts) {
            hash.update(part);
            size += part.length;
            yield part;
          }
        }
      }
      await store.putParts(key, hashed());
      return stagedInStore(store, root, key, hash.hex(), size);
    },
    sizeOf: async (sha256) => (await store.head(blobKey(root, sha256)))?.size,
    open: async (sha256, range) => (await store.get(blobKey(root, sha256), range))?.stream(),
    async *list(start = "") {
      const prefix = blobPrefix(root);
      for (let after: string | undefined = prefix + start; after !== undefined; ) {
        const { objects, next } = await store.list(prefix, { after });
        for (const { key, size, modifiedAt } of objects) {
          const sha256 = key.slice(prefix.length);
          if (/^[0-9a-f]{64}$/.test(sha256)) yield { sha256, size, usedAt: modifiedAt };
        }
        after = next;
      }
    },
    async check(sha256, { setAside, onRead } = {}) {
      const object = await store.get(blobKey(root, sha256));
      if (!object) return "missing";
      const hash = hasher.startSha256();
      for await (const chunk of object.stream()) {
        hash.update(chunk);
        await onRead?.(chunk.length);
      }
      if (hash.hex() === sha256) return "whole";
      if (setAside) await setObjectAside(store, object);
      return "damaged";
    },
    markUsed: async () => undefined,
    usedAt: async (sha256) => (await store.head(blobKey(root, sha256)))?.modifiedAt,
    async sizeSetAside(sha256) {
      const copies = await copiesSetAside(sha256);
      return copies.length > 0 ? sumBy(copies, ({ size }) => size) : undefined;
    },
    async remove(sha256, { setAside } = {}) {
      const copies = setAside ? await copiesSetAside(sha256) : [];
      await store.remove([...copies.map(({ key }) => key), blobKey(root, sha256)]);
    },
  };
}
