import * as z from "zod";
import type { BundledEngine, BundledFile, BundledPart, BundledProvider } from "../../registry/bundle/manifest.ts";
import { type BundleChecks, verifyBundledEngine, verifyBundledProvider } from "../../registry/bundle/verify-bundle.ts";
import { formatAddress } from "../../registry/domain/address.ts";
import { decodeText } from "../../registry/domain/bytes.ts";
import { newestAllowed } from "../../registry/domain/constraints.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { checked, parseJson } from "../../registry/domain/json-file.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import type { LockedProvider, ProviderSource } from "../../registry/domain/modules/sources.ts";
import { platformOf } from "../../registry/domain/package-entry.ts";
import type { ProviderVersion } from "../../registry/domain/package-schema.ts";
import { canonicalVersion } from "../../registry/domain/version.ts";
import {
  ENGINE_KEY_NAME,
  ENGINE_PATH,
  engineChecksumsName,
  engineFilePath,
} from "../../registry/engine/release-names.ts";
import { assetOfBytes } from "../../registry/mirror/mirrored-files.ts";
import type { ReleasePart } from "../../registry/mirror/offered-release.ts";
import { fetchOfferedRelease, withoutCountersignature, zipOf } from "../../registry/mirror/offered-release.ts";
import { DOCUMENT_BYTES, type RegistryClient } from "../../registry/net/registry-client.ts";
import type { Blobs } from "../../registry/ports/blobs.ts";
import type { ReleaseAsset } from "../../registry/ports/code-host.ts";
import { stageChecked } from "../../registry/verify/staging.ts";
import { needsRegistryToken } from "./credentials.ts";

async function keepAsset(files: Blobs, asset: ReleaseAsset): Promise<BundledFile> {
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
  const { failures, ...offered } = await fetchOfferedRelease(client, address, version, platforms);
  for (const failure of failures.values()) throw failure;
  const keepSmall = (name: string, { url, bytes }: ReleasePart["checksums"]): Promise<BundledFile> =>
    keepAsset(checks.files, assetOfBytes(name, url, bytes));
  const parts: BundledPart[] = [];
  for (const { keys, checksums, signature, zips: listed } of withoutCountersignature(offered).parts) {
    const zips: BundledPart["zips"] = [];
    for (const { platform, ...asset } of listed) {
      // A signed link may not outlast the downloads before it.
      const isFirst = parts.length + zips.length === 0;
      const zip = isFirst ? asset : zipOf(client.remote, await client.providerPackage(address, version, platform));
      zips.push({ ...(await keepAsset(checks.files, zip)), platform });
    }
    parts.push({
      keys,
      checksums: await keepSmall("SHA256SUMS", checksums),
      signature: signature && (await keepSmall("SHA256SUMS.sig", signature)),
      zips,
    });
  }
  const taken = parts.flatMap(({ zips }) => zips.map(({ platform }) => platform));
  const needs_token = await needsRegistryToken(client, (asked) =>
    Promise.all(taken.map((platform) => asked.providerPackage(address, version, platform))),
  );
  const [first, ...others] = parts as [BundledPart, ...BundledPart[]];
  const provider = {
    host,
    address: formatAddress(address),
    version,
    needs_token,
    protocols: offered.protocols,
    ...first,
    other_parts: others.length > 0 ? others : undefined,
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

const listSchema = z.object({ versions: z.array(z.object({ id: z.string(), files: z.array(z.string()) })) });

/** Takes one release of OpenTofu from a registry's /engine/. `wanted` is `latest` or a version constraint. */
export async function downloadEngine(
  checks: BundleChecks,
  { url, remote }: RegistryClient,
  wanted: string,
  platforms: readonly string[],
): Promise<BundledEngine> {
  const base = `${url}${ENGINE_PATH}`;
  const { versions } = checked(listSchema, parseJson(await remote.bytes(`${base}/api.json`, DOCUMENT_BYTES, true)));
  const listed = versions
    .filter(({ id }) => canonicalVersion(id) === id)
    .map(({ id, files }) => ({ version: id, files }));
  const release = newestAllowed(listed, wanted === "latest" ? "" : wanted, "provider");
  if (!release) throw new RegistryError("not-found", `${base}/api.json lists no such version.`);
  const { version } = release;
  const archives = platforms.map((platform) => {
    const name = [".tar.gz", ".zip"]
      .map((ending) => `tofu_${version}_${platform}${ending}`)
      .find((file) => release.files.includes(file));
    if (name) return name;
    throw new RegistryError("not-found", `${version} has no build for ${platform}.`);
  });
  const attestations = ["", ".gpgsig", ".sig", ".pem"].map((ending) => engineChecksumsName(version) + ending);
  const files: BundledFile[] = [];
  for (const name of [...attestations.filter((file) => release.files.includes(file)), ...archives]) {
    const link = `${base}/${engineFilePath(version, name)}`;
    const read: ReleaseAsset["read"] = (consume) => remote.get(link, ({ body }) => consume(body), true);
    files.push(await keepAsset(checks.files, { name, url: link, read }));
  }
  const key = decodeText(await remote.bytes(`${base}/${ENGINE_KEY_NAME}`, LIMITS.keyBytes, true), ENGINE_KEY_NAME);
  const engine = { version, key, files };
  await verifyBundledEngine(checks, engine);
  return engine;
}
