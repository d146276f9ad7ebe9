import type { Checksums } from "../domain/checksums.ts";
import { LIMITS } from "../domain/limits.ts";
import { DEFAULT_PROTOCOLS, hasUsableProtocol, protocolsIn } from "../domain/manifest.ts";
import { Refusal } from "../domain/refusal.ts";
import { findReleaseFile } from "../domain/release-files.ts";
import type { Hasher } from "../ports/runtime.ts";
import { type Release, readSmallAsset } from "./release.ts";

export const MISSING_MANIFEST = `SHA256SUMS names a manifest that is not uploaded, so protocol ${DEFAULT_PROTOCOLS} is assumed.`;

function usable(protocols: string[], declarer: string): { protocols: string[] } {
  if (hasUsableProtocol(protocols)) return { protocols };
  throw new Refusal(
    "unsupported-protocol",
    `${declarer} declares plugin protocol ${protocols.join(", ")}, which clients refuse. Declare "5.0" (SDK v2) or "6.0" (plugin framework).`,
  );
}

/** The protocols to list. A manifest that cannot be believed gives the default, and a note. */
export async function checkProtocols(
  release: Release,
  checksums: Checksums,
  hasher: Hasher,
): Promise<{ protocols: string[]; note?: string }> {
  if (release.protocols) return usable(release.protocols, "The release");
  const manifest = findReleaseFile(release.assets, release.provider, release.version, "manifest.json");
  if (!manifest) {
    const named = checksums.lines.map(({ basename }) => ({ name: basename }));
    const isAwaited = findReleaseFile(named, release.provider, release.version, "manifest.json") !== undefined;
    return { protocols: DEFAULT_PROTOCOLS, note: isAwaited ? MISSING_MANIFEST : undefined };
  }
  const ignored = (why: string): { protocols: string[]; note: string } => ({
    protocols: DEFAULT_PROTOCOLS,
    note: `${manifest.name} ${why}, so protocol ${DEFAULT_PROTOCOLS} is assumed. It should look like {"version": 1, "metadata": {"protocol_versions": ["6.0"]}}.`,
  });
  const bytes = await readSmallAsset(manifest, LIMITS.manifestBytes);
  const summed = checksums.lines.find(({ basename }) => basename === manifest.name);
  if (summed && summed.sha256 !== hasher.sha256(bytes)) return ignored("does not match its line in SHA256SUMS");
  const protocols = protocolsIn(bytes);
  if (!protocols) return ignored("is malformed");
  return usable(protocols, manifest.name);
}
