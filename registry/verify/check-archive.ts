import { hexToUint8Array, uint8ArrayToBase64 } from "uint8array-extras";
import { Refusal } from "../domain/refusal.ts";
import { isProviderExecutable } from "../domain/release-files.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import type { GatePorts } from "./release.ts";
import { stageAsset } from "./staging.ts";

export function checksumMismatch(name: string, actual: string, expected: string): Refusal {
  return new Refusal(
    "checksum-mismatch",
    `${name} has the checksum ${actual}, but SHA256SUMS says ${expected}. Upload the zip that was summed, or publish a new version.`,
  );
}

export function isTooLargeToHash({ hasher }: GatePorts, { size = 0 }: { size?: number }): boolean {
  return size > (hasher.largestArchive ?? Infinity);
}

/** Go's dirhash: the hash of a `sha256sum` listing of the unpacked files, in byte order of their names. */
function dirhash(ports: GatePorts, files: ReadonlyMap<string, string>): string {
  const listing = [...files.keys()].sort().map((name) => `${files.get(name)}  ${name}\n`);
  const hash = ports.hasher.startSha256();
  for (const line of listing) hash.update(Uint8Array.from(line, (byte) => byte.charCodeAt(0)));
  return `h1:${uint8ArrayToBase64(hexToUint8Array(hash.hex()))}`;
}

/** Downloads a zip in constant memory, checks it as a client would, and returns what to record. */
export async function checkArchive(
  ports: GatePorts,
  asset: ReleaseAsset,
  { provider, sha256, keep }: { provider: string; sha256: string; keep: boolean },
): Promise<{ h1: string; size: number }> {
  await using staged = await stageAsset(ports.blobs, asset);
  if (staged.sha256 !== sha256) throw checksumMismatch(asset.name, staged.sha256, sha256);
  const { hashZipEntries } = await import("./zip-entries.ts");
  const files = await hashZipEntries(staged, asset.name, ports.hasher);
  if (![...files.keys()].some((name) => isProviderExecutable(name, provider))) {
    throw new Refusal(
      "bad-archive",
      `${asset.name} has no program named terraform-provider-${provider} or terraform-provider-${provider}_v<version> at its top level, so it would not install. Rename the binary.`,
    );
  }
  if (keep) await staged.keep();
  return { h1: dirhash(ports, files), size: staged.size };
}
