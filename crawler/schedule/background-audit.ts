import { addressOf } from "../../registry/domain/address.ts";
import { DAY, HOUR } from "../../registry/domain/time.ts";
import { packagePath } from "../../registry/domain/tree-paths.ts";
import { crawlPackage } from "../crawl-package.ts";
import { reportOutcome } from "../report.ts";
import { type Crawler, hasStopped, QUOTA_SHARE, startRun } from "../run.ts";
import type { Spending } from "../sources/session.ts";
import { spentBy } from "../sources/session.ts";
import type { Scheduler } from "./scheduler.ts";
import { LEASE_TIME } from "./scheduler.ts";

const PACKAGES_PER_ROUND = 10;
const VERSIONS_PER_PACKAGE = 3;
const REST_BETWEEN_AUDITS = 6 * HOUR;

export interface AuditRound {
  spent: Spending;
  /** How long the next round must wait for this one to fit the budget. */
  pause: number;
}

/** Audits a few versions of the packages that have waited longest, within a daily budget of downloaded bytes. */
export async function auditSome(
  crawler: Crawler,
  bytesPerDay: number,
  allowance: number,
  signal: AbortSignal,
): Promise<AuditRound> {
  const { crawlStore, clock, log, tree } = crawler.ports;
  const run = await startRun(crawler, signal, { quotaShare: QUOTA_SHARE });
  const due = (await crawlStore.schedule())
    .filter(({ checkedAt, auditedAt = 0 }) => checkedAt && clock.now() - auditedAt > REST_BETWEEN_AUDITS)
    .sort((a, b) => (a.auditedAt ?? 0) - (b.auditedAt ?? 0));
  let audited = 0;
  for (const entry of due) {
    const address = addressOf(entry.address);
    if (hasStopped(run) || audited >= PACKAGES_PER_ROUND || spentBy(run.sessions).bytes > allowance) break;
    if (!address || !(await tree.read(packagePath(address)).catch(() => undefined))) continue;
    const outcome = await crawlPackage(run, address, { audit: true, maxChecks: VERSIONS_PER_PACKAGE });
    reportOutcome(log, outcome.lost ? { ...outcome, error: undefined } : outcome);
    audited++;
  }
  const spent = spentBy(run.sessions);
  return { spent, pause: (DAY * spent.bytes) / bytesPerDay };
}

/** Runs a round unless one is under way, or the last one's pause has not ended. Returns what it cost. */
export async function auditIfDue(
  scheduler: Scheduler,
  bytesPerDay: number,
  allowance: number,
  signal: AbortSignal,
): Promise<Spending | undefined> {
  const now = scheduler.ports.clock.now();
  if (!(await scheduler.ledger.lease("audit", now, now + LEASE_TIME))) return undefined;
  const { spent, pause } = await auditSome(scheduler, bytesPerDay, allowance, signal);
  await scheduler.ledger.endLease("audit", now + pause);
  return spent;
}
