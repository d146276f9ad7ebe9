import type { ProviderAddress } from "../domain/address.ts";
import { keptReference } from "../domain/kept-files.ts";
import { LIMITS } from "../domain/limits.ts";
import { DEFAULT_PROTOCOLS } from "../domain/manifest.ts";
import { isSigned, platformOf } from "../domain/package-entry.ts";
import type { ProviderVersion, Target } from "../domain/package-schema.ts";
import { claimVersion, type ProviderUpload, type Publication } from "../domain/publication.ts";
import { Refusal } from "../domain/refusal.ts";
import { findNamed } from "../domain/release-files.ts";
import { DeletedVersion } from "../domain/tombstone.ts";
import { standingOf } from "../domain/trust.ts";
import { parseVersion } from "../domain/version.ts";
import { keyringForUpload } from "../keys/repeated-upload.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import type { Ports } from "../ports/ports.ts";
import { readKeyring } from "../tree/keys-in-force.ts";
import { readProvider } from "../tree/read-tree.ts";
import { mustBeSigned } from "../tree/signing-history.ts";
import { type AdmissionRules, admitRelease } from "../verify/admit-release.ts";
import { keepAttestation, readAttestation } from "../verify/attestation.ts";
import { type Release, requireNamedBuilds, requireSameVersion } from "../verify/release.ts";
import { stageChecked } from "../verify/staging.ts";
import {
  FILES_REPAIRED,
  isInOrder,
  type PublishRequest,
  recordVersion,
  refusedPublication,
  requirePublishable,
  unchanged,
} from "./record-version.ts";
import { MissingPart, type UploadedParts } from "./uploaded-parts.ts";

/** Unlike the gate's own `keep`, storing afterwards leaves nothing behind of a release whose last zip is bad. */
async function keepRelease(
  blobs: Blobs,
  { assets, builds }: Release,
  record: ProviderVersion,
): Promise<ProviderVersion> {
  const byUrl = new Map(assets.map((asset) => [asset.url, asset]));
  const targets: Target[] = [];
  for (const target of record.targets) {
    await using staged = await stageChecked(blobs, byUrl.get(target.download_url) as ReleaseAsset, target.shasum);
    await staged.keep();
    targets.push({ ...target, kept: keptReference(target.shasum) });
  }
  const attestation = await readAttestation(
    byUrl.get(record.shasums_url) as ReleaseAsset,
    byUrl.get(record.shasums_signature_url),
    { isMirrored: builds !== undefined },
  );
  return { ...record, targets, ...(await keepAttestation(blobs, attestation)) };
}

/** What makes two uploads of a version the same. */
function contentOf({ targets, protocols }: ProviderVersion): string {
  const zips = targets.map((target) => `${platformOf(target)} ${target.shasum.toLowerCase()}`);
  return `${zips.sort()} ${protocols}`;
}

/** The release as another registry lists it: its zips may have any name, and it has no manifest. */
function asListed(release: Release, { builds, protocols }: NonNullable<ProviderUpload["listed"]>): Release {
  const zips = Object.entries(builds).map(([platform, build]) => {
    const asset = findNamed(release.assets, `${platform}.zip`);
    if (asset) return { ...asset, ...build, platform };
    throw new Refusal(
      "incomplete",
      `${platform} is among the builds, and ${platform}.zip is not among the files. Add it.`,
    );
  });
  if (zips.length === 0 || zips.length > LIMITS.platformsPerRelease)
    throw new Refusal("no-platforms", `A release has from 1 to ${LIMITS.platformsPerRelease} builds.`);
  requireSameVersion(parseVersion(release.version), zips);
  return { ...release, builds: zips, protocols: protocols.length > 0 ? protocols : DEFAULT_PROTOCOLS };
}

async function admit(
  ports: Ports,
  request: PublishRequest<ProviderAddress>,
  uploaded: Release,
  listed: ProviderUpload["listed"],
): Promise<Publication> {
  const release = listed ? asListed(uploaded, listed) : uploaded;
  const { address, version } = request;
  const { aliases } = await requirePublishable(ports, request);
  const file = await readProvider(ports.tree, address);
  const keyring = await keyringForUpload(ports, request, file, await readKeyring(ports, address, aliases));
  const signature = listed?.signed || (await mustBeSigned(ports, address, file, keyring)) ? "required" : "optional";
  if (release.builds && signature === "required" && !request.isAdmin)
    requireNamedBuilds(address, release.version, release.builds);
  const rules: AdmissionRules = {
    keyring,
    signature,
    archives: "skip",
    completeUntil: Infinity,
    checksExpiry: !request.isAdmin,
  };

  // Judging without the zips first spares their upload when the answer does not depend on them.
  const preview = await admitRelease(ports, release, rules);
  if ("refusal" in preview) return { outcome: "refused", steps: preview.steps };
  const hasSameContent = (other: ProviderVersion): boolean => contentOf(other) === contentOf(preview.record);
  const existing = claimVersion(address, file, version, hasSameContent);
  const trust = { keyring, hasSignedVersion: file?.hasSignedVersion ?? false, policy: "countersign" } as const;
  const standing = existing && standingOf(existing, trust);
  const lostTrust = standing?.kind === "withdrawn" ? standing.reason : undefined;
  if (existing && !lostTrust && (await isInOrder(ports, request, existing))) return unchanged(existing, []);
  if (isSigned(existing) && preview.record.signer === "none") {
    const remedy = "Sign it with a registered key, or publish a new version.";
    throw new Refusal("no-signature", `${version} was published signed, and cannot become unsigned. ${remedy}`);
  }

  const admission = await admitRelease(ports, release, { ...rules, archives: "hash" });
  if ("refusal" in admission) return { outcome: "refused", steps: admission.steps };
  await request.confirmPartition?.();
  const entry = await keepRelease(ports.blobs, release, { ...admission.record, version });
  const repair = existing && (lostTrust ? `It has a new signature. Until now: ${lostTrust}` : FILES_REPAIRED);
  return recordVersion(ports, request, entry, hasSameContent, { steps: admission.steps, repair });
}

/**
 * Puts uploaded parts through the gate and lists them as one version. While parts are missing it changes nothing,
 * and names those that it needs next: the small files first, then the zips.
 */
export async function publishProvider(
  ports: Ports,
  request: PublishRequest<ProviderAddress>,
  parts: UploadedParts,
  upload: ProviderUpload,
  spelling: string,
): Promise<Publication> {
  const assemble = (): ReturnType<UploadedParts["assemble"]>[] => upload.files.map((file) => parts.assemble(file));
  const removeParts = (): Promise<void> => parts.remove(upload.files.flatMap((file) => file.parts));
  let publication: Publication;
  try {
    const assets = await Promise.all(assemble());
    publication = await admit(
      ports,
      request,
      { provider: request.address.name, version: spelling, assets },
      upload.listed,
    );
  } catch (error) {
    if (error instanceof MissingPart) {
      const lacking = (await Promise.all(assemble())).filter(({ missing }) => missing.length > 0);
      const small = lacking.filter(({ name }) => !/\.zip$/i.test(name));
      const missing = new Set((small.length > 0 ? small : lacking).flatMap((asset) => asset.missing));
      return { outcome: "incomplete", steps: [], missing: [...missing] };
    }
    if (error instanceof DeletedVersion) await removeParts();
    publication = refusedPublication(error);
  }
  await removeParts();
  return publication;
}
