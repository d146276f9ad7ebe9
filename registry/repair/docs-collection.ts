import { docsFilesOf } from "../docs/stored-docs.ts";
import { type Address, parseAddress } from "../domain/address.ts";
import { packagePath } from "../domain/tree-paths.ts";
import type { Partition } from "../ports/partition.ts";
import type { Collection, StoredVersion } from "./collection.ts";

export interface DocsOptions {
  /** Without it, missing docs are left until a reader asks for them. */
  expectsAll?: boolean;
  read(address: Address, version: string): Promise<unknown>;
}

/** The docs that the website shows. Each version's are a manifest, and the bundle of texts that it names. */
export function docsCollection({ ports, docs }: Pick<Partition, "ports" | "docs">, options: DocsOptions): Collection {
  async function storedVersion(address: string, version: string): Promise<StoredVersion> {
    const stored = await docsFilesOf({ blobs: ports.blobs, docs }, { address, version });
    const files = stored.map((file) => ({ ...file, isOptional: !options.expectsAll }));
    return { version, files, hasFallback: true, remedy: "Its docs are read again from its source." };
  }
  return {
    name: "docs",
    ports,
    stores: [ports.blobs],
    async *subjects() {
      yield* await docs.storedAddresses();
    },
    async versionsOf(subject) {
      const versions: StoredVersion[] = [];
      // The health page must not name a package that has been made private.
      if (!(await ports.tree.read(packagePath(parseAddress(subject))))) return versions;
      for (const version of await docs.storedVersions(subject)) versions.push(await storedVersion(subject, version));
      return versions;
    },
    async fetch(subject, versions) {
      for (const { version } of versions) await options.read(parseAddress(subject), version);
    },
  };
}
