import { chunk, differenceBy, flatMapAsync, mapAsync } from "es-toolkit";
import { readManifest } from "../docs/stored-docs.ts";
import { addressOf } from "../domain/address.ts";
import { encodeText } from "../domain/bytes.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { type FileReference, filesMentionedIn } from "../domain/file-references.ts";
import { packagePath } from "../domain/tree-paths.ts";
import { packageOfDocs } from "../mirror/docs/docs-keys.ts";
import type { TreeEntry } from "../ports/tree.ts";
import { AT_ONCE } from "../tree/logged-change.ts";
import { stampCursor } from "../tree/sync-index.ts";
import type { Holding } from "./holding.ts";

// Who refers to a stored file. Each function throws if one of its sources cannot be read in full.

const MANIFESTS_PER_ROUND = 200;
const HASHES_PER_QUERY = 1000;
/** More than these would take too long to read, and the index is about to catch up with them. */
const MOST_UNINDEXED = 2000;

/** The references are not all known, so no file may be removed. */
export class UnknownReferences extends RegistryError {
  constructor(why: string, code: "conflict" | "not-ready" = "conflict") {
    super(code, why);
  }
}

/** Records the bundle of each docs manifest, a round of them at a time. Returns whether that was all of them. */
export async function readManifests(
  { partition: { ports }, upstream }: Holding,
  { rounds = 1 } = {},
): Promise<boolean> {
  const { references } = ports;
  const blobs = upstream?.store.permanent ?? ports.blobs;
  const read = async (manifest: string): Promise<{ manifest: string; bundle?: string }> => {
    const bundle: unknown = (await readManifest(blobs, manifest))?.bundle;
    return { manifest, bundle: typeof bundle === "string" ? bundle : undefined };
  };
  for (let round = 0; round < rounds; round++) {
    const unread = await references.unreadManifests(MANIFESTS_PER_ROUND, upstream?.host);
    // A manifest may take megabytes of a Worker's memory.
    if (unread.length > 0) await references.addManifests(await mapAsync(unread, read, { concurrency: 3 }));
    if (unread.length < MANIFESTS_PER_ROUND) return true;
  }
  return false;
}

/** The references that can be looked up: the index's, which may lag, and the state's. Call `readManifests` first. */
async function recordedReferences(
  { partition, upstream }: Holding,
  hashes: readonly string[],
): Promise<FileReference[]> {
  const [index, { references }] = [upstream ? undefined : await partition.index(), partition.ports];
  const found: FileReference[][] = [];
  for (const some of chunk(hashes, HASHES_PER_QUERY)) {
    const docs = (await references.docs(some, upstream?.host)).map(
      ({ sha256, address: name, version }): FileReference => {
        const address = upstream ? packageOfDocs(upstream.host, name) : addressOf(name);
        return { sha256, path: address ? packagePath(address) : name, version, use: "open" };
      },
    );
    if (index) found.push(await index.references(some), await references.remembered(some));
    found.push(docs);
  }
  return found.flat();
}

/** The files that the index does not stand for: changed, invalid or misplaced. An upstream's tree has no index. */
async function unindexedFiles({ tree, partition, upstream }: Holding): Promise<TreeEntry[]> {
  const index = upstream ? undefined : await partition.index();
  const invalid = new Set((await index?.problems())?.map(({ path }) => path));
  const indexedUpTo = index && stampCursor(index, "");
  const found: TreeEntry[] = [];
  for await (const batch of tree.list("")) {
    const indexed = await indexedUpTo?.(batch.at(-1)?.path ?? "");
    for (const entry of batch) {
      const isIndexed = indexed?.get(entry.path) === entry.stamp && !invalid.has(entry.path) && !entry.unreadable;
      if (!isIndexed && /^(providers|modules)\//.test(entry.path)) found.push(entry);
    }
    if (index && found.length > MOST_UNINDEXED + invalid.size)
      throw new UnknownReferences("The index is far behind the data tree. Try again in a moment.", "not-ready");
  }
  return found;
}

/** The rest: by the changes under way, and by the files that `recordedReferences` knows nothing of, searched as text. */
async function unrecordedReferences(holding: Holding, hashes: readonly string[]): Promise<FileReference[]> {
  const { tree, partition, upstream } = holding;
  const wanted = new Set(hashes);
  const mentions = (path: string, bytes: Uint8Array | undefined): FileReference[] =>
    (bytes ? filesMentionedIn(bytes) : []).flatMap((file) => (wanted.has(file.sha256) ? { ...file, path } : []));
  async function search({ path, unreadable }: TreeEntry): Promise<FileReference[]> {
    try {
      if (unreadable) throw new Error(`The folder cannot be listed (${unreadable}).`);
      return mentions(path, (await tree.read(path))?.bytes);
    } catch (error) {
      throw new UnknownReferences(`${upstream ? `${upstream.host}/` : ""}${path}: ${messageOf(error)}`);
    }
  }

  // A change moves from the outbox to the tree and the state, so the outbox is read before those.
  const pending = (upstream ? [] : await partition.ports.outbox.pending()).flatMap(({ path, remembered }) =>
    mentions(path, encodeText(JSON.stringify({ versions: remembered.map(({ entry }) => entry) }))),
  );
  const searched = await mapAsync(await unindexedFiles(holding), search, { concurrency: AT_ONCE });
  // Once more, since a file may have been indexed while the tree was listed.
  return [...pending, ...searched.flat(), ...(await recordedReferences(holding, hashes))];
}

/**
 * The references to these files that count, by hash. The tree is listed only if some file seems to have none.
 * Call `readManifests` first.
 */
export async function usersOf(
  holding: Holding,
  hashes: readonly string[],
  counts: (reference: FileReference) => boolean = () => true,
): Promise<Map<string, FileReference[]>> {
  const users = new Map<string, FileReference[]>();
  function add(references: readonly FileReference[]): void {
    for (const reference of references.filter(counts)) {
      const others = users.get(reference.sha256);
      if (others) others.push(reference);
      else users.set(reference.sha256, [reference]);
    }
  }
  add(await recordedReferences(holding, hashes));
  const left = hashes.filter((sha256) => !users.has(sha256));
  if (left.length > 0) add(await unrecordedReferences(holding, left));
  return users;
}

/** Notes which of these files only the tree refers to, so that they outlast an older tree or an empty folder. */
export async function noteSeenReferences({ partition, upstream }: Holding, hashes: readonly string[]): Promise<void> {
  if (upstream) return;
  const [index, { references }] = [await partition.index(), partition.ports];
  const keyOf = ({ sha256, path, version }: FileReference): string => `${sha256} ${path} ${version}`;
  for (const some of chunk(hashes, HASHES_PER_QUERY)) {
    const named = (await index.references(some)).filter(({ use }) => use !== "deleted");
    const unknown = differenceBy(
      named,
      [...(await references.remembered(some)), ...(await references.seen(some))],
      keyOf,
    );
    if (unknown.length > 0) await references.addSeen(unknown);
  }
}

/** The references that were noted so. They hold back the clean-up and not `delete`, which cannot reach a lost version. */
export async function seenReferences(
  { partition, upstream }: Holding,
  hashes: readonly string[],
): Promise<FileReference[]> {
  const chunks = upstream ? [] : chunk(hashes, HASHES_PER_QUERY);
  return flatMapAsync(chunks, (some) => partition.ports.references.seen(some));
}
