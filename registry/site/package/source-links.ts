import type { ModuleFolder } from "../../docs/model.ts";
import { type Address, addressOf, formatAddress } from "../../domain/address.ts";
import { isLocalSource, resolveWithin } from "../../domain/modules/module-paths.ts";
import { packageUrl } from "../../web/links.ts";
import type { PackageRequest } from "./frame.tsx";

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

/** The page for each source that a folder names, if this reader would find one there. */
export async function sourceLinks(
  { name, shown, registryUrl, canSee }: PackageRequest,
  folder: ModuleFolder,
  folders: ModuleFolder[],
): Promise<Map<string, string>> {
  const links = new Map<string, string>();
  const addresses = new Map<string, Address>();
  const [paths, { host }] = [new Set(folders.map(({ path }) => path)), new URL(registryUrl)];
  for (const kind of ["provider", "module"] as const) {
    for (const { source } of kind === "provider" ? folder.providers : folder.calls) {
      const path = isLocalSource(source) ? resolveWithin(folder.path, source) : undefined;
      if (path !== undefined && paths.has(path)) links.set(source, packageUrl(name, shown?.version ?? "", path));
      const address = addresses.size < MOST_LOOKED_UP && addressIn(source, kind, host);
      if (address) addresses.set(source, address);
    }
  }
  for (const [source, address] of addresses) {
    if (await canSee(address)) links.set(source, packageUrl(formatAddress(address)));
  }
  return links;
}
