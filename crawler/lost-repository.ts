import { once } from "es-toolkit";
import { formatAddress } from "../registry/domain/address.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import type { ModuleVersion, PackageVersion } from "../registry/domain/package-schema.ts";
import { addressOfRepository, formatRepository, repositoryUrl } from "../registry/domain/repository.ts";
import { isoTime } from "../registry/domain/time.ts";
import type { Location } from "./locate.ts";
import { clonableCheck } from "./modules/clonable.ts";
import { isMissing } from "./sources/errors.ts";
import type { Repository } from "./sources/model.ts";
import { isOn, sourceHost, urlOf } from "./sources/source.ts";
import type { Visit } from "./visit.ts";

type Lost = Exclude<Location, { kind: "found" }>;

export class RepositoryGone extends RegistryError {}

async function isGoneForGit({ run, client, name }: Visit, location: Lost): Promise<boolean> {
  if (location.kind === "gone" && location.isPrivate) return true;
  const listing = await client.git.tags(name);
  if (Array.isArray(listing)) return false;
  if (run.ports.isPrivate) return listing === "missing";
  const { archive } = client;
  // A host without archives was asked as a client would ask it.
  if (!archive) return true;
  // Git's 401 may be throttling, and its 404 may concern the token alone. The archive is asked for as a client would.
  return isMissing((read) => archive(name, "HEAD", read, { anonymously: true }));
}

/** Whether clients can still clone a pinned commit, from the repository that has taken the name. */
function commitCheckIn(visit: Visit, replacement: Repository): (entry: ModuleVersion) => Promise<boolean> {
  const { git, gitApi } = visit.client;
  const likely = visit.maintained.flatMap((entry) => ("commit" in entry && entry.commit?.toLowerCase()) || []);
  const openCheck = once(async () => {
    const tags = await git.tags(replacement);
    return Array.isArray(tags) ? clonableCheck(git, replacement, tags, likely) : undefined;
  });
  return async ({ commit, withdrawn }) => {
    // A tag would now fetch the other repository's code. A commit id cannot, though it may fetch nothing.
    if (commit === undefined || replacement.isPrivate) return false;
    const isClonable = await (await openCheck())?.(commit.toLowerCase());
    // The API has a quota, so it is asked about each version only until that is withdrawn.
    return isClonable ?? (!withdrawn && (!gitApi || (await gitApi.hasCommit(replacement, commit))));
  };
}

/** The API's 404 can also come from a wrong URL or a narrow token, so the download is tried as a client would. */
async function isGoneForClients(
  visit: Visit,
  location: Lost,
  entry: PackageVersion,
  cannotBeCloned: () => Promise<boolean>,
): Promise<boolean> {
  const { releases } = visit.client;
  if (!("targets" in entry)) {
    const url = repositoryUrl(visit.address, visit.file.repository, visit.run.settings.aliases);
    return isOn(visit.source, url) && cannotBeCloned();
  }
  if (!releases || !isOn(visit.source, entry.shasums_url)) return false;
  return location.kind === "replaced" || isMissing((read) => releases.download(entry.shasums_url, undefined, read));
}

export function addArguments({ run, source, name, address }: Visit): string {
  const repository = source === run.sources[0] ? formatRepository(name) : urlOf(source, name);
  const named = addressOfRepository(name);
  const isUsual = named && formatAddress(named) === formatAddress(address);
  return isUsual ? repository : `${repository} --address ${formatAddress(address)}`;
}

/** A host answers alike for a repository that is gone and one that may not be seen. */
function describeLoss({ run, source, name, address }: Visit): string {
  const path = formatRepository(name);
  if (!run.ports.isPrivate)
    return `${source.label} has no public repository ${path}. Restore it, or if it is now private, run \`private add ${address.namespace} --move\`.`;
  const remedy = source.hasCredentials
    ? "Restore it, or let the registry's token or app read it."
    : `Give the registry a token for ${sourceHost(source)}.`;
  return `${source.label} shows this registry no repository ${path}. ${remedy}`;
}

/** Withdraws what no longer installs because its repository is gone or belongs to someone else. */
export async function withdrawLostRepository(visit: Visit, location: Lost): Promise<void> {
  const name = formatRepository(visit.name);
  let reason = `Its repository ${name} was deleted, blocked or made private.`;
  visit.lost = new RepositoryGone(
    "not-found",
    `${describeLoss(visit)} Versions with a kept copy are still served, until you delete the package's file.`,
  );
  if (location.kind === "replaced") {
    const { id } = location.replacement;
    reason = `Its repository ${name} was deleted, and another now has that name.`;
    visit.lost = new RegistryError(
      "conflict",
      `${name} is now another repository (${id === undefined ? "it has none of the listed commits" : `id ${id}`}), and nothing is taken from it. If it is the rightful successor, run: add ${addArguments(visit)} --accept-replacement`,
    );
    const { replaced_by: recorded } = visit.file;
    if ((!recorded || recorded.repository_id !== id) && !visit.run.options.addOnly) {
      visit.edits.push((edit) => {
        edit.setHeader({ replaced_by: { repository_id: id, utc_time: isoTime(visit.now) } });
        edit.record({
          action: "repository-replaced",
          detail: id === undefined ? "by one with another history" : `by id ${id}`,
        });
      });
    }
  }

  // Whatever comes back is checked afresh.
  visit.memory.assets = undefined;
  const cannotBeCloned = once(() => isGoneForGit(visit, location));
  const hasCommit = location.kind === "replaced" ? commitCheckIn(visit, location.replacement) : undefined;
  for (const entry of visit.maintained) {
    await visit.attempt(async () => {
      if (hasCommit && !("targets" in entry)) {
        const isServed = await visit.hasKeptCopy(entry);
        return !isServed && (await hasCommit(entry)) ? visit.confirm(entry) : visit.withdrawUnlessKept(entry, reason);
      }
      if (!entry.withdrawn && (await isGoneForClients(visit, location, entry, cannotBeCloned)))
        await visit.withdrawUnlessKept(entry, reason);
    });
  }
}
