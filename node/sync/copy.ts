import PQueue from "p-queue";
import { BATCH_BYTES, BATCH_FILES, type BatchFile } from "../../registry/admin/file-batch.ts";
import type { Rejections } from "../../registry/admin/receive-files.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import type { Entry } from "../../registry/domain/version-record.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import type { FileDigest } from "../../registry/ports/tree-files.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { ApiError } from "../net/api-client.ts";
import { type Endpoint, isOutage } from "./endpoint.ts";
import { copyKeptFor } from "./kept-copy.ts";
import type { Baseline, Change } from "./plan.ts";

/** Requests at once may share one isolate, and its 128 MB. */
const BATCHES_AT_ONCE = 2;

export interface Copy {
  source: Endpoint;
  target: Endpoint;
  baseline: Baseline;
  signal: AbortSignal;
  /** Filled as the copy goes on, so that it is known how far an interrupted one came. */
  totals: { copied: number; removed: number; keptFiles: number; bytes: number };
  failures: Rejections;
  /** The outcome for each kept file so far, by its hash. */
  tried: Map<string, Promise<boolean>>;
  /** The hashes of the kept files that neither endpoint has. */
  missing: string[];
  /** The entries of the target's packages that have a tombstone which the source may lack, by path in lower case. */
  deletedThere: Map<string, Entry[]>;
}

export async function listFiles(endpoint: Endpoint): Promise<Map<string, FileDigest>> {
  const files = new Map<string, FileDigest>();
  let cursor: string | undefined;
  do {
    const page = await endpoint.page(cursor);
    for (const file of page.files) files.set(file.path, file);
    cursor = page.cursor;
  } while (cursor !== undefined);
  return files;
}

function batchesOf(changes: readonly Change[]): Change[][] {
  const batches: Change[][] = [];
  let bytes = 0;
  for (const step of changes) {
    const last = batches.at(-1);
    bytes += step.source?.size ?? 0;
    if (last && last.length < BATCH_FILES && bytes <= BATCH_BYTES) last.push(step);
    else {
      batches.push([step]);
      bytes = step.source?.size ?? 0;
    }
  }
  return batches;
}

async function readChanges(copy: Copy, changes: readonly Change[]): Promise<BatchFile[]> {
  const files: BatchFile[] = changes.filter(({ source }) => !source);
  const wanted = new Map(changes.flatMap((step) => (step.source ? [[step.path, step]] : [])));
  while (wanted.size > 0) {
    const before = wanted.size;
    for (const { path, bytes } of await copy.source.read([...wanted.keys()])) {
      // A file that has gone since it was listed is left for the next run.
      if (bytes && wanted.has(path)) files.push({ path, bytes, replaces: wanted.get(path)?.replaces });
      wanted.delete(path);
    }
    if (wanted.size === before) throw new ApiError("The registry sent other files than asked.");
  }
  return files;
}

async function copyBatch(copy: Copy, changes: readonly Change[]): Promise<void> {
  const { baseline, totals, failures } = copy;
  try {
    const read = await readChanges(copy, changes);
    const postponed = await copyKeptFor(copy, read);
    const files = read.filter(({ path }) => !postponed.some((file) => file.path === path));
    const rejected = await copy.target.write(files);
    failures.push(...postponed, ...rejected);
    for (const { path, bytes } of files.filter(({ path }) => !rejected.some((file) => file.path === path))) {
      if (bytes) baseline.set(path, nodeHasher.sha256(bytes));
      else baseline.delete(path);
      totals[bytes ? "copied" : "removed"]++;
      totals.bytes += bytes?.length ?? 0;
    }
  } catch (error) {
    if (isOutage(error) || copy.signal.aborted) throw error;
    // One by one, so that only the file at fault fails.
    if (changes.length > 1) for (const step of changes) await copyBatch(copy, [step]);
    else failures.push({ path: changes[0]?.path ?? "", reason: messageOf(error) });
  }
}

/** Keys and settings go before packages and are removed after them, so that no version is served without its rules. */
function stageOf({ path, source }: Change, renamed: ReadonlySet<string>): number {
  if (!source && renamed.has(path.toLowerCase())) return 0;
  return /^(providers|modules)\//.test(path) ? 2 : source ? 1 : 3;
}

export async function copyFiles(copy: Copy, changes: readonly Change[], progress: Progress): Promise<void> {
  const written = new Set(changes.flatMap(({ path, source }) => (source ? path.toLowerCase() : [])));
  let done = 0;
  const queue = new PQueue({ concurrency: BATCHES_AT_ONCE });
  for (const stage of [0, 1, 2, 3]) {
    const tasks = batchesOf(changes.filter((step) => stageOf(step, written) === stage)).map((batch) => async () => {
      copy.signal.throwIfAborted();
      await copyBatch(copy, batch);
      done += batch.length;
      progress(done, changes.length);
    });
    await queue.addAll(tasks).finally(() => {
      queue.clear();
      return queue.onIdle();
    });
  }
}
