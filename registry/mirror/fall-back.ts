import type { Context } from "hono";
import { detailsDocument, moduleVersionsDocument, sendModuleLocation } from "../catalog/documents.ts";
import { downloadOf, type ProviderDownload } from "../catalog/resolve-provider.ts";
import type { Fallback } from "../catalog/routes.ts";
import { isUnlisted, stateOf, whyUnlisted } from "../catalog/version-state.ts";
import type { Address, ModuleAddress, ProviderAddress } from "../domain/address.ts";
import { aliasTarget } from "../domain/aliases.ts";
import { bannedVersions } from "../domain/blacklist.ts";
import { platformOf } from "../domain/package-file.ts";
import { isoTime } from "../domain/time.ts";
import { packagePath } from "../domain/tree-paths.ts";
import { asciiLocation } from "../domain/urls.ts";
import { type Document, jsonDocument, sendDocument } from "../http/answer.ts";
import { versionParam } from "../http/params.ts";
import type { Catalog, Partition } from "../ports/partition.ts";
import { indexedPackage } from "../tree/read-index.ts";
import type { Mirror } from "./mirror.ts";
import { mirroredFilePath } from "./paths.ts";
import { listPulledModule, pulledModuleLocation } from "./pull-module.ts";
import { listPulledProvider, pullPlatforms } from "./pull-provider.ts";
import type { Upstream } from "./upstream.ts";

// An upstream's packages in the registry protocols, for clients that use this registry in place of it.

type Filter = (entry: { version: string }) => boolean;

/** A local package shadows every upstream's whole, also when it lists no version. */
export async function fallBackToUpstream(
  partition: Partition,
  mirror: Mirror,
  address: Address,
): Promise<Upstream | undefined> {
  if ((await mirror.upstreams()).length === 0) return undefined;
  const { index } = partition.catalog();
  const target = address.kind === "provider" ? aliasTarget(address, (await index.settings()).aliases) : address;
  if (await indexedPackage(index, target)) return undefined;
  // The index leaves out a file that was never valid, and a broken local package is still a local one.
  if (await partition.ports.tree.read(packagePath(target))) return undefined;
  const { settings } = mirror;
  const upstream = (await settings.isPrivate(target.namespace)) ? undefined : await mirror.findFallback(address);
  // Asked last, so that neither the time taken nor an upstream's outage tells a private package from a missing one.
  return upstream && !(await settings.hasPrivatePackage?.(target)) ? upstream : undefined;
}

export async function providerListing(
  upstream: Upstream,
  address: ProviderAddress,
  wanted?: string,
  isListed: Filter = () => true,
): Promise<Document> {
  const listing = await listPulledProvider(upstream, address);
  if (!listing) throw upstream.unavailable(address);
  const versions = listing.versions.filter(isListed).map(({ version, protocols, platforms, time }) => ({
    version,
    protocols,
    platforms: platforms.map((platform) => platform.split("_")).map(([os, arch]) => ({ os, arch })),
    discovered: time === undefined ? undefined : isoTime(time),
  }));
  if (wanted !== "versions") return detailsDocument(address, "", versions, wanted && versionParam(wanted));
  return jsonDocument({ versions, warnings: listing.warnings.length > 0 ? listing.warnings : undefined });
}

export async function providerDownload(
  catalog: Catalog,
  upstream: Upstream,
  address: ProviderAddress,
  [version, os, arch]: [string, string, string],
): Promise<ProviderDownload> {
  let release = await pullPlatforms(upstream, address, version);
  if (release.standing.kind === "countersigned" && catalog.policy === "as-is") {
    if (release.record.needs_countersignature) {
      throw upstream.unavailable(
        address,
        version,
        "It has no usable signature, and this registry does not countersign.",
      );
    }
    release = { ...release, standing: { kind: "unsigned" } };
  }
  const download = await downloadOf(catalog, release, os, arch);
  const urlOf = (name: string): string => catalog.baseUrl + mirroredFilePath(upstream.host, address, version, name);
  const checksums = release.standing.kind === "countersigned" ? "countersigned_SHA256SUMS" : "SHA256SUMS";
  return {
    ...download,
    download_url: urlOf(`${platformOf(download)}.zip`),
    shasums_url: urlOf(checksums),
    shasums_signature_url: urlOf(`${checksums}.sig`),
    // tofu locks exactly these, and a bundle may have brought only some platforms.
    packages: undefined,
  };
}

export async function moduleListing(
  upstream: Upstream,
  address: ModuleAddress,
  wanted?: string,
  isListed?: Filter,
): Promise<Response> {
  const listing = await listPulledModule(upstream, address);
  if (!listing) throw upstream.unavailable(address);
  const versions = isListed ? listing.versions.filter(isListed) : listing.versions;
  return sendDocument(
    wanted === "versions"
      ? moduleVersionsDocument({ ...listing, versions })
      : detailsDocument(address, listing.source, versions, wanted && versionParam(wanted)),
  );
}

export function moduleDownload(
  context: Context,
  { baseUrl }: Catalog,
  upstream: Upstream,
  address: ModuleAddress,
  version: string,
): Promise<Response> {
  return sendModuleLocation(context, async () =>
    asciiLocation(await pulledModuleLocation(upstream, address, version, baseUrl)),
  );
}

/** Call it once the protocols have found nothing, so that it costs a local package no time. */
export async function answerFromUpstream(
  partition: Partition,
  mirror: Mirror,
  ...[context, address, wanted]: Parameters<Fallback>
): Promise<Response | undefined> {
  const upstream = await fallBackToUpstream(partition, mirror, address);
  if (!upstream) return undefined;

  const { version: named, os = "", arch = "" } = context.req.param();
  const catalog = partition.catalog();
  const bans = bannedVersions((await catalog.index.settings()).blacklist, address);
  const isListed: Filter = (entry) => !isUnlisted(stateOf(entry, bans));
  if (wanted === "listing") {
    return address.kind === "module"
      ? moduleListing(upstream, address, named, isListed)
      : sendDocument(await providerListing(upstream, address, named, isListed));
  }
  const version = versionParam(named);
  const state = stateOf({ version }, bans);
  if (isUnlisted(state)) throw upstream.unavailable(address, version, whyUnlisted(state));
  const response =
    address.kind === "module"
      ? await moduleDownload(context, catalog, upstream, address, version)
      : sendDocument(jsonDocument(await providerDownload(catalog, upstream, address, [version, os, arch])));
  await mirror.pinFallback(upstream, address);
  return response;
}
