import { hexToUint8Array, uint8ArrayToBase64 } from "uint8array-extras";
import { LIMITS } from "../domain/limits.ts";
import { Refusal } from "../domain/refusal.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import { type GatePorts, withinLimit } from "./release.ts";
import { stageAsset } from "./staging.ts";
import type { ZipSource } from "./zip-directory.ts";

/** A sound zip takes one range, or up to four if its directory is large. */
const MOST_RANGES = 10;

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

/** What a zip must be. */
export interface WantedZip {
  provider: string;
  os: string;
  sha256: string;
}

async function checkDirectory(zip: ZipSource, zipName: string, wanted: WantedZip): Promise<void> {
  const [{ readZipDirectory }, { checkProgram }] = await Promise.all([
    import("./zip-directory.ts"),
    import("./check-program.ts"),
  ]);
  checkProgram(await readZipDirectory(zip, zipName), zipName, wanted);
}

/** Downloads a zip in constant memory, checks it as a client would, and returns what to record. */
export async function checkArchive(
  ports: GatePorts,
  asset: ReleaseAsset,
  wanted: WantedZip & { keep: boolean },
): Promise<{ h1?: string; size: number }> {
  await using staged = await stageAsset(ports.blobs, asset);
  if (staged.sha256 !== wanted.sha256) throw checksumMismatch(asset.name, staged.sha256, wanted.sha256);
  await checkDirectory(staged, asset.name, wanted);
  const { hashZipFiles } = await import("./zip-entries.ts");
  const files = isTooLargeToHash(ports, staged) ? undefined : await hashZipFiles(staged, asset.name, ports.hasher);
  if (wanted.keep) await staged.keep();
  return { h1: files && dirhash(ports, files), size: staged.size };
}

/** Only a download can tell whether a zip is fit to list. */
export class NeedsDownload extends Error {}

/**
 * Checks a zip by its directory alone, which is read by range: the host's digest stands in for the download.
 * Returns false if the host states no such digest, or serves no ranges.
 */
export async function checkArchiveInPlace(asset: ReleaseAsset, wanted: WantedZip): Promise<boolean> {
  const { readRange, size, sha256, name } = asset;
  if (!readRange || size === undefined || sha256 !== wanted.sha256) return false;
  let requests = 0;
  const read: ZipSource["read"] = async (range) => {
    const bytes = ++requests > MOST_RANGES ? undefined : await readRange(range);
    if (!bytes) throw new NeedsDownload();
    return bytes;
  };
  try {
    await withinLimit(asset, LIMITS.archiveBytes, () => checkDirectory({ size, read }, name, wanted));
    return true;
  } catch (error) {
    if (error instanceof NeedsDownload) return false;
    throw error;
  }
}
