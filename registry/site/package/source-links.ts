import type { ModuleFolder } from "../../docs/model.ts";
import { type Address, addressOf, formatAddress } from "../../domain/address.ts";
import { isLocalSource, pathUnder, resolveWithin } from "../../domain/modules/module-paths.ts";
import { encodePath, packageUrl } from "../../web/links.ts";
import { docsSource, type PackageRequest } from "./frame.tsx";

/** Each costs a few queries. */
const MOST_LOOKED_UP = 30;

/** A source without a host is one of this registry's addresses, wherever it replaces the default registry. */
function addressIn(source: string, kind: Address["kind"], host: string): Address | undefined {
  const hosts = [host, "registry.opentofu.org", "registry.terraform.io"];
  const parts = (source.toLowerCase().split("//")[0] ?? "").split("/");
  if (kind === "provider" && parts.length === 1) parts.unshift("hashicorp");
  const address = addressOf(parts.slice(hosts.includes(parts[0] ?? "") ? 1 : 0).join("/"));
  return address?.kind === kind && !address.namespace.includes(".") ? address : undefined;
}

/** A monorepo's module may call a folder beside it, which is then read on the code host at the same commit. */
function localLink(
  request: PackageRequest,
  from: string,
  source: string,
  paths: ReadonlySet<string>,
): string | undefined {
  const { name, shown } = request;
  const inRepository = resolveWithin(`${shown?.directory ?? ""}/${from}`, source);
  if (inRepository === undefined) return undefined;
  const path = pathUnder(shown?.directory, inRepository);
  if (path !== undefined && paths.has(path)) return packageUrl(name, shown?.version ?? "", path);
  // An upload's folder in its repository is not always known.
  return shown?.commit && docsSource(request)?.folder(encodePath(inRepository));
}

/** The page for each source that a folder names, if this reader would find one there. */
export async function sourceLinks(
  request: PackageRequest,
  folder: ModuleFolder,
  folders: ModuleFolder[],
): Promise<Map<string, string>> {
  const { registryUrl, canSee } = request;
  const links = new Map<string, string>();
  const addresses = new Map<string, Address>();
  const [paths, { host }] = [new Set(folders.map(({ path }) => path)), new URL(registryUrl)];
  for (const kind of ["provider", "module"] as const) {
    for (const { source } of kind === "provider" ? folder.providers : folder.calls) {
      const local = isLocalSource(source) && localLink(request, folder.path, source, paths);
      if (local) links.set(source, local);
      const address = addresses.size < MOST_LOOKED_UP && addressIn(source, kind, host);
      if (address) addresses.set(source, address);
    }
  }
  for (const [source, address] of addresses) {
    if (await canSee(address)) links.set(source, packageUrl(formatAddress(address)));
  }
  return links;
}
