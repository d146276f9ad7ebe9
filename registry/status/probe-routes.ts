import { RegistryError } from "../domain/errors.ts";
import { exposition, gauge, type Metric } from "../http/metrics.ts";
import { type Route, route } from "../http/route.ts";
import { crawlMetrics, indexMetrics } from "./registry-metrics.ts";

const NO_STORE = { "cache-control": "no-store" };

const PROBE = { target: "registry", permission: "none", isPartitioned: true } as const;

export function probeRoutes(runtimeMetrics: () => Metric[] = () => []): Route[] {
  return [
    route("GET /healthz", PROBE, (context) => context.json({ status: "ok" }, 200, NO_STORE)),
    route("GET /readyz", PROBE, (context, { partition }) => {
      if (partition.isReady()) return context.json({ status: "ready" }, 200, NO_STORE);
      throw new RegistryError("not-ready", "The index is being built. Try again in a moment.", { retryAfter: 1 });
    }),
    route(
      "GET /metrics",
      { ...PROBE, permission: "metrics", isPaced: true },
      async (context, { partition, requestMetrics }) => {
        const [now, isReady] = [partition.ports.clock.now(), partition.isReady()];
        const metrics = [
          gauge("ready", "Whether the index is complete.", Number(isReady)),
          ...requestMetrics[partition.ports.isPrivate ? "private" : "public"].metrics(),
          ...(isReady ? await indexMetrics(partition.ports, await partition.index()) : []),
          ...(await crawlMetrics(partition.ports, now)),
          gauge(
            "damaged_versions",
            "Versions whose stored files are damaged or missing.",
            await partition.ports.damage.count(),
          ),
          ...runtimeMetrics(),
        ];
        const headers = { ...NO_STORE, "content-type": "text/plain; version=0.0.4; charset=utf-8" };
        return context.body(metrics.map(exposition).join(""), 200, headers);
      },
    ),
  ];
}
