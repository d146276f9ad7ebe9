import { platformOf } from "../../registry/domain/package-entry.ts";
import type { ProviderVersion, Target } from "../../registry/domain/package-schema.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import { findNamed, platformLines } from "../../registry/domain/release-files.ts";
import { servedTree } from "../../registry/tree/losses.ts";
import { needsApproval } from "../../registry/tree/read-tree.ts";
import { checkUpload, MISSING_SIGNATURE, MISSING_ZIPS } from "../../registry/verify/admit-release.ts";
import type { Attestation } from "../../registry/verify/attestation.ts";
import { checkProtocols, MISSING_MANIFEST } from "../../registry/verify/check-protocols.ts";
import { assetsOf } from "../sources/assets.ts";
import type { HostedRelease } from "../sources/model.ts";
import type { ProviderVisit } from "./provider-visit.ts";

const UNREVIEWED = "Platforms that arrived later are not served, since nobody has approved them";

/** A record's fields, completed by the files that were uploaded after it was listed. */
export async function withLateFiles(
  { visit, address, host }: ProviderVisit,
  release: HostedRelease,
  entry: ProviderVersion,
  rechecked: readonly Target[],
  { checksums, signature }: Attestation,
): Promise<Pick<ProviderVersion, "targets" | "protocols" | "notes">> {
  const [{ run }, { name }] = [visit, address];
  const assets = assetsOf(host, release);
  const lines = platformLines(checksums.lines, name, entry.version);
  const archives = visit.keepsArchives || entry.kept_shasums ? "keep" : "hash";
  const targets = [...rechecked];
  const unreviewed: string[] = [];
  for (const line of lines) {
    const asset = findNamed(assets, line.basename);
    if (!asset || entry.targets.some((target) => platformOf(target) === platformOf(line))) continue;
    // Even while the version waits, its reviewer may already have looked at the other zips.
    if (await needsApproval(servedTree(run.ports), address.namespace)) {
      unreviewed.push(platformOf(line));
      continue;
    }
    try {
      // A private package's zip must be kept, however large it is.
      const upload = { line, asset: run.ports.isPrivate ? { ...asset, readRange: undefined } : asset };
      targets.push(await checkUpload(run.ports, name, upload, archives));
    } catch (error) {
      // A bad late zip is left out. The platforms that were listed still install.
      if (!(error instanceof Refusal)) throw error;
    }
  }

  let { protocols, notes = [] } = entry;
  notes = notes.filter((note) => !note.startsWith(UNREVIEWED));
  if (targets.length + unreviewed.length >= lines.length)
    notes = notes.filter((note) => !note.startsWith(MISSING_ZIPS));
  if (unreviewed.length > 0)
    notes.push(`${UNREVIEWED}: ${unreviewed.join(", ")}. \`reindex\` has the whole version reviewed again.`);
  if (signature) notes = notes.filter((note) => note !== MISSING_SIGNATURE);
  if (notes.includes(MISSING_MANIFEST)) {
    const files = { provider: name, version: entry.version, assets };
    const declared = await checkProtocols(files, checksums, run.ports.hasher).catch((error: unknown) => {
      if (error instanceof Refusal) return { protocols, note: error.message };
      throw error;
    });
    protocols = declared.protocols;
    notes = notes.flatMap((note) => (note === MISSING_MANIFEST ? (declared.note ?? []) : note));
  }
  return { targets, protocols, notes: notes.length > 0 ? notes : undefined };
}
