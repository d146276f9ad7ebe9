import { messageOf } from "../../registry/domain/errors.ts";
import { HOUR, isoTime, MINUTE } from "../../registry/domain/time.ts";
import { SourceError } from "../sources/errors.ts";
import type { Visit } from "../visit.ts";

/** A transient fault is over before a release has failed this often, and so delays nothing. */
const PROMPT_ATTEMPTS = 6;
const FIRST_PAUSE = 15 * MINUTE;
const LONGEST_PAUSE = 6 * HOUR;

/**
 * Spaces the attempts at releases that cannot be checked because a file never downloads. Each would otherwise fetch its
 * other zips again at every sweep, and a few of them would use up the failures that a visit tolerates.
 */
export class FailedDownloads {
  /** Why a release was left alone at this visit, which therefore still counts as failed. */
  postponed?: SourceError;

  constructor(private readonly visit: Visit) {}

  /** Runs the work, unless it has kept failing on the same inputs. */
  async attempt(version: string, inputs: string, work: () => Promise<void>): Promise<void> {
    const visit = this.visit;
    const { [version]: remembered, ...others } = visit.memory.failures ?? {};
    const earlier = remembered?.inputs === inputs && !visit.mode.reindex ? remembered : undefined;
    if (earlier && visit.now < earlier.retryAt) {
      const next = `${version} is tried again at ${isoTime(earlier.retryAt)}, or when its files change.`;
      this.postponed ??= new SourceError("refused", `${earlier.message} ${next}`);
      return;
    }
    await visit.attempt(async () => {
      try {
        await work();
        visit.memory.failures = Object.keys(others).length > 0 ? others : undefined;
      } catch (error) {
        if (visit.run.signal.aborted || !(error instanceof SourceError)) throw error;
        const attempts = (earlier?.attempts ?? 0) + 1;
        const pause = Math.min(FIRST_PAUSE * 2 ** (attempts - PROMPT_ATTEMPTS), LONGEST_PAUSE);
        const retryAt = attempts < PROMPT_ATTEMPTS ? 0 : visit.now + pause;
        visit.memory.failures = { ...others, [version]: { inputs, attempts, retryAt, message: messageOf(error) } };
        throw error;
      }
    });
  }
}
