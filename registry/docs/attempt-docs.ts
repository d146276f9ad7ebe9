import { type Deadline, withDeadline } from "../domain/deadline.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { DAY, MINUTE } from "../domain/time.ts";
import type { DocsKey, DocsRecord } from "../ports/docs-store.ts";
import type { Partition } from "../ports/partition.ts";
import { noteDocsOutcome } from "./docs-problems.ts";

const FIRST_RETRY = 5 * MINUTE;
const LAST_RETRY = 30 * DAY;
const UNFINISHED = "The last attempt was stopped before it had finished.";

interface DocsAttempt extends Pick<Deadline, "milliseconds" | "signal"> {
  key: DocsKey;
  earlier: DocsRecord | undefined;
  /** Returns the hash of the manifest. */
  read(signal: AbortSignal): Promise<string>;
  /** What has been downloaded. */
  bytes?(): number;
  /** Whether an error says nothing about the package. It is then thrown, and does not lengthen the pause. */
  isOutage?(error: unknown): boolean;
}

function pauseAfter(failures: number): number {
  return Math.min(LAST_RETRY, FIRST_RETRY * 4 ** (failures - 1));
}

/** Reads one version's docs within a deadline, and records how that went. */
export async function attemptDocs(
  partition: Pick<Partition, "ports" | "docs">,
  attempt: DocsAttempt,
): Promise<DocsRecord> {
  const { key, earlier, milliseconds, signal } = attempt;
  const { clock, log } = partition.ports;
  const failures = (earlier?.failures ?? 0) + 1;
  async function record(outcome: Partial<DocsRecord>, concernsHealth = true): Promise<DocsRecord> {
    const whole = { ...key, ...outcome, attemptedAt: clock.now(), bytes: attempt.bytes?.() ?? 0 };
    await partition.docs.put(whole);
    if (concernsHealth) await noteDocsOutcome(partition.ports, whole);
    return whole;
  }

  // Written first: others wait for this attempt, and one that takes its process down is not begun again at once.
  const problem = earlier?.failures ? (earlier.problem ?? UNFINISHED) : undefined;
  await record({ problem, failures, retryAt: clock.now() + pauseAfter(failures) }, problem === UNFINISHED);
  try {
    return await record({
      manifest: await withDeadline({ what: "Reading the docs", milliseconds, signal }, attempt.read),
    });
  } catch (error) {
    if (signal?.aborted) {
      // One interruption, as by a restart, delays nothing.
      if (failures === 1) await record({ failures }, false);
      throw error;
    }
    if (attempt.isOutage?.(error)) {
      await record({ problem: messageOf(error), failures: earlier?.failures, retryAt: clock.now() + FIRST_RETRY });
      throw error;
    }
    const isKnown = error instanceof RegistryError;
    // An unexpected error may name local paths.
    if (!isKnown) log.warn(`${key.address} ${key.version}: ${messageOf(error)}`);
    const pause = isKnown && error.code === "too-large" ? LAST_RETRY : pauseAfter(failures);
    const shown = isKnown ? error.message : "The source archive could not be read.";
    // A version that has no source to read, such as an uploaded provider, is nothing for the operator to mend.
    const hasNoSource = isKnown && error.code === "not-found";
    return record({ problem: shown, failures, retryAt: clock.now() + pause }, !hasNoSource);
  }
}
