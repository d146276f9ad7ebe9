import { sumBy } from "es-toolkit";
import { groupBy } from "../domain/lists.ts";

export interface Metric {
  name: string;
  help: string;
  type: "counter" | "gauge" | "histogram";
  samples: { suffix?: string; labels?: Record<string, string>; value: number }[];
}

export function gauge(name: string, help: string, value: number | undefined): Metric {
  return { name, help, type: "gauge", samples: value === undefined ? [] : [{ value }] };
}

/** One metric for each name, in which the samples with the same labels are added up. */
export function summed(metrics: readonly Metric[]): Metric[] {
  return [...groupBy(metrics, ({ name }) => name).values()].map((same) => {
    const samples = same.flatMap((metric) => metric.samples);
    const series = groupBy(samples, ({ suffix, labels }) => JSON.stringify([suffix, labels]));
    return {
      ...(same[0] as Metric),
      samples: [...series.values()].map((parts) => ({ ...parts[0], value: sumBy(parts, ({ value }) => value) })),
    };
  });
}

/** Prometheus's text format. prom-client would do this, but does not run on Workers. */
export function exposition({ name, help, type, samples }: Metric): string {
  const fullName = `tofu_registry_${name}`;
  const lines = samples.map(({ suffix = "", labels = {}, value }) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
    return `${fullName}${suffix}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""} ${value}\n`;
  });
  return `# HELP ${fullName} ${help}\n# TYPE ${fullName} ${type}\n${lines.join("")}`;
}

const BUCKET_SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10];

/** A few fixed groups, so that no label ever holds a caller's text. */
function routeOf(path: string): string {
  if (path.startsWith("/v1/")) {
    if (path.startsWith("providers/", 4)) return path.endsWith("/versions") ? "provider_versions" : "provider_download";
    if (path.startsWith("modules/", 4)) return path.endsWith("/versions") ? "module_versions" : "module_download";
    if (path.startsWith("mirror/", 4)) return "mirror";
    return path.startsWith("files/", 4) ? "files" : "other";
  }
  if (path.startsWith("/engine/")) return "engine";
  if (path.startsWith("/api/")) return "api";
  if (path.startsWith("/webhooks/")) return "webhooks";
  return path.startsWith("/.well-known/") ? "discovery" : "other";
}

/** Counts requests, cheaply enough for the hot path. */
export class RequestMetrics {
  readonly #counts = new Map<string, Map<number, number>>();
  readonly #buckets = new Float64Array(BUCKET_SECONDS.length);
  #total = 0;
  #seconds = 0;

  record(path: string, status: number, milliseconds: number): void {
    const route = routeOf(path);
    let counts = this.#counts.get(route);
    if (!counts) {
      counts = new Map();
      this.#counts.set(route, counts);
    }
    counts.set(status, (counts.get(status) ?? 0) + 1);
    const seconds = milliseconds / 1000;
    const bucket = BUCKET_SECONDS.findIndex((bound) => seconds <= bound);
    if (bucket >= 0) this.#buckets[bucket] = (this.#buckets[bucket] ?? 0) + 1;
    this.#total++;
    this.#seconds += seconds;
  }

  metrics(): Metric[] {
    const requests = [...this.#counts].flatMap(([route, counts]) =>
      [...counts].map(([status, value]) => ({ labels: { route, status: String(status) }, value })),
    );
    const buckets = BUCKET_SECONDS.map((bound, position) => ({
      suffix: "_bucket",
      labels: { le: String(bound) },
      value: this.#buckets.subarray(0, position + 1).reduce((sum, count) => sum + count, 0),
    }));
    return [
      { name: "http_requests_total", help: "Requests answered.", type: "counter", samples: requests },
      {
        name: "http_request_duration_seconds",
        help: "Time until a response starts.",
        type: "histogram",
        samples: [
          ...buckets,
          { suffix: "_bucket", labels: { le: "+Inf" }, value: this.#total },
          { suffix: "_sum", value: this.#seconds },
          { suffix: "_count", value: this.#total },
        ],
      },
    ];
  }
}
