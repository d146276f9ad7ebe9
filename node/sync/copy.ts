import PQueue from "p-queue";
import { BUNDLE_BYTES, BUNDLE_FILES, type BundledFile } from "../../registry/admin/file-bundle.ts";
import type { Rejections } from "../../registry/admin/receive-files.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import type { FileDigest } from "../../registry/ports/tree-files.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { Unusable } from "./admin-client.ts";
import type { KeptCopy } from "./kept-copy.ts";
import type { Agreed, Step } from "./plan.ts";
import type { Side } from "./side.ts";

/** Requests at once may share one isolate, and its 128 MB. */
const BUNDLES_AT_ONCE = 2;

export interface Copy {
  source: Side;
  target: Side;
  agreed: Agreed;
  kept: KeptCopy;
  signal: AbortSignal;
  /** Filled as the copy goes on, so that it is known how far an interrupted one came. */
  result: { copied: number; removed: number; bytes: number; failures: Rejections };
}

export async function listSide(side: Side): Promise<Map<string, FileDigest>> {
  const files = new Map<string, FileDigest>();
  let cursor: string | undefined;
  do {
    const page = await side.page(cursor);
    for (const file of page.files) files.set(file.path, file);
    cursor = page.cursor;
  } while (cursor !== undefined);
  return files;
}

function bundlesOf(steps: readonly Step[]): Step[][] {
  const bundles: Step[][] = [];
  let bytes = 0;
  for (const step of steps) {
    const last = bundles.at(-1);
    bytes += step.source?.size ?? 0;
    if (last && last.length < BUNDLE_FILES && bytes <= BUNDLE_BYTES) last.push(step);
    else {
      bundles.push([step]);
      bytes = step.source?.size ?? 0;
    }
  }
  return bundles;
}

/** Records a failure that concerns one file. Any other ends the copy. */
function noteFailure({ signal, result }: Copy, path: string, error: unknown): void {
  if (error instanceof Unusable || signal.aborted) throw error;
  result.failures.push({ path, reason: messageOf(error) });
}

async function readSteps(copy: Copy, steps: readonly Step[]): Promise<BundledFile[]> {
  const files: BundledFile[] = steps.filter(({ source }) => !source);
  const wanted = new Map(steps.flatMap((step) => (step.source ? [[step.path, step]] : [])));
  while (wanted.size > 0) {
    const before = wanted.size;
    for (const { path, bytes } of await copy.source.read([...wanted.keys()])) {
      // A file that has gone since it was listed is left for the next run.
      if (bytes && wanted.has(path)) files.push({ path, bytes, replaces: wanted.get(path)?.replaces });
      wanted.delete(path);
    }
    if (wanted.size === before) throw new Unusable("upstream-unavailable", "The registry sent other files than asked.");
  }
  return files;
}

async function copyBundle(copy: Copy, steps: readonly Step[]): Promise<void> {
  const { agreed, result } = copy;
  try {
    const read = await readSteps(copy, steps);
    const heldBack = await copy.kept.copyFor(read);
    const files = read.filter(({ path }) => !heldBack.some((file) => file.path === path));
    const rejected = await copy.target.write(files);
    result.failures.push(...heldBack, ...rejected);
    for (const { path, bytes } of files.filter(({ path }) => !rejected.some((file) => file.path === path))) {
      if (bytes) agreed.set(path, nodeHasher.sha256(bytes));
      else agreed.delete(path);
      result[bytes ? "copied" : "removed"]++;
      result.bytes += bytes?.length ?? 0;
    }
  } catch (error) {
    if (steps.length === 1 || error instanceof Unusable) return noteFailure(copy, steps[0]?.path ?? "", error);
    for (const step of steps) await copyBundle(copy, [step]);
  }
}

/** Keys and settings go before packages and are removed after them, so that no version is served without its rules. */
function stageOf({ path, source }: Step, renamed: ReadonlySet<string>): number {
  if (!source && renamed.has(path.toLowerCase())) return 0;
  return /^(providers|modules)\//.test(path) ? 2 : source ? 1 : 3;
}

export async function copyFiles(copy: Copy, steps: readonly Step[], onDone: (count: number) => void): Promise<void> {
  const written = new Set(steps.flatMap(({ path, source }) => (source ? path.toLowerCase() : [])));
  const queue = new PQueue({ concurrency: BUNDLES_AT_ONCE });
  for (const stage of [0, 1, 2, 3]) {
    const tasks = bundlesOf(steps.filter((step) => stageOf(step, written) === stage)).map((bundle) => async () => {
      copy.signal.throwIfAborted();
      await copyBundle(copy, bundle);
      onDone(bundle.length);
    });
    await queue.addAll(tasks).finally(() => {
      queue.clear();
      return queue.onIdle();
    });
  }
}
