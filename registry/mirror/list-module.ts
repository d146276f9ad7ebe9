import { isUnlisted, stateOf, withdrawalWarnings } from "../catalog/version-state.ts";
import type { ModuleAddress } from "../domain/address.ts";
import type { RemoteVersion } from "../net/documents.ts";
import { readMirroredVersions } from "./admit-module.ts";
import { readPassedOn } from "./passed-on.ts";
import { hasArchive, pullModule } from "./pull-module.ts";
import { dueRetries, type RefusedDownload, readRefusedDownloads, refusalWarnings } from "./refused-downloads.ts";
import type { PulledListing, Upstream } from "./upstream.ts";

/** What the upstream lists and the rules let in, and what is stored. While it is down, also what was passed on. */
export async function listPulledModule(upstream: Upstream, address: ModuleAddress): Promise<PulledListing> {
  upstream.requireAllowed(address);
  const stored = await readMirroredVersions(upstream.store, address);
  const passedOn = upstream.isConfigured ? Object.keys(await readPassedOn(upstream, address)) : [];
  const isKnown = stored.length + passedOn.length > 0;
  const listing = await (isKnown ? upstream.listingIfUp(address) : upstream.listing(address));
  if (!listing && !isKnown) throw upstream.unavailable(address);

  const entryOf = (version: string): RemoteVersion => ({ version, protocols: [], platforms: [] });
  const offered = (listing?.versions ?? passedOn.map(entryOf)).filter(({ version }) =>
    upstream.isAllowed(address, version),
  );
  const readRefused = async (): Promise<RefusedDownload[]> =>
    (await readRefusedDownloads(upstream, address)).filter(({ version }) =>
      offered.some((entry) => entry.version === version),
    );
  let refused = await readRefused();
  const tries = dueRetries(upstream, address, refused, ({ version }) => pullModule(upstream, address, version));
  if (await upstream.retry(address, tries)) refused = await readRefused();
  const listed = offered.filter((entry) => !refused.some(({ version }) => version === entry.version));

  const states = stored.map((entry) => ({ ...entry, state: stateOf(entry, undefined) }));
  const versions: RemoteVersion[] = [];
  for (const known of states) {
    const { version, state } = known;
    if (isUnlisted(state) || !upstream.isAllowed(address, version)) continue;
    const there = listed.find((entry) => entry.version === version);
    if (there || (await hasArchive(upstream, known))) versions.push(there ?? entryOf(version));
  }
  const notices = [...withdrawalWarnings(states), ...refusalWarnings(upstream, refused)];
  const warnings = [...(listing?.warnings ?? []), ...notices];
  const fresh = listed.filter((entry) => !stored.some(({ version }) => version === entry.version));
  return upstream.withFresh(address, { source: listing?.source, versions, warnings, notices }, fresh);
}
