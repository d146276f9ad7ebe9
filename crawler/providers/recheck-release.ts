import { basenameOf } from "../../registry/domain/checksums.ts";
import { firstKeyTime, predatesKeys } from "../../registry/domain/first-key.ts";
import { keptHash, keptReference } from "../../registry/domain/kept-files.ts";
import { hasKeyFiles, isRetiredFor } from "../../registry/domain/keyring.ts";
import { platformOf } from "../../registry/domain/package-entry.ts";
import type { ProviderVersion, Target } from "../../registry/domain/package-schema.ts";
import type { ValidSignature } from "../../registry/domain/pgp/signatures.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import type { ReleaseAsset } from "../../registry/ports/code-host.ts";
import { type Attestation, keepAttestation, readAttestation, signerFields } from "../../registry/verify/attestation.ts";
import { checkArchive, checkArchiveInPlace, isTooLargeToHash } from "../../registry/verify/check-archive.ts";
import { verifiedSigner } from "../../registry/verify/check-signature.ts";
import { listedAsset, releaseAsset } from "../sources/assets.ts";
import { isFailure } from "../sources/errors.ts";
import { type HostedAsset, type HostedRelease, lastUploadOf } from "../sources/model.ts";
import { withLateFiles } from "./late-files.ts";
import type { ProviderVisit } from "./provider-visit.ts";

// A listed version is checked against what a client would download from its recorded URLs. The host's list of
// assets only says where to look, and confirms that a 404 is no outage.

/** The release is certainly not what was recorded. */
export class Drifted extends Error {}

/** A zip is as recorded, and would not install. Its checksum is pinned, so that can never change. */
export class Defective extends Error {}

/** One listed version, and how closely to check it. */
export interface Recheck extends ProviderVisit {
  entry: ProviderVersion;
  release: HostedRelease | undefined;
  /** Also download zips that the host gives no digest for. */
  distrustZips: boolean;
  /** Download the zips that have no kept copy, in order to keep them. */
  copy: boolean;
}

const REMEDY = "Its author can restore the original files, or publish a new version.";

export function contradicts(target: Target, asset: HostedAsset): boolean {
  return (
    (asset.sha256 ?? target.shasum.toLowerCase()) !== target.shasum.toLowerCase() ||
    (target.size ?? asset.size) !== (asset.size ?? target.size)
  );
}

function recordedAsset({ host, release }: Recheck, url: string): ReleaseAsset {
  const hosted = listedAsset(host, release, url);
  const asset = releaseAsset(host, url, hosted);
  const deleted = new Drifted(
    release ? `${asset.name} was deleted from its release. ${REMEDY}` : "Its release was deleted.",
  );
  return {
    ...asset,
    read: (consume) =>
      asset.read(consume).catch((error: unknown) => {
        throw !hosted && isFailure(error, "missing") ? deleted : error;
      }),
  };
}

/** The signer, "none", or undefined when the keys at hand cannot tell and the record stays as it is. */
async function signerOf(
  { keyring, visit, entry, release, requiresSignature }: Recheck,
  attestation: Attestation,
): Promise<ValidSignature | "none" | undefined> {
  let problem = `Its SHA256SUMS ${attestation.checksums.defect}.`;
  try {
    const signer = await verifiedSigner(attestation.bytes, attestation.signature, keyring, visit.now);
    // Whoever has a revoked key must not be able to take back a version that another key signed.
    const hasOtherSigner = ![undefined, "none", signer.key.fingerprint].includes(entry.signer);
    if (signer.revoked && hasOtherSigner) problem = `It was replaced by one from the revoked key ${signer.key.keyId}.`;
    else if (!attestation.checksums.defect) return signer;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    problem = error.message;
  }
  if (entry.signer === "none") return "none";
  if (entry.signer !== undefined) {
    if (!keyring.keys.some(({ fingerprint }) => fingerprint === entry.signer)) return undefined;
  } else {
    if (!hasKeyFiles(keyring)) return visit.file.hasSignedVersion || requiresSignature ? undefined : "none";
    if (keyring.unreadable.length > 0) return undefined;
    if (predatesKeys(entry.discovered, visit.file, keyring)) return "none";
    if (release && lastUploadOf(release) < firstKeyTime(visit.file, keyring)) return "none";
  }
  throw new Drifted(`Its signature does not verify. ${problem}`);
}

