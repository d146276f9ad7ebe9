/** Work that a server repeats for as long as it runs. */
export interface BackgroundJob {
  /** Starts the log line for a step that fails, such as "The index could not be updated". */
  failure: string;
  /** In milliseconds. */
  restAfterFailure: number;
  /** Whether it waits for a while when requests keep the process busy. */
  isLowPriority?: boolean;
  /** Does some of the work, and returns how many milliseconds to rest. `Infinity` ends the job. */
  step(signal: AbortSignal): Promise<number>;
}
