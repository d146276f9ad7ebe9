import { messageOf } from "../../registry/domain/errors.ts";
import { DAY, HOUR, SECOND, sleep } from "../../registry/domain/time.ts";
import type { BackgroundJob } from "../../registry/ports/background-job.ts";
import type { CrawlRequest } from "../../registry/ports/crawl-store.ts";
import { QUOTA_SHARE } from "../run.ts";
import { workThrough } from "../work-through.ts";
import { auditIfDue } from "./background-audit.ts";
import { DEFAULT_CONCURRENCY } from "./consumer.ts";
import { LongVisits } from "./long-visits.ts";
import { type SeenReleases, serveIfDue } from "./requests.ts";
import { type Scheduler, sweepPeriod } from "./scheduler.ts";
import { type SweepResult, sweep } from "./sweep.ts";

const CHECK_EVERY = 200;
const OFFLINE_HINT = "To try the registry with no network, run `npm run demo` in its checkout.";

export interface JobSettings {
  /** The least time from the start of one sweep to the start of the next. Without it, only requests are served. */
  poll?: number;
  targetDuration?: number;
  /** Bytes a day for the background audit. Zero turns it off. */
  auditBudget: number;
}

function requestsJob(scheduler: Scheduler): BackgroundJob {
  const { crawlStore, clock, log } = scheduler.ports;
  const seen: SeenReleases = new Map();
  const failure = "The crawl queue failed";
  const logFailure = (error: unknown): void => log.error(`${failure}: ${messageOf(error)}`);

  return {
    failure,
    restAfterFailure: SECOND,
    // A step lasts as long as its visits, so that a server that stops waits for them. It takes new requests meanwhile.
    async step(signal) {
      async function due(underWay: string[]): Promise<CrawlRequest[]> {
        await sleep(CHECK_EVERY, signal);
        const requests = await crawlStore.dueRequests(clock.now(), 4 * DEFAULT_CONCURRENCY);
        // A visit that waits for a quota outlasts its lease, and must not be started again.
        return requests.filter(({ address }) => !underWay.includes(address));
      }
      await workThrough(DEFAULT_CONCURRENCY, due, ({ address }) =>
        serveIfDue(scheduler, address, seen, signal).catch(logFailure),
      );
      return 0;
    },
  };
}

/** The audit follows a sweep, and runs beside the next ones, which its downloads would otherwise hold up. */
function pollingJobs(
  scheduler: Scheduler,
  poll: number,
  { targetDuration, auditBudget }: JobSettings,
): BackgroundJob[] {
  const { log, clock } = scheduler.ports;
  const longVisits = new LongVisits(log);
  let lastWarning: string | undefined;
  let isAuditDue = false;
  let auditRequests = 0;

  /** A lasting outage is logged once. */
  function reportOutage({ label, kind, message }: NonNullable<SweepResult["outage"]>): void {
    const isOffline = ["unreachable", "flaky", "timeout"].includes(kind);
    const warning = isOffline ? "offline" : message;
    const offline = `${label} cannot be reached: ${message} Serving goes on, and so do attempts. ${OFFLINE_HINT}`;
    if (warning !== lastWarning) log.warn(isOffline ? offline : `The sweep failed: ${message}`);
    lastWarning = warning;
  }

  async function sweepOnce(signal: AbortSignal): Promise<number> {
    const options = { signal, targetDuration, quotaShare: QUOTA_SHARE, interval: poll, longVisits };
    const { outage, ...summary } = await sweep(scheduler, options);
    if (outage) reportOutage(outage);
    else if (lastWarning && !summary.problem) {
      log.info("Sweeps are working again.");
      lastWarning = undefined;
    }
    if (summary.added + (summary.held ?? 0) + summary.withdrawn + summary.failed > 0)
      log.info("Sweep finished", { ...summary, quota: undefined });
    const cost = { ...summary, restRequests: summary.restRequests + auditRequests };
    [isAuditDue, auditRequests] = [!outage, 0];
    return Math.max(0, summary.startedAt + sweepPeriod(scheduler.sources, poll, cost) - clock.now());
  }

  async function audit(signal: AbortSignal): Promise<number> {
    if (!isAuditDue) return CHECK_EVERY;
    isAuditDue = false;
    const spent = await auditIfDue(scheduler, auditBudget, (auditBudget * poll) / DAY, signal);
    auditRequests += spent?.restRequests ?? 0;
    return CHECK_EVERY;
  }

  /** A server that stops waits for its long visits to save what they have finished. */
  async function awaitLongVisits(signal: AbortSignal): Promise<number> {
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
    await longVisits.wait(Infinity);
    return Infinity;
  }

  return [
    { failure: "A long visit failed", restAfterFailure: Infinity, step: awaitLongVisits },
    { failure: "The sweep failed", restAfterFailure: poll, step: sweepOnce },
    ...(auditBudget > 0 ? [{ failure: "The background audit failed", restAfterFailure: HOUR, step: audit }] : []),
  ];
}

/** What a long-lived server runs: the requests from webhooks, and with `poll` the sweeps and the background audit. */
export function crawlJobs(scheduler: Scheduler, settings: JobSettings): BackgroundJob[] {
  return [requestsJob(scheduler), ...(settings.poll ? pollingJobs(scheduler, settings.poll, settings) : [])];
}
