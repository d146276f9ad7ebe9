// Runs the Worker on workerd, Cloudflare's own runtime, with local stand-ins for D1, R2, Queues and the cache.
import { subscribe } from "node:diagnostics_channel";
import type { IncomingMessage, Server } from "node:http";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { build } from "esbuild";
import { Miniflare } from "miniflare";

const ROOT = resolve(import.meta.dirname, "../..");

// miniflare's queue logs each delivery to a server in this process, and stops for good if that fails, as it
// does when the server closes an idle connection while workerd is too busy to notice.
subscribe("http.server.request.start", (message) => {
  const { request, server } = message as { request: IncomingMessage; server: Server };
  if (request.url === "/core/log") server.keepAliveTimeout = 0;
});

/** As in wrangler.toml. A test compares the two. */
export const PLATFORM = {
  compatibilityDate: "2026-04-01",
  compatibilityFlags: ["nodejs_compat"],
  r2Buckets: ["BUCKET"],
  d1Databases: ["STATE", "INDEX", "PRIVATE"],
  queueProducers: { JOBS: "tofu-registry-jobs" },
  queueConsumers: { "tofu-registry-jobs": { maxBatchSize: 1, maxBatchTimeout: 0, maxRetries: 3 } },
};

export async function bundleWorker(entry = "worker/index.ts"): Promise<string> {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: [entry],
    bundle: true,
    write: false,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["node:*", "cloudflare:*"],
  });
  return outputFiles[0]?.text ?? "";
}

export interface LocalWorkerOptions {
  script: string;
  variables: Record<string, string>;
  port?: number;
  /** Where the data outlives the process. */
  folder?: string;
  inspectorPort?: number;
  onOutput(text: string): void;
}

export function startLocalWorker({ script, variables, folder, onOutput, ...ports }: LocalWorkerOptions): Miniflare {
  return new Miniflare({
    ...PLATFORM,
    ...ports,
    name: "tofu-registry",
    modulesRoot: "/",
    modules: [{ type: "ESModule", path: "/worker.js", contents: script }],
    bindings: variables,
    host: "127.0.0.1",
    defaultPersistRoot: folder,
    // Otherwise miniflare fetches a sample `request.cf` from Cloudflare.
    cf: false,
    unsafeTriggerHandlers: true,
    handleRuntimeStdio(...streams: Readable[]): void {
      for (const stream of streams) stream.setEncoding("utf8").on("data", onOutput);
    },
  });
}

/** Does what the cron trigger does. */
export async function triggerCron(url: URL | string, time = Date.now()): Promise<void> {
  const response = await fetch(new URL(`/cdn-cgi/handler/scheduled?time=${time}`, url), {
    headers: { connection: "close" },
  });
  if (!response.ok) throw new Error(`The cron run failed: ${await response.text()}`);
}
