import { flatMapAsync, mapAsync, uniq } from "es-toolkit";
import { docsFilesOf, wholeManifest } from "../docs/stored-docs.ts";
import { type Address, parseAddress } from "../domain/address.ts";
import { packagePath } from "../domain/tree-paths.ts";
import { docsKeysOf, packageOfDocs } from "../mirror/docs/docs-keys.ts";
import type { Upstream } from "../mirror/upstream.ts";
import type { DocsKey } from "../ports/docs-store.ts";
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

export const docsCollectionName = (host: string): string => `${host}/docs`;

/** The same of an upstream's packages. `partition` is the public one. */
export function mirroredDocsCollection(
  { ports, docs }: Pick<Partition, "ports" | "docs">,
  upstream: Upstream,
): Collection {
  const [{ host }, blobs] = [upstream, upstream.store.permanent];
  const keysOf = (subject: string, version = ""): DocsKey[] =>
    docsKeysOf(host, parseAddress(subject.slice(host.length + 1)), version);
  return {
    name: docsCollectionName(host),
    ports,
    stores: [blobs],
    async *subjects() {
      const addresses = (await docs.storedAddresses(host)).flatMap((recorded) => packageOfDocs(host, recorded) ?? []);
      yield* uniq(addresses.map((address) => upstream.nameOf(address)));
    },
    async versionsOf(subject) {
      const versions = await flatMapAsync(keysOf(subject), ({ address }) => docs.storedVersions(address));
      return mapAsync(uniq(versions), async (version) => ({
        version,
        files: await flatMapAsync(keysOf(subject, version), (key) => docsFilesOf({ blobs, docs }, key)),
        hasFallback: true,
        remedy: "`verify --repair` drops its docs, which are read again when its page is next opened.",
      }));
    },
    async fetch(subject, versions) {
      for (const key of versions.flatMap(({ version }) => keysOf(subject, version))) {
        const record = await docs.get(key);
        if (record && !(await wholeManifest(blobs, record.manifest))) await docs.remove(key);
      }
    },
  };
}
