import { matchesAnyTarget } from "../../registry/domain/access/patterns.ts";
import { type Address, addressOf, formatAddress } from "../../registry/domain/address.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import type { CrawlTask, CrawlTasks, VisitWork } from "../../registry/ports/crawl-tasks.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import { packagesWithin } from "../../registry/tree/read-tree.ts";
import { crawlPackage, emptyOutcome } from "../crawl-package.ts";
import { discover, packagesOfOwner } from "../discover.ts";
import { type Crawler, type Run, startRun } from "../run.ts";
import { Consumer } from "../schedule/consumer.ts";
import { namespacesIn } from "../schedule/sweep-plan.ts";
import { visitReport, withOutcome } from "./visit-report.ts";

/** Stated in docs/reference/limits.md. */
const MOST_STALLS = 4;
const STALLED = `It was cut short ${MOST_STALLS} times in a row without getting further. The registry's log may say why.`;

export interface TaskOptions {
  tasks: CrawlTasks;
  /** What it cuts short stays open, for the next attempt. */
  signal: AbortSignal;
  concurrency?: number;
  onProgress?: Progress;
}

/** The task's packages. It first watches the repositories that their owners have added, and notes that in `task`. */
async function packagesOf(run: Run, task: CrawlTask, work: VisitWork): Promise<Address[]> {
  const { tree } = run.ports;
  if (work.kind === "packages") return work.packages.flatMap((name) => addressOf(name) ?? []);
  const isCovered = (name: string): boolean => matchesAnyTarget(task.targets, name);
  if (work.kind === "owner") {
    const found = await packagesOfOwner(run, { ...work, namespace: work.owner }, () => (task.stalls = 0));
    task.work = { kind: "packages", packages: found.map(formatAddress) };
    return found;
  }
  if (!work.isDiscovered && !work.purpose) {
    for (const namespace of (await namespacesIn(tree, {})).filter(isCovered)) {
      const found: Address[] = [];
      await discover(run, namespace, {}, found).catch((error: unknown) => {
        if (found.length > 0) task.stalls = 0;
        run.signal.throwIfAborted();
        task.error = `${namespace}: ${messageOf(error)}`;
      });
    }
    task.work = { ...work, isDiscovered: true };
  }
  return packagesWithin(tree, task.targets);
}

/** A package that never gets further must not keep the others from their turn. */
async function giveUpPartial(run: Run, tasks: CrawlTasks, task: CrawlTask): Promise<void> {
  const stuck = Object.entries(task.partial ?? {});
  if (stuck.length === 0) throw new Error(STALLED);
  for (const [name, partial] of stuck) {
    const outcome = { ...emptyOutcome(addressOf(name) as Address), error: new Error(STALLED) };
    await tasks.addReport(task.id, await visitReport(run, outcome, withOutcome(run, partial, outcome), STALLED));
  }
  Object.assign(task, { partial: {}, stalls: 0 });
}

async function visitRest(run: Run, task: CrawlTask, work: VisitWork, options: TaskOptions): Promise<void> {
  const { tasks, signal, concurrency, onProgress } = options;
  if (task.stalls >= MOST_STALLS) await giveUpPartial(run, tasks, task);
  const reported = new Set(await tasks.reportedPackages(task.id));
  // It is saved first, so that an attempt that kills its process counts too.
  Object.assign(task, {
    state: "running",
    stalls: reported.size > task.done ? 1 : task.stalls + 1,
    done: reported.size,
  });
  await tasks.save(task);
  const left = (await packagesOf(run, task, work)).filter((address) => !reported.has(formatAddress(address)));
  task.total = task.done + left.length;
  await tasks.save(task);

  async function visit(address: Address): Promise<void> {
    const name = formatAddress(address);
    const earlier = task.partial?.[name];
    const outcome = await crawlPackage(run, address, { ...work.purpose, rechecked: new Set(earlier?.rechecked) });
    // Whoever wishes for a copy says what its failure means.
    const found = withOutcome(run, earlier, work.purpose?.wished ? { ...outcome, error: undefined } : outcome);
    const isCutShort = outcome.isInterrupted && signal.aborted;
    if (!isCutShort || outcome.changes.length > 0 || outcome.rechecked?.length) task.stalls = 0;
    if (isCutShort) {
      task.partial = { ...task.partial, [name]: found };
      return;
    }
    const error = outcome.error === undefined ? undefined : messageOf(outcome.error);
    await tasks.addReport(task.id, await visitReport(run, outcome, found, error));
    delete task.partial?.[name];
    task.done++;
    onProgress?.(task.done, task.total);
  }
  await new Consumer(run, concurrency).process(async () => left.map((address) => () => visit(address)));
  if (task.done < task.total) signal.throwIfAborted();
}

/** Reports on each package, going on from where an earlier attempt was stopped, and returns whether the task is done. */
export async function runVisits(
  crawler: Crawler,
  task: CrawlTask,
  work: VisitWork,
  options: TaskOptions,
): Promise<boolean> {
  try {
    const run = await startRun({ ...crawler, options: { ...crawler.options, actor: task.actor } }, options.signal);
    await visitRest(run, task, work, options);
    task.state = "done";
  } catch (error) {
    if (!options.signal.aborted) Object.assign(task, { state: "done", error: messageOf(error) });
  }
  await options.tasks.save(task);
  return task.state === "done";
}
