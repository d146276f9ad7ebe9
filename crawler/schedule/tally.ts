import type { SweepSummary } from "../../registry/ports/crawl-store.ts";
import type { PackageOutcome } from "../crawl-package.ts";
import { countOf } from "../report.ts";
import type { Run } from "../run.ts";
import type { Spending } from "../sources/session.ts";
import { spentBy } from "../sources/session.ts";
import type { SweepNotes } from "./sweep-outcome.ts";
import { mergeNotes, notesOf } from "./sweep-outcome.ts";

const COUNTS = [
  "packages",
  "skipped",
  "visited",
  "added",
  "refused",
  "withdrawn",
  "failed",
  "fallbacks",
  "requests",
  "restRequests",
  "points",
] as const;

/** One piece's share of a sweep's summary. */
export type Tally = Omit<SweepSummary, "milliseconds"> & { notes?: SweepNotes };

export function emptyTally(startedAt: number): Tally {
  const counts = Object.fromEntries(COUNTS.map((name) => [name, 0])) as Record<(typeof COUNTS)[number], number>;
  return { ...counts, startedAt, quota: {} };
}

export function countOutcome(tally: Tally, { changes, error, lost, lag }: PackageOutcome): void {
  tally.visited++;
  tally.added += countOf(changes, "version-added");
  tally.refused += countOf(changes, "version-refused");
  tally.withdrawn += countOf(changes, "version-withdrawn");
  if (error !== undefined && !lost) tally.failed++;
  if (lag !== undefined) tally.lagMilliseconds = Math.max(tally.lagMilliseconds ?? 0, lag);
}

export function countSpending(tally: Tally, { requests, restRequests, points }: Spending): void {
  tally.requests += requests;
  tally.restRequests += restRequests;
  tally.points += points;
}

/** Adds what a run has cost and met. Work that another consumer goes on with may yet succeed, so its failures do not count. */
export function countRun(tally: Tally, { sessions }: Run, goesOn: boolean): void {
  const notes = mergeNotes(sessions.map(notesOf));
  tally.notes = mergeNotes([tally.notes ?? {}, goesOn ? { answered: notes.answered } : notes]);
  tally.quota = Object.assign({}, ...sessions.map(({ source }) => source.quota?.state));
  countSpending(tally, spentBy(sessions));
}

export function summaryOf(tallies: readonly Tally[], now: number): SweepSummary {
  const total = emptyTally(tallies[0]?.startedAt ?? now);
  for (const tally of tallies) {
    for (const name of COUNTS) total[name] = (total[name] ?? 0) + (tally[name] ?? 0);
    if (tally.lagMilliseconds !== undefined)
      total.lagMilliseconds = Math.max(total.lagMilliseconds ?? 0, tally.lagMilliseconds);
    for (const [resource, quota] of Object.entries(tally.quota)) {
      if (quota.remaining < (total.quota[resource]?.remaining ?? Infinity)) total.quota[resource] = quota;
    }
  }
  return { ...total, milliseconds: now - total.startedAt };
}
