import { type Address, formatAddress } from "../registry/domain/address.ts";
import { withDeadline } from "../registry/domain/deadline.ts";
import { messageOf } from "../registry/domain/errors.ts";
import type { PackageHeader } from "../registry/domain/package-file.ts";
import { SECOND } from "../registry/domain/time.ts";
import type { CodeHost } from "../registry/ports/code-host.ts";
import { readPackage } from "../registry/tree/read-tree.ts";
import { watchRepository } from "./add-repository.ts";
import { crawlPackage } from "./crawl-package.ts";
import { locate, repositoryNameFor } from "./locate.ts";
import { assetsOf } from "./providers/provider-visit.ts";
import { reportOutcome } from "./report.ts";
import { type Crawler, mayList, type Run, startRun } from "./run.ts";

/** The crawler would wait out a rate limit for an hour, which nobody who asked a question will. */
const LOOKUP_TIMEOUT = 20 * SECOND;

function within<T>(milliseconds: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return withDeadline({ what: "Reading from GitHub", milliseconds, grace: 0 }, work);
}

/** The crawler, for services that answer a person who is waiting. Without `crawlTimeout`, a crawl runs to its end. */
export function createCodeHost(
  crawler: Crawler,
  { crawlTimeout = Infinity }: { crawlTimeout?: number } = {},
): CodeHost {
  const runAs = (actor: string, signal: AbortSignal): Promise<Run> =>
    startRun({ ...crawler, options: { ...crawler.options, actor } }, signal);

  async function crawl(address: Address, actor: string, signal: AbortSignal): Promise<string | undefined> {
    const outcome = await crawlPackage(await runAs(actor, signal), address);
    // The caller reports the failure, in words of its own.
    reportOutcome(crawler.ports.log, { ...outcome, error: undefined });
    return outcome.error === undefined ? undefined : messageOf(outcome.error);
  }

  return {
    serverUrl: crawler.github.settings.serverUrl,

    accountId: (login) =>
      within(LOOKUP_TIMEOUT, async (signal) => (await crawler.github.session(signal).rest.account(login))?.id),

    repository: (which) =>
      within(LOOKUP_TIMEOUT, async (signal) => {
        const repository = await crawler.github.session(signal).rest.repository(which);
        return mayList(crawler, repository) ? repository : undefined;
      }),

    async releases(address, signal) {
      const run = await startRun(crawler, signal);
      const file: PackageHeader = (await readPackage(run.ports.tree, address)) ?? {};
      if (file.published) return [];
      const key = formatAddress(address);
      const knownId = file.repository_id ?? (await run.ports.crawlStore.get([key])).get(key)?.repositoryId;
      const location = await locate(run, repositoryNameFor(run, address, file), knownId);
      if (location.kind !== "found") return [];
      const { items } = await run.github.rest.releases(location.repository, 1);
      return items.map((release) => ({ tag: release.tag, assets: assetsOf(run, location.repository, release) }));
    },

    file(url, signal) {
      const { downloads } = crawler.github.session(signal, { readsPrivate: crawler.ports.isPrivate });
      const name = downloads.assetAt(url)?.name ?? url;
      return { name, url, read: (consume) => downloads.asset(url, undefined, consume) };
    },

    watch: (repository, actor) =>
      within(LOOKUP_TIMEOUT, async (signal) => (await watchRepository(await runAs(actor, signal), repository)).address),

    crawl: (address, actor) => within(crawlTimeout, (signal) => crawl(address, actor, signal)).catch(messageOf),
  };
}
