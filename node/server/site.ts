import { join } from "node:path";
import { performance } from "node:perf_hooks";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { SiteSources } from "../../registry/docs/site-sources.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { KIB, MIB } from "../../registry/domain/limits.ts";
import { MINUTE, SECOND, sleep } from "../../registry/domain/time.ts";
import type { AppContext } from "../../registry/http/app-context.ts";
import type { Log } from "../../registry/ports/runtime.ts";
import { SearchFile } from "../../registry/storage/node/search-file.ts";
import { createSqlDocsStore } from "../../registry/storage/sql/sql-docs-store.ts";
import type { Gzip } from "../../registry/web/compression.ts";
import { sourcesOf } from "../sources.ts";
import type { GitHubOptions, Workspace } from "../workspace.ts";

/** A page is compressed at every view. This level takes half the time of the usual one, for a sixth more bytes. */
const PAGE_GZIP = { level: 2, chunkSize: 128 * KIB };

const LOOK_AGAIN = SECOND / 2;
/** The share of its time that the process must be working for background work to give way. */
const BUSY = 0.25;
const LONGEST_WAIT = 2 * SECOND;

export interface SiteFlags extends GitHubOptions {
  poll?: number;
  /** In MiB a day. */
  docsBudget: number;
  private?: boolean;
}

export interface NodeSite {
  sources: SiteSources;
  gzip: Gzip;
  /** Keeps the search index current, and fetches docs if the server crawls, until the signal aborts. */
  run(signal: AbortSignal): Promise<void>;
  close(): void;
}

/** Rests, and goes on resting for a while if requests keep the process busy. */
async function giveWay(milliseconds: number, signal: AbortSignal): Promise<void> {
  const deadline = Date.now() + LONGEST_WAIT;
  for (let pause = milliseconds; ; pause = 100) {
    const before = performance.eventLoopUtilization();
    await sleep(pause, signal);
    if (performance.eventLoopUtilization(before).utilization < BUSY || Date.now() >= deadline) return;
  }
}

/** `step` says how long to rest after it. A failure is logged once, however often it repeats. */
async function repeat(
  job: { what: string; afterFailure: number; step(): Promise<number> },
  log: Log,
  signal: AbortSignal,
): Promise<void> {
  let lastError: string | undefined;
  for (let rest = LOOK_AGAIN; ; ) {
    try {
      await giveWay(rest, signal);
      rest = await job.step();
      lastError = undefined;
    } catch (error) {
      if (signal.aborted) return;
      if (messageOf(error) !== lastError) log.warn(`${job.what}: ${messageOf(error)}`);
      [lastError, rest] = [messageOf(error), job.afterFailure];
    }
  }
}

function followingStep(sources: SiteSources): () => Promise<number> {
  let passCost = 0;
  return async () => {
    const { followTree } = await import("../../registry/search/follow-tree.ts");
    const start = performance.now();
    const state = await followTree(sources);
    if (state === "idle") return LOOK_AGAIN;
    passCost += performance.now() - start;
    if (state === "working") return 8;
    // A tree that never stops changing gets a small share of the time.
    const rest = Math.min(10 * passCost, 10 * SECOND);
    passCost = 0;
    return rest;
  };
}

async function docsStep(
  sources: SiteSources,
  flags: GitHubOptions,
  signal: AbortSignal,
): Promise<() => Promise<number>> {
  const { fetchNextDocs } = await import("../../crawler/docs/fetch-next-docs.ts");
  // With a connection of its own, so that a limit on archives never pauses a listing.
  const hosts = sourcesOf(flags);
  return async () => ((await fetchNextDocs(sources, hosts, signal)) ? SECOND / 4 : LOOK_AGAIN);
}

/** Wires the website to the Node adapters. Nothing is opened or loaded until it is used. */
export function createNodeSite(workspace: Workspace, app: AppContext, flags: SiteFlags): NodeSite {
  const searchFile = new SearchFile(join(workspace.state.folder, "search.db"));
  const sources: SiteSources = {
    ports: app.ports,
    catalog: app.catalog,
    index: app.index,
    search: () => searchFile.index(),
    docs: createSqlDocsStore(workspace.database),
    docsBudget: flags.poll || app.webhookSecret ? flags.docsBudget * MIB : 0,
    isPrivate: app.ports.isPrivate,
  };
  return {
    sources,
    gzip: (body) => promisify(gzip)(body, PAGE_GZIP),
    async run(signal) {
      const jobs = [
        { what: "The search index could not be updated", afterFailure: 2 * SECOND, step: followingStep(sources) },
      ];
      if (sources.docsBudget > 0) {
        jobs.push({
          what: "Docs could not be fetched",
          afterFailure: MINUTE,
          step: await docsStep(sources, flags, signal),
        });
      }
      await Promise.all(jobs.map((job) => repeat(job, app.ports.log, signal)));
    },
    close: () => searchFile.close(),
  };
}
