import { isUnlisted, reviewWarnings, withdrawalWarnings } from "../catalog/version-state.ts";
import type { ModuleAddress } from "../domain/address.ts";
import { deprecationWarnings } from "../domain/deprecation.ts";
import { tombstoneFor } from "../domain/tombstone.ts";
import type { RemoteVersion } from "../net/documents.ts";
import { deniedAmong, holding, newestToHold, withFresh } from "./fresh-versions.ts";
import { type MirroredModule, readMirroredModule } from "./mirrored-module.ts";
import { hasArchive, pullModule } from "./pull-module.ts";
import type { PulledListing } from "./pulled-listing.ts";
import { dueRetries, type RefusedDownload, refusalWarnings } from "./refused-downloads.ts";
import type { Upstream } from "./upstream.ts";

/** What the upstream lists and the rules let in, and what is stored. While it is down, also what was passed on. */
export async function listPulledModule(upstream: Upstream, address: ModuleAddress): Promise<PulledListing> {
  upstream.requireAllowed(address);
  const read = (): Promise<MirroredModule> => readMirroredModule(upstream, address, upstream.caller.isOfferedPending);
  let module = await read();
  const recorded = [...module.versions].flatMap(([version, { entry }]) =>
    entry || upstream.isConfigured ? version : [],
  );
  const listing = await (recorded.length > 0 ? upstream.listingIfUp(address) : upstream.listing(address));
  if (!listing && recorded.length === 0) throw upstream.unavailable(address);

  const entryOf = (version: string): RemoteVersion => ({ version, protocols: [], platforms: [] });
  const known = listing?.versions ?? (upstream.isConfigured ? module.passedOn : []).map(entryOf);
  const offered = known.filter(({ version }) => upstream.isAllowed(address, version));
  const isOffered = ({ version }: RefusedDownload): boolean => offered.some((entry) => entry.version === version);
  const isAdmissible = (entry: RemoteVersion): boolean =>
    !module.refused.some(({ version }) => version === entry.version);
  const tries = [
    ...newestToHold(upstream, offered.filter(isAdmissible), (version) => module.versions.has(version)).map((version) =>
      holding(upstream, version, (reviewer) => pullModule(reviewer, address, version)),
    ),
    ...dueRetries(upstream, address, module.refused.filter(isOffered), ({ version }) =>
      pullModule(upstream, address, version),
    ),
  ];
  if (await upstream.retry(address, tries)) module = await read();
  const listed = offered.filter(isAdmissible);

  const versions: RemoteVersion[] = [];
  const unlisted = deniedAmong(upstream, address, [...recorded, ...known.map(({ version }) => version)]);
  for (const [version, { entry, state }] of module.versions) {
    if (!upstream.isAllowed(address, version)) continue;
    const there = listed.find((other) => other.version === version);
    if (isUnlisted(state)) unlisted.push({ version, state });
    else if (there || (entry && (await hasArchive(upstream, entry)))) versions.push(there ?? entryOf(version));
  }
  const fresh = listed.filter(({ version }) => !module.versions.has(version) && !tombstoneFor(module.entries, version));
  const notices = [
    ...deprecationWarnings("module", module.deprecations, [...versions, ...fresh]),
    ...withdrawalWarnings(Array.from(module.versions, ([version, { state }]) => ({ version, state }))),
    ...reviewWarnings(versions.map(({ version }) => ({ version, approval: module.versions.get(version)?.approval }))),
    ...refusalWarnings(upstream, module.refused.filter(isOffered)),
  ];
  const warnings = [...(listing?.warnings ?? []), ...notices];
  return withFresh(upstream, address, { source: listing?.source, versions, warnings, notices, unlisted }, fresh);
}
