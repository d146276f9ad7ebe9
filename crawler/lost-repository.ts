import { RegistryError } from "../registry/domain/errors.ts";
import type { PackageVersion } from "../registry/domain/package-file.ts";
import { formatRepository, repositoryUrl } from "../registry/domain/repository.ts";
import { isoTime } from "../registry/domain/time.ts";
import type { Location } from "./locate.ts";
import type { Run } from "./run.ts";
import type { Visit } from "./visit.ts";

type Lost = Exclude<Location, { kind: "found" }>;

export function lostRepositoryError(location: Lost): RegistryError {
  const name = formatRepository(location.name);
  return location.kind === "gone"
    ? new RegistryError(
        "not-found",
        `GitHub has no public repository ${name}. Restore it, or delete the package's file to stop watching it.`,
      )
    : new RegistryError(
        "conflict",
        `${name} is now another repository (id ${location.stranger.id}), and nothing is taken from it. If it is the rightful successor, run: add ${name} --accept-replacement`,
      );
}

async function isGoneForGit({ github, ports }: Run, location: Lost): Promise<boolean> {
  if (location.kind === "gone" && location.isPrivate) return true;
  const listing = await github.gitTags(location.name);
  if (Array.isArray(listing)) return false;
  if (ports.isPrivate) return listing === "missing";
  // Git's 401 may be throttling, and its 404 may concern the token alone. The archive is asked for as a client would.
  return github.downloads.isMissing(github.downloads.archiveUrl(location.name, "HEAD"));
}

/** The API's 404 can also come from a wrong URL or a narrow token, so the download is tried as a client would. */
async function isGoneForClients(
  visit: Visit,
  location: Lost,
  entry: PackageVersion,
  cannotBeCloned: () => Promise<boolean>,
): Promise<boolean> {
  const { downloads, rest } = visit.run.github;
  if (!("targets" in entry)) {
    const url = repositoryUrl(visit.address, visit.file.repository, visit.run.settings.aliases);
    if (location.kind === "gone") return downloads.isHosted(url) && cannotBeCloned();
    // A tag would now fetch the stranger's code. A commit id cannot, though it may fetch nothing.
    if (entry.commit === undefined) return true;
    if (!visit.mode.audit || (await rest.hasCommit(location.stranger, entry.commit))) return false;
    return (await rest.commitOfTagObject(location.stranger, entry.commit)) === undefined;
  }
  if (!downloads.isHosted(entry.shasums_url)) return false;
  return location.kind === "replaced" || downloads.isMissing(entry.shasums_url);
}

/** Withdraws what no longer installs because its repository is gone or belongs to someone else. */
export async function withdrawLostRepository(visit: Visit, location: Lost): Promise<void> {
  const name = formatRepository(location.name);
  const reason =
    location.kind === "gone"
      ? `Its repository ${name} was deleted, blocked or made private.`
      : `Its repository ${name} was deleted, and another now has that name.`;
  if (
    location.kind === "replaced" &&
    visit.file.replaced_by?.repository_id !== location.stranger.id &&
    !visit.run.options.addOnly
  ) {
    const replaced_by = { repository_id: location.stranger.id, utc_time: isoTime(visit.now) };
    visit.edits.push((edit) => {
      edit.setHeader({ replaced_by });
      edit.record({ action: "repository-replaced", detail: `by id ${replaced_by.repository_id}` });
    });
  }
  // Whatever comes back is checked afresh.
  visit.memory.assets = undefined;
  let isGone: Promise<boolean> | undefined;
  const cannotBeCloned = (): Promise<boolean> => {
    isGone ??= isGoneForGit(visit.run, location);
    return isGone;
  };
  for (const entry of visit.tended.filter(({ withdrawn }) => !withdrawn)) {
    await visit.attempt(async () => {
      if (await isGoneForClients(visit, location, entry, cannotBeCloned)) await visit.lose(entry, reason);
    });
  }
}
