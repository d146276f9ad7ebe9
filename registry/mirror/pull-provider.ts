import type { ServedRelease } from "../catalog/resolve-provider.ts";
import { isUnlisted } from "../catalog/version-state.ts";
import type { ProviderAddress } from "../domain/address.ts";
import { messageOf, quoted } from "../domain/errors.ts";
import { keptReference } from "../domain/kept-files.ts";
import { hasUsableProtocol } from "../domain/manifest.ts";
import { platformOf } from "../domain/package-entry.ts";
import type { Target } from "../domain/package-schema.ts";
import { Refusal } from "../domain/refusal.ts";
import { isoTime } from "../domain/time.ts";
import type { RemoteVersion } from "../net/documents.ts";
import { RemoteError, unlessMissingThere } from "../net/remote.ts";
import { checkArchive } from "../verify/check-archive.ts";
import { verifyProviderRelease } from "./admit-provider.ts";
import { hasRoomToWait, NOT_APPROVED } from "./holding.ts";
import type { PulledRelease } from "./mirrored-provider.ts";
import { hasZip, type MirroredRelease, mirroredTargets, readMirroredProvider } from "./mirrored-provider.ts";
import { fetchOfferedRelease, platformsToAsk, withoutCountersignature, zipOf } from "./offered-release.ts";
import { askForSource } from "./provider-source.ts";
import { refusalOf } from "./refusals.ts";
import { isVerdict, judged, noteDownload } from "./refused-downloads.ts";
import { LONG_WAIT, type Retry, SHORT_WAIT, type Upstream } from "./upstream.ts";
import { editMirroredPackage, PULL_ACTOR, readMirroredJson } from "./upstream-tree.ts";

const PLATFORM = /^[a-z0-9]{1,32}_[a-z0-9]{1,32}$/;

/** What the upstream lists, without what the rules keep out and what no client could install. */
export function usableIn(
  upstream: Upstream,
  address: ProviderAddress,
  versions: readonly RemoteVersion[],
): RemoteVersion[] {
  const namesPlatforms = versions.some(({ platforms }) => platforms.length > 0);
  return versions.filter(
    ({ version, platforms, protocols }) =>
      upstream.isAllowed(address, version) && (platforms.length > 0 || !namesPlatforms) && hasUsableProtocol(protocols),
  );
}

/** Fetches and checks all but the zips. Returns why each platform that is left out failed. */
async function admit(
  upstream: Upstream,
  address: ProviderAddress,
  version: string,
  platforms: readonly string[],
): Promise<Map<string, unknown>> {
  const { ports, store, policy } = upstream;
  const client = upstream.requireClient(address, version);
  const offered = await fetchOfferedRelease(client, address, version, platforms, LONG_WAIT);
  const source = await askForSource(client, address, offered);
  const rules = { zips: "later", unsigned: policy.unsigned } as const;
  const verified = await verifyProviderRelease(ports, store, withoutCountersignature({ ...offered, source }), rules);
  await verified.store(PULL_ACTOR);
  const failures = new Map([...offered.failures, ...verified.refusals]);
  for (const [platform, error] of failures)
    ports.log.warn(`${upstream.nameOf(address, version)} is left without ${platform}: ${messageOf(error)}`);
  return failures;
}

/** The same for a whole version. One that is refused, or whose files are gone, is recorded and leaves the list. */
function admitVersion(
  upstream: Upstream,
  address: ProviderAddress,
  entry: RemoteVersion,
): Promise<Map<string, unknown>> {
  const [{ ports, store }, { version }] = [upstream, entry];
  return upstream.fetching(address, version, "release", () =>
    admit(upstream, address, version, platformsToAsk(entry)).catch(async (error: unknown) => {
      if (!isVerdict(error)) throw error;
      const code = error instanceof Refusal ? error.code : "no-release";
      const refusal = { version, message: error.message, code, utc_time: isoTime(ports.clock.now()) };
      await editMirroredPackage(ports, store, address, PULL_ACTOR, (edit) => edit.setError(refusal));
      throw error;
    }),
  );
}

