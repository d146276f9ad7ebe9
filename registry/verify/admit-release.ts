import { chunk } from "es-toolkit";
import { quoted } from "../domain/errors.ts";
import { keptReference } from "../domain/kept-files.ts";
import type { Keyring } from "../domain/keyring.ts";
import { LIMITS } from "../domain/limits.ts";
import { platformOf } from "../domain/package-entry.ts";
import type { ProviderVersion, Target } from "../domain/package-schema.ts";
import type { ValidSignature } from "../domain/pgp/signatures.ts";
import { Refusal } from "../domain/refusal.ts";
import { findNamed, findReleaseFile, type PlatformLine, platformLines } from "../domain/release-files.ts";
import { failed, passed, type Step, warning } from "../domain/steps.ts";
import { isoTime } from "../domain/time.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import { type Attestation, keepAttestation, readAttestation, signerFields } from "./attestation.ts";
import {
  checkArchive,
  checkArchiveInPlace,
  checksumMismatch,
  isTooLargeToHash,
  NeedsDownload,
} from "./check-archive.ts";
import { checkProtocols } from "./check-protocols.ts";
import { missingSignature, requireFitToSign, verifiedSigner } from "./check-signature.ts";
import { type GatePorts, type Release, withinLimit } from "./release.ts";

export interface AdmissionRules {
  keyring: Keyring;
  /** `unknown` is for a tree without its keys: no signer is recorded. */
  signature: "required" | "optional" | "unknown";
  /**
   * `hash` downloads and unpacks every zip, and `keep` also stores every file. `directory` downloads none, and throws
   * `NeedsDownload` if that gives no verdict. `skip` is for a caller that checks each zip itself before serving it.
   */
  archives: "skip" | "directory" | "hash" | "keep";
  /** Until this time, a release that lacks some of its zips is refused as incomplete. */
  completeUntil: number;
  /** Judges expiry as for a new release, though another registry is said to list it. */
  checksExpiry?: boolean;
}

export type Admission = { steps: Step[] } & ({ record: ProviderVersion } | { refusal: Refusal });

export const MISSING_ZIPS = "SHA256SUMS names zips that are not uploaded";
export const MISSING_SIGNATURE = "The release has no usable signature, so it installs only countersigned.";

export interface Upload {
  line: PlatformLine;
  asset: ReleaseAsset;
}

/** Clients look a zip up by the name that the registry gives, and the line must have the checksum that it gives. */
function uploadOfBuild(asset: ReleaseAsset & { platform: string }, { checksums }: Attestation): Upload {
  const [os = "", arch = ""] = asset.platform.split("_");
  const named = checksums.lines.filter(({ basename }) => basename.toLowerCase() === asset.name.toLowerCase());
  const line = named.find(({ sha256 }) => sha256 === asset.sha256) ?? named[0];
  if (line) return { line: { ...line, os, arch }, asset };
  throw new Refusal("no-platforms", `SHA256SUMS has no line for ${quoted(asset.name)}. Tell the provider's author.`);
}

function findUploads(
  release: Release,
  attestation: Attestation,
  rules: AdmissionRules,
  now: number,
  steps: Step[],
): Upload[] {
  if (release.builds) return release.builds.map((build) => uploadOfBuild(build, attestation));
  const lines = platformLines(attestation.checksums.lines, release.provider, release.version);
  if (lines.length === 0) {
    const example = `terraform-provider-${release.provider}_${release.version}_linux_amd64.zip`;
    throw new Refusal("no-platforms", `SHA256SUMS names no zip like ${example}. Name the archives that way.`);
  }
  if (lines.length > LIMITS.platformsPerRelease) {
    throw new Refusal("too-large", `SHA256SUMS names more than ${LIMITS.platformsPerRelease} platforms. Build fewer.`);
  }
  const uploads = lines.flatMap((line) => {
    const asset = findNamed(release.assets, line.basename);
    return asset ? [{ line, asset }] : [];
  });
  const missing = lines.filter((line) => !uploads.some((upload) => upload.line === line)).map(platformOf);
  const lack = `${MISSING_ZIPS}: ${missing.join(", ")}.`;
  // tofu picks a version before it looks at platforms, so a half-uploaded one would break `init`.
  if (uploads.length === 0 || (missing.length > 0 && now < rules.completeUntil)) {
    throw new Refusal("incomplete", `${lack} The release is listed once they are there.`);
  }
  steps.push(
    missing.length > 0
      ? warning("platforms", `${lack} Those platforms are not listed.`)
      : passed("platforms", lines.map(platformOf).join(", ")),
  );
  return uploads;
}

/** Checks one zip as far as the rules ask, and returns its entry for the tree. */
export async function checkUpload(
  ports: GatePorts,
  provider: string,
  { line, asset }: Upload,
  archives: AdmissionRules["archives"],
): Promise<Target> {
  const { os, arch, filename, sha256 } = line;
  const target = { os, arch, filename, download_url: asset.url, shasum: sha256, h1: undefined, size: asset.size };
  if (archives === "skip") return withinLimit(asset, LIMITS.archiveBytes, async () => target);
  const wanted = { provider, os, sha256 };
  const sparesDownload = archives === "directory" || isTooLargeToHash(ports, asset);
  if (sparesDownload && (await checkArchiveInPlace(asset, wanted))) return target;
  if (archives === "directory") throw new NeedsDownload();
  const keep = archives === "keep";
  const measured = await checkArchive(ports, asset, { ...wanted, keep });
  return { ...target, ...measured, kept: keep ? keptReference(sha256) : undefined };
}

