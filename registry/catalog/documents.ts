import type { Context } from "hono";
import { decodeBase64 } from "hono/utils/encode";
import { formatAddress, type ModuleAddress, type ProviderAddress } from "../domain/address.ts";
import { type Bytes, encodeText } from "../domain/bytes.ts";
import { formatChecksums } from "../domain/checksums.ts";
import { RegistryError } from "../domain/errors.ts";
import { latestOf } from "../domain/version.ts";
import { type Document, jsonDocument, sendDocument } from "../http/answer.ts";
import type { Call } from "../http/route.ts";
import type { Catalog } from "../ports/partition.ts";
import { MODULES_PATH, PROVIDERS_PATH, unknownVersion } from "./catalog.ts";
import { moduleListWithNotices, placeholderList } from "./client-notices.ts";
import type { ProviderListing } from "./list-provider.ts";
import type { ModuleListing } from "./resolve-module.ts";
import type { ServedRelease } from "./resolve-provider.ts";

// The bodies of the protocol routes. The live server and the static export both use these.

export const DISCOVERY_PATH = "/.well-known/terraform.json";

/** https://opentofu.org/docs/internals/login-protocol/ */
export const LOGIN = { client: "tofu-cli", authz: "/oauth/authorize", token: "/oauth/token" } as const;

/** Left to themselves, clients may listen on a port that browsers refuse. */
const LOGIN_PORTS = [10000, 10079];

export function discoveryDocument(baseUrl: string, { hasLogin = false } = {}): Document {
  const login = {
    ...LOGIN,
    grant_types: ["authz_code"],
    ports: LOGIN_PORTS,
    authz: baseUrl + LOGIN.authz,
    token: baseUrl + LOGIN.token,
  };
  return jsonDocument({
    "modules.v1": `${baseUrl}${MODULES_PATH}/`,
    "providers.v1": `${baseUrl}${PROVIDERS_PATH}/`,
    "login.v1": hasLogin ? login : undefined,
  });
}

export function providerVersionsDocument(listing: ProviderListing): Document {
  const { versions, unlisted, notices } = listing;
  const document = providerList(listing);
  const warnings = [...listing.warnings, ...notices];
  if (versions.length === 0 && unlisted.length + notices.length > 0)
    return { ...document, forClients: placeholderList(warnings) };
  return notices.length > 0 ? { ...document, forClients: providerList({ ...listing, warnings }) } : document;
}

function providerList({ builds, versions, warnings }: ProviderListing): Document {
  // Versions share a few builds, and platforms are most of the text, so each build is serialised once.
  const buildText = builds.map(({ protocols, platforms }) => {
    const objects = platforms.map((platform) => `{"os":"${platform.replace("_", '","arch":"')}"}`);
    return `"protocols":${JSON.stringify(protocols)},"platforms":[${objects.join(",")}]`;
  });
  const entries = versions.map(({ entry: { version, build, discovered } }) => {
    const when = discovered === undefined ? "" : `,"discovered":${JSON.stringify(discovered)}`;
    return `{"version":"${version}",${buildText[build]}${when}}`;
  });
  const warned = warnings.length > 0 ? `,"warnings":${JSON.stringify(warnings)}` : "";
  return { body: `{"versions":[${entries.join(",")}]${warned}}`, contentType: "application/json", compressible: true };
}

/** Renovate builds its changelog link from `source`. */
export function moduleVersionsDocument(listing: ModuleListing): Document {
  const { source, versions, warnings, notices } = listing;
  const document = jsonDocument({
    modules: [{ source, versions }],
    warnings: warnings.length > 0 ? warnings : undefined,
  });
  return { ...document, compressible: true, forClients: notices?.length ? moduleListWithNotices(listing) : undefined };
}

/** tofu reads the body and terraform the header. Terragrunt fails on any value that is not a string. */
export function moduleDownloadDocument(location: string): Document {
  return jsonDocument({ location }, { "x-terraform-get": location });
}

/** One version of a package, or its latest, as Dependabot and Renovate read it. */
export function detailsDocument(
  address: ProviderAddress | ModuleAddress,
  source: string,
  versions: readonly { version: string; discovered?: string }[],
  wanted?: string,
): Document {
  const found = wanted === undefined ? latestOf(versions) : versions.find(({ version }) => version === wanted);
  if (!found) throw unknownVersion(address, wanted ?? "latest");
  return jsonDocument({
    id: `${formatAddress(address)}/${found.version}`,
    namespace: address.namespace,
    name: address.name,
    provider: address.kind === "module" ? address.system : undefined,
    version: found.version,
    source,
    published_at: found.discovered,
    // Only the latest lists them all, or a static export would grow with the square of a history.
    versions: wanted === undefined ? versions.map(({ version }) => version) : undefined,
  });
}

/** The SHA256SUMS that the registry attests: every recorded checksum, and nothing from the network. */
export function countersignedChecksums({ address, record, standing }: ServedRelease): Document & { body: Bytes } {
  if (standing.kind === "countersigned") {
    return { body: encodeText(formatChecksums(record.targets)), contentType: "text/plain; charset=utf-8" };
  }
  const name = `${formatAddress(address)} ${record.version}`;
  throw new RegistryError("not-found", `This registry does not countersign ${name}.`);
}

export async function countersignature(release: ServedRelease, catalog: Catalog): Promise<Document & { body: Bytes }> {
  const { body } = countersignedChecksums(release);
  return { body: await (await catalog.countersigner()).sign(body), contentType: "application/octet-stream" };
}

/** The binary form of a signature that its author published with armor. */
export function authorSignature({ record }: ServedRelease): Document {
  if (record.signature_base64)
    return { body: decodeBase64(record.signature_base64), contentType: "application/octet-stream" };
  throw new RegistryError("not-found", "This signature is not served here. The download response says where it is.");
}

/** Dependabot accepts only 204 for a module download, so no cache may answer it. */
export function isDependabot(userAgent: string | undefined): boolean {
  return userAgent !== undefined && /dependabot/i.test(userAgent);
}

export async function sendModuleLocation(
  { req }: Context,
  locate: () => Promise<string>,
  send: Call["cached"] = async (produce) => sendDocument(await produce()),
): Promise<Response> {
  if (!isDependabot(req.header("user-agent"))) return send(async () => moduleDownloadDocument(await locate()));
  return new Response(null, {
    status: 204,
    headers: { "x-terraform-get": await locate(), "cache-control": "no-store" },
  });
}
