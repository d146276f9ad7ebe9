import { groupBy } from "../registry/domain/lists.ts";
import { versionInTag, versionTags } from "../registry/domain/monorepo.ts";
import { sameVersion } from "../registry/domain/refusal.ts";
import {
  canonicalVersion,
  compareVersions,
  distinctVersions,
  twinAmong,
  withoutBuild,
  withoutV,
} from "../registry/domain/version.ts";
import type { Tag } from "./sources/model.ts";
import type { Visit } from "./visit.ts";

const IGNORED_TAGS_REMEMBERED = 100;

/** A tag that would be a new version. `spellings` are the names of all the tags for it. No name has the prefix. */
export type NewTag = Tag & { version: string; spellings: string[] };

/** Tags with another prefix are other modules' versions. They are shown only while none has this module's. */
export function noteIgnoredTags({ memory, tagPrefix = "" }: Visit, tags: readonly Tag[]): void {
  const own = tags.filter(({ name }) => name.startsWith(tagPrefix));
  const ignored = (own.length > 0 ? own : tags)
    .filter(({ name }) => !versionInTag(name, tagPrefix))
    .map(({ name }) => name.slice(0, 200));
  memory.ignoredTags = ignored.length > 0 ? ignored.slice(-IGNORED_TAGS_REMEMBERED) : undefined;
}

/** Newest first, but `1.0.0` before `1.0.0+later`, since only the first of those is listed. */
function inCheckingOrder({ version: a }: NewTag, { version: b }: NewTag): number {
  const [plainA, plainB] = [withoutBuild(a), withoutBuild(b)];
  return compareVersions(plainB, plainA) || Number(b === plainB) - Number(a === plainA) || compareVersions(b, a);
}

/** Drops the refusals of tags that are gone. */
function forgetRefusals(visit: Visit, tagged: ReadonlySet<string>): void {
  const { refusals = {} } = visit.memory;
  for (const version of Object.keys(refusals)) if (!tagged.has(version)) delete refusals[version];
  for (const { version } of visit.run.options.addOnly ? [] : visit.file.versions_errors) {
    if (!tagged.has(canonicalVersion(version) ?? "")) visit.edits.push((edit) => edit.clearError(version));
  }
}

/** Of all of a repository's tags, those to put through the gate: one for each new version, in the order to check them. */
export function newTags(visit: Visit, tags: readonly Tag[]): NewTag[] {
  const { file, address } = visit;
  const { reindex } = visit.mode;
  const known = new Set([...distinctVersions(file.versions).keys(), ...file.invalidVersions]);
  noteIgnoredTags(visit, tags);
  const fresh = versionTags(tags, visit.tagPrefix).flatMap((tag) => {
    const version = canonicalVersion(tag.name);
    const isWanted = version && (reindex ? version === reindex.version : !known.has(version));
    return isWanted && !visit.isBanned(version) ? [{ ...tag, version }] : [];
  });
  const spellings = groupBy(fresh, ({ version }) => version);
  if (!reindex) forgetRefusals(visit, new Set(spellings.keys()));
  else if (fresh.length === 0) visit.reindexRefusal = "The repository has no tag for that version.";

  const knownByNumber = groupBy([...known], withoutBuild);
  const byName = fresh.map((tag) => ({ ...tag, version: tag.name })).sort((a, b) => (a.name < b.name ? -1 : 1));
  const candidates: NewTag[] = [];
  for (const [version, tag] of distinctVersions(byName)) {
    const twin = !known.has(version) && twinAmong(knownByNumber.get(withoutBuild(version)) ?? [], version);
    if (!twin) candidates.push({ ...tag, version, spellings: spellings.get(version)?.map(({ name }) => name) ?? [] });
    else visit.refuse(address.kind === "module" ? tag.name : withoutV(tag.name), sameVersion(twin));
  }
  return candidates.sort(inCheckingOrder);
}
