import { messageOf } from "../../registry/domain/errors.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../registry/domain/time.ts";
import type { CrawlStore } from "../../registry/ports/crawl-store.ts";
import type { CrawlTask } from "../../registry/ports/crawl-tasks.ts";
import { QUOTA_SHARE } from "../run.ts";
import { runVisits } from "../tasks/run-visits.ts";
import { requestFor, type SeenReleases, serveIfDue } from "./requests.ts";
import { PieceRunner } from "./run-piece.ts";
import { closeSweep, LEASE_TIME, openSweep, type Scheduler, sweepPeriod } from "./scheduler.ts";
import { recordingFailure } from "./sweep-outcome.ts";
import type { SweepFilter } from "./sweep-plan.ts";
// Crawling for a runtime that has no long-lived process, only short invocations and a queue. A message
// merely says where to look: what is left to do is in the ledger and the crawl store.

export type CrawlJob = { job: "piece"; id: number } | { job: "request"; address: string } | { job: "task"; id: string };

export interface QueuedCrawler extends Scheduler {
  send(jobs: readonly CrawlJob[], delay?: number): Promise<void>;
  /** Aborts when the invocation has spent its share of time, queries or requests. */
  signal: AbortSignal;
  /** The least time from the start of one sweep to the start of the next. Zero turns sweeps off. */
  interval: number;
  /** Bytes a day for the background audit. Zero turns it off. */
  auditBudget: number;
}

/** Each visit holds a parsed file and a part of a download, and has up to two of a Worker's six connections. */
const VISITS_AT_ONCE = 2;
const REQUESTS_PER_TICK = 100;
/** A sweep that is all but due starts now, and not a whole tick later. */
const NEARLY_DUE = MINUTE;
/** Every check for an awaited release is a message, and messages are paid for. */
const LEAST_PAUSE = 5 * SECOND;

function sendPieces(crawler: QueuedCrawler, ids: readonly number[]): Promise<void> {
  return crawler.send(ids.map((id) => ({ job: "piece", id })));
}

function sendTasks(crawler: QueuedCrawler, tasks: readonly { id: string }[]): Promise<void> {
  return crawler.send(tasks.map(({ id }) => ({ job: "task", id })));
}

async function closeIfDone(crawler: QueuedCrawler): Promise<void> {
  const summary = await closeSweep(crawler);
  if (!summary) return;
  crawler.ports.log.info("Sweep finished", { ...summary, quota: undefined });
  const waiting = (await crawler.ports.crawlStore.tasks.open()).filter(({ kind }) => kind === "sweep");
  await sendTasks(crawler, waiting);
}

/** What a timer does: it sends again whatever was dropped, and begins a sweep if none is open and the quota allows. */
export async function tick(crawler: QueuedCrawler, now: number): Promise<void> {
  const { ledger, ports, sources, interval, auditBudget } = crawler;
  const due = await ports.crawlStore.dueRequests(now, REQUESTS_PER_TICK);
  await crawler.send(due.map(({ address }) => ({ job: "request", address })));
  const tasks = await ports.crawlStore.tasks.open();
  await sendTasks(crawler, tasks);
  await ledger.forgetLeases(now);

  await closeIfDone(crawler);
  if (await ledger.isOpen()) return sendPieces(crawler, await ledger.takeOverdue(now, now + LEASE_TIME));
  if (interval === 0 || tasks.some(({ kind }) => kind === "sweep")) return;
  const [last] = await ports.crawlStore.recentSweeps(1);
  if (last && now + NEARLY_DUE < last.startedAt + sweepPeriod(sources, interval, last)) return;
  const allowance = (auditBudget * Math.min(last ? now - last.startedAt : 0, HOUR)) / DAY;
  await sendPieces(crawler, (await recordingFailure(ports, () => openSweep(crawler, {}, allowance))).ids);
}

/** Does one piece of the open sweep. Whoever finishes the last one ends the sweep. */
export async function runPiece(crawler: QueuedCrawler, id: number): Promise<void> {
  const { ports, signal, auditBudget, interval } = crawler;
  const send = (ids: readonly number[]): Promise<void> => sendPieces(crawler, ids);
  const options = {
    signal,
    auditBudget,
    // Without polling, no next sweep would go on with one that was asked for.
    interval: interval || Infinity,
    send,
    isResumed: true,
    concurrency: VISITS_AT_ONCE,
    quotaShare: QUOTA_SHARE,
  };
  const runner = await recordingFailure(ports, () => PieceRunner.start(crawler, options));
  await runner.runPiece(id);
  for (const { outage } of runner.run.sessions) if (outage) ports.log.error(outage.message);
  await closeIfDone(crawler);
}

/** Serves a package's request if it is due. Of several messages about one package, only one is followed up. */
export async function runRequest(crawler: QueuedCrawler, address: string, seen: SeenReleases): Promise<void> {
  const { crawlStore, clock } = crawler.ports;
  if (!(await serveIfDue(crawler, address, seen, crawler.signal))) return;
  // Read after the lease has ended: the message of a request that came meanwhile was dropped.
  const next = await requestFor(crawlStore, address);
  if (!next) return;
  if (crawler.signal.aborted && clock.now() > (next.awaitUntil ?? 0)) return crawlStore.settle(next);
  const wait = next.dueAt - clock.now();
  await crawler.send([{ job: "request", address }], wait > SECOND ? Math.max(wait, LEAST_PAUSE) : SECOND);
}

/** One sweep is open at a time. A task that has to wait is sent again when that one ends. */
async function beginSweep(crawler: QueuedCrawler, task: CrawlTask, filter: SweepFilter): Promise<void> {
  const { ledger, ports } = crawler;
  if (await ledger.isOpen()) return;
  const { tasks } = ports.crawlStore;
  const opened = await recordingFailure(ports, () => openSweep(crawler, { ...filter, task: task.id })).catch(
    (error: unknown) => tasks.save({ ...task, state: "done", error: messageOf(error) }),
  );
  if (!opened) return;
  await tasks.save({ ...task, state: "running", total: opened.packages });
  await sendPieces(crawler, opened.ids);
}

/** Does as much of a task as one invocation may, and sends the rest on. Returns whether it was a sweep. */
export async function runQueuedTask(crawler: QueuedCrawler, id: string): Promise<boolean> {
  const { ledger, ports, signal } = crawler;
  const [{ tasks }, lease] = [ports.crawlStore, `task ${id}`];
  if (!(await ledger.lease(lease, ports.clock.now(), ports.clock.now() + LEASE_TIME))) return false;
  try {
    const task = await tasks.get(id);
    if (!task || task.state === "done") return false;
    if (task.work.kind === "sweep") return await beginSweep(crawler, task, task.work).then(() => true);
    if (await runVisits(crawler, task, task.work, { tasks, signal, concurrency: VISITS_AT_ONCE })) return false;
  } finally {
    await ledger.endLease(lease);
  }
  await sendTasks(crawler, [{ id }]);
  return false;
}

/** A store that also sends a message for each request and task, so that it is acted on at once. */
export function announcingRequests(store: CrawlStore, send: QueuedCrawler["send"]): CrawlStore {
  return {
    ...store,
    async request(request) {
      await store.request(request);
      await send([{ job: "request", address: request.address }], SECOND);
    },
    tasks: {
      ...store.tasks,
      async add(task, events) {
        await store.tasks.add(task, events);
        await send([{ job: "task", id: task.id }]);
      },
    },
  };
}
