import { LRUCache } from "lru-cache";
import { formatRepository } from "../../registry/domain/repository.ts";
import type { Origin } from "../locate.ts";
import type { Run } from "../run.ts";
import { isFailure } from "../sources/errors.ts";
import type { HostedRelease, PackageKind, ProbeResult, Tag } from "../sources/model.ts";
import type { SourceSession } from "../sources/session.ts";

/** About 30 MB. */
const TAGS_KEPT_PER_SWEEP = 200_000;

type Listing = { tags: Tag[]; listedAt: number } | undefined;

/** A session lasts for one sweep. */
const listings = new WeakMap<SourceSession, LRUCache<string, Promise<Listing>>>();

function unlessRefused(error: unknown): undefined {
  if (!isFailure(error, "refused", "flaky")) throw error;
}

async function listTags({ ports }: Run, { session, name }: Origin): Promise<Listing> {
  const listedAt = ports.clock.now();
  const tags = await session.client.git.tags(name).catch(unlessRefused);
  return Array.isArray(tags) ? { tags, listedAt } : undefined;
}

/** The modules of one repository share one listing. */
async function listTagsOnce(run: Run, origin: Origin): Promise<Listing> {
  const { session, name } = origin;
  const cache = listings.get(session) ?? new LRUCache<string, Promise<Listing>>({ maxSize: TAGS_KEPT_PER_SWEEP });
  listings.set(session, cache);
  const key = formatRepository(name);
  const known = cache.get(key);
  if (known) return known;
  const listing = listTags(run, origin);
  cache.set(key, listing, { size: 1 });
  const size = 1 + ((await listing)?.tags.length ?? 0);
  cache.set(key, Promise.resolve(await listing), { size });
  return listing;
}

/** Git shows no releases. They are asked for where that stays within the host's limits. */
async function newestReleases({ session, name }: Origin): Promise<HostedRelease[] | undefined> {
  const { source, client } = session;
  if (client.prober || (source.quota && !source.hasCredentials)) return undefined;
  return (await client.releases?.list(name, 1).catch(unlessRefused))?.items;
}

/** Without a prober, or when it gives no answer, git's list of tags serves as the probe. */
export async function probeWithGit(run: Run, kind: PackageKind, origin: Origin): Promise<ProbeResult> {
  // The default source may have tens of thousands of repositories with one package each.
  const mayBeShared = origin.isInMonorepo || origin.session !== run.sessions[0];
  const listing = await (mayBeShared ? listTagsOnce : listTags)(run, origin);
  if (!listing) return undefined;
  const own = listing.tags.filter(({ name }) => name.startsWith(origin.tagPrefix ?? ""));
  const releases = kind === "provider" ? await newestReleases(origin) : undefined;
  const state = JSON.stringify(releases ? [own, releases] : own);
  return { ...listing, tagCount: listing.tags.length, newestReleases: [], state };
}
