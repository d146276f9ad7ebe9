import { chunksOf } from "../domain/lists.ts";
import { treeFileAt } from "../domain/tree-paths.ts";
import type { TreeEntry } from "../ports/tree.ts";
import type { TreeIndex } from "../ports/tree-index.ts";

const STAMPS_PER_PAGE = 1000;
const FILES_PER_STEP = 25;

export interface ReconcilePorts {
  index: TreeIndex;
  refresh(paths: readonly string[]): Promise<void>;
  /** `last` is the path to go on from, unless the tree ends here. */
  entriesAfter(path: string): Promise<{ entries: TreeEntry[]; last?: string }>;
}

/**
 * Brings the index up to date from a path onwards, for a runtime that cannot do so in one go. When the
 * signal aborts it returns the path to resume from. It returns undefined at the end of the tree.
 */
export async function reconcileIndex(
  ports: ReconcilePorts,
  from: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  let after = from;
  for (;;) {
    const { entries, last } = await ports.entriesAfter(after);
    const rows = await ports.index.stampsAfter(after, STAMPS_PER_PAGE);
    // Only the range that both pages cover can be compared.
    const [end] = [last, rows[STAMPS_PER_PAGE - 1]?.path].filter((path) => path !== undefined).sort();
    const stored = new Map(entries.filter(({ path }) => treeFileAt(path)).map(({ path, stamp }) => [path, stamp]));
    const indexed = new Map(rows.map(({ path, stamp }) => [path, stamp]));
    const stale = [...new Set([...stored.keys(), ...indexed.keys()])]
      .filter((path) => (end === undefined || path <= end) && stored.get(path) !== indexed.get(path))
      .sort();
    for (const paths of chunksOf(stale, FILES_PER_STEP)) {
      if (signal.aborted && after !== from) return after;
      await ports.refresh(paths);
      after = paths.at(-1) ?? after;
    }
    if (end === undefined || signal.aborted) return end;
    after = end;
  }
}
