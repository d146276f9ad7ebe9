import type { Partitions } from "../auth/partitions.ts";
import { permits } from "../auth/permissions.ts";
import { EVERYTHING } from "../domain/access/grants.ts";
import { RegistryError } from "../domain/errors.ts";
import { exposition, gauge, type Metric, summed } from "../http/metrics.ts";
import { type Call, type Route, route } from "../http/route.ts";
import type { Partition } from "../ports/partition.ts";
import { combinedDamage, partitionsShown } from "./combined-figures.ts";
import { crawlMetrics, indexMetrics } from "./registry-metrics.ts";

const NO_STORE = { "cache-control": "no-store" };

const PROBE = { target: "registry", permission: "none", isPartitioned: true } as const;

/** Of these partitions together. Counts of packages wait for every index, so that they never dip. */
async function metricsOf(shown: readonly Partition[], { partition, requestMetrics }: Call): Promise<Metric[]> {
  const [ports, isReady] = [shown.map((one) => one.ports), shown.every((one) => one.isReady())];
  const indexed = await Promise.all(
    (isReady ? shown : []).map(async (one) => indexMetrics(one.ports, await one.index())),
  );
  return [
    gauge("ready", "Whether the index is complete.", Number(isReady)),
    ...summed(ports.flatMap(({ isPrivate }) => requestMetrics[isPrivate ? "private" : "public"].metrics())),
    ...summed(indexed.flat()),
    ...(await crawlMetrics(ports, partition.ports.clock.now())),
    gauge(
      "damaged_versions",
      "Versions whose stored files are damaged or missing.",
      (await combinedDamage(ports, 0)).count,
    ),
  ];
}

export function probeRoutes(partitions: Partitions, runtimeMetrics: () => Metric[] = () => []): Route[] {
  return [
    route("GET /healthz", PROBE, (context) => context.json({ status: "ok" }, 200, NO_STORE)),
    route("GET /readyz", PROBE, (context, { partition }) => {
      if (partition.isReady()) return context.json({ status: "ready" }, 200, NO_STORE);
      throw new RegistryError("not-ready", "The index is being built. Try again in a moment.", { retryAfter: 1 });
    }),
    route("GET /metrics", { ...PROBE, permission: "metrics", isPaced: true }, async (context, call) => {
      const seesAll = permits(call.principal, "metrics", EVERYTHING);
      if (seesAll) call.restrict();
      const shown = seesAll ? await partitionsShown(partitions, call.partition) : [call.partition];
      const metrics = [...(await metricsOf(shown, call)), ...runtimeMetrics()];
      const headers = { ...NO_STORE, "content-type": "text/plain; version=0.0.4; charset=utf-8" };
      return context.body(metrics.map(exposition).join(""), 200, headers);
    }),
  ];
}
