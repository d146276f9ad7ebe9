import { partsOf } from "../../domain/stream-parts.ts";
import { type ObjectStore, PART_BYTES } from "../../ports/object-store.ts";
import { UPLOADS_KEPT_FOR, type Uploads } from "../../ports/uploads.ts";
import { UPLOADS_PREFIX } from "./layout.ts";

/** Removes abandoned uploads or staged files, a page at a time. Returns how many. */
export async function removeOlder(store: ObjectStore, prefix: string, time: number): Promise<number> {
  const { objects } = await store.list(prefix);
  const keys = objects.filter(({ modifiedAt }) => modifiedAt < time).map(({ key }) => key);
  await store.remove(keys);
  return keys.length;
}

export function createObjectUploads(store: ObjectStore): Uploads {
  const removeAbandoned = (): Promise<number> => removeOlder(store, UPLOADS_PREFIX, Date.now() - UPLOADS_KEPT_FOR);
  return {
    removeAbandoned,
    async put(key, content, size) {
      await removeAbandoned();
      async function* parts(): AsyncGenerator<Uint8Array> {
        let received = 0;
        for await (const part of partsOf(content, PART_BYTES)) {
          received += part.length;
          yield part;
        }
        if (received !== size) throw new Error(`An upload does not have its stated ${size} bytes.`);
      }
      await store.putParts(UPLOADS_PREFIX + key, parts());
    },
    sizeOf: async (key) => (await store.head(UPLOADS_PREFIX + key))?.size,
    open: async (key) => (await store.get(UPLOADS_PREFIX + key))?.stream(),
    remove: (keys) => store.remove(keys.map((key) => UPLOADS_PREFIX + key)),
  };
}
