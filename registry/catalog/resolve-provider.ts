import { formatAddress, type ProviderAddress } from "../domain/address.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { platformOf } from "../domain/package-entry.ts";
import { type ProviderVersion, type Target, UPLOAD_SCHEME } from "../domain/package-schema.ts";
import { lostUpload } from "../domain/publication.ts";
import type { ServedStanding } from "../domain/trust.ts";
import { canonicalVersion } from "../domain/version.ts";
import type { Catalog } from "../ports/partition.ts";
import { keptFileUrl, missingPackage, PROVIDERS_PATH, unknownVersion } from "./catalog.ts";
import { resolveProvider } from "./list-provider.ts";
import { approvalFor, isUnlisted, stateOf, whyUnlisted } from "./version-state.ts";

export interface ServedRelease {
  /** The provider that answers, which differs from the one asked for under an alias. */
  address: ProviderAddress;
  record: ProviderVersion;
  standing: ServedStanding;
}

type Packages = Record<string, { hashes: string[]; package_size: number }>;

/** https://opentofu.org/docs/internals/provider-registry-protocol/#find-a-provider-package */
export interface ProviderDownload {
  protocols: string[];
  os: string;
  arch: string;
  filename: string;
  download_url: string;
  shasums_url: string;
  shasums_signature_url: string;
  shasum: string;
  signing_keys: { gpg_public_keys: { key_id: string; ascii_armor: string }[] };
  packages?: Packages;
}

type SignatureLinks = Pick<ProviderDownload, "shasums_url" | "shasums_signature_url" | "signing_keys">;

export async function findRelease(
  catalog: Catalog,
  address: ProviderAddress,
  spelling: string,
): Promise<ServedRelease> {
  const { target, keyring, bans } = await resolveProvider(catalog.index, address);
  const version = canonicalVersion(spelling);
  const release = version === undefined ? undefined : await catalog.index.release(target, version);
  if (version === undefined || !release) {
    throw (await catalog.index.provider(target))
      ? unknownVersion(address, version ?? quoted(spelling))
      : await missingPackage(catalog, address, target);
  }
  const { record, hasSignedVersion, first_key_time, keyless_time } = release;
  const state = stateOf({ ...record, approval: approvalFor(catalog, record.approval) }, bans, {
    keyring,
    hasSignedVersion,
    first_key_time,
    keyless_time,
    policy: catalog.policy,
  });
  if (isUnlisted(state)) throw unknownVersion(address, version, whyUnlisted(state));
  return { address: target, record, standing: state };
}

/** All platforms or none: tofu locks exactly these. One zip under two platforms can crash it. */
function packagesOf(targets: readonly Target[]): Packages | undefined {
  const packages: Packages = {};
  for (const target of targets) {
    if (target.h1 === undefined || !target.size) return undefined;
    packages[platformOf(target)] = {
      hashes: [`zh:${target.shasum.toLowerCase()}`, target.h1],
      package_size: target.size,
    };
  }
  return new Set(targets.map(({ shasum }) => shasum.toLowerCase())).size === targets.length ? packages : undefined;
}

async function signatureLinks(catalog: Catalog, { address, record, standing }: ServedRelease): Promise<SignatureLinks> {
  const here = `${catalog.baseUrl}${PROVIDERS_PATH}/${formatAddress(address)}/${record.version}`;
  if (standing.kind === "countersigned") {
    const { keyId, publicArmor } = await catalog.countersigner();
    return {
      shasums_url: `${here}/countersigned/SHA256SUMS`,
      shasums_signature_url: `${here}/countersigned/SHA256SUMS.sig`,
      signing_keys: { gpg_public_keys: [{ key_id: keyId, ascii_armor: publicArmor }] },
    };
  }
  const keys = standing.kind === "unsigned" ? [] : standing.keys;
  return {
    shasums_url: (await keptFileUrl(catalog, record.kept_shasums, "SHA256SUMS")) ?? record.shasums_url,
    shasums_signature_url: record.signature_base64
      ? `${here}/SHA256SUMS.sig`
      : ((await keptFileUrl(catalog, record.kept_signature, "SHA256SUMS.sig")) ?? record.shasums_signature_url),
    signing_keys: { gpg_public_keys: keys.map((key) => ({ key_id: key.keyId, ascii_armor: key.armor })) },
  };
}

export async function downloadOf(
  catalog: Catalog,
  release: ServedRelease,
  os: string,
  arch: string,
): Promise<ProviderDownload> {
  const { address, record } = release;
  const platform = platformOf({ os, arch }).toLowerCase();
  const target = record.targets.find((candidate) => platformOf(candidate) === platform);
  if (!target) {
    const built = record.targets.map(platformOf).join(", ");
    const name = `${formatAddress(address)} ${record.version}`;
    throw new RegistryError("not-found", `${name} has no build for ${quoted(platform)}. It has: ${built}.`);
  }
  const keptName = `terraform-provider-${address.name}_${record.version}_${platform}.zip`;
  const { shasums_url, shasums_signature_url, signing_keys } = await signatureLinks(catalog, release);
  const download_url = (await keptFileUrl(catalog, target.kept, keptName)) ?? target.download_url;
  if (download_url.startsWith(UPLOAD_SCHEME)) throw lostUpload(address, record.version);
  if (download_url === target.download_url || shasums_url === record.shasums_url)
    catalog.wish?.(address, record.version);
  return {
    protocols: record.protocols,
    os: target.os,
    arch: target.arch,
    filename: target.filename,
    download_url,
    shasums_url,
    shasums_signature_url,
    shasum: target.shasum.toLowerCase(),
    signing_keys,
    packages: packagesOf(record.targets),
  };
}
