import { chunk, sumBy } from "es-toolkit";
import type { Name } from "../../registry/domain/address.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import type { SweepSummary } from "../../registry/ports/crawl-store.ts";
import { sweepReportSchema } from "../../registry/ports/crawl-tasks.ts";
import type { SweepLedger } from "../../registry/ports/sweep-ledger.ts";
import { type Crawler, QUOTA_SHARE, type Run } from "../run.ts";
import { type Sources, type SweepCost, sourceHost } from "../sources/source.ts";
import { recordSweep } from "./sweep-outcome.ts";
import { type Batch, namespacesIn, planSweep, type SweepFilter } from "./sweep-plan.ts";
import { addTo, countRun, emptyTally, type SweepNotes, type Tally } from "./tally.ts";
// A sweep is planned as pieces, which a ledger holds. A consumer claims a piece under a lease, and gives it back with
// its tally. A Worker's consumers are invocations (queue.ts). On Node one consumer runs every piece (sweep.ts).

export type Work =
  | { work: "discover"; namespaces: Name[] }
  | { work: "batch"; batch: Batch }
  /** `allowance` is in bytes. */
  | { work: "audit"; allowance: number };

export type Ledger = SweepLedger<Work, Tally>;

export interface Scheduler extends Crawler {
  ledger: Ledger;
}

/** Longer than any invocation of a Worker, so that a lease expires only when its consumer has died. */
export const LEASE_TIME = 15 * MINUTE;

const NAMESPACES_PER_PIECE = 100;

/** The time between sweeps of this cost that keeps them within their share of every source's quota. */
export function sweepPeriod(sources: Sources, interval: number, cost: SweepCost & Pick<SweepSummary, "hosts">): number {
  const others = cost.hosts?.filter(({ isDefault }) => !isDefault) ?? [];
  const rest = (name: "points" | "restRequests"): number => cost[name] - sumBy(others, (other) => other[name]);
  const periods = sources.map((source, at) => {
    const own =
      at === 0
        ? { points: rest("points"), restRequests: rest("restRequests"), quota: cost.quota }
        : others.find(({ host }) => host === sourceHost(source));
    return (own && source.quota?.periodFor(own, QUOTA_SHARE)) ?? 0;
  });
  return Math.max(interval, ...periods);
}

/** Plans a sweep, with an audit if it is given an allowance. Returns no ids if a sweep is open. */
export async function openSweep(
  { ports, sources, ledger }: Scheduler,
  { task, ...filter }: SweepFilter & Pick<SweepNotes, "task">,
  allowance = 0,
): Promise<{ ids: number[]; packages: number }> {
  const isFiltered = filter.providerNamespace !== undefined || filter.moduleNamespace !== undefined;
  const tally = { ...emptyTally(ports.clock.now()), notes: { isFiltered, task } };
  const owners = chunk(await namespacesIn(ports.tree, filter), NAMESPACES_PER_PIECE);
  const hasCredentials = sources.every((source) => source.hasCredentials);
  const batches = await planSweep(ports, filter, hasCredentials);
  const works: Work[] = [
    // A sweep of nothing needs a piece too, or it would not be recorded.
    ...(owners.length + batches.length > 0 ? owners : [[]]).map(
      (namespaces): Work => ({ work: "discover", namespaces }),
    ),
    ...batches.map((batch): Work => ({ work: "batch", batch })),
  ];
  if (allowance > 0 && batches.length > 0) works.push({ work: "audit", allowance });
  const ids = (await ledger.open(works, tally, ports.clock.now() + LEASE_TIME)) ?? [];
  return { ids, packages: sumBy(batches, ({ packages }) => packages.length) };
}

/** Ends and records the sweep if every piece is done. Only one caller gets the summary. `ended` counts long visits. */
export async function closeSweep(
  { ledger, ports }: Scheduler,
  { sharedRun, ended = {}, isInterrupted }: { sharedRun?: Run; ended?: Partial<Tally>; isInterrupted?: boolean } = {},
): Promise<SweepSummary | undefined> {
  const [total, ...others] = (await ledger.close()) ?? [];
  if (!total) return undefined;
  for (const tally of [...others, ended]) addTo(total, tally);
  if (sharedRun) countRun(total, sharedRun);
  const { notes = {}, ...counts } = total;
  const summary = { ...counts, milliseconds: ports.clock.now() - total.startedAt };
  // A sweep that is interrupted, as by a restart, does not show that the crawl works.
  if (isInterrupted && !notes.hosts?.some(({ outage }) => outage)) return summary;
  const recorded = await recordSweep(ports, summary, notes);
  const task = notes.task && (await ports.crawlStore.tasks.get(notes.task));
  if (task) await ports.crawlStore.tasks.save({ ...task, state: "done", sweep: sweepReportSchema.parse(recorded) });
  return recorded;
}
