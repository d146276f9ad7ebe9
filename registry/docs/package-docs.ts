import { type Address, formatAddress } from "../domain/address.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { Partition } from "../ports/partition.ts";
import { type FoundDocs, findDocs, waitForDocs } from "./find-docs.ts";

/** The docs of one package's versions, wherever the package comes from. */
export interface PackageDocs {
  /** Holds the texts that its manifests name. */
  blobs: Blobs;
  /** Those of a version that installs. If they have to be fetched, this asks for that and does not wait. */
  find(version: string): Promise<FoundDocs>;
  /** Also asks for them. Resolves once they are stored in the current format or have failed, or the time is up. */
  wait(version: string, milliseconds: number): Promise<FoundDocs>;
  storedVersions(): Promise<string[]>;
}

/** `visitor` is from `docsVisitorOf`. */
export function packageDocs(partition: Partition, address: Address, visitor?: string): PackageDocs {
  return {
    blobs: partition.ports.blobs,
    find: (version) => findDocs(partition, address, version, visitor),
    wait: (version, milliseconds) => waitForDocs(partition, address, version, milliseconds, visitor),
    storedVersions: () => partition.docs.storedVersions(formatAddress(address)),
  };
}

/** What a page shows: it waits for missing docs unless their host seems out of reach, and not for a newer format. */
export async function docsForPage(all: PackageDocs, version: string, milliseconds: number): Promise<FoundDocs> {
  const found = await all.find(version);
  return found.state === "waiting" && !found.outage ? all.wait(version, milliseconds) : found;
}
