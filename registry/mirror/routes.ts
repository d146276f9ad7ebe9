import type { Context } from "hono";
import { emptyListWith, placeholderList } from "../catalog/client-notices.ts";
import { detailsDocument, moduleVersionsDocument, sendModuleLocation } from "../catalog/documents.ts";
import { downloadOf, type ProviderDownload } from "../catalog/resolve-provider.ts";
import type { Fallback } from "../catalog/routes.ts";
import { isUnlisted, stateOf, unlistedNotices, whyUnlisted } from "../catalog/version-state.ts";
import { type Address, asWritten, type ProviderAddress } from "../domain/address.ts";
import { type Bans, bannedVersions } from "../domain/blacklist.ts";
import { platformOf } from "../domain/package-entry.ts";
import { isoTime } from "../domain/time.ts";
import { asciiLocation } from "../domain/urls.ts";
import { type Document, isClient, jsonDocument, sendDocument, sendFormOf } from "../http/answer.ts";
import { addressParam, versionParam } from "../http/params.ts";
import { noteDownload } from "../http/request-notes.ts";
import { type Call, type Declaration, PACKAGE_PARAMS, type Route, route } from "../http/route.ts";
import type { Catalog, Partition } from "../ports/partition.ts";
import { listPulledModule } from "./list-module.ts";
import { listPulledProvider } from "./list-provider.ts";
import type { Mirror } from "./mirror.ts";
import { answering, mayRead } from "./mirror-access.ts";
import { releaseFor } from "./mirrored-provider.ts";
import { MODULE_FILE, pulledModuleLocation, sendModuleFile } from "./module-downloads.ts";
import { MIRROR_PATH, mirroredFilePath } from "./paths.ts";
import { hostParam, networkMirrorRoutes } from "./provider-routes.ts";
import { recordedRepository } from "./provider-source.ts";
import { pullPlatforms } from "./pull-provider.ts";
import { PullRefused } from "./refusals.ts";
import type { Upstream } from "./upstream.ts";

// An upstream's packages in the registry protocols: under its host's name, and under this registry's own.

export function asRequested<A extends Address>({ req }: Context, address: A): A {
  const { namespace, name, system } = req.param();
  return asWritten(address, `${namespace}/${name}/${system}`);
}

/** `wanted` is "versions", one version, or undefined for the latest. */
async function listingDocument(upstream: Upstream, address: Address, wanted?: string, bans?: Bans): Promise<Document> {
  const isModule = address.kind === "module";
  const listing = await (isModule ? listPulledModule(upstream, address) : listPulledProvider(upstream, address));
  const { source = "", warnings } = listing;
  const versions = listing.versions
    .filter((entry) => !isUnlisted(stateOf(entry, bans)))
    .map(({ version, protocols, platforms, time }) => {
      const builds = platforms.map((platform) => platform.split("_")).map(([os, arch]) => ({ os, arch }));
      const discovered = time === undefined ? undefined : isoTime(time);
      return isModule ? { version, discovered } : { version, protocols, platforms: builds, discovered };
    });
  if (wanted !== "versions") {
    const repository = isModule ? source : await recordedRepository(upstream, address);
    return detailsDocument(address, repository, versions, wanted && versionParam(wanted));
  }
  await upstream.noteLeftOut(address, listing);
  const states = listing.versions.map((entry) => ({ version: entry.version, state: stateOf(entry, bans) }));
  const notices = [
    ...(isModule && versions.length === 0 ? warnings : (listing.notices ?? [])),
    ...unlistedNotices([...states, ...listing.unlisted], [], versions.length),
  ];
  if (isModule) return moduleVersionsDocument({ source, versions, warnings, notices });
  const plain = jsonDocument({ versions, warnings: warnings.length > 0 ? warnings : undefined });
  const told = [...warnings, ...notices];
  if (versions.length === 0 && told.length > 0) return { ...plain, forClients: placeholderList(told) };
  return notices.length > 0 ? { ...plain, forClients: jsonDocument({ versions, warnings: told }) } : plain;
}

async function providerDownload(
  catalog: Catalog,
  upstream: Upstream,
  address: ProviderAddress,
  { version, os, arch }: { version: string; os: string; arch: string },
): Promise<ProviderDownload> {
  const platform = platformOf({ os, arch }).toLowerCase();
  let pulled = await pullPlatforms(upstream, address, version, platform);
  const isAsIs = pulled.standing.kind === "countersigned" && catalog.policy === "as-is";
  if (isAsIs) pulled = { ...pulled, standing: { kind: "unsigned" } };
  const release = releaseFor(pulled, platform);
  if (isAsIs && release.record.needs_countersignature) {
    throw upstream.unavailable(address, version, "It has no usable signature, and this registry does not countersign.");
  }
  const download = await downloadOf(catalog, release, os, arch);
  const urlOf = (name: string): string => catalog.baseUrl + mirroredFilePath(upstream.host, address, version, name);
  const prefix = release.standing.kind === "countersigned" ? "countersigned_" : release.isOwn ? `${platform}.` : "";
  const checksums = `${prefix}SHA256SUMS`;
  return {
    ...download,
    download_url: urlOf(`${platformOf(download)}.zip`),
    shasums_url: urlOf(checksums),
    shasums_signature_url: urlOf(`${checksums}.sig`),
    // tofu locks exactly these, and a bundle may have brought only some platforms.
    packages: undefined,
  };
}

