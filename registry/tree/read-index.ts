import type { Address } from "../domain/address.ts";
import type { IndexedModule, IndexedProvider, IndexReader, TreeIndex } from "../ports/tree-index.ts";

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

/** The first paths under a prefix that come after the given one. */
export async function pathsUnder(index: TreeIndex, prefix: string, limit: number, after = prefix): Promise<string[]> {
  return (await index.stampsAfter(after, limit)).map(({ path }) => path).filter((path) => path.startsWith(prefix));
}

export function indexedPackage(
  index: IndexReader,
  address: Address,
): Promise<IndexedProvider | IndexedModule | undefined> {
  return address.kind === "provider" ? index.provider(address) : index.module(address);
}
