import { type Address, formatAddress, parseAddress } from "../domain/address.ts";
import { isKeptInFull, keptFilesOf, keptHashesIn } from "../domain/kept-files.ts";
import { isUploaded } from "../domain/package-entry.ts";
import { addressAt, packagePath } from "../domain/tree-paths.ts";
import { canonicalVersion } from "../domain/version.ts";
import { ONLY_KEPT } from "../ports/crawl-store.ts";
import type { Partition } from "../ports/partition.ts";
import { editPackage } from "../tree/edit-tree.ts";
import { readPackage } from "../tree/read-tree.ts";
import { type Collection, type StoredVersion, VERIFY_ACTOR } from "./collection.ts";

export interface PackageOptions {
  /** Also expects the files of packages that were never crawled with this state, or uploaded to it. */
  expectsAll?: boolean;
  /** Takes canonical versions. */
  copy(address: Address, versions: string[]): Promise<void>;
}

const REMEDIES = {
  uploaded: "Publish the same content again, or restore the files from a backup.",
  foreign:
    "It was uploaded with another state folder. Serve with that one, or publish the same content again. `verify --repair` unlists it.",
  onlyKept: "Its repository no longer has it, so restore the files from a backup.",
  crawled: "`verify --repair` or a server that crawls fetches the files again, if its repository still has them.",
};

/** A partition's own packages, whose files were uploaded or kept by the crawler. */
export function packageCollection(
  { ports, refresh }: Pick<Partition, "ports" | "refresh">,
  { expectsAll, copy }: PackageOptions,
): Collection {
  const { tree, crawlStore, remembered, isPrivate = false } = ports;
  return {
    name: "packages",
    ports,
    stores: [ports.blobs],
    async *subjects() {
      for await (const batch of tree.list(""))
        yield* batch.flatMap(({ path }) => addressAt(path) ?? []).map(formatAddress);
    },
    async versionsOf(subject) {
      const address = parseAddress(subject);
      // Most files of a large tree name no kept file, and searching is quicker than parsing.
      if (keptHashesIn((await tree.read(packagePath(address)))?.bytes).length === 0) return [];
      const record = (await crawlStore.get([subject])).get(subject);
      // A copy of the tree names the files of the state that it was crawled with.
      const isExpected = expectsAll || isPrivate || record?.visitedAt !== undefined;
      const entries = (await readPackage(tree, address))?.versions ?? [];
      const mayBeForeign = !expectsAll && !isPrivate && entries.some(isUploaded);
      const known = mayBeForeign ? await remembered.of([packagePath(address)]) : [];
      const own = new Set<string | undefined>(known.map(({ version }) => version));
      return entries.map((entry): StoredVersion => {
        const { version, withdrawn } = entry;
        const isForeign = mayBeForeign && isUploaded(entry) && !own.has(canonicalVersion(version));
        const isOnlyKept = record?.memory?.drift?.[version]?.endsWith(ONLY_KEPT);
        const origin = isUploaded(entry) ? "uploaded" : isOnlyKept ? "onlyKept" : "crawled";
        return {
          version,
          files: keptFilesOf(entry).map((file) => ({ ...file, isOptional: !isExpected && origin !== "uploaded" })),
          // Those who may read a private package need not be able to read its repository.
          hasFallback: origin === "crawled" && !isPrivate,
          isForeign,
          withdrawn,
          awaitsFiles: withdrawn?.by === VERIFY_ACTOR || (withdrawn?.by === "crawler" && isKeptInFull(entry)),
          remedy: REMEDIES[isForeign && !withdrawn ? "foreign" : origin],
        };
      });
    },
    async fetch(subject, versions) {
      const address = parseAddress(subject);
      // A repository of the same name as an uploaded package is a stranger's.
      if ((await readPackage(tree, address))?.published) return;
      await copy(
        address,
        versions.flatMap(({ version }) => canonicalVersion(version) ?? []),
      );
    },
    edit: (subject, change) => editPackage(ports, parseAddress(subject), { actor: VERIFY_ACTOR }, change),
    refresh: (subject) => refresh([packagePath(parseAddress(subject))]),
  };
}
