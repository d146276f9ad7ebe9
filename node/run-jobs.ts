import { performance } from "node:perf_hooks";
import { messageOf } from "../registry/domain/errors.ts";
import { LONGEST_TIMER, SECOND, sleep } from "../registry/domain/time.ts";
import type { BackgroundJob } from "../registry/ports/background-job.ts";
import type { Log } from "../registry/ports/runtime.ts";

/** The share of its time that the process must be working for a job of low priority to wait. */
const BUSY = 0.25;
const LONGEST_WAIT = 2 * SECOND;
const LOOK_AGAIN = 100;

/** Sleeps, and goes on while requests keep the process busy, up to `longest` in all. */
export async function restWhileBusy(milliseconds: number, longest: number, signal: AbortSignal): Promise<void> {
  const deadline = Date.now() + longest;
  for (let pause = Math.min(milliseconds, LONGEST_TIMER); ; pause = LOOK_AGAIN) {
    const before = performance.eventLoopUtilization();
    await sleep(pause, signal);
    if (Date.now() >= deadline || performance.eventLoopUtilization(before).utilization < BUSY) return;
  }
}

async function repeat(job: BackgroundJob, log: Log, signal: AbortSignal): Promise<void> {
  let lastError: string | undefined;
  for (let pause = job.isLowPriority ? SECOND / 2 : 0; pause !== Infinity; ) {
    try {
      await restWhileBusy(pause, job.isLowPriority ? LONGEST_WAIT : 0, signal);
      pause = await job.step(signal);
      lastError = undefined;
    } catch (error) {
      if (signal.aborted) return;
      if (messageOf(error) !== lastError) log.error(`${job.failure}: ${messageOf(error)}`);
      [lastError, pause] = [messageOf(error), job.restAfterFailure];
    }
  }
}

/** Runs jobs side by side until the signal aborts. A failure ends nothing, and is logged once however often it repeats. */
export async function runJobs(jobs: readonly BackgroundJob[], log: Log, signal: AbortSignal): Promise<void> {
  await Promise.all(jobs.map((job) => repeat(job, log, signal)));
}
