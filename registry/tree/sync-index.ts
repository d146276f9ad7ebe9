import { chunk } from "es-toolkit";
import { salvageBans } from "../domain/blacklist.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { MIB } from "../domain/limits.ts";
import { groupBy } from "../domain/lists.ts";
import { lossesIn, type RememberedVersion } from "../domain/remembered.ts";
import { sleep } from "../domain/time.ts";
import { type TreeFile, treeFileAt } from "../domain/tree-paths.ts";
import type { Log } from "../ports/runtime.ts";
import type { Tree, TreeContent, TreeEntry } from "../ports/tree.ts";
import type { IndexedFile, TreeIndex } from "../ports/tree-index.ts";
import { deriveContent, derivePackage, problemOf } from "./index-content.ts";
import { compareWithState, describeLosses, GONE_STAMP, type LossPorts } from "./losses.ts";

const STAMPS_PER_PAGE = 2000;
const REMEMBERED_PER_QUERY = 100;
const FILES_PER_STEP = 25;
const BYTES_PER_WRITE = 2 * MIB;
/** git and many editors delete a file just before they write it again. */
const DELETION_GRACE_MILLISECONDS = 300;

export interface IndexPorts extends LossPorts {
  tree: Tree;
  index: TreeIndex;
  log: Log;
  /** Lets waiting requests through. The default is a timer, which takes a millisecond even if there are none. */
  yieldToRequests?(): Promise<void>;
}

export interface SyncResult {
  files: number;
  updated: number;
  removed: number;
}

type Stamped = Pick<TreeEntry, "path" | "stamp">;
/** With `file` if it comes from a listing. */
type Pending = Stamped & { file?: TreeFile };

/** The stamp of a file that the system failed to read. That may pass with no change to the file. */
function unreadStamp(stamp: string): string {
  return `unread:${stamp}`;
}

/** Decisions are only ever added, so their number shows whether the row of a file that is gone is up to date. */
function goneStamp(decisions: readonly RememberedVersion[]): string {
  return `${GONE_STAMP}${decisions.length}`;
}

/** A valid package, under the stamp from its listing. That is older than the text, so it hides no change. */
function indexQuickly(
  tree: Tree,
  { path, stamp, file }: Pending,
  remembered: RememberedVersion[],
): (IndexedFile & { size: number }) | undefined {
  const address = file?.kind === "package" ? file.address : undefined;
  const text = address && tree.quickText?.(path);
  if (!address || !text) return undefined;
  try {
    const json = JSON.parse(text);
    if (lossesIn(json, remembered).length > 0) return undefined;
    const { content, releases, flaws } = derivePackage(address, json);
    return flaws.length === 0 ? { path, stamp, content, releases, size: text.length } : undefined;
  } catch {
    return undefined;
  }
}

async function indexFile(
  ports: IndexPorts,
  { path, stamp }: Stamped,
  remembered: RememberedVersion[],
): Promise<(IndexedFile & { size: number }) | undefined> {
  const file = treeFileAt(path);
  let read: TreeContent | undefined;
  try {
    read = file && (await ports.tree.read(path));
  } catch (error) {
    const problem = messageOf(error);
    return { path, stamp: error instanceof RegistryError ? stamp : unreadStamp(stamp), problem, size: 0 };
  }
  if (!file || (!read && file.kind !== "namespace")) return undefined;
  stamp = read?.stamp ?? goneStamp(remembered);
  const { losses, bytes } = await compareWithState(ports, path, read?.bytes, remembered);
  if (!bytes) return undefined;
  try {
    const derived = await deriveContent(file, bytes);
    const { content, releases } = derived;
    return { path, stamp, content, releases, problem: problemOf(derived), losses, size: bytes.length };
  } catch (error) {
    const invalid = { path, stamp, problem: messageOf(error), size: 0 };
    if (file.kind !== "blacklist") return invalid;
    // A new index has no last good answer, and a stray comma must not lift every ban.
    return { ...invalid, content: salvageBans(bytes, (await ports.index.settings()).blacklist) };
  }
}

async function isStillUnread(tree: Tree, { path, stamp }: Stamped, indexed: string): Promise<boolean> {
  if (indexed !== unreadStamp(stamp)) return false;
  return tree.read(path).then(
    () => false,
    () => true,
  );
}

/** The folder gets a row, so that it is counted and reported, and keys in it are not taken for none. */
async function indexUnreadableFolder(
  { index, log }: IndexPorts,
  { path, stamp, unreadable }: TreeEntry,
): Promise<void> {
  const problem = `The folder cannot be listed (${unreadable}). Check its permissions.`;
  log.warn(`${path}: ${problem}`, { path });
  await index.put([{ path, stamp, problem }]);
}

/** Indexes the files and returns the paths that no longer exist. */
async function indexFiles(ports: IndexPorts, entries: readonly Pending[]): Promise<string[]> {
  const { index, log } = ports;
  const missing: string[] = [];
  let position = 0;
  let remembered = new Map<string, RememberedVersion[]>();
  // Files are handed over one by one, so that what was parsed is garbage before the next is read.
  async function* nextWrite(): AsyncGenerator<IndexedFile> {
    for (let bytes = 0; bytes < BYTES_PER_WRITE && position < entries.length; ) {
      if (position % REMEMBERED_PER_QUERY === 0) {
        const paths = entries.slice(position, position + REMEMBERED_PER_QUERY).map(({ path }) => path);
        remembered = groupBy(await ports.remembered.of(paths), ({ path }) => path);
      }
      const entry = entries[position++] as Pending;
      const known = remembered.get(entry.path) ?? [];
      const file = indexQuickly(ports.tree, entry, known) ?? (await indexFile(ports, entry, known));
      if (!file) {
        missing.push(entry.path);
        continue;
      }
      if (file.problem) log.warn(`${file.path}: ${file.problem}`, { path: file.path });
      if (file.losses?.[0]) log.warn(`${file.path}: ${describeLosses(file.losses)}`, { path: file.path });
      bytes += file.size;
      yield file;
    }
  }
  while (position < entries.length) {
    await index.put(nextWrite());
    if (position < entries.length) await (ports.yieldToRequests?.() ?? sleep(0));
  }
  return missing;
}

/** Brings the index up to date for these paths alone. Returns how many of them were removed. */
export async function refreshPaths(ports: IndexPorts, paths: readonly string[]): Promise<number> {
  const missing = await indexFiles(
    ports,
    paths.map((path) => ({ path, stamp: "" })),
  );
  if (missing.length > 0) await ports.index.remove(missing);
  return missing.length;
}

/** Reads the index's stamps in step with a walk of the tree, so that memory does not grow with its size. */
function stampCursor(index: TreeIndex, after: string): (upTo: string | undefined) => Promise<Map<string, string>> {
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
