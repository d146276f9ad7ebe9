import type { ServedRelease } from "../catalog/resolve-provider.ts";
import { isUnlisted, whyUnlisted, withdrawalWarnings } from "../catalog/version-state.ts";
import type { ProviderAddress } from "../domain/address.ts";
import { quoted } from "../domain/errors.ts";
import { hasUsableProtocol } from "../domain/manifest.ts";
import { keptReference, platformOf, type Target } from "../domain/package-file.ts";
import { Refusal } from "../domain/refusal.ts";
import { isoTime, MINUTE } from "../domain/time.ts";
import { nameVersions, newestFirst } from "../domain/version.ts";
import type { RemoteVersion } from "../net/documents.ts";
import { checkArchive } from "../verify/check-archive.ts";
import { verifyProviderRelease } from "./admit-provider.ts";
import { isMirrored } from "./mirrored-files.ts";
import {
  type MirroredProvider,
  type MirroredRelease,
  mirroredTargets,
  readMirroredProvider,
} from "./mirrored-provider.ts";
import { fetchOfferedRelease, withoutCountersignature, zipOf } from "./offered-release.ts";
import { within } from "./single-flight.ts";
import { LISTING_TIMEOUT, type PulledListing, type Upstream } from "./upstream.ts";
import { editMirroredPackage, PULL_ACTOR } from "./upstream-tree.ts";

const RETRIED_AT_ONCE = 3;

function admit(upstream: Upstream, address: ProviderAddress, { version, platforms }: RemoteVersion): Promise<void> {
  const { ports, store, policy } = upstream;
  return upstream.fetching(address, version, "release", async () => {
    upstream.fetchedAt.set(upstream.nameOf(address, version), ports.clock.now());
    const client = upstream.requireClient(address, version);
    const offered = withoutCountersignature(await fetchOfferedRelease(client, address, version, platforms));
    try {
      const rules = { zips: "later", denyUnsigned: policy.denyUnsigned } as const;
      await (await verifyProviderRelease(ports, store, offered, rules)).store(PULL_ACTOR);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const refusal = { version, message: error.message, code: error.code, utc_time: isoTime(ports.clock.now()) };
      await editMirroredPackage(ports, store, address, PULL_ACTOR, (edit) => edit.setError(refusal));
      throw error;
    }
  });
}

/** Gives releases another try, without holding an answer up for long. Returns whether any was tried. */
async function retry(upstream: Upstream, address: ProviderAddress, entries: RemoteVersion[]): Promise<boolean> {
  const since = upstream.ports.clock.now() - MINUTE;
  const due = entries.filter(
    ({ version }) => (upstream.fetchedAt.get(upstream.nameOf(address, version)) ?? 0) <= since,
  );
  const tries = due.toSorted(newestFirst).slice(0, RETRIED_AT_ONCE);
  if (tries.length > 0)
    await within(LISTING_TIMEOUT, Promise.allSettled(tries.map((entry) => admit(upstream, address, entry))));
  return tries.length > 0;
}

function warningsOf({ host }: Upstream, { releases, refused }: MirroredProvider): string[] {
  const states = Array.from(releases, ([version, { state }]) => ({ version, state }));
  const unsigned = states.filter(({ state }) => state.kind === "countersigned").map(({ version }) => version);
  const warnings = withdrawalWarnings(states);
  if (unsigned.length > 0)
    warnings.push(`${host} has no key for ${nameVersions(unsigned)}: only checksums were checked.`);
  if (refused.length > 0) {
    warnings.push(
      `Refused from ${host}: ${nameVersions(refused.map(({ version }) => version))}. ${refused[0]?.message}`,
    );
  }
  return warnings;
}

