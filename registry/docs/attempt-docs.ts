import { type Deadline, withDeadline } from "../domain/deadline.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { Refusal } from "../domain/refusal.ts";
import { DAY, MINUTE } from "../domain/time.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { DocsKey, DocsRecord } from "../ports/docs-store.ts";
import type { Partition } from "../ports/partition.ts";
import { noteDocsOutcome } from "./docs-problems.ts";
import { DOCS_FORMAT, type DocsManifest } from "./model.ts";
import { wholeManifest } from "./stored-docs.ts";

const FIRST_RETRY = 5 * MINUTE;
const LAST_RETRY = 30 * DAY;
const UNFINISHED = "The last attempt was stopped before it had finished.";

interface DocsAttempt extends Pick<Deadline, "milliseconds" | "signal"> {
  key: DocsKey;
  earlier: DocsRecord | undefined;
  /** From `keptSourceOf`. */
  kept?: string;
  /** Set where nothing would try again by itself, so that a failure would count against the health for ever. */
  sparesHealth?: boolean;
  /** Returns the hash of the manifest. */
  read(signal: AbortSignal): Promise<string>;
  /** What has been downloaded. */
  bytes?(): number;
  /** Whether an error says nothing about the package. It is then thrown, and does not lengthen the pause. */
  isOutage?(error: unknown): boolean;
}

export interface StoredDocs {
  manifest: DocsManifest;
  /** Whether reading the same source again would add nothing. */
  isCurrent: boolean;
}

/** A provider's format has not changed, but the limits were lower. */
function isOutdated({ format = 1, folders, notes }: DocsManifest): boolean {
  return format < DOCS_FORMAT && (folders.length > 0 || notes.some((note) => / (is|are) over /.test(note)));
}

export async function storedDocs(blobs: Blobs, record: DocsRecord | undefined): Promise<StoredDocs | undefined> {
  const manifest = await wholeManifest(blobs, record?.manifest);
  return manifest && { manifest, isCurrent: !record?.failures && !record?.problem && !isOutdated(manifest) };
}

export function isUnderWay({ endsBy = 0 }: DocsRecord, now: number): boolean {
  return now < endsBy;
}

export const problemOf = ({ problem }: DocsRecord): string => problem ?? UNFINISHED;

/** Whether the docs should be read now. A `kept` file that is new is read whatever came before. */
export function isDue(
  record: DocsRecord | undefined,
  stored: StoredDocs | undefined,
  kept: string | undefined,
  now: number,
): boolean {
  if (kept !== undefined && kept !== record?.kept) return true;
  return !stored?.isCurrent && (record?.retryAt ?? 0) <= now;
}

function pauseAfter(failures: number): number {
  return Math.min(LAST_RETRY, FIRST_RETRY * 4 ** (failures - 1));
}

/** Reads one version's docs within a deadline, and records how that went. Stored docs stay unless it succeeds. */
export async function attemptDocs(
  partition: Pick<Partition, "ports" | "docs">,
  attempt: DocsAttempt,
): Promise<DocsRecord> {
  const { key, earlier, kept, milliseconds, signal } = attempt;
  const { blobs, clock, log } = partition.ports;
  const failures = (earlier?.failures ?? 0) + 1;
  const manifest = (await wholeManifest(blobs, earlier?.manifest)) && earlier?.manifest;
  async function record(outcome: Partial<DocsRecord>, concernsHealth = true): Promise<DocsRecord> {
    const whole = { ...key, manifest, kept, ...outcome, attemptedAt: clock.now(), bytes: attempt.bytes?.() ?? 0 };
    await partition.docs.put(whole);
    const isSpared = whole.problem !== undefined && (attempt.sparesHealth || manifest !== undefined);
    if (concernsHealth && !isSpared) await noteDocsOutcome(partition.ports, whole);
    return whole;
  }

  // Written first: others wait for this attempt, and one that takes its process down is not begun again at once.
  const problem = earlier?.failures ? problemOf(earlier) : undefined;
  const [retryAt, endsBy] = [clock.now() + pauseAfter(failures), clock.now() + milliseconds];
  // An outage lasts until an attempt has ended otherwise, so that no page waits for this one.
  const known = earlier?.isOutage ? { problem: earlier.problem, isOutage: true } : { problem };
  await record({ ...known, failures, retryAt, endsBy }, problem === UNFINISHED);
  try {
    return await record({
      manifest: await withDeadline({ what: "Reading the docs", milliseconds, signal }, attempt.read),
    });
  } catch (error) {
    if (signal?.aborted) {
      // One interruption, as by a restart, delays nothing.
      await record(failures === 1 ? { failures } : { problem, failures, retryAt }, false);
      throw error;
    }
    if (attempt.isOutage?.(error)) {
      const outage = { problem: messageOf(error), isOutage: true, retryAt: clock.now() + FIRST_RETRY };
      await record({ ...outage, failures: earlier?.failures });
      throw error;
    }
    const isKnown = error instanceof RegistryError || error instanceof Refusal;
    // An unexpected error may name local paths.
    if (!isKnown) log.warn(`${key.address} ${key.version}: ${messageOf(error)}`);
    const pause = isKnown && error.code === "too-large" ? LAST_RETRY : pauseAfter(failures);
    const shown = isKnown ? error.message : "The source archive could not be read.";
    // A version that has no source to read, such as an uploaded provider, is nothing for the operator to mend.
    const hasNoSource = isKnown && error.code === "not-found";
    return record({ problem: shown, hasNoSource, failures, retryAt: clock.now() + pause }, !hasNoSource);
  }
}
