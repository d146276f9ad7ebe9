import { RegistryError } from "../../domain/errors.ts";
import { type Host, hostOf } from "../../domain/host.ts";
import type { FileStores, MirrorStores, UpstreamStore } from "../../ports/mirror-stores.ts";
import type { ObjectStore } from "../../ports/object-store.ts";
import type { Hasher } from "../../ports/runtime.ts";
import { recordKey, UPSTREAMS_PREFIX, upstreamRoot } from "./layout.ts";
import { createObjectBlobs } from "./object-blobs.ts";
import { createObjectTree } from "./object-tree.ts";

async function unsupported(): Promise<never> {
  throw new RegistryError("not-found", "A Worker cannot do this. See docs/operating/cloudflare.md.");
}

async function hostsIn(store: ObjectStore): Promise<Host[]> {
  const names: string[] = [];
  for (let after: string | undefined; ; ) {
    const [first] = (await store.list(UPSTREAMS_PREFIX, { after })).objects;
    if (!first) return names.sort().flatMap((name) => hostOf(name) ?? []);
    const [name = ""] = first.key.slice(UPSTREAMS_PREFIX.length).split("/");
    names.push(name);
    // `0` follows `/`, so this skips the rest of that host's keys.
    after = first.key.includes("/", UPSTREAMS_PREFIX.length) ? `${UPSTREAMS_PREFIX}${name}0` : first.key;
  }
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
    findHosts: () => hostsIn(store),
    upstream(host) {
      const root = upstreamRoot(host);
      return { host, tree: createObjectTree(store, hasher, root), records: recordsIn(root), ...filesIn(root) };
    },
    engine: { records: { read: unsupported, write: unsupported }, ...filesIn("engine/") },
  };
}
