/** The runtime's event loop. Times are in milliseconds. */
export interface Loop {
  now(): number;
  sleep(milliseconds: number): Promise<void>;
  /** Resolves once the requests that have arrived were read. */
  turn(): Promise<void>;
}

/** The protocols are busy while their requests come at least this often. */
const BUSY_GAP = 50;
/** How often the pacer looks. A step that takes twice as long has waited for a computation. */
const STEP = 10;
/** The protocols get this many times as long as another request took. */
const REST_FACTOR = 2;
const LONGEST_HOLD = 5000;

/**
 * Keeps pages and the API from starving the protocols, with which they share one thread. While the protocols are
 * busy, other requests start one at a time, and each is followed by a rest in proportion to the time that it took.
 */
export class Pacer {
  readonly #waiting: (() => Promise<unknown>)[] = [];
  #lastProtocolRequest = Number.NEGATIVE_INFINITY;
  #isRunning = false;

  constructor(private readonly loop: Loop) {}

  noteProtocolRequest(now = this.loop.now()): void {
    this.#lastProtocolRequest = now;
  }

  pace<T>(work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#waiting.push(async () => work().then(resolve, reject));
      if (!this.#isRunning) void this.#run();
    });
  }

  async #run(): Promise<void> {
    const { now, sleep } = this.loop;
    this.#isRunning = true;
    for (let next = this.#waiting.shift(); next; next = this.#waiting.shift()) {
      const start = now();
      await this.#hold(next(), start);
      const end = now() + REST_FACTOR * (now() - start);
      while (now() < end && (await this.#areProtocolsBusy())) await sleep(Math.min(STEP, end - now()));
    }
    this.#isRunning = false;
  }

  /** Waits for a request while it computes. One that waits for an upload or another host holds up no other. */
  async #hold(answered: Promise<unknown>, start: number): Promise<void> {
    const { now, sleep } = this.loop;
    const ended = answered.then(() => true);
    while (now() - start < LONGEST_HOLD && (await this.#areProtocolsBusy())) {
      const before = now();
      if ((await Promise.race([ended, sleep(STEP)])) || now() - before < 2 * STEP) return;
    }
  }

  /** A request that came during a long computation is not noted until the loop has turned. */
  async #areProtocolsBusy(): Promise<boolean> {
    const isRecent = (): boolean => this.loop.now() - this.#lastProtocolRequest < BUSY_GAP;
    for (let turns = 0; turns < 2 && !isRecent(); turns++) await this.loop.turn();
    return isRecent();
  }
}
