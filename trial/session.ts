import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../registry/domain/errors.ts";
import { launch, outputOf, type Started, type StartOptions } from "../testkit/processes.ts";

/** One repository's folder, processes, clock and findings. */
export class Session {
  readonly problems: string[] = [];
  /** Aborts when the trial is interrupted, or gives up on this repository. */
  readonly signal: AbortSignal;
  /** The time spent in `timed`. */
  seconds = 0;
  pages = 0;
  readonly #root: string;
  readonly #started: Started[] = [];
  readonly #ended: Promise<never>;

  constructor(scratch: string, interruption: AbortSignal, giveUpAfter: number) {
    this.#root = mkdtempSync(join(scratch, "repository-"));
    const deadline = new AbortController();
    setTimeout(() => deadline.abort(new Error(`No end after ${giveUpAfter / 1000} s.`)), giveUpAfter).unref();
    this.signal = AbortSignal.any([interruption, deadline.signal]);
    this.#ended = new Promise((_, reject) => this.signal.addEventListener("abort", () => reject(this.signal.reason)));
    this.#ended.catch(() => undefined);
  }

  folder(name: string): string {
    mkdirSync(join(this.#root, name), { recursive: true });
    return join(this.#root, name);
  }

  /** Records what `work` finds or throws under a label, so that one fault does not hide the next. */
  async check(label: string, work: () => Promise<string[]>): Promise<void> {
    if (this.signal.aborted) return;
    const found = await Promise.race([work(), this.#ended]).catch((error: unknown) => [messageOf(error)]);
    this.problems.push(...found.map((problem) => `${label}: ${problem}`));
  }

  /** Counts the wait for the registry or a client. The trial's own reading and comparing stay outside it. */
  async timed<T>(work: () => Promise<T>): Promise<T> {
    this.signal.throwIfAborted();
    const start = performance.now();
    try {
      return await Promise.race([work(), this.#ended]);
    } finally {
      this.seconds += (performance.now() - start) / 1000;
    }
  }

  start(command: string, args: string[], options: StartOptions): Started {
    this.signal.throwIfAborted();
    const started = launch(command, args, { ...options, env: { HOME: this.folder("home"), ...options.env } });
    this.#started.push(started);
    return started;
  }

  /** Runs a program that must succeed, and returns what it printed. */
  run(command: string, args: string[], options: StartOptions): Promise<string> {
    return this.timed(() => outputOf(this.start(command, args, options)));
  }

  close(): void {
    for (const { child } of this.#started) child.kill("SIGKILL");
    rmSync(this.#root, { recursive: true, force: true, maxRetries: 3 });
  }
}
