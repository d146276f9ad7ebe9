import { Hono } from "hono";
import { RegistryError } from "../domain/errors.ts";
import type { AppContext } from "../http/app-context.ts";
import { errorResponse } from "../http/errors.ts";
import { crawlMetrics, gauge, indexMetrics, type Metric } from "./registry-metrics.ts";

const NO_STORE = { "cache-control": "no-store" };

/** Prometheus's text format. prom-client would do this, but does not run on Workers. */
function exposition({ name, help, type, samples }: Metric): string {
  const fullName = `tofu_registry_${name}`;
  const lines = samples.map(({ suffix = "", labels = {}, value }) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
    return `${fullName}${suffix}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""} ${value}\n`;
  });
  return `# HELP ${fullName} ${help}\n# TYPE ${fullName} ${type}\n${lines.join("")}`;
}

export function operationRoutes(app: AppContext): Hono {
  return new Hono()
    .get("/healthz", (context) => context.json({ status: "ok" }, 200, NO_STORE))
    .get("/readyz", (context) =>
      app.isReady()
        ? context.json({ status: "ready" }, 200, NO_STORE)
        : errorResponse(new RegistryError("not-ready", "The index is being built. Try again in a moment."), {
            "retry-after": "1",
          }),
    )
    .get("/metrics", async (context) => {
      const now = app.ports.clock.now();
      const metrics = [
        gauge("ready", "Whether the index is complete.", Number(app.isReady())),
        ...app.requestMetrics.metrics(),
        ...(app.isReady() ? await indexMetrics(await app.index(), now) : []),
        ...(await crawlMetrics(app.ports, now)),
        ...(app.runtimeMetrics?.() ?? []),
      ];
      const headers = { ...NO_STORE, "content-type": "text/plain; version=0.0.4; charset=utf-8" };
      return context.body(metrics.map(exposition).join(""), 200, headers);
    });
}
