import { RegistryError } from "../../domain/errors.ts";
import type { FileStores, MirrorStores, UpstreamStore } from "../../ports/mirror-stores.ts";
import type { ObjectStore } from "../../ports/object-store.ts";
import type { Hasher } from "../../ports/runtime.ts";
import { recordKey, upstreamRoot } from "./layout.ts";
import { createObjectBlobs } from "./object-blobs.ts";
import { createObjectTree } from "./object-tree.ts";

async function unsupported(): Promise<never> {
  throw new RegistryError("not-found", "A Worker cannot do this. See docs/operating/cloudflare.md.");
}

/** Stores what is pulled through. Imports, garbage collection and the engine's records are not supported. */
export function createObjectMirrorStores(store: ObjectStore, hasher: Hasher): MirrorStores {
  function filesIn(root: string): FileStores {
    return {
      cache: createObjectBlobs(store, hasher, `${root}cache/`),
      permanent: createObjectBlobs(store, hasher, root),
    };
  }
  function recordsIn(root: string): UpstreamStore["records"] {
    return {
      async read(name) {
        const object = await store.get(recordKey(root, name));
        return object && { bytes: await object.bytes(), stamp: object.etag };
      },
      write: (name, bytes, expectedStamp) =>
        store.put(recordKey(root, name), bytes, { ifMatch: expectedStamp ?? null }),
    };
  }
  return {
    hosts: async () => [],
    upstream(host) {
      const root = upstreamRoot(host);
      return { host, tree: createObjectTree(store, hasher, root), records: recordsIn(root), ...filesIn(root) };
    },
    engine: { records: { read: unsupported, write: unsupported }, ...filesIn("engine/") },
  };
}
