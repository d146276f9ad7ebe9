import { noop, throttle } from "es-toolkit";
import { messageOf } from "../../registry/domain/errors.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { type CrawlTask, sweepReportSchema } from "../../registry/ports/crawl-tasks.ts";
import { fulfilWishes } from "../keeping/fulfil-wishes.ts";
import type { Scheduler } from "../schedule/scheduler.ts";
import { sweep } from "../schedule/sweep.ts";
import { runVisits, type TaskOptions } from "./run-visits.ts";

export interface ProcessOptions extends TaskOptions {
  /** Set unless something else in this process copies what clients have asked for. */
  fulfilsWishes: boolean;
}

/** Does a task in a process that lasts. The ledger must be the task's own. */
export async function runTask(scheduler: Scheduler, task: CrawlTask, options: ProcessOptions): Promise<void> {
  const [{ work }, { tasks, signal }] = [task, options];
  if (work.kind !== "sweep") return void (await runVisits(scheduler, task, work, options));

  const saveProgress = throttle(() => void tasks.save(task).catch(noop), SECOND, { edges: ["leading"] });
  function onProgress(done: number, total: number): void {
    Object.assign(task, { done, total });
    saveProgress();
    options.onProgress?.(done, total);
  }
  task.state = "running";
  await tasks.save(task);
  try {
    const { outage, ...summary } = await sweep(scheduler, { ...work, signal, onProgress });
    if (options.fulfilsWishes && !outage) await fulfilWishes(scheduler, signal);
    task.sweep = sweepReportSchema.parse({ ...summary, problem: outage?.message ?? summary.problem });
  } catch (error) {
    task.error = messageOf(error);
  }
  if (!signal.aborted) await tasks.save({ ...task, state: "done" });
}
