import { basenameOf } from "../../registry/domain/checksums.ts";
import { hasKeyFiles, type Keyring } from "../../registry/domain/keyring.ts";
import { keptReference, type ProviderVersion, type Target } from "../../registry/domain/package-file.ts";
import type { ValidSignature } from "../../registry/domain/pgp/signatures.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import { registrationTimeOf } from "../../registry/domain/tree-paths.ts";
import type { ReleaseAsset } from "../../registry/ports/code-host.ts";
import { type Attestation, keepAttestation, readAttestation, signerFields } from "../../registry/verify/attestation.ts";
import { checkArchive, isTooLargeToHash } from "../../registry/verify/check-archive.ts";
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

export interface RecheckDepth {
  /** Also download zips that the host gives no digest for. */
  distrustZips: boolean;
  /** Download zips that have no `h1` yet. */
  fillHashes: boolean;
  keep: boolean;
  /** Why the version is withdrawn. A zip that this names is downloaded, whatever the host's digest says. */
  fault?: string;
}

const REMEDY = "Its author can restore the original files, or publish a new version.";

export function contradicts(target: Target, asset: HostedAsset): boolean {
  return (
    (asset.sha256 ?? target.shasum.toLowerCase()) !== target.shasum.toLowerCase() ||
    (target.size ?? asset.size) !== (asset.size ?? target.size)
  );
}

function recordedAsset(provider: ProviderVisit, release: HostedRelease | undefined, url: string): ReleaseAsset {
  const hosted = listedAsset(provider.host, release, url);
  const asset = releaseAsset(provider.host, url, hosted);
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

/** When the provider first had a key: by the files' names, or else by the keys' own dates. */
function firstKeyTime({ keys }: Keyring): number {
  return Math.min(...keys.map(({ path, createdAt }) => registrationTimeOf(path) ?? createdAt));
}

/** The signer, "none", or undefined when the keys at hand cannot tell and the record stays as it is. */
async function signerOf(
  { keyring, visit }: ProviderVisit,
  entry: ProviderVersion,
  attestation: Attestation,
  release: HostedRelease | undefined,
): Promise<ValidSignature | "none" | undefined> {
  let problem = `Its SHA256SUMS ${attestation.checksums.defect}.`;
  try {
    const signer = await verifiedSigner(attestation.bytes, attestation.signature, keyring, visit.now);
    if (!attestation.checksums.defect) return signer;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    problem = error.message;
  }
  if (entry.signer === "none") return "none";
  if (entry.signer !== undefined) {
    if (!keyring.keys.some(({ fingerprint }) => fingerprint === entry.signer)) return undefined;
  } else {
    if (!hasKeyFiles(keyring)) return visit.file.hasSignedVersion ? undefined : "none";
    if (keyring.unreadable.length > 0) return undefined;
    if (release && lastUploadOf(release) < firstKeyTime(keyring)) return "none";
  }
  throw new Drifted(`Its signature does not verify. ${problem}`);
}

async function recheckTarget(
  provider: ProviderVisit,
  release: HostedRelease | undefined,
  target: Target,
  depth: RecheckDepth,
): Promise<Target> {
  const hosted = listedAsset(provider.host, release, target.download_url);
  const isDoubtful =
    !hosted ||
    contradicts(target, hosted) ||
    (depth.distrustZips && !hosted.sha256) ||
    depth.fault?.includes(hosted.name);
  if (!isDoubtful && !depth.keep && !(depth.fillHashes && target.h1 === undefined)) return target;
  if (hosted && !contradicts(target, hosted) && isTooLargeToHash(provider.visit.run.ports, hosted)) return target;
  const sha256 = target.shasum.toLowerCase();
  const asset = recordedAsset(provider, release, target.download_url);
  const { h1, size } = await checkArchive(provider.visit.run.ports, asset, {
    provider: provider.address.name,
    sha256,
    keep: depth.keep,
  });
  return {
    ...target,
    h1: target.h1 ?? h1,
    size: target.size ?? size,
    ...(depth.keep && { kept: keptReference(sha256) }),
  };
}

async function compare(
  provider: ProviderVisit,
  release: HostedRelease | undefined,
  entry: ProviderVersion,
  depth: RecheckDepth,
): Promise<Partial<ProviderVersion>> {
  const hasSignature = entry.signer !== "none" || listedAsset(provider.host, release, entry.shasums_signature_url);
  const signature = hasSignature ? recordedAsset(provider, release, entry.shasums_signature_url) : undefined;
  const mayLackSignature = entry.signer === undefined && !hasKeyFiles(provider.keyring);
  const sums = recordedAsset(provider, release, entry.shasums_url);
  const attestation = await readAttestation(sums, signature).catch((error: unknown) => {
    if (mayLackSignature && error instanceof Drifted) return readAttestation(sums);
    throw error;
  });

  const targets: Target[] = entry.targets.map((target) => {
    const basename = basenameOf(target.filename);
    const line = attestation.checksums.lines.find((candidate) => candidate.basename === basename);
    if (line?.sha256 === target.shasum.toLowerCase()) return { ...target, filename: line.filename };
    throw new Drifted(
      `Its files were replaced: SHA256SUMS no longer has the recorded checksum of ${basename}. ${REMEDY}`,
    );
  });
  const signer = await signerOf(provider, entry, attestation, release);
  for (const [at, target] of targets.entries()) targets[at] = await recheckTarget(provider, release, target, depth);
  // Without its key, the signature cannot be shown to be valid again. Adding the key causes another check.
  if (signer === undefined && entry.withdrawn) throw new Drifted(entry.withdrawn.reason);
  if (signer === undefined) return { targets };

  const mayGrow = signer === "none" ? !provider.requiresSignature : !signer.revoked && !signer.key.retired;
  return {
    targets,
    ...(release && mayGrow && (await withLateFiles(provider, release, { ...entry, targets }, attestation))),
    ...signerFields(attestation, signer === "none" ? undefined : signer),
    ...((depth.keep || entry.kept_shasums) && (await keepAttestation(provider.visit.run.ports.blobs, attestation))),
  };
}

/** Compares a listed version with what is on its host now. Returns what to add to its record, or throws why not. */
export async function recheckRelease(
  provider: ProviderVisit,
  release: HostedRelease | undefined,
  entry: ProviderVersion,
  depth: RecheckDepth,
): Promise<Partial<ProviderVersion>> {
  try {
    return await compare(provider, release, entry, depth);
  } catch (error) {
    // Our own limits are no fault of a version that installs.
    if (!(error instanceof Refusal) || error.code === "too-large" || error.code === "not-utf8") throw error;
    if (error.code === "bad-archive") throw new Defective(error.message);
    throw new Drifted(error.code === "checksum-mismatch" ? `Its files were replaced. ${error.message}` : error.message);
  }
}
