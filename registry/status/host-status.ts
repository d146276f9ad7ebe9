import { mapValues, sumBy } from "es-toolkit";
import * as z from "zod";
import { groupBy } from "../domain/lists.ts";
import type { HostSweep, SweepSummary } from "../ports/crawl-store.ts";

export const hostStatusSchema = z.object({
  host: z.string(),
  kind: z.string().describe("As --forge names it."),
  requests: z.number(),
  problem: z.string().optional().describe("Why its part of the sweep failed."),
  quota: z.record(z.string(), z.object({ limit: z.number(), remaining: z.number() })),
});
export type HostStatus = z.infer<typeof hostStatusSchema>;

/** Each host once. The later of two says what is left of a quota that both spend. */
export function combinedHosts<T extends Pick<HostSweep, "host" | "requests" | "problem"> & { quota: object }>(
  hosts: readonly T[],
): T[] {
  return Array.from(groupBy(hosts, ({ host }) => host).values(), (same) => ({
    ...(same[0] as T),
    requests: sumBy(same, ({ requests }) => requests),
    problem: same.find(({ problem }) => problem)?.problem,
    quota: Object.assign({}, ...same.map(({ quota }) => quota)),
  }));
}

/** How each code host fared in each partition's newest sweep, whether or not that failed. */
export function hostStatuses(newest: readonly (SweepSummary | undefined)[]): HostStatus[] {
  const sweeps = newest.flatMap((sweep) => sweep ?? []).sort((a, b) => a.startedAt - b.startedAt);
  return combinedHosts(sweeps.flatMap(({ hosts = [] }) => hosts)).map(({ host, kind, requests, problem, quota }) => ({
    host,
    kind,
    requests,
    problem,
    quota: mapValues(quota, ({ limit, remaining }) => ({ limit, remaining })),
  }));
}

export function describeQuota({ quota }: HostStatus): string {
  const parts = Object.entries(quota).map(([name, { remaining, limit }]) => `${remaining} of ${limit} (${name})`);
  return parts.join(", ");
}