/** What the upstream lists and the rules let in, and what is stored. */
export async function listPulledProvider(upstream: Upstream, address: ProviderAddress): Promise<PulledListing> {
  upstream.requireAllowed(address);
  let stored = await readMirroredProvider(upstream, address);
  const listing = await (stored.releases.size > 0 ? upstream.listingIfUp(address) : upstream.listing(address));
  if (!listing && stored.releases.size === 0) throw upstream.unavailable(address);
  const listed = (listing?.versions ?? []).filter(
    ({ version, platforms, protocols }) =>
      upstream.isAllowed(address, version) && platforms.length > 0 && hasUsableProtocol(protocols),
  );
  const isRefused = ({ version }: RemoteVersion): boolean => stored.refused.some((error) => error.version === version);
  if (await retry(upstream, address, listed.filter(isRefused))) stored = await readMirroredProvider(upstream, address);

  const fresh = listed.filter((entry) => !stored.releases.has(entry.version) && !isRefused(entry));
  const versions: RemoteVersion[] = [];
  for (const [version, { record, state }] of stored.releases) {
    if (isUnlisted(state) || !upstream.isAllowed(address, version)) continue;
    const there = listed.find((entry) => entry.version === version);
    const platforms = (there ? record.targets : await mirroredTargets(upstream, record)).map(platformOf);
    if (platforms.length === 0) continue;
    const all = [...new Set([...platforms, ...(there?.platforms ?? [])])];
    versions.push({ version, protocols: record.protocols, platforms: all, time: there?.time });
  }
  const warnings = [...(listing?.warnings ?? []), ...warningsOf(upstream, stored)];
  return upstream.withFresh(address, { versions, warnings }, fresh);
}

/** A release whose checksums are verified, fetched now if it is not stored. */
export async function pullRelease(
  upstream: Upstream,
  address: ProviderAddress,
  version: string,
): Promise<ServedRelease> {
  upstream.requireAllowed(address, version);
  const find = async (): Promise<MirroredRelease | undefined> =>
    (await readMirroredProvider(upstream, address)).releases.get(version);
  const stored =
    (await find()) ??
    (await upstream.flights.run(`${upstream.nameOf(address, version)} first use`, async () => {
      const entry = await upstream.requireListed(address, version);
      // Another request may have finished since this one looked.
      if (!(await find())) await admit(upstream, address, entry);
      return find();
    }));
  if (!stored) throw upstream.unavailable(address, version, "Its entry in the upstream's tree is invalid.");
  const { record, state } = stored;
  if (isUnlisted(state)) throw upstream.unavailable(address, version, whyUnlisted(state));
  return { address, record, standing: state };
}

/** The same with every platform that can be had: a bundle may have brought only some. */
export async function pullPlatforms(
  upstream: Upstream,
  address: ProviderAddress,
  version: string,
): Promise<ServedRelease> {
  const release = await pullRelease(upstream, address, version);
  const { record } = release;
  if (!upstream.client) return { ...release, record: { ...record, targets: await mirroredTargets(upstream, record) } };
  const there = (await upstream.listingIfUp(address))?.versions.find((entry) => entry.version === version);
  const known = record.targets.map(platformOf);
  const hasMore = there?.platforms.some((platform) => !known.includes(platform));
  return there && hasMore && (await retry(upstream, address, [there]))
    ? pullRelease(upstream, address, version)
    : release;
}

async function cacheZip(upstream: Upstream, { address, record }: ServedRelease, target: Target): Promise<void> {
  const { ports, store } = upstream;
  const client = upstream.requireClient(address, record.version);
  // The link is asked for again, since it may be signed for a short time. The checksum is the one on record.
  const zip = zipOf(client.remote, await client.providerPackage(address, record.version, platformOf(target)));
  const wanted = { provider: address.name, os: target.os, sha256: target.shasum, keep: true };
  const measured = await checkArchive({ ...ports, blobs: store.cache }, zip, wanted);
  const targets = [{ ...target, ...measured, kept: keptReference(target.shasum) }];
  await editMirroredPackage(ports, store, address, PULL_ACTOR, (edit) =>
    edit.amendVersion(record.version, { targets }),
  );
  const name = upstream.nameOf(address, record.version);
  ports.log.info(`Fetched ${name} for ${platformOf(target)}.`, { bytes: measured.size });
}

/** Makes sure that a zip is stored, and returns its checksum. Not a byte of it is served before all of it is checked. */
export async function pullZip(upstream: Upstream, release: ServedRelease, platform: string): Promise<string> {
  const { address, record } = release;
  const target = record.targets.find((candidate) => platformOf(candidate) === platform);
  if (!target) throw upstream.unavailable(address, record.version, `It has no build for ${quoted(platform)}.`);
  await upstream.fetching(address, record.version, platform, async () => {
    if (!(await isMirrored(upstream.store, target.shasum)))
      await upstream.queueDownload(() => cacheZip(upstream, release, target));
  });
  return target.shasum;
}
