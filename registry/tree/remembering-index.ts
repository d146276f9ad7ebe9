import { LRUCache } from "lru-cache";
import type { OwnerKeys } from "../domain/keyring.ts";
import type { PartitionAdapters } from "../ports/partition.ts";
import type { IndexReader, Settings } from "../ports/tree-index.ts";

const OWNERS_REMEMBERED = 5000;

/**
 * Remembers settings and keys, so that a request costs one lookup.
 * Values are kept, not promises: on Workers a promise may not outlive its request.
 */
export function rememberingIndex(index: IndexReader): IndexReader {
  let settings: Settings | undefined;
  const owners = new LRUCache<string, OwnerKeys>({ max: OWNERS_REMEMBERED });
  return {
    provider: index.provider,
    release: index.release,
    module: index.module,
    async settings() {
      settings ??= await index.settings();
      return settings;
    },
    async ownerKeys(owner) {
      const remembered = owners.get(owner);
      if (remembered) return remembered;
      const keys = await index.ownerKeys(owner);
      owners.set(owner, keys);
      return keys;
    },
  };
}

/** Returns the reader to use now. It is replaced whenever the index changes. */
export function currentReader(source: Pick<PartitionAdapters, "reader" | "revision">): () => IndexReader {
  let current: { revision: number; index: IndexReader } | undefined;
  return () => {
    const revision = source.revision();
    if (current?.revision !== revision) current = { revision, index: rememberingIndex(source.reader()) };
    return current.index;
  };
}