async function recheckTarget(check: Recheck, target: Target, opensZip: boolean): Promise<Target> {
  const { visit, host, release, entry } = check;
  const hosted = listedAsset(host, release, target.download_url);
  const isAsListed = hosted && !contradicts(target, hosted);
  // A zip that the reason for a withdrawal names is downloaded, whatever the host's digest says.
  const isDoubtful =
    !isAsListed || (check.distrustZips && !hosted.sha256) || entry.withdrawn?.reason.includes(hosted.name);
  const { blobs } = visit.run.ports;
  const copy = check.copy && (!target.kept || (await blobs.sizeOf(keptHash(target.kept))) === undefined);
  if (!isDoubtful && !copy && !opensZip) return target;

  const wanted = { provider: check.address.name, os: target.os, sha256: target.shasum.toLowerCase() };
  const asset = recordedAsset(check, target.download_url);
  const lacksHash = target.h1 === undefined && !isTooLargeToHash(visit.run.ports, { size: asset.size ?? target.size });
  if (!isDoubtful && !copy && !lacksHash && (await checkArchiveInPlace(asset, wanted))) return target;
  const keep = copy || visit.keepsArchives;
  const { h1, size } = await checkArchive(visit.run.ports, asset, { ...wanted, keep });
  const kept = keep ? keptReference(wanted.sha256) : target.kept;
  return { ...target, h1: target.h1 ?? h1, size: target.size ?? size, kept };
}

/** A large release may need several attempts, as on a Worker. The next must not download these zips again. */
function recordCopies({ visit, entry }: Recheck, checked: readonly Target[]): void {
  const targets = entry.targets.flatMap((target) => {
    const copied = checked.find((other) => platformOf(other) === platformOf(target));
    // The name stays that of the SHA256SUMS which is being served.
    return copied?.kept === undefined ? [] : { ...copied, filename: target.filename };
  });
  visit.amend(entry, { targets });
}

/** A zip that no client can use costs the version that platform only, because people may be using the others. */
async function usableTargets(check: Recheck, recorded: readonly Target[], opensZips: boolean): Promise<Target[]> {
  const usable: Target[] = [];
  const unusable = new Map<string, Refusal>();
  for (const target of recorded) {
    try {
      usable.push(await recheckTarget(check, target, opensZips));
    } catch (error) {
      if (!(error instanceof Refusal) || error.code !== "bad-archive") {
        recordCopies(check, usable);
        throw error;
      }
      // A build fault is usually in every zip.
      if (!opensZips) return usableTargets(check, recorded, true);
      unusable.set(platformOf(target), error);
    }
  }
  const [first] = unusable.values();
  if (first && usable.length === 0) throw new Defective(first.message);
  const { visit, entry } = check;
  for (const [platform, { message }] of unusable) {
    const reason = `It is no longer listed for ${platform}. ${message}`;
    entry.notes = [...(entry.notes ?? []), reason];
    visit.drift.push({ version: entry.version, reason, withdrawn: false });
    visit.edits.push((edit) => edit.removeTarget(entry.version, platform));
    visit.amend(entry, { notes: entry.notes });
  }
  return usable;
}

async function compare(check: Recheck): Promise<Partial<ProviderVersion>> {
  const { visit, host, release, entry } = check;
  const hasSignature = entry.signer !== "none" || listedAsset(host, release, entry.shasums_signature_url);
  const signature = hasSignature ? recordedAsset(check, entry.shasums_signature_url) : undefined;
  const mayLackSignature = entry.signer === undefined && !hasKeyFiles(check.keyring);
  const sums = recordedAsset(check, entry.shasums_url);
  const attestation = await readAttestation(sums, signature, { isListed: true }).catch((error: unknown) => {
    if (mayLackSignature && error instanceof Drifted) return readAttestation(sums, undefined, { isListed: true });
    throw error;
  });

  const recorded: Target[] = entry.targets.map((target) => {
    const basename = basenameOf(target.filename);
    const line = attestation.checksums.lines.find((candidate) => candidate.basename === basename);
    if (line?.sha256 === target.shasum.toLowerCase()) return { ...target, filename: line.filename };
    throw new Drifted(
      `Its files were replaced: SHA256SUMS no longer has the recorded checksum of ${basename}. ${REMEDY}`,
    );
  });
  const signer = await signerOf(check, attestation);
  const targets = await usableTargets(check, recorded, visit.mode.audit === true);
  // Without its key, the signature cannot be shown to be valid again. Adding the key causes another check.
  if (signer === undefined && entry.withdrawn) throw new Drifted(entry.withdrawn.reason);
  if (signer === undefined) return { targets };

  const uploads = [sums.uploadedAt, signature?.uploadedAt];
  const mayGrow = signer === "none" ? !check.requiresSignature : !signer.revoked && !isRetiredFor(signer.key, uploads);
  const isKept = entry.kept_shasums !== undefined || targets.some(({ kept }) => kept);
  return {
    targets,
    ...(release && mayGrow && (await withLateFiles(check, release, entry, targets, attestation))),
    ...signerFields(attestation, signer === "none" ? undefined : signer),
    ...(isKept && (await keepAttestation(visit.run.ports.blobs, attestation))),
  };
}

/** Compares a listed version with what is on its host now. Returns what to add to its record, or throws why not. */
export async function recheckRelease(check: Recheck): Promise<Partial<ProviderVersion>> {
  try {
    return await compare(check);
  } catch (error) {
    // Our own limits are no fault of a version that installs.
    if (!(error instanceof Refusal) || error.code === "too-large") throw error;
    throw new Drifted(error.code === "checksum-mismatch" ? `Its files were replaced. ${error.message}` : error.message);
  }
}
