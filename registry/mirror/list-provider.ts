import { isUnlisted, reviewWarnings, withdrawalWarnings } from "../catalog/version-state.ts";
import type { ProviderAddress } from "../domain/address.ts";
import { deprecationWarnings } from "../domain/deprecation.ts";
import { platformOf } from "../domain/package-entry.ts";
import { tombstoneFor } from "../domain/tombstone.ts";
import { nameVersions } from "../domain/version.ts";
import type { RemoteVersion } from "../net/documents.ts";
import { deniedAmong, holding, newestToHold, withFresh } from "./fresh-versions.ts";
import { type MirroredProvider, mirroredTargets, readMirroredProvider } from "./mirrored-provider.ts";
import { pullRelease, pullZip, releaseRetry, usableIn } from "./pull-provider.ts";
import type { PulledListing } from "./pulled-listing.ts";
import { dueRetries, type RefusedDownload, readRefusedDownloads, refusalWarnings } from "./refused-downloads.ts";
import type { Upstream } from "./upstream.ts";

function warningsOf(upstream: Upstream, { releases }: MirroredProvider): string[] {
  const states = Array.from(releases, ([version, { state }]) => ({ version, state }));
  const unsigned = states.filter(({ state }) => state.kind === "countersigned").map(({ version }) => version);
  const offered = [...releases.values()].flatMap(({ record, state }) => (isUnlisted(state) ? [] : record));
  const warnings = [...withdrawalWarnings(states), ...reviewWarnings(offered)];
  if (unsigned.length > 0)
    warnings.push(`${upstream.host} has no key for ${nameVersions(unsigned)}: only checksums were checked.`);
  return warnings;
}

/**
 * What the upstream lists and the rules let in, and what is stored. Clients pick a version before they look at its
 * platforms, so one with a refused zip is left out. One with a stored zip never is, since it has been installed.
 */
export async function listPulledProvider(upstream: Upstream, address: ProviderAddress): Promise<PulledListing> {
  upstream.requireAllowed(address);
  const read = (): Promise<[MirroredProvider, RefusedDownload[]]> =>
    Promise.all([
      readMirroredProvider(upstream, address, upstream.caller.isOfferedPending),
      readRefusedDownloads(upstream, address),
    ]);
  let [stored, refusedZips] = await read();
  const listing = await (stored.releases.size > 0 ? upstream.listingIfUp(address) : upstream.listing(address));
  if (!listing && stored.releases.size === 0) throw upstream.unavailable(address);
  const listed = new Map(usableIn(upstream, address, listing?.versions ?? []).map((entry) => [entry.version, entry]));
  const isRefused = ({ version }: RemoteVersion): boolean => stored.refused.some((error) => error.version === version);
  const isOffered = ({ version, platform = "" }: RefusedDownload): boolean => {
    const platforms = listed.get(version)?.platforms;
    return platforms !== undefined && (platforms.length === 0 || platforms.includes(platform));
  };
  const admissible = [...listed.values()].filter((entry) => !isRefused(entry));
  const tries = [
    ...newestToHold(upstream, admissible, (version) => stored.releases.has(version)).map((version) =>
      holding(upstream, version, (reviewer) => pullRelease(reviewer, address, version)),
    ),
    ...[...listed.values()].filter(isRefused).map((entry) => releaseRetry(upstream, address, entry)),
    ...dueRetries(upstream, address, refusedZips.filter(isOffered), async ({ version, platform = "" }) =>
      pullZip(upstream, await pullRelease(upstream, address, version, platform), platform),
    ),
  ];
  if (await upstream.retry(address, tries)) [stored, refusedZips] = await read();
  refusedZips = refusedZips.filter(isOffered);

  const versions: RemoteVersion[] = [];
  const onlyHere: string[] = [];
  const known = [...stored.releases.keys(), ...(listing?.versions ?? []).map(({ version }) => version)];
  const unlisted = deniedAmong(upstream, address, known);
  for (const [version, { record, state }] of stored.releases) {
    if (!upstream.isAllowed(address, version)) continue;
    if (isUnlisted(state)) {
      unlisted.push({ version, state });
      continue;
    }
    const there = listed.get(version);
    const refused = refusedZips.filter((zip) => zip.version === version).map(({ platform }) => platform);
    const held =
      there && refused.length === 0 ? undefined : (await mirroredTargets(upstream, address, record)).map(platformOf);
    if (held?.length === 0) continue;
    const offered = there ? [...record.targets.map(platformOf), ...there.platforms] : [];
    const platforms = [...new Set([...offered.filter((platform) => !refused.includes(platform)), ...(held ?? [])])];
    versions.push({ version, protocols: record.protocols, platforms, time: there?.time });
    if (listing && !there) onlyHere.push(version);
  }
  const records = Array.from(stored.releases.values(), ({ record }) => record);
  const fresh = [...listed.values()].filter(
    (entry) => !stored.releases.has(entry.version) && !isRefused(entry) && !tombstoneFor(records, entry.version),
  );
  const warnings = [
    ...(listing?.warnings ?? []),
    ...deprecationWarnings("provider", stored.deprecations, [...versions, ...fresh]),
    ...warningsOf(upstream, stored),
    ...refusalWarnings(
      upstream,
      [...stored.refused, ...refusedZips].filter(({ version }) => listed.has(version)),
    ),
  ];
  if (onlyHere.length > 0) {
    const lack = `${upstream.host} no longer lists ${nameVersions(onlyHere)}`;
    warnings.push(`${lack}. Only the platforms that were installed through this registry before still install.`);
  }
  return withFresh(upstream, address, { versions, warnings, unlisted }, fresh);
}
