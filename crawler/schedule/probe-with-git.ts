import { LRUCache } from "lru-cache";
import { formatRepository } from "../../registry/domain/repository.ts";
import type { Origin } from "../locate.ts";
import type { Run } from "../run.ts";
import { isFailure } from "../sources/errors.ts";
import type { HostedRelease, PackageKind, ProbeResult, Tag } from "../sources/model.ts";
import type { SourceSession } from "../sources/session.ts";

/** About 30 MB. */
const TAGS_KEPT_PER_SWEEP = 200_000;

type Listing = { tags: Tag[]; listedAt: number; displacement?: string } | undefined;

/** A session lasts for one sweep. */
const listings = new WeakMap<SourceSession, LRUCache<string, Promise<Listing>>>();

function unlessUnanswered(error: unknown): undefined {
  if (!isFailure(error, "refused", "flaky", "sign-in")) throw error;
}

/**
 * A public package's repository is asked as a client would ask it, so that the answer shows when it turns private.
 * A prober that has failed will show that itself, and its host may throttle anonymous git.
 */
async function listTags({ ports }: Run, { session, name, isInMonorepo }: Origin): Promise<Listing> {
  const { source, client } = session;
  const listedAt = ports.clock.now();
  const asClient = !ports.isPrivate && (!client.prober || isInMonorepo);
  const ways = asClient ? [true, ...(source.hasCredentials ? [false] : [])] : [false];
  for (const anonymously of ways) {
    const look = await client.git.look(name, { anonymously }).catch(unlessUnanswered);
    const displacement = asClient && !anonymously ? `needs the token ${look?.movedTo ?? ""}` : look?.movedTo;
    if (Array.isArray(look?.tags)) return { tags: look.tags, listedAt, displacement };
  }
  return undefined;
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
  return (await client.releases?.list(name, 1).catch(unlessUnanswered))?.items;
}

/** Without a prober, or when it gives no answer, git's list of tags serves as the probe. */
export async function probeWithGit(run: Run, kind: PackageKind, origin: Origin): Promise<ProbeResult> {
  // The default source may have tens of thousands of repositories with one package each.
  const mayBeShared = origin.isInMonorepo || origin.session !== run.sessions[0];
  const listing = await (mayBeShared ? listTagsOnce : listTags)(run, origin);
  if (!listing) return undefined;
  const own = listing.tags.filter(({ name }) => name.startsWith(origin.tagPrefix ?? ""));
  const releases = kind === "provider" ? await newestReleases(origin) : undefined;
  const { tags, listedAt, displacement } = listing;
  const state = JSON.stringify(releases ? [own, releases] : own) + (displacement ?? "");
  return {
    tags,
    listedAt,
    tagCount: tags.length,
    newestReleases: releases ?? [],
    showsReleases: releases !== undefined,
    state,
    isDisplaced: displacement !== undefined,
  };
}
