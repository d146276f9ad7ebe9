import PQueue from "p-queue";
import { hasStopped, type Run } from "../run.ts";
export const DEFAULT_CONCURRENCY = 8;
const PROBES_AT_ONCE = 2;
/** Probing pauses while this many visits wait, which bounds memory and keeps probes fresh. */
const MOST_WAITING_VISITS = 100;

/** Reads repositories for one run, a few at a time. */
export class Consumer {
  readonly #probes = new PQueue({ concurrency: PROBES_AT_ONCE });
  readonly #visits: PQueue;

  constructor(
    readonly run: Run,
    concurrency = DEFAULT_CONCURRENCY,
  ) {
    this.#visits = new PQueue({ concurrency });
  }

  /** This many calls of `process` at once keep it busy, even if each has only one hung repository left. */
  get capacity(): number {
    return this.#visits.concurrency + PROBES_AT_ONCE;
  }

  /**
   * Runs `prepare` when there is room, and then the visits that it returns. The next may start as soon as these are
   * queued, so a hung repository holds up nothing. Once the run has stopped, neither is begun.
   */
  async process(prepare: () => Promise<(() => Promise<void>)[]>): Promise<void> {
    const visits = await this.#probes.add(async () => {
      await this.#visits.onSizeLessThan(MOST_WAITING_VISITS);
      const tasks = hasStopped(this.run) ? [] : await prepare();
      return tasks.map((task) => this.#visits.add(async () => (hasStopped(this.run) ? undefined : task())));
    });
    await Promise.allSettled(visits);
    await Promise.all(visits);
  }
}
