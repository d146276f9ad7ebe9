import { isStillUploading } from "../../registry/domain/refusal.ts";
import { findReleaseFile } from "../../registry/domain/release-files.ts";
import { canonicalVersion, withoutV } from "../../registry/domain/version.ts";
import { HISTORY_BYTES_PER_VISIT } from "../history-allowance.ts";
import type { HostedRelease } from "../sources/model.ts";
import type { ProviderVisit } from "./provider-visit.ts";

/** Of a long release history, only this many of the newest releases are downloaded. */
export const NEWEST_HASHED = 3;
/** When more new releases than this appear at once, only the newest are downloaded. */
const MOST_DOWNLOADED_AT_ONCE = 10;

/** A tag that would be a new version. */
export interface Candidate {
  version: string;
  tag: string;
  release?: HostedRelease;
}

/** How many of these releases, newest first, are downloaded in full. */
function downloadedCount(releases: readonly HostedRelease[], keep: boolean): number {
  let bytes = 0;
  const fitting = releases.filter((release) => {
    bytes += release.assets.reduce((total, { size = 0 }) => total + size, 0);
    return keep && bytes <= HISTORY_BYTES_PER_VISIT;
  });
  return Math.max(NEWEST_HASHED, fitting.length);
}

/**
 * The versions that are admitted without downloading their zips. They are remembered, so that a crawl
 * that is interrupted makes the same choice when it resumes.
 */
export function backlogOf(provider: ProviderVisit, candidates: readonly Candidate[]): Set<string> {
  const { visit, address, releasesAreComplete } = provider;
  const remembered = new Set(visit.memory.backlog);
  const mayBeComplete = ({ version, tag, release }: Candidate): boolean =>
    release
      ? [withoutV(tag), version].some((spelling) =>
          findReleaseFile(release.assets, address.name, spelling, "SHA256SUMS"),
        )
      : !releasesAreComplete;
  function olderOf(group: readonly Candidate[]): string[] {
    if (visit.file.versions.length > 0 && group.length <= MOST_DOWNLOADED_AT_ONCE) return [];
    // The size of a release beyond the end of the host's list is unknown.
    const sized = group.flatMap(({ release }) => release ?? []);
    return group.slice(downloadedCount(sized, visit.keepsArchives)).map(({ version }) => version);
  }
  // Old refusals are counted apart, so that they never put a new backport into the backlog.
  const refused = new Set(
    visit.file.versions_errors
      .filter(({ code }) => !isStillUploading(code))
      .map(({ version }) => canonicalVersion(version)),
  );
  const complete = candidates.filter((candidate) => !remembered.has(candidate.version) && mayBeComplete(candidate));
  return new Set([
    ...candidates.map(({ version }) => version).filter((version) => remembered.has(version)),
    ...olderOf(complete.filter(({ version }) => refused.has(version))),
    ...olderOf(complete.filter(({ version }) => !refused.has(version))),
  ]);
}
