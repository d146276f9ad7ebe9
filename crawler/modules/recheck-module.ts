import { union } from "es-toolkit";
import { formatAddress } from "../../registry/domain/address.ts";
import { keptHash } from "../../registry/domain/kept-files.ts";
import { tagOf } from "../../registry/domain/monorepo.ts";
import type { ModuleVersion } from "../../registry/domain/package-schema.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import { canonicalVersion, newestFirst } from "../../registry/domain/version.ts";
import { isIdOf, type Repository, type Tag } from "../sources/model.ts";
import type { Visit } from "../visit.ts";
import { NO_COPY } from "./admit-source.ts";
import { checkCommit, shortCommit } from "./check-commit.ts";
import { type ClonableCheck, clonableCheck } from "./clonable.ts";

/** A visit asks whether this many of the newest lost commits are back. An audit asks about all. */
const NEWEST_AWAITED = 20;

type ModuleVisit = Visit<ModuleVersion>;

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
  const change = tag ? `Its tag was moved to ${shortCommit(tag.commit)}` : "Its tag was deleted";
  // Git looks the same in both cases, and the repository's id may have been recorded only afterwards.
  const cause = `${change}, or its repository was created again.`;
  if (pinned === undefined) return void (await visit.withdrawUnlessKept(entry, cause));

  const stays = `${change}. The version keeps its first commit, ${shortCommit(pinned)}.`;
  const gone = `${cause} Its commit ${shortCommit(pinned)} ${GONE}. Its author can push that commit again, or publish a new version.`;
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

/** Earlier releases kept the host's archive without comparing it with a clone. */
const hasUncheckedCopy = ({ kept, kept_tree }: ModuleVersion): boolean => kept !== undefined && kept_tree === undefined;

/** Whether a listed version's files are to be downloaded: for a check that it has never had, or for a copy. */
async function needsDownload(visit: ModuleVisit, entry: ModuleVersion, commit: string): Promise<boolean> {
  const { audit } = visit.mode;
  const isChecked = visit.memory.assets?.[entry.version] === shortCommit(commit);
  if (!isChecked && (hasUncheckedCopy(entry) || (audit && entry.kept_tree === undefined))) return true;
  const wantsCopy = visit.isWished(entry) || (visit.isFullAudit && visit.keepsArchives);
  // A note says why no copy could be made.
  const needsCopy = visit.run.ports.isPrivate === true && (!isChecked || entry.notes === undefined);
  return (wantsCopy || needsCopy) && !(await visit.hasKeptCopy(entry));
}

/**
 * Deletes a copy that an earlier release may have fetched with credentials, since a public file is served to anyone
 * who has its hash. The wish brings it back if the host refused only for a while.
 */
async function deleteCopy(visit: ModuleVisit, entry: ModuleVersion, kept: string): Promise<void> {
  const { blobs, keepStore } = visit.run.ports;
  const version = canonicalVersion(entry.version) ?? entry.version;
  await keepStore.add([{ address: formatAddress(visit.address), version }], visit.now);
  await blobs.remove(keptHash(kept));
  visit.amend(entry, NO_COPY);
}

/** Puts a listed version through the gate. Its commit is pinned, so a refusal can never change. */
async function checkFiles(
  visit: ModuleVisit,
  repository: Repository,
  entry: ModuleVersion,
  commit: string,
): Promise<void> {
  const keep = visit.isWished(entry) || visit.keepsArchives || entry.kept !== undefined;
  const result = await checkCommit(visit, repository, commit, { keep, isListed: true, directory: entry.directory });
  // A refusal does not say whether the files needed credentials.
  const mayBeSecret = result instanceof Refusal ? !visit.run.ports.isPrivate : result.needsCredentials;
  if (mayBeSecret && entry.kept && hasUncheckedCopy(entry)) await deleteCopy(visit, entry, entry.kept);
  if (result instanceof Refusal) return visit.withdraw(entry, result.message, "registry");
  if (result.isInconclusive) return;
  visit.amend(entry, result.fields);
  // A host may stop asking for a sign-in, while a commit never changes.
  if (keep && !result.fields.kept && !result.needsCredentials)
    visit.memory.uncopyable = union(visit.memory.uncopyable ?? [], [entry.commit ?? commit]);
  visit.memory.assets ??= {};
  visit.memory.assets[entry.version] = shortCommit(commit);
}

/** Compares a module's listed versions with its tags, pins the imported ones, and copies those that need it. */
export async function recheckModule(visit: ModuleVisit, repository: Repository, tags: readonly Tag[]): Promise<void> {
  const { maintained } = visit;
  const byName = new Map(tags.map((tag) => [tag.name, tag]));
  const moved = maintained.filter((entry) => entry.commit && !isIdOf(byName.get(tagOf(entry)), entry.commit));
  const lost = new Set(moved.filter((entry) => knownDrift(visit, entry).includes(GONE)).sort(newestFirst));
  const notAwaited = new Set([...lost].slice(NEWEST_AWAITED));
  const likely = moved.flatMap((entry) => (lost.has(entry) ? [] : (entry.commit?.toLowerCase() ?? [])));
  const isClonable = clonableCheck(visit.client.git, repository, tags, likely);
  for (const entry of maintained.filter((entry) => !notAwaited.has(entry))) {
    await visit.recheck(entry, async () => {
      const commit = await recheck(visit, repository, entry, byName.get(tagOf(entry)), isClonable);
      if (!commit) return;
      if (entry.commit === undefined) visit.amend(entry, { commit });
      if ((await needsDownload(visit, entry, commit)) && visit.mayCheck())
        await checkFiles(visit, repository, entry, commit);
    });
  }
}
