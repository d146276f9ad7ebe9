import PQueue from "p-queue";
import { messageOf } from "../../registry/domain/errors.ts";
import { DAY, HOUR, sleep } from "../../registry/domain/time.ts";
import type { SweepSummary } from "../../registry/ports/crawl-store.ts";
import { type Crawler, QUOTA_SHARE } from "../run.ts";
import { isFailure } from "../sources/github/errors.ts";
import { auditSome } from "./background-audit.ts";
import { type LastLooks, serveRequest } from "./serve-requests.ts";
import { DEFAULT_CONCURRENCY, type SweepOptions, sweep } from "./sweep.ts";

const QUEUE_CHECK_MILLISECONDS = 200;

export interface PollOptions extends SweepOptions {
  /** The least time from the start of one sweep to the start of the next. */
  interval: number;
  /** Bytes a day for the background audit. Zero turns it off. */
  auditBudget: number;
  signal: AbortSignal;
  /** Said after the first report that GitHub cannot be reached. */
  offlineHint?: string;
}

/** The time between sweeps of this cost that keeps them within their share of the hourly quota. */
export function sweepPeriod(
  interval: number,
  { points, restRequests, quota }: Pick<SweepSummary, "points" | "restRequests" | "quota">,
): number {
  const needed = (spent: number, limit = Infinity): number => (HOUR * spent) / (QUOTA_SHARE * Math.max(limit, 1));
  return Math.max(interval, needed(points, quota.graphql?.limit), needed(restRequests, quota.core?.limit));
}

async function sleepUntil(time: number, signal: AbortSignal): Promise<void> {
  // A timer cannot be set more than 24 days ahead.
  while (!signal.aborted && Date.now() < time)
    await sleep(Math.min(time - Date.now(), DAY), signal).catch(() => undefined);
}

/** Sweeps until the signal aborts. Nothing that goes wrong ends it, and a lasting fault is said once. */
export async function poll(crawler: Crawler, options: PollOptions): Promise<void> {
  const { log } = crawler.ports;
  const { signal, interval, auditBudget } = options;
  let lastError: string | undefined;
  let [nextAuditAt, auditRequests] = [0, 0];
  let auditing: Promise<void> | undefined;

  /** Runs beside the sweeps, which its downloads would otherwise hold up. */
  async function audit(start: number): Promise<void> {
    nextAuditAt = Infinity;
    const round = await auditSome(crawler, auditBudget, (auditBudget * interval) / DAY, signal).catch((error) =>
      log.warn(`The background audit failed: ${messageOf(error)}`),
    );
    auditRequests += round?.spent.restRequests ?? 0;
    nextAuditAt = start + (round?.pause ?? HOUR);
  }

  while (!signal.aborted) {
    const start = Date.now();
    let period = interval;
    try {
      const { outage, ...summary } = await sweep(crawler, { ...options, quotaShare: QUOTA_SHARE });
      if (outage) throw outage;
      if (lastError && !summary.problem) log.info("Sweeps are working again.");
      if (!summary.problem) lastError = undefined;
      if (summary.added + summary.withdrawn + summary.failed > 0)
        log.info("Sweep finished", { ...summary, quota: undefined });
      period = sweepPeriod(interval, { ...summary, restRequests: summary.restRequests + auditRequests });
      auditRequests = 0;
      if (auditBudget > 0 && start >= nextAuditAt && !signal.aborted) auditing = audit(start);
    } catch (error) {
      const isOffline = isFailure(error, "unreachable", "flaky", "timeout");
      const complaint = isOffline ? "offline" : messageOf(error);
      if (complaint !== lastError && !signal.aborted) {
        const offline = `GitHub cannot be reached: ${messageOf(error)} Serving goes on, and so do attempts.`;
        log.warn(isOffline ? `${offline} ${options.offlineHint ?? ""}`.trim() : `The sweep failed: ${complaint}`);
      }
      lastError = complaint;
    }
    await sleepUntil(start + period, signal);
  }
  await auditing;
}

/** Serves the durable queue of requests, beside any sweep, until the signal aborts. */
export async function serveRequests(crawler: Crawler, signal: AbortSignal): Promise<void> {
  const { crawlStore, clock, log } = crawler.ports;
  const queue = new PQueue({ concurrency: DEFAULT_CONCURRENCY });
  const taken = new Set<string>();
  const lastLooks: LastLooks = new Map();
  const complain = (error: unknown): void => log.error(`The crawl queue failed: ${messageOf(error)}`);
  while (!signal.aborted) {
    const due = await crawlStore.dueRequests(clock.now(), 4 * DEFAULT_CONCURRENCY).catch(complain);
    for (const request of (due ?? []).filter(({ address }) => !taken.has(address))) {
      taken.add(request.address);
      const serving = queue.add(() => serveRequest(crawler, request, lastLooks, signal));
      void serving.catch(complain).finally(() => taken.delete(request.address));
    }
    await sleepUntil(Date.now() + QUEUE_CHECK_MILLISECONDS, signal);
  }
  await queue.onIdle();
}
