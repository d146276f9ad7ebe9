import type { BundledFile, BundledProvider } from "../../registry/bundle/manifest.ts";
import { type BundleChecks, verifyBundledProvider } from "../../registry/bundle/verify-bundle.ts";
import { formatAddress } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import type { LockedProvider, ProviderSource } from "../../registry/domain/modules/sources.ts";
import { type ProviderVersion, platformOf } from "../../registry/domain/package-file.ts";
import { assetOfBytes } from "../../registry/mirror/mirrored-files.ts";
import { fetchOfferedRelease, withoutCountersignature, zipOf } from "../../registry/mirror/offered-release.ts";
import type { RegistryClient } from "../../registry/net/registry-client.ts";
import type { Blobs } from "../../registry/ports/blobs.ts";
import type { ReleaseAsset } from "../../registry/ports/code-host.ts";
import { stageChecked } from "../../registry/verify/staging.ts";

export async function keepAsset(files: Blobs, asset: ReleaseAsset): Promise<BundledFile> {
  await using staged = await stageChecked(files, asset, asset.sha256);
  await staged.keep();
  return { name: asset.name, url: asset.url, sha256: staged.sha256 };
}

/** Downloads one version for the platforms that it has, and puts it through the gate. */
export async function downloadProvider(
  checks: BundleChecks,
  client: RegistryClient,
  { host, address, version }: ProviderSource & { version: string },
  platforms: readonly string[],
): Promise<{ provider: BundledProvider; record: ProviderVersion }> {
  const zips: BundledProvider["zips"] = [];
  const offered = withoutCountersignature(await fetchOfferedRelease(client, address, version, platforms));
  for (const [position, listed] of offered.zips.entries()) {
    // A signed link may not outlast the downloads before it.
    const zip =
      position === 0 ? listed : zipOf(client.remote, await client.providerPackage(address, version, listed.platform));
    zips.push({ ...(await keepAsset(checks.files, zip)), platform: zip.platform });
  }
  const { checksums, protocols, signature, keys } = offered;
  const provider = {
    host,
    address: formatAddress(address),
    version,
    protocols,
    keys,
    checksums: await keepAsset(checks.files, assetOfBytes("SHA256SUMS", checksums.url, checksums.bytes)),
    signature:
      signature && (await keepAsset(checks.files, assetOfBytes("SHA256SUMS.sig", signature.url, signature.bytes))),
    zips,
  };
  return { provider, record: (await verifyBundledProvider(checks, provider)).record };
}

/** Where nothing can be fetched, a zip that the lock file does not know could never be installed. */
export function requireLocked({ targets }: ProviderVersion, { hashes }: LockedProvider, lockFile: string): void {
  const unknown = targets
    .filter(({ shasum, h1 = "" }) => !hashes.includes(`zh:${shasum}`) && !hashes.includes(h1))
    .map(platformOf);
  if (unknown.length === 0 || hashes.length === 0) return;
  const flags = unknown.map((platform) => `-platform=${platform}`).join(" ");
  throw new RegistryError(
    "conflict",
    unknown.length < targets.length || !hashes.some((hash) => hash.startsWith("zh:"))
      ? `${lockFile} has no checksum that matches ${unknown.join(", ")}. If it was made for other platforms, run: tofu providers lock ${flags}`
      : `Its zips match no checksum in ${lockFile}. They are another registry's builds, or have been replaced: check --registry.`,
  );
}

export function describeSigner({ signer }: { signer?: string }): string {
  return signer === "none" ? "unsigned" : `signed by ${signer}`;
}
