import { type Address, addressOf, formatAddress } from "../../domain/address.ts";
import type { Host } from "../../domain/host.ts";
import { type DocsKey, mirroredDocsPrefix } from "../../ports/docs-store.ts";

// A mirrored package's docs are recorded in the public partition, so that one budget covers all that is fetched. Their
// files are in the upstream's store, which is never served by hash.

/** A provider may have both. Its repository's are fuller, and its zip's can be had without a network. */
export type DocsOrigin = "archive" | "repository";

export function docsKeyOf(host: Host, address: Address, version: string, origin: DocsOrigin): DocsKey {
  return { address: `${mirroredDocsPrefix(host)}${formatAddress(address)}#${origin}`, version };
}

export function docsKeysOf(host: Host, address: Address, version: string): DocsKey[] {
  const origins: DocsOrigin[] = address.kind === "provider" ? ["archive", "repository"] : ["archive"];
  return origins.map((origin) => docsKeyOf(host, address, version, origin));
}

/** The package that a record's address stands for. */
export function packageOfDocs(host: Host, recorded: string): Address | undefined {
  return addressOf(recorded.slice(mirroredDocsPrefix(host).length).replace(/#\w+$/, ""));
}
