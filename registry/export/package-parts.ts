import { FILES_PATH, MODULES_PATH, PROVIDERS_PATH } from "../catalog/catalog.ts";
import {
  authorSignature,
  countersignature,
  countersignedChecksums,
  detailsDocument,
  moduleDownloadDocument,
  moduleVersionsDocument,
  providerVersionsDocument,
} from "../catalog/documents.ts";
import { listProvider } from "../catalog/list-provider.ts";
import { listModule, moduleLocation } from "../catalog/resolve-module.ts";
import { downloadOf, findRelease, type ServedRelease } from "../catalog/resolve-provider.ts";
import { type Address, formatAddress, type ModuleAddress, type ProviderAddress } from "../domain/address.ts";
import { decodeText } from "../domain/bytes.ts";
import { canonicalVersion, withoutV } from "../domain/version.ts";
import { type Document, jsonDocument } from "../http/answer.ts";
import type { Catalog } from "../ports/partition.ts";
import { SITE_PRIVATE_FOLDER, type SiteContent, type SitePart } from "../ports/site.ts";
import { HEADER_LINKS, locationAsPath } from "./module-header.ts";

/** Where a route is stored when it is also the folder of other routes. */
export const FOLDER_DOCUMENT = "index.json";

/** Has, under its route's path, each version list that nginx gives to tofu and terraform in place of the plain one. */
export const CLIENT_LISTS = `${SITE_PRIVATE_FOLDER}/for-clients`;

type Files = SitePart["files"];

export function routeFolder(address: Address): string {
  return `${address.kind === "provider" ? PROVIDERS_PATH : MODULES_PATH}/${formatAddress(address)}`.slice(1);
}

export function headerFolder(address: Address): string {
  return `${HEADER_LINKS}/${formatAddress(address)}`;
}

/** Clients ask for `0.1.0` where the tag is `v0.1`; the public registry has it under `0.1`. Both are written. */
function spellingsBy(written: readonly string[]): (version: string) => string[] {
  const unusual = [...new Set(written.map(withoutV))].filter((spelling) => canonicalVersion(spelling) !== spelling);
  return (version) => [version, ...unusual.filter((spelling) => canonicalVersion(spelling) === version)];
}

export function clientListFolder(address: Address): string {
  return `${CLIENT_LISTS}/${routeFolder(address)}`;
}

function clientListParts(address: Address, { forClients }: Document): SitePart[] {
  const folder = clientListFolder(address);
  return forClients ? [{ id: folder, folder, files: new Map([["versions", forClients.body]]) }] : [];
}

/** The paths in the site of those URLs that name a kept file. */
function keptPaths({ baseUrl }: Catalog, urls: Iterable<string>): string[] {
  const start = `${baseUrl}${FILES_PATH}/`;
  return [...urls].flatMap((url) => {
    const [, sha256, name] =
      (url.startsWith(start) && /^([0-9a-f]{64})\/(\w[\w.%-]*)/.exec(url.slice(start.length))) || [];
    return sha256 && name ? [`${FILES_PATH.slice(1)}/${sha256}/${name.replaceAll("%2B", "+")}`] : [];
  });
}

async function signatureFiles(catalog: Catalog, release: ServedRelease): Promise<[string, SiteContent][]> {
  if (release.standing.kind !== "countersigned") {
    return release.record.signature_base64 ? [["SHA256SUMS.sig", authorSignature(release).body]] : [];
  }
  const { body } = countersignedChecksums(release);
  const identity = (await catalog.countersigner()).publicArmor + decodeText(body);
  return [
    ["countersigned/SHA256SUMS", body],
    [
      "countersigned/SHA256SUMS.sig",
      { identity, produce: async () => (await countersignature(release, catalog)).body },
    ],
  ];
}

