import { withDeadline } from "../registry/domain/deadline.ts";
import { messageOf } from "../registry/domain/errors.ts";
import type { PackageHeader } from "../registry/domain/package-schema.ts";
import { formatRepository } from "../registry/domain/repository.ts";
import { SECOND } from "../registry/domain/time.ts";
import { type CodeHost, groupOf, type NamedRepository } from "../registry/ports/code-host.ts";
import { readPackage } from "../registry/tree/read-tree.ts";
import { knownRepositoryId } from "../registry/tree/request-crawl.ts";
import { previewRepository, watchRepository } from "./add-repository.ts";
import { crawlPackage } from "./crawl-package.ts";
import { surveyOwner, watchOwner } from "./discover.ts";
import { locate, originOf, sessionOn } from "./locate.ts";
import { parseNamed } from "./naming.ts";
import { reportOutcome } from "./report.ts";
import { type Crawler, mayList, type Run, startRun } from "./run.ts";
import { assetsOf, releaseAsset, requireReleases } from "./sources/assets.ts";
import type { RepositoryRef } from "./sources/model.ts";
import { SourceSession } from "./sources/session.ts";
import { isOn, type Source, sourceHost } from "./sources/source.ts";

/** Interactive lookups time out instead of waiting for the rate limit to reset. */
const LOOKUP_TIMEOUT = 20 * SECOND;

/** The crawler, for services that answer a person who is waiting. Without `crawlTimeout`, a crawl runs to its end. */
export function createCodeHost(
  crawler: Crawler,
  { crawlTimeout = Infinity }: { crawlTimeout?: number } = {},
): CodeHost {
  const [source] = crawler.sources;
  const watchTimeout = crawlTimeout === Infinity ? Infinity : LOOKUP_TIMEOUT;
  const runAs = (actor: string | undefined, signal: AbortSignal): Promise<Run> =>
    startRun({ ...crawler, options: { ...crawler.options, actor } }, signal);

  const sourceAt = (host?: string): Source => crawler.sources.find((one) => sourceHost(one) === host) ?? source;
  const withHost = (name: NamedRepository): RepositoryRef => ({ host: sourceHost(source), ...name });

  function within<T>(milliseconds: number, work: (signal: AbortSignal) => Promise<T>, host?: string): Promise<T> {
    const label = host === undefined && crawler.sources.length > 1 ? "the code host" : sourceAt(host).label;
    return withDeadline({ what: `Reading from ${label}`, milliseconds, grace: 0 }, work);
  }

  function running<T>({ host }: NamedRepository, work: (run: Run) => Promise<T>, actor?: string): Promise<T> {
    return within(watchTimeout, async (signal) => work(await runAs(actor, signal)), host);
  }

  return {
    serverUrl: source.url,

    accountId: (login) =>
      within(
        LOOKUP_TIMEOUT,
        async (signal) => (await new SourceSession(source, signal).client.accounts?.account(login))?.id,
      ),

    repository: (which) =>
      within(LOOKUP_TIMEOUT, async (signal) => {
        const repository = await new SourceSession(source, signal).client.repository(which);
        if (!mayList(crawler, repository)) return undefined;
        const { id, ownerId } = repository;
        return id === undefined || ownerId === undefined ? undefined : { ...repository, id, ownerId };
      }),

    async releases(address, signal) {
      const run = await startRun(crawler, signal);
      const file: PackageHeader = (await readPackage(run.ports.tree, address)) ?? {};
      const origin = originOf(run, address, file);
      const releases = origin?.session.client.releases;
      if (!origin || !releases) return [];
      const id = await knownRepositoryId(run.ports, address, file);
      const location = await locate(run, origin.session.client, { name: origin.name, id });
      if (location.kind !== "found") return [];
      const { items } = await releases.list(location.repository, 1);
      return items.map((release) => ({ tag: release.tag, assets: assetsOf(releases, release) }));
    },

    file(url, signal) {
      const host = crawler.sources.find((candidate) => isOn(candidate, url)) ?? source;
      const { client } = new SourceSession(host, signal, { readsPrivate: crawler.ports.isPrivate });
      return releaseAsset(requireReleases(host, client), url);
    },

    watch: async (repository, actor, options) =>
      (await running(repository, (run) => watchRepository(run, withHost(repository), options), actor)).address,

    preview: (repository, options) =>
      running(repository, (run) => previewRepository(run, withHost(repository), options)),

    watchOwner: (owner, namespace, actor, reason) =>
      running(owner, (run) => watchOwner(run, { namespace, group: groupOf(owner, namespace) }, reason), actor),

    repositoriesOf: (owner, namespace) =>
      running(owner, (run) => surveyOwner(run, { namespace, group: groupOf(owner, namespace) })),

    named: (text) => parseNamed(crawler.sources, text),

    isOwner: (named) =>
      running(named, async (run) => {
        const { accounts } = sessionOn(run, named.host).client;
        return (await accounts?.account(formatRepository(named))) !== undefined;
      }),

    isPrivate: (name, mayKnowOf) =>
      within(watchTimeout, async (signal) => {
        const host = sourceAt(name.host);
        const repository = host.hasCredentials
          ? await new SourceSession(host, signal).client.repository(name)
          : "missing";
        return repository !== "missing" && repository.isPrivate && ((await mayKnowOf?.(repository)) ?? true);
      }),

    crawl: (address, actor) =>
      within(crawlTimeout, async (signal) => {
        const outcome = await crawlPackage(await runAs(actor, signal), address);
        // The caller reports the failure.
        reportOutcome(crawler.ports.log, { ...outcome, error: undefined });
        return outcome.error === undefined ? undefined : messageOf(outcome.error);
      }).catch(messageOf),
  };
}