/** Adds the platform that a client asks for, whether or not the upstream's list names it. */
function admitPlatform(upstream: Upstream, address: ProviderAddress, version: string, platform: string): Promise<void> {
  return upstream.fetching(address, version, `checksums of ${platform}`, async () => {
    await admit(upstream, address, version, [platform]).catch(async (error: unknown) => {
      if (error instanceof Refusal) await noteDownload(upstream, address, { version, platform }, error.message);
      unlessMissingThere(error);
    });
  });
}

export function releaseRetry(upstream: Upstream, address: ProviderAddress, entry: RemoteVersion): Retry {
  return { version: entry.version, what: "release", run: () => admitVersion(upstream, address, entry) };
}

/** A release whose checksums are verified, fetched now if it is not stored. */
export async function pullRelease(
  upstream: Upstream,
  address: ProviderAddress,
  version: string,
  platform?: string,
): Promise<PulledRelease> {
  upstream.requireAllowed(address, version);
  const find = async (): Promise<MirroredRelease | undefined> =>
    (await readMirroredProvider(upstream, address, upstream.caller.isReviewer)).releases.get(version);
  let stored = await find();
  if (!stored) {
    if (upstream.needsApproval && !hasRoomToWait(upstream.store, await readMirroredJson(upstream.store, address))) {
      await upstream.requireListed(address, version);
      throw refusalOf(upstream.nameOf(address), version, NOT_APPROVED);
    }
    const failures = await upstream.flights.run(`${upstream.nameOf(address, version)} first use`, async () => {
      const entry = await upstream.requireListed(address, version);
      // Another request may have finished since this one looked.
      return (await find()) ? undefined : admitVersion(upstream, address, entry);
    });
    const failure = failures?.get(platform ?? "");
    if (failure instanceof RemoteError && failure.isTemporary) throw failure;
    stored = await find();
  }
  if (!stored) throw upstream.unavailable(address, version, "Its entry in the upstream's tree is invalid.");
  const { record, state, standings } = stored;
  if (isUnlisted(state)) throw refusalOf(upstream.nameOf(address), version, state);
  const isLacking = PLATFORM.test(platform ?? "") && !record.targets.some((target) => platformOf(target) === platform);
  if (!platform || !isLacking || !upstream.client) return { address, record, standing: state, standings };
  const listing = await upstream.listingIfUp(address, SHORT_WAIT);
  if (listing?.versions.some((entry) => entry.version === version))
    await admitPlatform(upstream, address, version, platform);
  return pullRelease(upstream, address, version);
}

/**
 * The same with the platforms that can be had. A bundle may have brought only some, and of a version that the upstream
 * has withdrawn there are only the stored ones.
 */
export async function pullPlatforms(
  upstream: Upstream,
  address: ProviderAddress,
  version: string,
  platform?: string,
): Promise<PulledRelease> {
  const release = await pullRelease(upstream, address, version, platform);
  const { record } = release;
  const listing = await upstream.listingIfUp(address, SHORT_WAIT);
  const there = usableIn(upstream, address, listing?.versions ?? []).find((entry) => entry.version === version);
  if (!upstream.client || (listing && !there)) {
    const targets = await mirroredTargets(upstream, address, record);
    if (targets.length > 0) return { ...release, record: { ...record, targets } };
    throw upstream.unavailable(address, version, `No zip of it is stored, and ${upstream.host} no longer offers it.`);
  }
  const known = record.targets.map(platformOf);
  const more = (there?.platforms ?? []).filter((other) => !known.includes(other));
  if (platform || !there || more.length === 0) return release;
  const isTried = await upstream.retry(address, [releaseRetry(upstream, address, { ...there, platforms: more })]);
  return isTried ? pullRelease(upstream, address, version) : release;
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
    if (await hasZip(upstream, address, target)) return;
    const download = (): Promise<void> => upstream.queueDownload(() => cacheZip(upstream, release, target));
    await judged(upstream, address, { version: record.version, platform }, download);
  });
  return target.shasum;
}
