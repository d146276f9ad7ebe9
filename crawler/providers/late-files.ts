import { type ProviderVersion, platformOf, type Target } from "../../registry/domain/package-file.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import { findNamed, platformLines } from "../../registry/domain/release-files.ts";
import { checkUpload, MISSING_SIGNATURE, MISSING_ZIPS } from "../../registry/verify/admit-release.ts";
import type { Attestation } from "../../registry/verify/attestation.ts";
import { checkProtocols, MISSING_MANIFEST } from "../../registry/verify/check-protocols.ts";
import { assetsOf } from "../sources/assets.ts";
import type { HostedRelease } from "../sources/model.ts";
import type { ProviderVisit } from "./provider-visit.ts";

/** Zips that SHA256SUMS names, and that were uploaded after the version was listed. */
async function lateTargets(
  provider: ProviderVisit,
  release: HostedRelease,
  entry: ProviderVersion,
  { checksums }: Attestation,
): Promise<Target[]> {
  const { run } = provider.visit;
  const assets = assetsOf(provider.host, provider.repository, release);
  const targets: Target[] = [];
  for (const line of platformLines(checksums.lines, provider.address.name, entry.version)) {
    const asset = findNamed(assets, line.basename);
    if (!asset || entry.targets.some((target) => platformOf(target) === platformOf(line))) continue;
    try {
      targets.push(
        await checkUpload(
          run.ports,
          provider.address.name,
          { line, asset },
          run.options.keepArchives || entry.kept_shasums ? "keep" : "hash",
        ),
      );
    } catch (error) {
      // A bad late zip is left out. The platforms that were listed still install.
      if (!(error instanceof Refusal)) throw error;
    }
  }
  return targets;
}

/** A record's fields, completed by the files that were uploaded after it was listed. */
export async function withLateFiles(
  provider: ProviderVisit,
  release: HostedRelease,
  entry: ProviderVersion,
  attestation: Attestation,
): Promise<Pick<ProviderVersion, "targets" | "protocols" | "notes">> {
  const { run } = provider.visit;
  const { name } = provider.address;
  const targets = [...entry.targets, ...(await lateTargets(provider, release, entry, attestation))];
  const hasAllZips = targets.length >= platformLines(attestation.checksums.lines, name, entry.version).length;
  let { protocols, notes = [] } = entry;
  if (hasAllZips) notes = notes.filter((note) => !note.startsWith(MISSING_ZIPS));
  if (attestation.signature) notes = notes.filter((note) => note !== MISSING_SIGNATURE);
  if (notes.includes(MISSING_MANIFEST)) {
    const files = {
      provider: name,
      version: entry.version,
      assets: assetsOf(provider.host, provider.repository, release),
    };
    const declared = await checkProtocols(files, attestation.checksums, run.ports.hasher).catch((error: unknown) => {
      if (error instanceof Refusal) return { protocols, note: error.message };
      throw error;
    });
    protocols = declared.protocols;
    notes = notes.flatMap((note) => (note === MISSING_MANIFEST ? (declared.note ?? []) : note));
  }
  return { targets, protocols, notes: notes.length > 0 ? notes : undefined };
}
