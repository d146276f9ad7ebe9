import { maxBy, sumBy, uniqBy } from "es-toolkit";
import type { Partitions } from "../auth/partitions.ts";
import type { SweepSummary } from "../ports/crawl-store.ts";
import { type Damage, PRIVATE_DAMAGE } from "../ports/damage-store.ts";
import type { Partition } from "../ports/partition.ts";
import type { Ports } from "../ports/ports.ts";
import type { IndexTotals } from "../ports/tree-index.ts";
import { stopsTheCrawl } from "./crawl-problems.ts";
import type { ProblemStatus } from "./status-schema.ts";

// Each partition keeps its own figures. These make one registry's of them.

export function combinedTotals(all: readonly IndexTotals[]): IndexTotals {
  const sum = (field: keyof IndexTotals): number => sumBy(all, (totals) => totals[field]);
  return {
    providers: sum("providers"),
    modules: sum("modules"),
    providerVersions: sum("providerVersions"),
    moduleVersions: sum("moduleVersions"),
    keyFiles: sum("keyFiles"),
    invalidFiles: sum("invalidFiles"),
  };
}

function combinedPair(a: SweepSummary, b: SweepSummary): SweepSummary {
  const lags = [a, b].flatMap(({ lagMilliseconds }) => lagMilliseconds ?? []);
  const later = maxBy([a, b], ({ startedAt, milliseconds }) => startedAt + milliseconds);
  return {
    startedAt: Math.min(a.startedAt, b.startedAt),
    milliseconds: a.milliseconds + b.milliseconds,
    packages: a.packages + b.packages,
    skipped: a.skipped + b.skipped,
    visited: a.visited + b.visited,
    added: a.added + b.added,
    held: (a.held ?? 0) + (b.held ?? 0),
    refused: a.refused + b.refused,
    withdrawn: a.withdrawn + b.withdrawn,
    failed: a.failed + b.failed,
    fallbacks: (a.fallbacks ?? 0) + (b.fallbacks ?? 0),
    problem: a.problem ?? b.problem,
    requests: a.requests + b.requests,
    restRequests: a.restRequests + b.restRequests,
    points: a.points + b.points,
    lagMilliseconds: lags.length > 0 ? Math.max(...lags) : undefined,
    // Both spend the same quota.
    quota: { ...a.quota, ...b.quota, ...later?.quota },
  };
}

/**
 * The public partition's comes first. The result starts with the earlier one, so that a partition that is no longer
 * swept shows. A private sweep with nothing to do must not stand in for a public one that failed.
 */
export function combinedSweep(all: readonly (SweepSummary | undefined)[]): SweepSummary | undefined {
  const sweeps = all.flatMap((sweep, at) => (sweep && (at === 0 || sweep.packages > 0 || sweep.problem) ? sweep : []));
  return sweeps.length > 0 ? sweeps.reduce(combinedPair) : undefined;
}

/** Each cause once, and those that stop the crawl first. */
export function combinedProblems(all: readonly ProblemStatus[][]): ProblemStatus[] {
  return uniqBy(all.flat(), ({ task, cause }) => `${task} ${cause}`).sort(
    (a, b) => Number(stopsTheCrawl(b)) - Number(stopsTheCrawl(a)),
  );
}

/** The damage in these partitions, with the first of it. The private one's own replaces the public one's notice of it. */
export async function combinedDamage(
  partitions: readonly Pick<Ports, "damage" | "isPrivate">[],
  limit: number,
): Promise<{ count: number; first: Damage[] }> {
  const hasPrivate = partitions.some(({ isPrivate }) => isPrivate);
  const { collection, subject } = PRIVATE_DAMAGE;
  const found = await Promise.all(
    partitions.map(async ({ damage }) => ({
      count: (await damage.count()) - (hasPrivate ? (await damage.of(collection, subject)).length : 0),
      first: limit > 0 ? (await damage.list(limit)).filter((one) => !hasPrivate || one.collection !== collection) : [],
    })),
  );
  return { count: sumBy(found, ({ count }) => count), first: found.flatMap(({ first }) => first) };
}

/** What a route shows an operator: the whole registry, or under /private the private partition alone. */
export async function partitionsShown(partitions: Partitions, asked: Partition): Promise<Partition[]> {
  const own = asked === partitions.public && (await partitions.private());
  return own ? [asked, own] : [asked];
}
