import { addressOf } from "../../registry/domain/address.ts";
import { DAY, HOUR } from "../../registry/domain/time.ts";
import { packagePath } from "../../registry/domain/tree-paths.ts";
import { crawlPackage } from "../crawl-package.ts";
import { reportOutcome } from "../report.ts";
import { type Crawler, QUOTA_SHARE, startRun } from "../run.ts";
import type { Spending } from "../sources/github/usage.ts";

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
    if (signal.aborted || audited >= PACKAGES_PER_ROUND || run.github.spent.bytes > allowance) break;
    if (!address || !(await tree.read(packagePath(address)).catch(() => undefined))) continue;
    const outcome = await crawlPackage(run, address, { audit: true, maxChecks: VERSIONS_PER_PACKAGE });
    if (!signal.aborted) reportOutcome(log, outcome.lost ? { ...outcome, error: undefined } : outcome);
    audited++;
  }
  return { spent: run.github.spent, pause: (DAY * run.github.spent.bytes) / bytesPerDay };
}
