import type { Context } from "hono";
import { unknownVersion } from "../catalog/catalog.ts";
import { mirrorRefusal } from "../catalog/client-notices.ts";
import { authorSignature, countersignature, countersignedChecksums } from "../catalog/documents.ts";
import { listProvider } from "../catalog/list-provider.ts";
import { downloadOf, findRelease, type ServedRelease } from "../catalog/resolve-provider.ts";
import type { ProviderAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { type Host, hostOf } from "../domain/host.ts";
import { keptHash } from "../domain/kept-files.ts";
import { platformOf } from "../domain/package-entry.ts";
import type { Target } from "../domain/package-schema.ts";
import { type Document, isClient, jsonDocument, sendDocument, sendFormOf, unstored } from "../http/answer.ts";
import { addressParam, param, versionParam } from "../http/params.ts";
import { type Handler, PACKAGE_PARAMS, type Route, route } from "../http/route.ts";
import type { Catalog } from "../ports/partition.ts";
import { listPulledProvider } from "./list-provider.ts";
import type { Mirror } from "./mirror.ts";
import { answering, mayRead } from "./mirror-access.ts";
import { sendMirroredFile } from "./mirrored-files.ts";
import { releaseFor } from "./mirrored-provider.ts";
import { MIRROR_PATH, mirroredFilePath } from "./paths.ts";
import { pullPlatforms, pullRelease, pullZip } from "./pull-provider.ts";
import type { Upstream } from "./upstream.ts";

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

async function localArchives(catalog: Catalog, address: ProviderAddress, version: string): Promise<Document> {
  const release = await findRelease(catalog, address, version);
  if (release.standing.kind === "unchecked") throw unknownVersion(address, release.record.version, UNCHECKED);
  return archivesDocument(release, async ({ os, arch }) => (await downloadOf(catalog, release, os, arch)).download_url);
}

async function sendLocal(
  context: Context,
  catalog: Catalog,
  address: ProviderAddress,
  name: string,
): Promise<Response> {
  if (name === "index") return sendFormOf(context, await localIndex(catalog, address));
  try {
    return sendDocument(await localArchives(catalog, address, name));
  } catch (error) {
    if (!(error instanceof RegistryError && isClient(context))) throw error;
    const { builds } = await listProvider(catalog, address);
    const platforms = builds.flatMap((build) => build.platforms);
    return unstored(sendDocument(mirrorRefusal(platforms, error.message)));
  }
}

async function pulledDocument(
  { baseUrl }: Catalog,
  upstream: Upstream,
  address: ProviderAddress,
  name: string,
): Promise<Document> {
  if (name === "index") return indexDocument((await listPulledProvider(upstream, address)).versions);
  const version = versionParam(name);
  return archivesDocument(
    await pullPlatforms(upstream, address, version),
    (target) => baseUrl + mirroredFilePath(upstream.host, address, version, `${platformOf(target)}.zip`),
  );
}

/** https://opentofu.org/docs/internals/provider-network-mirror-protocol/ */
export function networkMirrorRoutes(openMirror: () => Mirror): Route[] {
  const sendListing: Handler = async (context, call) => {
    const { partition } = call;
    const [mirror, catalog] = [openMirror(), partition.catalog()];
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
    const document = await pulledDocument(catalog, answering(call, access), address, name);
    if (isOwn && name !== "index") await mirror.pinFallback(access, address);
    return sendDocument(document);
  };

  const sendFile: Handler = async (context, call) => {
    const { partition } = call;
    const address = addressParam(context, "provider");
    const file = param(context, "file");
    const missing = new RegistryError("not-found", "This registry keeps no such file. Ask for the download again.");
    const [isKnown, zip, own] = /^(?:(\w+)\.zip|(?:countersigned_|(\w+)\.)?SHA256SUMS(?:\.sig)?)$/.exec(file) ?? [];
    if (!isKnown) throw missing;
    const upstream = answering(
      call,
      await openMirror().upstreamAt(hostParam(context), address, mayRead(call, address)),
    );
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
  };
  const path = `${MIRROR_PATH}/:host/${PACKAGE_PARAMS.provider}`;
  const read = { target: "provider", permission: "read", mayRestrict: true } as const;
  return [
    route(`GET ${path}/:document`, { ...read, links: "names-files" }, sendListing),
    route(`GET ${path}/:version/:file`, { ...read, links: "file" }, sendFile),
  ];
}
