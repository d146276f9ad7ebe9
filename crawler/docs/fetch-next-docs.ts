import { parseAddress } from "../../registry/domain/address.ts";
import { DAY, MINUTE, SECOND } from "../../registry/domain/time.ts";
import type { BackgroundJob } from "../../registry/ports/background-job.ts";
import type { DocsKey } from "../../registry/ports/docs-store.ts";
import type { Partition } from "../../registry/ports/partition.ts";
import { followTree, refreshEntry } from "../../registry/search/follow-tree.ts";
import type { Sources } from "../sources/source.ts";

/** What a reader waits for comes first, but may take only half the budget: the rest is for newest versions. */
async function nextWanted({ docs, ports, search, docsBudget }: Partition): Promise<DocsKey | undefined> {
  if (docsBudget === 0) return undefined;
  const now = ports.clock.now();
  const [asked] = await docs.requests(1);
  const [due] = await (await search()).needingDocs(now, 1);
  const newest = due?.version === undefined ? undefined : { address: due.address, version: due.version };
  if (!asked && !newest) return undefined;
  const share = (await docs.bytesSince(now - DAY)) / docsBudget;
  if (share >= 1) return undefined;
  return share < 0.5 ? (asked ?? newest) : (newest ?? asked);
}

/** Fetches the docs of one version, if any are wanted and the day's budget allows. Returns whether it did. */
export async function fetchNextDocs(partition: Partition, sources: Sources, signal: AbortSignal): Promise<boolean> {
  const key = await nextWanted(partition);
  if (!key) return false;
  const { fetchDocs } = await import("./fetch-docs.ts");
  await fetchDocs(partition, sources, key, signal).finally(() => refreshEntry(partition, parseAddress(key.address)));
  return true;
}

/**
 * One bounded step of the website's background work: a slice of the search index (at most about 350 queries), or
 * once that is current, and if `sources` are given, one version's docs. Returns whether to call it again.
 */
export async function updateSite(
  partition: Partition,
  { sources, signal }: { sources?: Sources; signal: AbortSignal },
): Promise<boolean> {
  if ((await followTree(partition)) !== "idle") return true;
  return sources !== undefined && fetchNextDocs(partition, sources, signal);
}

export function docsJob(partition: Partition, sources: Sources): BackgroundJob {
  return {
    failure: "Docs could not be fetched",
    restAfterFailure: MINUTE,
    isLowPriority: true,
    step: async (signal) => ((await fetchNextDocs(partition, sources, signal)) ? SECOND / 4 : SECOND / 2),
  };
}
