import { hasCrawlSpentItsShare, limitFor } from "../../registry/docs/docs-budget.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { MINUTE, SECOND } from "../../registry/domain/time.ts";
import type { BackgroundJob } from "../../registry/ports/background-job.ts";
import { type DocsKey, type DocsRequest, MAX_DOCS_REQUESTS } from "../../registry/ports/docs-store.ts";
import type { Partition } from "../../registry/ports/partition.ts";
import { followTree, refreshEntry } from "../../registry/search/follow-tree.ts";
import { isFailure } from "../sources/errors.ts";
import type { Sources } from "../sources/source.ts";

const VISITORS_AT_ONCE = 3;

async function fetchAndIndex(
  partition: Partition,
  sources: Sources,
  wanted: DocsKey | DocsRequest,
  signal: AbortSignal,
): Promise<void> {
  const { fetchDocs } = await import("./fetch-docs.ts");
  await fetchDocs(partition, sources, wanted, signal).finally(() =>
    refreshEntry(partition, parseAddress(wanted.address)),
  );
}

/** Fetches the docs of one latest version, if any lack them and the crawl's share allows. Returns whether it did. */
async function fetchLatestDocs(partition: Partition, sources: Sources, signal: AbortSignal): Promise<boolean> {
  if (!partition.fetchesLatestDocs) return false;
  const [due] = await (await partition.search()).needingDocs(partition.ports.clock.now(), 1);
  if (due?.version === undefined || (await hasCrawlSpentItsShare(partition))) return false;
  await fetchAndIndex(partition, sources, { address: due.address, version: due.version }, signal);
  return true;
}

/** Fetches what readers have asked for until nothing waits. Each visitor has at most one fetch under way. */
export async function fetchAskedDocs(
  partition: Partition,
  sources: Sources,
  signal: AbortSignal,
  concurrency = VISITORS_AT_ONCE,
): Promise<void> {
  const { docs, docsBudget } = partition;
  if (docsBudget === 0 || (await docs.requests(1)).length === 0) return;
  const { workThrough } = await import("../work-through.ts");
  async function next(busy: string[]): Promise<{ address: string; request: DocsRequest }[]> {
    signal.throwIfAborted();
    const request = (await docs.requests(MAX_DOCS_REQUESTS)).find(({ visitor }) => !busy.includes(visitor));
    // `workThrough` runs one item of an `address` at a time.
    return request ? [{ address: request.visitor, request }] : [];
  }
  await workThrough(concurrency, next, async ({ request }) => {
    // The limit may have been reached since it was queued. Its page then says so.
    if (await limitFor(partition, request.visitor)) return docs.dropRequest(request);
    await fetchAndIndex(partition, sources, request, signal).catch((error: unknown) => {
      // The page shows it, and the next reader may want another host.
      if (!isFailure(error, "unreachable", "rate-limited")) throw error;
    });
  });
}

/**
 * One bounded step of the website's background work: a slice of the search index, or
 * once that is current, and if `sources` are given, one latest version's docs. Returns whether to call it again.
 */
export async function updateSite(
  partition: Partition,
  { sources, signal }: { sources?: Sources; signal: AbortSignal },
): Promise<boolean> {
  if ((await followTree(partition)) !== "idle") return true;
  return sources !== undefined && fetchLatestDocs(partition, sources, signal);
}

export function latestDocsJob(partition: Partition, sources: Sources): BackgroundJob {
  return {
    failure: "Docs could not be fetched",
    restAfterFailure: MINUTE,
    isLowPriority: true,
    step: async (signal) => ((await fetchLatestDocs(partition, sources, signal)) ? SECOND / 4 : SECOND / 2),
  };
}

export function askedDocsJob(partition: Partition, sources: Sources): BackgroundJob {
  return {
    failure: "The docs that a reader asked for could not be fetched",
    restAfterFailure: 5 * SECOND,
    step: (signal) => fetchAskedDocs(partition, sources, signal).then(() => SECOND / 4),
  };
}
