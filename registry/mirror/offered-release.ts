import { formatAddress, type ProviderAddress } from "../domain/address.ts";
import { basenameOf } from "../domain/checksums.ts";
import { LIMITS } from "../domain/limits.ts";
import type { RegistryClient, RemotePackage } from "../net/registry-client.ts";
import { type Remote, RemoteError, unlessMissingThere, withoutQuery } from "../net/remote.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";

const REQUESTS_AT_ONCE = 8;

/** A provider release as another registry or a bundle offers it. Nothing in it is believed yet. */
export interface OfferedRelease {
  address: ProviderAddress;
  /** Canonical. */
  version: string;
  protocols: string[];
  checksums: { url: string; bytes: Uint8Array };
  signature?: { url: string; bytes: Uint8Array };
  /** Armored public keys. With none, the release is admitted on its checksums. */
  keys: string[];
  /** Each is named as in SHA256SUMS, without any folder. */
  zips: (ReleaseAsset & { platform: string })[];
}

export function remoteAsset(remote: Remote, url: string, name: string, sha256?: string): ReleaseAsset {
  return { name, sha256, url: withoutQuery(url), read: (consume) => remote.get(url, ({ body }) => consume(body)) };
}

export function zipOf(
  remote: Remote,
  { url, filename, shasum, platform }: RemotePackage,
): OfferedRelease["zips"][number] {
  return { ...remoteAsset(remote, url, basenameOf(filename), shasum), platform };
}

/** Whether the key is that of another registry of this kind, which signs what no author did. */
export function isCountersigned({ checksums }: OfferedRelease): boolean {
  return /\/countersigned[/_]SHA256SUMS$/.test(checksums.url);
}

/** A registry's countersignature must not pass for an author's signature. */
export function withoutCountersignature(release: OfferedRelease): OfferedRelease {
  return isCountersigned(release) ? { ...release, signature: undefined, keys: [] } : release;
}

/** Fetches all but the zips. A platform that the registry turns out to lack is left out. */
export async function fetchOfferedRelease(
  client: RegistryClient,
  address: ProviderAddress,
  version: string,
  platforms: readonly string[],
): Promise<OfferedRelease> {
  const lookups = platforms
    .slice(0, LIMITS.platformsPerRelease)
    .map((platform) => () => client.providerPackage(address, version, platform).catch(unlessMissingThere));
  const { default: PQueue } = await import("p-queue");
  const queue = new PQueue({ concurrency: REQUESTS_AT_ONCE });
  const answers = await queue.addAll(lookups).finally(() => queue.clear());
  const packages = answers.filter((found) => found !== undefined);
  const [first] = packages;
  if (!first) {
    const builds = platforms.length > 0 ? ` for ${platforms.join(", ")}` : "";
    throw new RemoteError("missing", `${client.url} has no build of ${formatAddress(address)} ${version}${builds}.`);
  }
  const { checksumsUrl, signatureUrl, keys, protocols } = first;
  const [checksums, signature] = await Promise.all([
    client.remote.bytes(checksumsUrl, LIMITS.checksumsBytes),
    signatureUrl ? client.remote.bytes(signatureUrl, LIMITS.signatureBytes).catch(unlessMissingThere) : undefined,
  ]);
  return {
    address,
    version,
    protocols,
    keys,
    checksums: { url: withoutQuery(checksumsUrl), bytes: checksums },
    signature: signatureUrl && signature ? { url: withoutQuery(signatureUrl), bytes: signature } : undefined,
    zips: packages.map((found) => zipOf(client.remote, found)),
  };
}
