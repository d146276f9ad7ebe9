import { salvageBans } from "../domain/blacklist.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { MIB } from "../domain/limits.ts";
import { groupBy } from "../domain/lists.ts";
import type { RememberedVersion } from "../domain/remembered.ts";
import { sleep } from "../domain/time.ts";
import { type TreeFile, treeFileAt } from "../domain/tree-paths.ts";
import { lossesIn } from "../domain/version-losses.ts";
import type { Log } from "../ports/runtime.ts";
import type { Tree, TreeContent, TreeEntry } from "../ports/tree.ts";
import type { IndexedFile, TreeIndex } from "../ports/tree-index.ts";
import { deriveContent, derivePackage, problemOf } from "./index-content.ts";
import { compareWithState, describeLosses, GONE_STAMP, type LossPorts } from "./losses.ts";

const REMEMBERED_PER_QUERY = 100;
const BYTES_PER_WRITE = 2 * MIB;

export interface IndexPorts extends LossPorts {
  tree: Tree;
  index: TreeIndex;
  log: Log;
  /** Lets waiting requests through. The default is a timer, which takes a millisecond even if there are none. */
  yieldToRequests?(): Promise<void>;
}

export type Stamped = Pick<TreeEntry, "path" | "stamp">;
/** With `file` if it comes from a listing. */
export type Pending = Stamped & { file?: TreeFile };

/** The stamp of a file that the system failed to read. That may pass with no change to the file. */
export function unreadStamp(stamp: string): string {
  return `unread:${stamp}`;
}

/** Decisions are only ever added, so their number shows whether the row of a file that is gone is up to date. */
export function goneStamp(decisions: readonly RememberedVersion[]): string {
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
    const { content, releases, files, flaws } = derivePackage(address, json);
    return flaws.length === 0 ? { path, stamp, content, releases, files, size: text.length } : undefined;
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
    const { content, releases, files } = derived;
    return { path, stamp, content, releases, files, problem: problemOf(derived), losses, size: bytes.length };
  } catch (error) {
    const invalid = { path, stamp, problem: messageOf(error), size: 0 };
    if (file.kind !== "blacklist") return invalid;
    // A new index has no last good answer, and a stray comma must not lift every ban.
    return { ...invalid, content: salvageBans(bytes, (await ports.index.settings()).blacklist) };
  }
}

/** The folder gets a row, so that it is counted and reported, and keys in it are not taken for none. */
export async function indexUnreadableFolder(
  { index, log }: IndexPorts,
  { path, stamp, unreadable }: TreeEntry,
): Promise<void> {
  const problem = `The folder cannot be listed (${unreadable}). Check its permissions.`;
  log.warn(`${path}: ${problem}`, { path });
  await index.put([{ path, stamp, problem }]);
}

/** Indexes the files and returns the paths that no longer exist. */
export async function indexFiles(ports: IndexPorts, entries: readonly Pending[]): Promise<string[]> {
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
