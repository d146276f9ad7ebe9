import type { Context } from "hono";
import { unknownVersion } from "../catalog/catalog.ts";
import { mirrorRedirect, mirrorRefusal } from "../catalog/client-notices.ts";
import { authorSignature, countersignature, countersignedChecksums } from "../catalog/documents.ts";
import { listProvider } from "../catalog/list-provider.ts";
import { downloadOf, findRelease, type ServedRelease } from "../catalog/resolve-provider.ts";
import { unlistedNotices } from "../catalog/version-state.ts";
import type { ProviderAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { type Host, hostOf } from "../domain/host.ts";
import { keptHash } from "../domain/kept-files.ts";
import { platformOf } from "../domain/package-entry.ts";
import type { Target } from "../domain/package-schema.ts";
import { Refusal } from "../domain/refusal.ts";
import { compareVersions, isPrerelease } from "../domain/version.ts";
import { type Document, isClient, jsonDocument, sendDocument, sendFormOf, unstored } from "../http/answer.ts";
import { addressParam, param, versionParam } from "../http/params.ts";
import { noteDownload } from "../http/request-notes.ts";
import { type Call, type Handler, PACKAGE_PARAMS, type Route, route } from "../http/route.ts";
import type { Catalog } from "../ports/partition.ts";
import { listPulledProvider } from "./list-provider.ts";
import type { Mirror } from "./mirror.ts";
import { answering, mayRead } from "./mirror-access.ts";
import { sendMirroredFile } from "./mirrored-files.ts";
import { releaseFor } from "./mirrored-provider.ts";
import { MIRROR_PATH, mirroredFilePath } from "./paths.ts";
import { pullPlatforms, pullRelease, pullZip } from "./pull-provider.ts";
import type { PulledListing } from "./pulled-listing.ts";
import { NotServed } from "./refusals.ts";
import type { Caller, Upstream } from "./upstream.ts";

const UNCHECKED =
  "Nobody checks a mirror's signatures but the mirror, and this one's is not checked yet. Install it directly, or crawl it.";

export function hostParam({ req }: Context): Host {
  const host = hostOf(req.param("host"));
  if (host) return host;
  throw new RegistryError("not-found", "A mirror's paths start with a host name, such as registry.opentofu.org.");
}

function indexDocument(versions: readonly { version: string }[]): Document {
  return jsonDocument({ versions: Object.fromEntries(versions.map(({ version }) => [version, {}])) });
}

/** `signer` is for people and tools: clients ignore it. */
async function archivesDocument(
  { record }: ServedRelease,
  urlOf: (target: Target) => string | Promise<string>,
): Promise<Document> {
  const archives = await Promise.all(
    record.targets.map(async (target) => {
      const hashes = [...(target.h1 ? [target.h1] : []), `zh:${target.shasum.toLowerCase()}`];
      return [platformOf(target), { url: await urlOf(target), hashes }];
    }),
  );
  return jsonDocument({ archives: Object.fromEntries(archives), signer: record.signer ?? "none" });
}

/** With no version to offer, tofu and terraform get those that there are, so that they ask for one and learn why not. */
async function localIndex(catalog: Catalog, address: ProviderAddress): Promise<Document> {
  const { versions, unlisted } = await listProvider(catalog, address);
  const offered = versions.filter(({ standing }) => standing.kind !== "unchecked");
  const forClients = offered.length === 0 ? indexDocument([...versions, ...unlisted]) : undefined;
  return { ...indexDocument(offered), forClients };
}

async function localArchives(
  context: Context,
  catalog: Catalog,
  address: ProviderAddress,
  version: string,
): Promise<Document> {
  const release = await findRelease(catalog, address, version);
  if (release.standing.kind === "unchecked") throw unknownVersion(address, release.record.version, UNCHECKED);
  const document = await archivesDocument(
    release,
    async ({ os, arch }) => (await downloadOf(catalog, release, os, arch)).download_url,
  );
  noteDownload(context, release.address, release.record.version);
  return document;
}

async function sendLocal(
  context: Context,
  catalog: Catalog,
  address: ProviderAddress,
  name: string,
): Promise<Response> {
  if (name === "index") return sendFormOf(context, await localIndex(catalog, address));
  try {
    return sendDocument(await localArchives(context, catalog, address, name));
  } catch (error) {
    if (!(error instanceof RegistryError && isClient(context))) throw error;
    const { builds } = await listProvider(catalog, address);
    const platforms = builds.flatMap((build) => build.platforms);
    return unstored(sendDocument(mirrorRefusal(platforms, error.message)));
  }
}

const minorOf = (version: string): string => version.split(".", 2).join(".");

/**
 * A mirror has no warnings, so a client learns why a version is left out only by asking for it. It is offered those
 * that it would not choose over one that installs: older than all of these, or followed by a patch that is listed.
 */
function worthAskingFor({ versions, unlisted }: PulledListing, { isReviewer }: Caller): PulledListing["unlisted"] {
  const releases = versions.filter(({ version }) => !isPrerelease(version));
  const newestOfMinor = new Map(releases.toReversed().map(({ version }) => [minorOf(version), version]));
  return unlisted.filter(({ version, state }) => {
    // An admin would be served it.
    if (isReviewer && state.kind === "pending") return false;
    const isOlderThan = (other?: string): boolean => other !== undefined && compareVersions(version, other) < 0;
    return versions.length === 0 || [versions.at(-1)?.version, newestOfMinor.get(minorOf(version))].some(isOlderThan);
  });
}

async function sendPulledIndex(context: Context, upstream: Upstream, address: ProviderAddress): Promise<Response> {
  const listing = await listPulledProvider(upstream, address);
  await upstream.noteLeftOut(address, listing);
  const { versions, unlisted, warnings } = listing;
  const plain = indexDocument(versions);
  const more = worthAskingFor(listing, upstream.caller);
  const told = [...(versions.length === 0 ? warnings : []), ...unlistedNotices(unlisted, [], versions.length)].join(
    " ",
  );
  if (versions.length + more.length === 0 && told)
    return isClient(context) ? mirrorRedirect(told) : unstored(sendDocument(plain));
  // The clients skip an entry that is no version, and quote it in their log.
  const extra = told ? [...more, { version: told }] : more;
  return sendFormOf(context, {
    ...plain,
    forClients: extra.length > 0 ? indexDocument([...versions, ...extra]) : undefined,
  });
}

async function sendPulledVersion(
  { baseUrl }: Catalog,
  upstream: Upstream,
  address: ProviderAddress,
  name: string,
): Promise<Response> {
  const version = versionParam(name);
  const document = await archivesDocument(
    await pullPlatforms(upstream, address, version),
    (target) => baseUrl + mirroredFilePath(upstream.host, address, version, `${platformOf(target)}.zip`),
  );
  return sendDocument(document);
}

/** Whether it says why a version is not served, which trying again will not change. */
function isExplained(error: unknown): error is RegistryError {
  return error instanceof NotServed || (error instanceof RegistryError && error.cause instanceof Refusal);
}

/** https://opentofu.org/docs/internals/provider-network-mirror-protocol/ */
export function networkMirrorRoutes(openMirror: () => Mirror): Route[] {
  function refusing(handle: (context: Context, call: Call, mirror: Mirror) => Promise<Response>): Handler {
    return (context, call) => {
      const mirror = openMirror();
      const answer = (): Promise<Response> => handle(context, call, mirror);
      return mirror.settings.refusals.watching(call.principal?.actor, answer).catch((error: unknown) => {
        if (isExplained(error) && isClient(context) && context.req.param("document"))
          return mirrorRedirect(error.message);
        throw error;
      });
    };
  }

  const sendListing = refusing(async (context, call, mirror) => {
    const { partition } = call;
    const catalog = partition.catalog();
    const [host, address] = [hostParam(context), addressParam(context, "provider")];
    const name = /^(.+)\.json$/.exec(param(context, "document"))?.[1];
    if (!name) throw new RegistryError("not-found", "A mirror has index.json and VERSION.json for each provider.");
    // Anyone can send any Host header, so it never overrules an upstream's name.
    const isOwn =
      host === hostOf(new URL(catalog.baseUrl || context.req.url).host) &&
      !(await mirror.upstreams()).some((upstream) => upstream.host === host);
    const isReader = mayRead(call, address);
    const access = await (isOwn
      ? mirror.fallbackFor(partition, address, isReader)
      : mirror.upstreamAt(host, address, isReader));
    if (!access) return sendLocal(context, catalog, address, name);
    const upstream = answering(call, access);
    if (name === "index") return sendPulledIndex(context, upstream, address);
    const response = await sendPulledVersion(catalog, upstream, address, name);
    if (isOwn) await mirror.pinFallback(access, address);
    noteDownload(context, address, versionParam(name), upstream.host);
    return response;
  });

  const sendFile = refusing(async (context, call, mirror) => {
    const { partition } = call;
    const address = addressParam(context, "provider");
    const file = param(context, "file");
    const missing = new RegistryError("not-found", "This registry keeps no such file. Ask for the download again.");
    const [isKnown, zip, own] = /^(?:(\w+)\.zip|(?:countersigned_|(\w+)\.)?SHA256SUMS(?:\.sig)?)$/.exec(file) ?? [];
    if (!isKnown) throw missing;
    const upstream = answering(call, await mirror.upstreamAt(hostParam(context), address, mayRead(call, address)));
    const pulled = await pullRelease(upstream, address, versionParam(context.req.param("version")), zip);
    if (zip) return sendMirroredFile(context, upstream.store, await pullZip(upstream, pulled, zip));
    const isSignature = file.endsWith(".sig");
    if (file.startsWith("countersigned_SHA")) {
      const [catalog, release] = [partition.catalog(), releaseFor(pulled, "")];
      if (catalog.policy !== "countersign") throw missing;
      return sendDocument(isSignature ? await countersignature(release, catalog) : countersignedChecksums(release));
    }
    const signing = own ? pulled.record.targets.find((target) => platformOf(target) === own)?.signing : pulled.record;
    if (isSignature && signing?.signature_base64)
      return sendDocument(authorSignature({ ...pulled, record: { ...pulled.record, ...signing } }));
    const kept = isSignature ? signing?.kept_signature : signing?.kept_shasums;
    if (!kept) throw missing;
    return sendMirroredFile(context, upstream.store, keptHash(kept));
  });
  const path = `${MIRROR_PATH}/:host/${PACKAGE_PARAMS.provider}`;
  const read = { target: "provider", permission: "read", mayRestrict: true } as const;
  return [
    route(`GET ${path}/:document`, { ...read, links: "names-files" }, sendListing),
    route(`GET ${path}/:version/:file`, { ...read, links: "file" }, sendFile),
  ];
}