function archivesStep(targets: readonly Target[], archives: AdmissionRules["archives"]): Step {
  if (archives === "skip") return passed("archives", "Not downloaded.");
  const unhashed = archives === "directory" ? [] : targets.filter(({ h1 }) => h1 === undefined).map(platformOf);
  return unhashed.length > 0
    ? warning("archives", `Too large to unpack here, so checked by checksum and directory: ${unhashed.join(", ")}.`)
    : passed("archives", "Every zip matches its checksum and holds the provider.");
}

async function checkRelease(
  ports: GatePorts,
  release: Release,
  rules: AdmissionRules,
  steps: Step[],
): Promise<ProviderVersion> {
  const { provider, version, assets } = release;
  const now = ports.clock.now();
  const isMirrored = release.builds !== undefined;
  const sums = findReleaseFile(assets, provider, version, "SHA256SUMS");
  if (!sums) {
    const expected = `terraform-provider-${provider}_${version}_SHA256SUMS`;
    throw new Refusal("no-checksums", `The release has no ${expected}. Upload it; goreleaser writes it.`);
  }
  const sig = findNamed(assets, `${sums.name}.sig`);
  if (!sig && rules.signature === "required") throw missingSignature(sums.name);

  const attestation = await readAttestation(sums, sig, { isMirrored });
  const { defect, strayLine, lines } = attestation.checksums;
  // Only a version recorded as unsigned can be served with the registry's own SHA256SUMS instead.
  if (defect && rules.signature !== "optional") {
    throw new Refusal("bad-checksums", `SHA256SUMS ${defect}. Remove that, and sign it again.`);
  }
  if (defect) steps.push(warning("checksums", `SHA256SUMS ${defect}. It is never served as it is. Remove that.`));
  else if (strayLine) {
    steps.push(
      warning(
        "checksums",
        `Line ${strayLine} of SHA256SUMS is no checksum, so clients lock only their own platform. Remove it.`,
      ),
    );
  } else steps.push(passed("checksums", `${sums.name} lists ${lines.length} files.`));

  let signer: ValidSignature | undefined;
  if (rules.signature === "required") {
    // Clients accept a key that has expired, and tofu a signature that has.
    const isLenient = isMirrored && !rules.checksExpiry;
    signer = await verifiedSigner(attestation.bytes, attestation.signature, rules.keyring, isLenient ? 0 : now);
    requireFitToSign(isLenient ? { ...signer, keyExpiredAt: undefined } : signer, [sums.uploadedAt, sig?.uploadedAt]);
    steps.push(passed("signature", `Signed with the registered key ${signer.key.keyId}.`));
  } else if (!attestation.signature) {
    if (rules.signature === "unknown") throw missingSignature(sums.name);
    steps.push(warning("signature", MISSING_SIGNATURE));
  } else steps.push(passed("signature", "Not checked: no key is registered."));

  const uploads = findUploads(release, attestation, rules, now, steps);
  const { protocols, note } = await checkProtocols(release, attestation.checksums, ports.hasher);
  steps.push(note ? warning("protocols", note) : passed("protocols", protocols.join(", ")));

  for (const { line, asset } of uploads) {
    if (asset.sha256 && asset.sha256 !== line.sha256) throw checksumMismatch(asset.name, asset.sha256, line.sha256);
  }
  // Zips under another name, as from before a rename, seldom hold this provider's program. One is always opened.
  const misnamed = uploads.find(({ line }) => !line.basename.startsWith(`terraform-provider-${provider}_`));
  if (misnamed && rules.archives === "skip" && !isMirrored) await checkUpload(ports, provider, misnamed, "hash");
  const targets: Target[] = [];
  for (const group of chunk(uploads, ports.hasher.archivesAtOnce ?? 1)) {
    const checks = group.map((upload) => checkUpload(ports, provider, upload, rules.archives));
    // All end first, and the verdict is that of the first zip in order, not of the quickest.
    await Promise.allSettled(checks);
    for (const check of checks) targets.push(await check);
  }
  steps.push(archivesStep(targets, rules.archives));

  const notes = steps.filter(({ outcome }) => outcome === "warning").map(({ detail }) => detail);
  return {
    version,
    protocols,
    shasums_url: sums.url,
    shasums_signature_url: sig?.url ?? `${sums.url}.sig`,
    targets,
    discovered: isoTime(now),
    ...signerFields(attestation, signer),
    ...(rules.signature === "unknown" && { signer: undefined }),
    ...(rules.archives === "keep" && (await keepAttestation(ports.blobs, attestation))),
    notes: notes.length > 0 ? notes : undefined,
  };
}

/**
 * The one gate that every provider release passes, however it arrives. It returns a verdict, and
 * throws only when it could not reach one, as when a download fails.
 */
export async function admitRelease(ports: GatePorts, release: Release, rules: AdmissionRules): Promise<Admission> {
  const steps: Step[] = [];
  try {
    return { record: await checkRelease(ports, release, rules, steps), steps };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { refusal: error, steps: [...steps, failed(error.step, error.message)] };
  }
}
