import { firstKeyTime, predatesKeys } from "../../registry/domain/first-key.ts";
import type { ProviderVersion } from "../../registry/domain/package-schema.ts";
import { revokedParts } from "../../registry/domain/remembered-keys.ts";
import { HOUR, MINUTE } from "../../registry/domain/time.ts";
import { newestFirst } from "../../registry/domain/version.ts";
import { listedAsset, releaseTagOf } from "../sources/assets.ts";
import { type HostedAsset, type HostedRelease, lastUploadOf } from "../sources/model.ts";
import { PROBED_RELEASES, type Releases } from "../sources/source.ts";
import { assetsDigest, type ProviderVisit } from "./provider-visit.ts";
import { contradicts, Defective, Drifted, recheckRelease } from "./recheck-release.ts";

/** A withdrawal is checked again at doubling intervals, since a stale cache or a fault at the host may have caused it. */
const WITHDRAWAL_RECHECKS = { after: 15 * MINUTE, until: 2 * HOUR };

/** Whether the host's list of assets alone suggests that a version is not what was recorded. */
export function looksChanged(host: Releases, entry: ProviderVersion, release: HostedRelease | undefined): boolean {
  const assetAt = (url: string): HostedAsset | undefined => listedAsset(host, release, url);
  if (!release || !assetAt(entry.shasums_url) || lastUploadOf(release) > Date.parse(entry.discovered ?? ""))
    return true;
  if (entry.signer !== "none" && !assetAt(entry.shasums_signature_url)) return true;
  return entry.targets.some((target) => {
    const asset = assetAt(target.download_url);
    return !asset || contradicts(target, asset);
  });
}

/** Whether an imported version is served with keys that were made after it, and so cannot have signed it. */
function isServedWithLaterKeys(
  { visit, keyring }: ProviderVisit,
  entry: ProviderVersion,
  release: HostedRelease | undefined,
): boolean {
  if (!release || predatesKeys(entry.discovered, visit.file, keyring)) return false;
  return keyring.keys.every(({ createdAt }) => lastUploadOf(release) < createdAt);
}

/** Whether a release from before the provider's first key may be signed with a key that is revoked, or with any other. */
function isOlderThanRevokedKeys({ visit, keyring }: ProviderVisit, release: HostedRelease | undefined): boolean {
  const hasRevoked = keyring.keys.some((key) => revokedParts(key).length > 0);
  return hasRevoked && release !== undefined && lastUploadOf(release) < firstKeyTime(visit.file, keyring);
}

interface Listed {
  entry: ProviderVersion;
  tag: string;
  isNewest: boolean;
}

async function recheckVersion(provider: ProviderVisit, { entry, tag, isNewest }: Listed): Promise<void> {
  const { visit, keyring } = provider;
  const { run, memory, mode, isFullAudit } = visit;
  let release = provider.releases.get(tag);
  const remembered = memory.assets?.[entry.version];
  const lacksFacts = entry.signer === undefined || entry.targets.some(({ h1 }) => h1 === undefined);
  const isBackgroundAudit = mode.audit === true && lacksFacts && visit.hasChecksLeft;
  // A private package's users may be unable to read its repository, so they cannot wish for a copy first.
  const wantsCopy = visit.isWished(entry) || run.ports.isPrivate === true || (isFullAudit && visit.keepsArchives);
  const copy = wantsCopy && !(await visit.hasKeptCopy(entry));
  const isDue = isFullAudit || isBackgroundAudit || copy;
  const mayBeBeyondList = !release && !provider.releasesAreComplete;
  const hadRelease = remembered !== undefined && remembered !== assetsDigest(run, undefined);
  // A release that has left the list was either deleted or pushed off its end. It is asked about once.
  if (mayBeBeyondList && !isDue && !(remembered === undefined ? isNewest : hadRelease)) return;
  // A list that is short for a moment would otherwise have every zip downloaded.
  if (mayBeBeyondList || hadRelease) release ??= await provider.host.get(provider.repository, tag);
  const digest = assetsDigest(run, release);
  const hadDrifted = entry.withdrawn !== undefined || memory.drift?.[entry.version] !== undefined;
  const isListChanged = remembered ? remembered !== digest : hadDrifted || looksChanged(provider.host, entry, release);
  // A list of links stays the same when a file behind one is replaced.
  const described =
    release && (isListChanged || isNewest || isDue || hadDrifted)
      ? await provider.host.describe?.(provider.repository, release)
      : undefined;
  const hasChanged = isListChanged || (described !== undefined && looksChanged(provider.host, entry, described));
  release = described ?? release;
  // Imported versions wait for an audit, or a first sweep would download the whole ecosystem.
  const hasNewKeys = memory.keys !== provider.keysDigest && keyring.keys.length > 0;
  const isSuspect =
    entry.signer === undefined &&
    (memory.keys !== undefined ||
      isServedWithLaterKeys(provider, entry, release) ||
      isOlderThanRevokedKeys(provider, release));
  const mayVerifyNow = hasNewKeys && (entry.signer === "none" || hadDrifted || isSuspect);
  const isAudited = isFullAudit || (isBackgroundAudit && !hadDrifted);

  if (hasChanged || mayVerifyNow || isAudited || (copy && !hadDrifted)) {
    if (!visit.mayCheck()) return;
    if (mode.maxChecks !== undefined) memory.lastAudited = entry.version;
    try {
      const distrustZips = hasChanged || hadDrifted || isFullAudit;
      visit.amend(entry, await recheckRelease({ ...provider, entry, release, distrustZips, copy }));
      visit.confirm(entry);
    } catch (error) {
      if (error instanceof Defective) return visit.withdraw(entry, error.message, "registry");
      if (!(error instanceof Drifted)) throw error;
      await visit.withdrawUnlessKept(entry, error.message);
      const age = entry.withdrawn ? visit.now - Date.parse(entry.withdrawn.utc_time ?? "") : 0;
      if (age < WITHDRAWAL_RECHECKS.until && !(await visit.hasKeptCopy(entry))) {
        delete memory.assets?.[entry.version];
        return visit.retryBy(visit.now + Math.max(WITHDRAWAL_RECHECKS.after, age));
      }
    }
  }
  memory.assets ??= {};
  if (mayBeBeyondList && release) delete memory.assets[entry.version];
  else memory.assets[entry.version] = digest;
}

/** Rechecks the listed versions whose assets or keys have changed, or in an audit all of them. */
export async function recheckListedVersions(provider: ProviderVisit): Promise<void> {
  const { visit } = provider;
  const hosted = visit.maintained.toSorted(newestFirst).flatMap((entry) => {
    const tag = releaseTagOf(visit.source, provider.host, entry);
    if (tag === undefined) visit.foreign++;
    return tag === undefined ? [] : [{ entry, tag }];
  });
  const listed = hosted.map((version, at) => ({ ...version, isNewest: at < PROBED_RELEASES }));
  // Versions whose checks add nothing, or always fail, would otherwise take every turn of the background audit.
  const { lastAudited } = visit.mode.maxChecks === undefined ? {} : visit.memory;
  const start = listed.findIndex(({ entry }) => entry.version === lastAudited) + 1;
  for (const version of [...listed.slice(start), ...listed.slice(0, start)]) {
    await visit.recheck(version.entry, () => recheckVersion(provider, version));
  }
}
