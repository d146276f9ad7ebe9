import { clamp } from "es-toolkit";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { within } from "../../registry/domain/deadline.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { LONGEST_TIMER, SECOND } from "../../registry/domain/time.ts";
import type { Log } from "../../registry/ports/runtime.ts";
import type { PackageOutcome } from "../crawl-package.ts";
import { reportOutcome } from "../report.ts";
import { countOutcome, emptyTally, type Tally } from "./tally.ts";

/** Stated in docs/reference/limits.md. */
const LONG_AFTER = 3 * SECOND;
const MOST_LONG_VISITS = 32;

type Visiting = Promise<PackageOutcome | undefined>;

/** Whether the work ended in time. */
async function endsWithin(work: Promise<unknown>, milliseconds: number): Promise<boolean> {
  const ended = work.then(() => true);
  return (await within(clamp(milliseconds, 1, LONGEST_TIMER), ended)) === true;
}

/** The visits that have left their sweep's queue and go on beside it, and beside the sweeps after it. */
export class LongVisits {
  readonly #running = new Map<string, Promise<void>>();
  #tally = emptyTally(0);

  constructor(private readonly log: Log) {}

  get addresses(): ReadonlySet<string> {
    return new Set(this.#running.keys());
  }

  /** Waits for a short visit. Returns true for a long one, whose outcome is then reported from here. */
  async adoptIfLong(address: Address, visiting: Visiting): Promise<boolean> {
    do {
      if (await endsWithin(visiting, LONG_AFTER)) return false;
    } while (this.#running.size >= MOST_LONG_VISITS);
    const name = formatAddress(address);
    this.#running.set(name, this.#finish(name, visiting));
    return true;
  }

  async #finish(name: string, visiting: Visiting): Promise<void> {
    try {
      const outcome = await visiting;
      if (!outcome) return;
      reportOutcome(this.log, outcome);
      countOutcome(this.#tally, outcome.isInterrupted ? { ...outcome, error: undefined } : outcome);
    } catch (error) {
      this.#tally.failed++;
      this.log.error(`${name}: ${messageOf(error)}`, { package: name });
    } finally {
      this.#running.delete(name);
    }
  }

  /** Waits for every visit but these, for a time at most. Returns whether they have ended. */
  wait(milliseconds: number, except: ReadonlySet<string> = new Set()): Promise<boolean> {
    const awaited = [...this.#running].flatMap(([name, finished]) => (except.has(name) ? [] : [finished]));
    return endsWithin(Promise.all(awaited), milliseconds);
  }

  /** What has ended since the last call. */
  takeTally(): Tally {
    const tally = this.#tally;
    this.#tally = emptyTally(0);
    return tally;
  }
}
