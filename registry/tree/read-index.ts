import { LRUCache } from "lru-cache";
import type { Address } from "../domain/address.ts";
import type { OwnerKeys } from "../domain/keyring.ts";
import type { PartitionAdapters } from "../ports/partition.ts";
import type { IndexedModule, IndexedProvider, IndexReader, Settings, TreeIndex } from "../ports/tree-index.ts";

const PAGE = 200;

/** Every indexed file under a prefix, in path order, read a page at a time. */
export async function* stampsUnder(index: TreeIndex, prefix: string): AsyncIterable<{ path: string; stamp: string }> {
  for (let after = prefix; ; ) {
    const page = await index.stampsAfter(after, PAGE);
    for (const file of page) {
      if (!file.path.startsWith(prefix)) return;
      after = file.path;
      yield file;
    }
    if (page.length < PAGE) return;
  }
}

export function indexedPackage(
  index: IndexReader,
  address: Address,
): Promise<IndexedProvider | IndexedModule | undefined> {
  return address.kind === "provider" ? index.provider(address) : index.module(address);
}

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
    problem: index.problem,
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
