import { chunk } from "es-toolkit";
import { groupBy } from "../domain/lists.ts";
import { sleep } from "../domain/time.ts";
import { treeFileAt } from "../domain/tree-paths.ts";
import type { Tree, TreeEntry } from "../ports/tree.ts";
import type { TreeIndex } from "../ports/tree-index.ts";
import type { IndexPorts, Pending, Stamped } from "./index-files.ts";
import { goneStamp, indexFiles, indexUnreadableFolder, refreshPaths, unreadStamp } from "./index-files.ts";

const STAMPS_PER_PAGE = 2000;
const FILES_PER_STEP = 25;
/** git and many editors delete a file just before they write it again. */
const DELETION_GRACE_MILLISECONDS = 300;

export interface SyncResult {
  files: number;
  updated: number;
  removed: number;
}

async function isStillUnread(tree: Tree, { path, stamp }: Stamped, indexed: string): Promise<boolean> {
  if (indexed !== unreadStamp(stamp)) return false;
  return tree.read(path).then(
    () => false,
    () => true,
  );
}

/** Reads the index's stamps in step with a walk of the tree, so that memory does not grow with its size. */
export function stampCursor(
  index: TreeIndex,
  after: string,
): (upTo: string | undefined) => Promise<Map<string, string>> {
  let page: Stamped[] = [];
  let position = 0;
  let exhausted = false;
  return async (upTo) => {
    const stamps = new Map<string, string>();
    for (;;) {
      if (position === page.length && !exhausted) {
        page = await index.stampsAfter(page.at(-1)?.path ?? after, STAMPS_PER_PAGE);
        position = 0;
        exhausted = page.length < STAMPS_PER_PAGE;
      }
      const row = page[position];
      if (!row || (upTo !== undefined && row.path > upTo)) return stamps;
      stamps.set(row.path, row.stamp);
      position++;
    }
  };
}

/** How one batch of a listing differs from the index. */
interface Difference {
  unchanged: number;
  changed: Pending[];
  /** Indexed, and not listed. */
  gone: string[];
  /** The batch's last path. */
  last?: string;
}

/** Compares the index with a listing of the tree that starts after a path. */
async function* differences(
  ports: IndexPorts,
  listing: AsyncIterable<TreeEntry[]>,
  after: string,
): AsyncGenerator<Difference> {
  const indexedUpTo = stampCursor(ports.index, after);
  const unreadableFolders: string[] = [];
  const decided = groupBy(await ports.remembered.under("namespaces/"), ({ path }) => path);
  const goneOf = (unlisted: Map<string, string>): string[] =>
    [...unlisted.keys()].filter(
      (path) =>
        unlisted.get(path) !== goneStamp(decided.get(path) ?? []) &&
        !unreadableFolders.some((folder) => path.startsWith(folder)),
    );

  for await (const batch of listing) {
    const last = batch.at(-1)?.path;
    const indexed = await indexedUpTo(last ?? "");
    const changed: Pending[] = [];
    let unchanged = 0;
    for (const entry of batch) {
      const stamp = indexed.get(entry.path);
      if (entry.unreadable) {
        unreadableFolders.push(entry.path);
        if (stamp !== entry.stamp) await indexUnreadableFolder(ports, entry);
      } else if (stamp === entry.stamp || (stamp && (await isStillUnread(ports.tree, entry, stamp)))) unchanged++;
      else {
        const file = treeFileAt(entry.path);
        if (file) changed.push({ path: entry.path, stamp: entry.stamp, file });
      }
      indexed.delete(entry.path);
    }
    yield { unchanged, changed, gone: goneOf(indexed), last };
  }
  const gone = goneOf(await indexedUpTo(undefined));
  // Remembered decisions need a row even if their file went before the index saw it.
  const unindexed = decided.size > 0 ? await ports.index.absent([...decided.keys()]) : [];
  yield { unchanged: 0, changed: unindexed.map((path) => ({ path, stamp: "" })), gone };
}

/** Brings the index up to date with the whole tree, reading only the files that changed. */
export async function syncIndex(
  ports: IndexPorts,
  { signal, onProgress }: { signal?: AbortSignal; onProgress?: (result: SyncResult) => void } = {},
): Promise<SyncResult> {
  const result: SyncResult = { files: 0, updated: 0, removed: 0 };
  const missing: string[] = [];
  for await (const { unchanged, changed, gone } of differences(ports, ports.tree.list(""), "")) {
    signal?.throwIfAborted();
    for (const path of [...gone, ...(await indexFiles(ports, changed))]) missing.push(path);
    result.files += unchanged + changed.length;
    result.updated += changed.length;
    onProgress?.(result);
  }
  if (missing.length > 0) {
    await sleep(DELETION_GRACE_MILLISECONDS, signal);
    result.removed = await refreshPaths(ports, missing);
  }
  return result;
}

/**
 * The same in small steps, for a runtime that cannot finish in one go. When the signal aborts it returns the path to
 * resume from. It returns undefined at the end of the tree.
 */
export async function resumeIndexSync(
  ports: IndexPorts & { refresh(paths: readonly string[]): Promise<void> },
  listing: AsyncIterable<TreeEntry[]>,
  from: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  for await (const { changed, gone, last } of differences(ports, listing, from)) {
    for (const paths of chunk([...changed.map(({ path }) => path), ...gone].sort(), FILES_PER_STEP)) {
      await ports.refresh(paths);
      if (signal.aborted) return paths.at(-1);
    }
    if (last && signal.aborted) return last;
  }
  return undefined;
}
