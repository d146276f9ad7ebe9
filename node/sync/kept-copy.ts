import { chunk, difference } from "es-toolkit";
import { BATCH_FILES, type BatchFile } from "../../registry/admin/file-batch.ts";
import type { Rejections } from "../../registry/admin/receive-files.ts";
import { encodeText } from "../../registry/domain/bytes.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { keptHashesIn } from "../../registry/domain/kept-files.ts";
import { entriesIn } from "../../registry/domain/remembered.ts";
import { tombstoneFor } from "../../registry/domain/tombstone.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import { packageJsonIn } from "../../registry/tree/losses.ts";
import type { Copy } from "./copy.ts";
import { type Endpoint, isOutage } from "./endpoint.ts";

/** Reads an endpoint's files, and passes over those that cannot be read. */
export async function readEach(
  endpoint: Endpoint,
  paths: Iterable<string>,
  visit: (file: BatchFile) => void,
): Promise<void> {
  async function readBatch(batch: readonly string[]): Promise<void> {
    let left = batch;
    try {
      while (left.length > 0) {
        const files = await endpoint.read(left);
        for (const file of files) visit(file);
        left =
          files.length > 0
            ? difference(
                left,
                files.map(({ path }) => path),
              )
            : [];
      }
    } catch (error) {
      if (isOutage(error)) throw error;
      // One by one, so that only the file at fault is passed over.
      if (left.length > 1) for (const path of left) await readBatch([path]);
    }
  }
  for (const batch of chunk([...paths], BATCH_FILES)) await readBatch(batch);
}

/** The hashes of the kept files that an endpoint's packages name. */
export async function keptHashesAt(
  endpoint: Endpoint,
  paths: Iterable<string>,
  hashesOf = ({ bytes }: BatchFile): string[] => keptHashesIn(bytes),
): Promise<string[]> {
  const hashes = new Set<string>();
  await readEach(endpoint, paths, (file) => {
    for (const hash of hashesOf(file)) hashes.add(hash);
  });
  return [...hashes];
}

/** The kept files that a package's file names, without those of the versions that the target has deleted. */
export function hashesToCopy({ deletedThere }: Copy, { path, bytes }: BatchFile): string[] {
  const there = deletedThere.get(path.toLowerCase());
  if (!there || !bytes) return keptHashesIn(bytes);
  const entries = entriesIn(packageJsonIn(path.toLowerCase(), bytes));
  return keptHashesIn(encodeText(JSON.stringify(entries.filter(({ version }) => !tombstoneFor(there, version)))));
}

/** Returns false for a file that the source has and the target did not get. */
async function copyOne(copy: Copy, hash: string, size: number | null, sizeAtTarget: number | null): Promise<boolean> {
  if (size === null && sizeAtTarget === null) copy.missing.push(hash);
  if (size === null || sizeAtTarget !== null) return true;
  try {
    await copy.target.keep(hash, await copy.source.openKept(hash));
  } catch (error) {
    if (isOutage(error) || copy.signal.aborted) throw error;
    const remedy = "If the source's copy is damaged, restore it or run `verify --repair`.";
    copy.failures.push({ path: `sha256:${hash}`, reason: `${messageOf(error)} ${remedy}` });
    return false;
  }
  copy.totals.keptFiles++;
  copy.totals.bytes += size;
  return true;
}

/** Copies the kept files that the target lacks. Each is tried once, however many packages name it. */
export async function copyKept(copy: Copy, hashes: readonly string[], progress?: Progress): Promise<void> {
  const { source, target, signal, tried } = copy;
  const untried = hashes.filter((hash) => !tried.has(hash));
  let done = hashes.length - untried.length;
  for (const batch of chunk(untried, BATCH_FILES)) {
    const [sizes, present] = await Promise.all([source.keptSizes(batch), target.keptSizes(batch)]);
    for (const [position, hash] of batch.entries()) {
      signal.throwIfAborted();
      if (!tried.has(hash)) tried.set(hash, copyOne(copy, hash, sizes[position] ?? null, present[position] ?? null));
      await tried.get(hash);
      progress?.(++done, hashes.length);
    }
  }
}

/** Copies what these files name. Returns those that must wait, since they would list what cannot be installed. */
export async function copyKeptFor(copy: Copy, files: readonly BatchFile[]): Promise<Rejections> {
  const named = files.map((file) => ({ path: file.path, hashes: hashesToCopy(copy, file) }));
  await copyKept(copy, [...new Set(named.flatMap(({ hashes }) => hashes))]);
  const postponed: Rejections = [];
  for (const { path, hashes } of named) {
    const failed = hashes[(await Promise.all(hashes.map((hash) => copy.tried.get(hash)))).indexOf(false)];
    if (failed) postponed.push({ path, reason: `It is held back until its kept file sha256:${failed} is copied.` });
  }
  return postponed;
}