async function sendDownload(
  context: Context,
  upstream: Upstream,
  address: Address,
  catalog: Catalog,
  bans?: Bans,
): Promise<Response> {
  const { version: named, os = "", arch = "" } = context.req.param();
  const version = versionParam(named);
  const state = stateOf({ version }, bans);
  if (isUnlisted(state)) throw upstream.unavailable(address, version, whyUnlisted(state));
  const response =
    address.kind === "provider"
      ? sendDocument(jsonDocument(await providerDownload(catalog, upstream, address, { version, os, arch })))
      : await sendModuleLocation(context, async () =>
          asciiLocation(await pulledModuleLocation({ upstream, address, version }, catalog.baseUrl)),
        );
  noteDownload(context, address, version, upstream.host);
  return response;
}

/** Records a refused pull. A client prints no error's text for a version list, so there it gets a list that says why. */
async function explaining<T extends Response | undefined>(
  { settings }: Mirror,
  [context, { principal }, { kind }]: [Context, Call, Address],
  answer: () => Promise<T>,
): Promise<T | Response> {
  return settings.refusals.watching(principal?.actor, answer).catch((error: unknown) => {
    const isList = /\/versions\/?$/.test(context.req.path);
    if (error instanceof PullRefused && isList && isClient(context)) return emptyListWith(kind, error.message);
    throw error;
  });
}

/** Call it once the protocols have found nothing, so that it costs a local package no time. */
export function answerFromUpstream(
  partition: Partition,
  mirror: Mirror,
  ...[context, call, asked, wanted]: Parameters<Fallback>
): Promise<Response | undefined> {
  const address = asRequested(context, asked);
  return explaining(mirror, [context, call, address], async () => {
    const access = await mirror.fallbackFor(partition, address, mayRead(call, address));
    if (!access) return undefined;
    const upstream = answering(call, access);
    const catalog = partition.catalog();
    const bans = bannedVersions((await catalog.index.settings()).blacklist, address);
    if (wanted === "listing")
      return sendFormOf(context, await listingDocument(upstream, address, context.req.param("version"), bans));
    const response = await sendDownload(context, upstream, address, catalog, bans);
    await mirror.pinFallback(access, address);
    return response;
  });
}

/** The two registry protocols for one host, which a `host` block, `providers lock` and bundles use, and the network mirror. */
export function mirrorRoutes(openMirror: () => Mirror): Route[] {
  function hostRoute<Kind extends Address["kind"]>(
    kind: Kind,
    path: string,
    links: Declaration["links"],
    handle: (
      context: Context,
      upstream: Upstream,
      address: Address & { kind: Kind },
      catalog: Catalog,
    ) => Promise<Response>,
  ): Route {
    const request = `GET ${MIRROR_PATH}/:host/${kind}s/${PACKAGE_PARAMS[kind]}${path}` as const;
    return route(request, { target: kind, permission: "read", mayRestrict: true, links }, async (context, call) => {
      const [host, address] = [hostParam(context), asRequested(context, addressParam(context, kind))];
      const mirror = openMirror();
      return explaining(mirror, [context, call, address], async () => {
        const access = await mirror.upstreamAt(host, address, mayRead(call, address));
        return handle(context, answering(call, access), address, call.partition.catalog());
      });
    });
  }
  const sendVersions = async (context: Context, upstream: Upstream, address: Address): Promise<Response> =>
    sendFormOf(context, await listingDocument(upstream, address, "versions"));

  // Where two match, the first answers.
  return [
    hostRoute("module", "/versions", undefined, sendVersions),
    hostRoute("module", "/:version/download", "names-files", sendDownload),
    hostRoute("module", `/:version/:file{(?:${MODULE_FILE})}`, "file", (context, upstream, address, { baseUrl }) =>
      sendModuleFile(context, { upstream, address, version: versionParam(context.req.param("version")) }, baseUrl),
    ),
    hostRoute("provider", "/versions", undefined, sendVersions),
    hostRoute("provider", "/:version/download/:os/:arch", "names-files", sendDownload),
    // No file of the network mirror has such a name.
    hostRoute("provider", "/:version{\\d+\\.\\d+\\.[^/_]+}", undefined, async (context, upstream, address) =>
      sendDocument(await listingDocument(upstream, address, context.req.param("version"))),
    ),
    ...networkMirrorRoutes(openMirror),
  ];
}
