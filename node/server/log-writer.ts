import { noop } from "es-toolkit";
import { within } from "../../registry/domain/deadline.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { SECOND, sleep } from "../../registry/domain/time.ts";
import type { Log } from "../../registry/ports/runtime.ts";

/** In characters. Stated in docs/operating/monitoring.md. */
export const MOST_WAITING = 4 * MIB;
const GATHER_FOR = 20;
const REST_AFTER_FAILURE = SECOND;
const CLOSE_WITHIN = 2 * SECOND;

export interface LogDestination {
  /** Returns how many of the bytes it took, which may be none. */
  write(bytes: Buffer): Promise<number>;
  close(): Promise<void>;
}

/** Writes the access log's lines in order and in batches. While the destination is slow or full, it drops new ones. */
export class LogWriter implements AsyncDisposable {
  #waiting = "";
  #batch: Buffer = Buffer.alloc(0);
  #dropped = 0;
  #writing: Promise<void> | undefined;
  #lastFailure: string | undefined;
  #isClosed = false;

  constructor(
    private readonly destination: LogDestination,
    private readonly log: Log,
  ) {}

  /** `line` has its newline. */
  add(line: string): void {
    if (this.#waiting.length + line.length <= MOST_WAITING) this.#waiting += line;
    else if (this.#dropped++ === 0) this.log.error("The access log's destination is behind, so lines are dropped.");
    this.#writing ??= this.#writeAll();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#writing) await within(CLOSE_WITHIN, this.#writing);
    this.#isClosed = true;
    this.#dropped += `${this.#batch}${this.#waiting}`.split("\n").length - 1;
    this.#reportDropped();
    await within(CLOSE_WITHIN, this.destination.close().catch(noop));
  }

  async #writeAll(): Promise<void> {
    for (let rest = GATHER_FOR; this.#waiting || this.#batch.length > 0; rest = await this.#writeSome()) {
      if (rest > 0) await sleep(rest);
      if (this.#isClosed) return;
    }
    this.#writing = undefined;
  }

  /** Returns how long to rest. */
  async #writeSome(): Promise<number> {
    if (this.#batch.length === 0) [this.#batch, this.#waiting] = [Buffer.from(this.#waiting), ""];
    try {
      const taken = await this.destination.write(this.#batch);
      this.#batch = this.#batch.subarray(taken);
      this.#lastFailure = undefined;
      if (this.#batch.length > 0) return taken > 0 ? 0 : GATHER_FOR;
      if (this.#waiting.length < MOST_WAITING / 2) this.#reportDropped();
      return GATHER_FOR;
    } catch (error) {
      if (messageOf(error) !== this.#lastFailure)
        this.log.error(`The access log cannot be written: ${messageOf(error)}`);
      this.#lastFailure = messageOf(error);
      return REST_AFTER_FAILURE;
    }
  }

  #reportDropped(): void {
    const dropped = this.#dropped;
    this.#dropped = 0;
    if (dropped > 0) this.log.error(`${dropped} lines of the access log were dropped.`, { dropped });
  }
}
