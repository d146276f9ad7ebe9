import { limitAsync } from "es-toolkit";
import { formatAddress, type ProviderAddress } from "../domain/address.ts";
import { basenameOf, checksumsAsClientsRead } from "../domain/checksums.ts";
import { within } from "../domain/deadline.ts";
import { LIMITS } from "../domain/limits.ts";
import type { RemoteVersion } from "../net/documents.ts";
import type { RegistryClient, RemotePackage } from "../net/registry-client.ts";
import { type Remote, RemoteError, unlessMissingThere, withoutQuery } from "../net/remote.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";

const REQUESTS_AT_ONCE = 16;

/** What is asked for where a list names no platforms. Clients do not read them there, so it need not. */
const USUAL_PLATFORMS = [
  ...["linux_amd64", "linux_arm64", "linux_arm", "linux_386", "darwin_amd64", "darwin_arm64"],
  ...["windows_amd64", "windows_arm64", "windows_386", "freebsd_amd64", "freebsd_arm", "freebsd_386"],
];

/** One SHA256SUMS, and the zips that it is to vouch for. */
export interface ReleasePart {
  checksums: { url: string; bytes: Uint8Array };
  signature?: { url: string; bytes: Uint8Array };
  /** Armored public keys. With none, the zips are admitted on their checksums. */
  keys: string[];
  /** Each is named as in SHA256SUMS, without any folder. */
  zips: (ReleaseAsset & { platform: string })[];
}

/** A provider release as another registry or a bundle offers it. Nothing in it is believed yet. */
export interface OfferedRelease {
  address: ProviderAddress;
  /** Canonical. */
  version: string;
  protocols: string[];
  /** Most releases have one. Some registries have one for each platform. */
  parts: ReleasePart[];
  /** The URL of its repository, if its files' URLs do not show that. */
  source?: string;
}

export function platformsToAsk({ platforms }: RemoteVersion): string[] {
  return platforms.length > 0 ? platforms : USUAL_PLATFORMS;
}

export function remoteAsset(remote: Remote, url: string, name: string, sha256?: string): ReleaseAsset {
  return { name, sha256, url: withoutQuery(url), read: (consume) => remote.get(url, ({ body }) => consume(body)) };
}

export function zipOf(remote: Remote, { url, filename, shasum, platform }: RemotePackage): ReleasePart["zips"][number] {
  return { ...remoteAsset(remote, url, basenameOf(filename), shasum), platform };
}

/** Whether the key is that of another registry of this kind, which signs what no author did. */
export function isCountersigned({ checksums }: ReleasePart): boolean {
  return /\/countersigned[/_]SHA256SUMS$/.test(checksums.url);
}

/** A registry's countersignature must not pass for an author's signature. */
export function withoutCountersignature(release: OfferedRelease): OfferedRelease {
  if (!release.parts.some(isCountersigned)) return release;
  return { ...release, parts: release.parts.map((part) => ({ ...part, signature: undefined, keys: [] })) };
}

async function fetchPart({ remote }: RegistryClient, found: RemotePackage): Promise<ReleasePart> {
  const { checksumsUrl, signatureUrl, keys } = found;
  const [checksums, signature] = await Promise.all([
    remote.bytes(checksumsUrl, LIMITS.checksumsBytes),
    signatureUrl ? remote.bytes(signatureUrl, LIMITS.signatureBytes).catch(unlessMissingThere) : undefined,
  ]);
  return {
    keys,
    checksums: { url: withoutQuery(checksumsUrl), bytes: checksums },
    signature: signatureUrl && signature ? { url: withoutQuery(signatureUrl), bytes: signature } : undefined,
    zips: [],
  };
}

/** Finds each platform's part, and fetches a SHA256SUMS that several share once. */
function partFinder(client: RegistryClient): (found: RemotePackage) => Promise<ReleasePart> {
  const fetched = new Map<string, Promise<ReleasePart>>();
  return async (found) => {
    // A query may be a signature that differs in every answer, or it may choose the platform.
    const place = JSON.stringify([withoutQuery(found.checksumsUrl), found.keys]);
    const earlier = fetched.get(place);
    if (!earlier) {
      const first = fetchPart(client, found);
      fetched.set(place, first);
      return first;
    }
    const part = await earlier;
    const { lines } = checksumsAsClientsRead(part.checksums.bytes);
    const isNamed = lines.some(({ filename, sha256 }) => filename === found.filename && sha256 === found.shasum);
    return isNamed ? part : fetchPart(client, found);
  };
}

/**
 * Fetches all but the zips. A platform that the registry turns out to lack is left out. So is one that fails, which
 * `failures` then names, or that has not answered after `wait` when another has. Throws if no platform is left.
 */
export async function fetchOfferedRelease(
  client: RegistryClient,
  address: ProviderAddress,
  version: string,
  platforms: readonly string[],
  wait = Infinity,
): Promise<OfferedRelease & { failures: Map<string, unknown> }> {
  const asked = platforms.slice(0, LIMITS.platformsPerRelease);
  const answers = new Map<string, { found: RemotePackage; part: ReleasePart }>();
  const failures = new Map<string, unknown>();
  const partOf = partFinder(client);
  const lookUp = limitAsync(async (platform: string) => {
    const found = await client.providerPackage(address, version, platform).catch(unlessMissingThere);
    if (found) answers.set(platform, { found, part: await partOf(found) });
  }, REQUESTS_AT_ONCE);
  const lookups = Promise.all(asked.map((name) => lookUp(name).catch((error) => void failures.set(name, error))));
  await within(wait, lookups);
  if (answers.size === 0) await lookups;

  const inOrder = asked.flatMap((platform) => answers.get(platform) ?? []);
  const [first] = inOrder;
  if (!first) {
    const builds = platforms.length > 0 ? ` for ${platforms.join(", ")}` : "";
    const lack = `${client.url} has no build of ${formatAddress(address)} ${version}${builds}.`;
    throw failures.size > 0 ? failures.values().next().value : new RemoteError("missing", lack);
  }
  for (const { found, part } of inOrder) part.zips.push(zipOf(client.remote, found));
  const parts = [...new Set(inOrder.map(({ part }) => part))];
  return { address, version, protocols: first.found.protocols, parts, failures };
}
