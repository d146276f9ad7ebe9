import { askedDocsJob, latestDocsJob } from "../../crawler/docs/fetch-next-docs.ts";
import { isCrawling, keepSettingsOf } from "../../crawler/settings.ts";
import { createSources } from "../../crawler/sources/index.ts";
import type { Sources } from "../../crawler/sources/source.ts";
import type { Registry, RegistryParts } from "../../registry/app.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { MINUTE, SECOND } from "../../registry/domain/time.ts";
import { cacheJob } from "../../registry/mirror/cache-job.ts";
import { type CacheSource, upstreamCache } from "../../registry/mirror/collect-garbage.ts";
import { notifyJobs } from "../../registry/notify/jobs.ts";
import type { BackgroundJob } from "../../registry/ports/background-job.ts";
import type { Partition } from "../../registry/ports/partition.ts";
import type { Collection } from "../../registry/repair/collection.ts";
import { collectionsOf, holdingsOf, SERVER_FETCHERS } from "../../registry/repair/collections.ts";
import { repairJobs } from "../../registry/repair/jobs.ts";
import type { SizeWatch } from "../../registry/repair/size-watch.ts";
import { searchJob } from "../../registry/search/follow-tree.ts";
import type { RegistrySettings } from "../../registry/settings.ts";
import { acceptListedJob } from "../../registry/submissions/accept-listed.ts";
import { retentionJob } from "../../registry/usage/retention.ts";
import { output } from "../output.ts";
import { restWhileBusy, runJobs } from "../run-jobs.ts";
import { crawlTasksJob } from "./crawl-tasks-job.ts";

/** What a server does for one partition. It asks no code host unless it polls, or an admin or a reader asks it to. */
async function partitionJobs(partition: Partition, settings: RegistrySettings): Promise<BackgroundJob[]> {
  const { ports, docsBudget, fetchesLatestDocs, jobs = [] } = partition;
  // Each has connections of its own, so that a limit on archives never pauses a listing.
  const connect = (): Sources => createSources(settings, ports.log);
  const always = [
    ...jobs,
    partition.wishes.job,
    retentionJob(ports, settings.usageDays),
    searchJob(partition),
    crawlTasksJob(ports, settings),
    ...(docsBudget > 0 ? [askedDocsJob(partition, connect())] : []),
  ];
  if (!settings.poll && !settings.webhookSecret && !settings.githubClientId) return always;

  const { crawlJobs, openLedger, wishesJob } = await import("../crawling.ts");
  const scheduler = {
    ports,
    options: keepSettingsOf(settings),
    sources: connect(),
    ledger: await openLedger(),
  };
  return [
    ...always,
    ...crawlJobs(scheduler, { ...settings, auditBudget: settings.auditBudget * MIB }),
    ...(isCrawling(settings) ? [wishesJob(scheduler)] : []),
    ...(fetchesLatestDocs ? [latestDocsJob(partition, connect())] : []),
  ];
}

/** The private partition is opened once something is private. Trouble with it never stops the public one. */
function privateJob({ partitions, settings }: Registry): BackgroundJob {
  return {
    failure: "The private packages could not be followed",
    restAfterFailure: SECOND,
    async step(signal) {
      const partition = await partitions.private();
      if (!partition) return SECOND / 4;
      await runJobs(await partitionJobs(partition, settings), output, signal);
      return Infinity;
    },
  };
}

export async function mirrorCaches({
  mirror,
  engine,
}: Pick<RegistryParts, "mirror" | "engine">): Promise<CacheSource[]> {
  return [...(await mirror().upstreams()).map(upstreamCache), engine.cache];
}

/** Asked for afresh, since a private package or a bundle may arrive at any time. `privateJob` logs its own trouble. */
async function serverCollections(registry: Registry): Promise<Collection[]> {
  const own = await registry.partitions.private().catch(() => undefined);
  return collectionsOf(await holdingsOf(registry, own), SERVER_FETCHERS);
}

/** All that a server does in the background. */
export async function serverJobs(registry: Registry, sizeWatch: SizeWatch): Promise<BackgroundJob[]> {
  const {
    partitions,
    engine,
    settings: { cacheSize },
  } = registry;
  // Loaded only now, for a faster start.
  const { cleanUpJob } = await import("../../registry/removal/clean-up.ts");
  return [
    ...(await partitionJobs(partitions.public, registry.settings)),
    privateJob(registry),
    acceptListedJob(partitions.public, registry.adapters.authorStores.submissions),
    registry.downloads.job,
    ...notifyJobs(registry.notify),
    ...repairJobs({ collections: () => serverCollections(registry), sizeWatch, log: output, rest: restWhileBusy }),
    cleanUpJob(partitions, registry.mirror, registry.adapters.uploads),
    // A damaged key is replaced when it is opened, which must not wait for a client.
    {
      failure: "The signing key could not be opened",
      restAfterFailure: MINUTE,
      isLowPriority: true,
      async step() {
        if (await registry.adapters.signingKey.read()) await partitions.public.catalog().countersigner();
        return Infinity;
      },
    },
    // Later crawls start when a client asks.
    {
      failure: "OpenTofu's releases could not be crawled",
      restAfterFailure: Infinity,
      step: () => engine.crawl().then(() => Infinity),
    },
    // A command may make something private, and cached answers must then be dropped.
    {
      failure: "What is private could not be read",
      restAfterFailure: SECOND,
      step: () => partitions.privacy.read().then(() => SECOND / 4),
    },
    ...(cacheSize === undefined ? [] : [cacheJob(partitions.public.ports, () => mirrorCaches(registry), cacheSize)]),
  ];
}