/** `written` has the versions as the provider's file spells them, which the index does not keep. */
export async function providerParts(
  catalog: Catalog,
  address: ProviderAddress,
  written: string[],
): Promise<SitePart[]> {
  const listing = await listProvider(catalog, address);
  const spellingsOf = spellingsBy(written);
  const folder = routeFolder(address);
  const files: Files = new Map();
  const urls = new Set<string>();
  let answering = folder;
  const entries = listing.versions.map(({ entry }) => entry);
  for (const { version } of entries) {
    const release = await findRelease(catalog, address, version);
    answering = routeFolder(release.address);
    // Downloads under an alias point at the signatures of the provider that answers.
    const signatures = answering === folder ? await signatureFiles(catalog, release) : [];
    for (const [path, content] of signatures) files.set(`${version}/${path}`, content);
    const spellings = spellingsOf(version);
    for (const { os, arch } of release.record.targets) {
      const download = await downloadOf(catalog, release, os, arch);
      urls.add(download.download_url).add(download.shasums_url).add(download.shasums_signature_url);
      const { body } = jsonDocument(download);
      for (const spelling of spellings) files.set(`${spelling}/download/${os}/${arch}`, body);
    }
    const details = detailsDocument(address, listing.source, entries, version).body;
    for (const spelling of spellings) files.set(`${spelling}/${FOLDER_DOCUMENT}`, details);
  }
  if (entries.length > 0) files.set(FOLDER_DOCUMENT, detailsDocument(address, listing.source, entries).body);
  const list = providerVersionsDocument(listing);
  files.set("versions", list.body);
  const resembles = answering === folder ? undefined : answering;
  return [{ id: folder, folder, files, resembles, needs: keptPaths(catalog, urls) }, ...clientListParts(address, list)];
}

/** What nginx needs for the download header, and then the routes. */
export async function moduleParts(source: Catalog, address: ModuleAddress): Promise<SitePart[]> {
  const module = await source.index.module(address);
  const catalog: Catalog = { ...source, index: { ...source.index, module: async () => module } };
  const listing = await listModule(catalog, address);
  const spellingsOf = spellingsBy(module?.versions.map(({ version }) => version) ?? []);
  const [files, headers]: [Files, Files] = [new Map(), new Map()];
  const locations = new Set<string>();
  for (const entry of listing.versions) {
    const details = detailsDocument(address, listing.source, [entry], entry.version).body;
    for (const spelling of spellingsOf(entry.version)) {
      const location = await moduleLocation(catalog, address, spelling);
      const { body } = moduleDownloadDocument(location);
      const linkTo = locationAsPath(location);
      locations.add(location);
      headers.set(linkTo, body).set(spelling, { linkTo });
      files.set(`${spelling}/download`, body).set(`${spelling}/${FOLDER_DOCUMENT}`, details);
    }
  }
  if (files.size > 0) files.set(FOLDER_DOCUMENT, detailsDocument(address, listing.source, listing.versions).body);
  const list = moduleVersionsDocument(listing);
  files.set("versions", list.body);
  const [folder, links] = [routeFolder(address), headerFolder(address)];
  return [
    { id: links, folder: links, files: headers },
    { id: folder, folder, files, resembles: links, needs: keptPaths(catalog, locations) },
    ...clientListParts(address, list),
  ];
}

/** A kept file, by a path from a part's `needs`. */
export function keptFilePart({ blobs }: Catalog, path: string): SitePart {
  const [sha256 = "", name = ""] = path.split("/").slice(-2);
  async function produce(): Promise<ReadableStream<Uint8Array>> {
    if ((await blobs.check(sha256)) === "damaged")
      throw new Error(`The kept file ${sha256} is damaged. Run \`verify --repair\`.`);
    const content = await blobs.open(sha256);
    if (content) return content;
    throw new Error(`The kept file ${sha256} is not in the state folder. Check --state.`);
  }
  return { id: path, folder: path.slice(0, -name.length - 1), files: new Map([[name, { identity: sha256, produce }]]) };
}
