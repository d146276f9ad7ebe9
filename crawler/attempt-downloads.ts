import { messageOf } from "../registry/domain/errors.ts";
import { HOUR, isoTime } from "../registry/domain/time.ts";
import { backOff } from "./back-off.ts";
import { SourceError } from "./sources/errors.ts";
import type { Visit } from "./visit.ts";

/** A transient fault is over before a version has failed this often, and so delays nothing. */
const PROMPT_ATTEMPTS = 6;

/**
 * Spaces the attempts at a new version that cannot be checked because a file never downloads. Each would otherwise fetch
 * its other files again at every sweep, and a few of them would use up the failures that a visit tolerates.
 */
export async function attemptDownloads(
  visit: Visit,
  version: string,
  inputs: string,
  work: () => Promise<void>,
): Promise<void> {
  const { memory } = visit;
  const remembered = memory.failures?.[version];
  const earlier = remembered?.inputs === inputs && !visit.mode.reindex ? remembered : undefined;
  if (earlier && visit.now < earlier.retryAt) {
    const next = `${version} is tried again at ${isoTime(earlier.retryAt)}, or when its files change.`;
    visit.postponed ??= new SourceError("refused", `${earlier.message} ${next}`);
    return;
  }
  await visit.attempt(async () => {
    try {
      await work();
      delete memory.failures?.[version];
      if (Object.keys(memory.failures ?? {}).length === 0) memory.failures = undefined;
    } catch (error) {
      if (visit.run.signal.aborted || !(error instanceof SourceError)) throw error;
      const attempts = (earlier?.attempts ?? 0) + 1;
      const retryAt = attempts < PROMPT_ATTEMPTS ? 0 : visit.now + backOff(attempts - PROMPT_ATTEMPTS + 1, 6 * HOUR);
      memory.failures = { ...memory.failures, [version]: { inputs, attempts, retryAt, message: messageOf(error) } };
      throw error;
    }
  });
}
