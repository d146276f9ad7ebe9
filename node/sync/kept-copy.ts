import { chunk } from "es-toolkit";
import { BATCH_FILES, type BatchFile } from "../../registry/admin/file-batch.ts";
import type { Rejections } from "../../registry/admin/receive-files.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { keptHashesIn } from "../../registry/domain/package-file.ts";
import { type Endpoint, isOutage } from "./endpoint.ts";

/** The hashes of the kept files that an endpoint's packages name. */
export async function keptHashesAt(endpoint: Endpoint, paths: Iterable<string>): Promise<string[]> {
  const hashes = new Set<string>();
  for (const path of paths) {
    const [file] = await endpoint.read([path]).catch(() => []);
    for (const hash of keptHashesIn(file?.bytes)) hashes.add(hash);
  }
  return [...hashes];
}

/** Copies the kept files that the target lacks. Each is tried once, however many packages name it. */
export class KeptCopy {
  files = 0;
  bytes = 0;
  readonly failures: Rejections = [];
  /** The hashes of those that neither endpoint has. */
  readonly missing: string[] = [];
  /** False for a file that the source has and the target did not get. */
  readonly #outcomes = new Map<string, Promise<boolean>>();

  constructor(
    readonly source: Endpoint,
    readonly target: Endpoint,
    readonly signal: AbortSignal,
  ) {}

  async copy(hashes: readonly string[], onDone?: (count: number) => void): Promise<void> {
    const untried = hashes.filter((hash) => !this.#outcomes.has(hash));
    onDone?.(hashes.length - untried.length);
    for (const batch of chunk(untried, BATCH_FILES)) {
      const [sizes, present] = await Promise.all([this.source.keptSizes(batch), this.target.keptSizes(batch)]);
      for (const [position, hash] of batch.entries()) {
        this.signal.throwIfAborted();
        const outcome =
          this.#outcomes.get(hash) ?? this.#copyOne(hash, sizes[position] ?? null, present[position] ?? null);
        this.#outcomes.set(hash, outcome);
        await outcome;
        onDone?.(1);
      }
    }
  }

  /** Copies what these files name. Returns those that must wait, since they would list what cannot be installed. */
  async copyFor(files: readonly BatchFile[]): Promise<Rejections> {
    const named = files.map((file) => ({ path: file.path, hashes: keptHashesIn(file.bytes) }));
    await this.copy([...new Set(named.flatMap(({ hashes }) => hashes))]);
    const postponed: Rejections = [];
    for (const { path, hashes } of named) {
      const failed = hashes[(await Promise.all(hashes.map((hash) => this.#outcomes.get(hash)))).indexOf(false)];
      if (failed) postponed.push({ path, reason: `It is held back until its kept file sha256:${failed} is copied.` });
    }
    return postponed;
  }

  async #copyOne(hash: string, size: number | null, sizeAtTarget: number | null): Promise<boolean> {
    if (size === null && sizeAtTarget === null) this.missing.push(hash);
    if (size === null || sizeAtTarget !== null) return true;
    try {
      await this.target.keep(hash, await this.source.openKept(hash));
    } catch (error) {
      if (isOutage(error) || this.signal.aborted) throw error;
      const remedy = "If the source's copy is damaged, restore it or remove it.";
      this.failures.push({ path: `sha256:${hash}`, reason: `${messageOf(error)} ${remedy}` });
      return false;
    }
    this.files++;
    this.bytes += size;
    return true;
  }
}
