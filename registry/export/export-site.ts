import { FILES_PATH, MODULES_PATH, PROVIDERS_PATH } from "../catalog/catalog.ts";
import { DISCOVERY_PATH, discoveryDocument } from "../catalog/documents.ts";
import { type Address, addressOf, formatAddress, type ProviderAddress } from "../domain/address.ts";
import { aliasTarget } from "../domain/aliases.ts";
import { textIn } from "../domain/bytes.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { ALIASES_PATH, addressAt, BLACKLIST_PATH, packagePath } from "../domain/tree-paths.ts";
import type { Catalog } from "../ports/partition.ts";
import type { Log, Progress } from "../ports/runtime.ts";
import { SITE_PRIVATE_FOLDER, type Site, type SitePart } from "../ports/site.ts";
import type { Tree } from "../ports/tree.ts";
import type { TreeIndex } from "../ports/tree-index.ts";
import { stampsUnder } from "../tree/read-index.ts";
import { readSettings } from "../tree/read-tree.ts";
import { HEADER_LINKS } from "./module-header.ts";
import { NGINX_CONFIG_NAME, nginxConfig } from "./nginx-config.ts";
import {
  CLIENT_LISTS,
  clientListFolder,
  headerFolder,
  keptFilePart,
  moduleParts,
  providerParts,
  routeFolder,
} from "./package-parts.ts";

export interface ExportPorts {
  catalog: Catalog;
  index: TreeIndex;
  isIndexLost(): boolean;
  tree: Tree;
  site: Site;
  log: Log;
  /** What the public tree says about a private address must not be served in place of the private package. */
  isPublic(address: Address): boolean;
}

export interface ExportOptions {
  providerNamespace?: string;
  moduleNamespace?: string;
  onProgress?: Progress;
}

async function indexedPackages(index: TreeIndex): Promise<Address[]> {
  const addresses: Address[] = [];
  for await (const { path } of stampsUnder(index, "")) {
    const address = addressAt(path);
    if (address) addresses.push(address);
  }
  if (addresses.length > 0) return addresses;
  throw new RegistryError("not-found", "The data folder holds no package, so nothing was exported. Check its path.");
}

/** The packages to export. An alias comes after the provider that answers for it, and brings that along. */
async function chosenPackages({ index, isPublic }: ExportPorts, isChosen: (id: string) => boolean): Promise<Address[]> {
  const { aliases } = await index.settings();
  const indexed = (await indexedPackages(index)).filter(isPublic);
  const folders = new Set(indexed.map(routeFolder));
  const aliased = Object.keys(aliases.providers)
    .map((text) => addressOf(text) as ProviderAddress)
    .filter(isPublic)
    .filter((address) => isChosen(routeFolder(address)) && folders.has(routeFolder(aliasTarget(address, aliases))));
  const answering = new Set(aliased.map((address) => routeFolder(aliasTarget(address, aliases))));
  const own = indexed.filter((address) => {
    const folder = routeFolder(address);
    return !Object.hasOwn(aliases.providers, formatAddress(address)) && (isChosen(folder) || answering.has(folder));
  });
  return [...own, ...aliased];
}

async function partsOf({ catalog, index, tree }: ExportPorts, address: Address): Promise<SitePart[]> {
  const target = address.kind === "module" ? address : aliasTarget(address, (await catalog.index.settings()).aliases);
  const path = packagePath(target);
  try {
    if (address.kind === "module") return await moduleParts(catalog, address);
    const file = await tree.read(path).catch(() => undefined);
    const versions = (file && textIn(file.bytes)?.matchAll(/"version"\s*:\s*"([^"]+)"/gi)) ?? [];
    const written = Array.from(versions, ([, version = ""]) => version);
    return await providerParts(catalog, address, written);
  } catch (error) {
    const invalid = (await index.problems()).find((file) => file.path === path);
    throw invalid ? new RegistryError("invalid-file", `${path}: ${invalid.problem}`) : error;
  }
}

function singleFile(path: string, content: string | Uint8Array): SitePart {
  const [folder = "", name = ""] = path.split("/");
  return { id: path, folder, files: new Map([[name, content]]) };
}

/** Writes the protocol routes. A package that cannot be written keeps what it had, and stops no other. */
export async function exportSite(
  ports: ExportPorts,
  { providerNamespace = "", moduleNamespace = "", onProgress }: ExportOptions,
): Promise<{ packages: number; failed: number }> {
  const { catalog, site, log } = ports;
  const prefixes = [
    `${PROVIDERS_PATH.slice(1)}/${providerNamespace}`,
    `${MODULES_PATH.slice(1)}/${moduleNamespace}`,
    `${HEADER_LINKS}/${moduleNamespace}`,
    `${FILES_PATH.slice(1)}/`,
    `${CLIENT_LISTS}${PROVIDERS_PATH}/${providerNamespace}`,
    `${CLIENT_LISTS}${MODULES_PATH}/${moduleNamespace}`,
  ].map((prefix) => prefix.toLowerCase());
  const isChosen = (id: string): boolean => prefixes.some((prefix) => id.startsWith(prefix));
  // Without the aliases or the blacklist, an export would drop addresses or bring back banned versions.
  const problems = await ports.index.problems();
  if (problems.some(({ path }) => path === ALIASES_PATH || path === BLACKLIST_PATH)) await readSettings(ports.tree);
  // Nor may what it cannot see be taken for gone.
  const closed = problems.find(({ path }) => path.endsWith("/"));
  if (closed) throw new RegistryError("invalid-file", `Nothing was exported. ${closed.path}: ${closed.problem}`);
  if (problems.length > 0) {
    const which = `Invalid files: ${problems.length}, such as ${problems[0]?.path}.`;
    log.warn(`${which} What was last valid in them is exported. Run \`validate\` to see what to correct.`);
  }
  const addresses = await chosenPackages(ports, isChosen);

  let failed = 0;
  async function publish(name: string, produce: () => Promise<SitePart[]>): Promise<void> {
    try {
      for (const part of await produce()) {
        for (const path of part.needs ?? []) await site.publish(keptFilePart(catalog, path));
        await site.publish(part);
      }
    } catch (error) {
      if (ports.isIndexLost() || /^(ENOSPC|EDQUOT|EROFS|SQLITE_)/.test(String((error as { code?: unknown }).code)))
        throw error;
      failed++;
      log.error(`${name} was not exported. ${messageOf(error)}`, { package: name });
    }
  }

  const [config, discovery] = [`${SITE_PRIVATE_FOLDER}/${NGINX_CONFIG_NAME}`, DISCOVERY_PATH.slice(1)];
  await publish(config, async () => [singleFile(config, nginxConfig())]);
  await publish(discovery, async () => [singleFile(discovery, discoveryDocument(catalog.baseUrl).body)]);
  const current = new Set(addresses.flatMap((one) => [routeFolder(one), headerFolder(one), clientListFolder(one)]));
  for (const [done, address] of addresses.entries()) {
    await publish(formatAddress(address), async () => {
      const parts = await partsOf(ports, address);
      if (!parts.some(({ id }) => id === clientListFolder(address))) current.delete(clientListFolder(address));
      return parts;
    });
    onProgress?.(done + 1, addresses.length);
  }
  await site.removeLeftovers((id) => isChosen(id) && !current.has(id));
  return { packages: addresses.length, failed };
}
