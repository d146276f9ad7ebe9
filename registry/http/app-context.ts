import type { Context } from "hono";
import type { Catalog } from "../catalog/catalog.ts";
import type { Ports } from "../ports/ports.ts";
import type { TreeIndex } from "../ports/tree-index.ts";
import type { Metric } from "../status/registry-metrics.ts";
import type { AnswerCache } from "./answer-cache.ts";
import type { RequestMetrics } from "./request-metrics.ts";

/** What an entry point gives the app. */
export interface AppContext {
  ports: Ports;
  /** Both wait while the index is being built. */
  catalog(): Catalog | Promise<Catalog>;
  index(): Promise<TreeIndex>;
  isReady(): boolean;
  /** The public URL without a final slash, or "" for links relative to the host. */
  baseUrl: string;
  answers: AnswerCache;
  requestMetrics: RequestMetrics;
  runtimeMetrics?(): Metric[];
  webhookSecret?: string;
  /** Asked when a route finds nothing. The mirror sets it. */
  whenMissing?(context: Context): Promise<Response | undefined>;
}
