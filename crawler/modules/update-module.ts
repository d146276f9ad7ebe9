import type { ModuleVersion } from "../../registry/domain/package-file.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import { isoTime } from "../../registry/domain/time.ts";
import { newestFirst } from "../../registry/domain/version.ts";
import { isIdOf, type Repository, type Tag } from "../sources/model.ts";
import type { Visit } from "../visit.ts";
import { admitSource } from "./admit-source.ts";
import { type ClonableCheck, clonableCheck } from "./clonable.ts";

/** A sweep keeps this many of the newest versions. An audit keeps the rest. */
export const NEWEST_KEPT = 20;

/** A visit asks whether this many of the newest lost commits are back. An audit asks about all. */
const NEWEST_AWAITED = 20;

type ModuleVisit = Visit<ModuleVersion>;

const short = (commit: string): string => commit.slice(0, 12);

function knownDrift(visit: ModuleVisit, entry: ModuleVersion): string {
  return (visit.mode.audit ? undefined : (entry.withdrawn?.reason ?? visit.memory.drift?.[entry.version])) ?? "";
}

const GONE = "is on no branch or tag";

/** Returns the commit that the version stands for, if it still installs from the repository. */
async function recheck(
  visit: ModuleVisit,
  repository: Repository,
  entry: ModuleVersion,
  tag: Tag | undefined,
  isClonable: ClonableCheck,
): Promise<string | undefined> {
  const pinned = entry.commit?.toLowerCase();
  if (tag && isIdOf(tag, pinned ?? tag.commit)) {
    visit.confirm(entry);
    return tag.commit;
  }
  const change = tag ? `Its tag was moved to ${short(tag.commit)}` : "Its tag was deleted";
  if (pinned === undefined) return void (await visit.withdrawUnlessKept(entry, `${change}.`));

  const stays = `${change}. The version keeps its first commit, ${short(pinned)}.`;
  const gone = `${change}, and its commit ${short(pinned)} ${GONE}. Its author can push that commit again, or publish a new version.`;
  const known = knownDrift(visit, entry);
  const { gitApi } = visit.client;
  const installs =
    (await isClonable(pinned)) ??
    (known === stays || (!known.includes(GONE) && (!gitApi || (await gitApi.hasCommit(repository, pinned)))));
  if (installs) {
    visit.recordDrift(entry, stays);
    return pinned;
  }
  // An annotated tag's own id goes with the tag, though its commit may stay. The version then takes that commit's id.
  const commit = known.includes(GONE) ? undefined : await gitApi?.commitOfTagObject(repository, pinned);
  if (!commit) return void (await visit.withdrawUnlessKept(entry, gone));
  visit.amend(entry, { commit });
  return recheck(visit, repository, Object.assign(entry, { commit }), tag, isClonable);
}

async function keep(visit: ModuleVisit, repository: Repository, entry: ModuleVersion, commit: string): Promise<void> {
  if ((await visit.hasKeptCopy(entry)) || (entry.notes && !visit.mode.audit) || !visit.mayCheck()) return;
  const fields = {
    commit: entry.commit ?? commit,
    ...(await admitSource(visit, repository, commit, { keep: true })).fields,
  };
  // A new version is then added whole, and the amendment finds nothing to change.
  Object.assign(entry, fields);
  visit.amend(entry, fields);
}

/** Clients cannot clone a private repository, so its versions are listed only with their copies. */
async function addKept(
  visit: ModuleVisit,
  repository: Repository,
  entry: ModuleVersion & { commit: string },
): Promise<void> {
  try {
    visit.add({ ...entry, ...(await admitSource(visit, repository, entry.commit, { keep: true })).fields });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    visit.add({ ...entry, withdrawn: { reason: error.message, utc_time: isoTime(visit.now), by: "registry" } });
  }
}

/** Lists a module's new tags, pinned to their commits, and rechecks the versions it has. */
export async function updateModule(visit: ModuleVisit, repository: Repository, tags: readonly Tag[]): Promise<void> {
  const { audit, reindex } = visit.mode;
  const added = visit
    .newTags(tags)
    .map(({ name, commit }) => ({ version: name, commit, discovered: isoTime(visit.now) }));
  if (repository.isPrivate) for (const entry of added) await visit.attempt(() => addKept(visit, repository, entry));
  // Oldest first, so that each is inserted at the head of the list.
  else for (const entry of added.toReversed()) visit.add(entry);

  const maintained = reindex ? [] : visit.maintained;
  const newest = new Set([...added, ...maintained].sort(newestFirst).slice(0, NEWEST_KEPT));
  const wantsCopy = (entry: ModuleVersion): boolean =>
    visit.isWished(entry) || (visit.keepsArchives && (audit === true || repository.isPrivate || newest.has(entry)));
  for (const entry of repository.isPrivate ? [] : added.filter(wantsCopy))
    await visit.attempt(() => keep(visit, repository, entry, entry.commit));

  const byName = new Map(tags.map((tag) => [tag.name, tag]));
  const moved = maintained.filter(({ version, commit }) => commit && !isIdOf(byName.get(version), commit));
  const lost = new Set(moved.filter((entry) => knownDrift(visit, entry).includes(GONE)).sort(newestFirst));
  const notAwaited = new Set([...lost].slice(NEWEST_AWAITED));
  const likely = moved.flatMap((entry) => (lost.has(entry) ? [] : (entry.commit?.toLowerCase() ?? [])));
  const isClonable = clonableCheck(visit.client.git, repository, tags, likely);
  for (const entry of maintained.filter((entry) => !notAwaited.has(entry))) {
    await visit.attempt(async () => {
      const commit = await recheck(visit, repository, entry, byName.get(entry.version), isClonable);
      if (commit && audit && entry.commit === undefined) visit.amend(entry, { commit });
      if (repository.isPrivate && entry.prefer_git) visit.amend(entry, { prefer_git: undefined });
      if (commit && wantsCopy(entry)) await keep(visit, repository, entry, commit);
    });
  }
}
