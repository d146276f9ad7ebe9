import { flatMapAsync, mapAsync, sum, uniqBy } from "es-toolkit";
import { docsFilesOf } from "../docs/stored-docs.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import type { FileReference } from "../domain/file-references.ts";
import { keptFilesOf } from "../domain/kept-files.ts";
import { platformOf } from "../domain/package-entry.ts";
import { moduleVersionSchema, providerVersionSchema } from "../domain/package-schema.ts";
import { filesOfEntry } from "../domain/tombstone.ts";
import { packagePath } from "../domain/tree-paths.ts";
import { canonicalVersion } from "../domain/version.ts";
import type { Entry } from "../domain/version-record.ts";
import { docsKeysOf } from "../mirror/docs/docs-keys.ts";
import { docsCollectionName } from "../repair/docs-collection.ts";
import { refreshEntry } from "../search/follow-tree.ts";
import { AT_ONCE } from "../tree/logged-change.ts";
import type { Holding } from "./holding.ts";
import { readManifests, UnknownReferences, usersOf } from "./references.ts";

export interface VersionKey {
  address: Address;
  /** Canonical. */
  version: string;
}

/** A file that is stored for a version. */
export interface VersionFile {
  name: string;
  sha256: string;
  /** With any damaged copies that were set aside. */
  size: number;
  isDocs: boolean;
  /** The references of others. With any, the file stays. */
  sharers: FileReference[];
}

/** What to call each of an entry's files. A tombstone still shows which are zips. */
function namesIn(entry: Entry): { name: string; sha256: string }[] {
  const provider = providerVersionSchema.safeParse(entry).data;
  const valid = provider ?? moduleVersionSchema.safeParse(entry).data;
  const zips = provider?.targets.map((zip) => ({ name: `${platformOf(zip)} zip`, sha256: zip.shasum.toLowerCase() }));
  const name = "targets" in entry ? "kept file" : "archive";
  return [
    ...(valid ? keptFilesOf(valid) : []),
    ...(zips ?? []),
    ...filesOfEntry(entry).map((sha256) => ({ name, sha256 })),
  ];
}

async function storedSize({ stores }: Holding, sha256: string): Promise<number | undefined> {
  const sizes: (number | undefined)[] = [];
  for (const blobs of stores.values()) sizes.push(await blobs.sizeOf(sha256), await blobs.sizeSetAside(sha256));
  const found = sizes.filter((size) => size !== undefined);
  return found.length > 0 ? sum(found) : undefined;
}

/** The stored files of a version with these entries, and who else refers to each. */
export async function filesOfVersion(
  holding: Holding,
  { address, version }: VersionKey,
  entries: readonly Entry[],
): Promise<VersionFile[]> {
  const { partition, upstream } = holding;
  const stores = { blobs: upstream?.store.permanent ?? partition.ports.blobs, docs: partition.docs };
  const keys = upstream ? docsKeysOf(upstream.host, address, version) : [{ address: formatAddress(address), version }];
  const docs = await flatMapAsync(keys, (key) => docsFilesOf(stores, key));
  const named = uniqBy(
    [
      ...entries.flatMap(namesIn).map(({ name, sha256 }) => ({ name, sha256, isDocs: false })),
      // A manifest names its bundle, so it goes last.
      ...docs.toReversed().map((file) => ({ ...file, isDocs: true })),
    ],
    ({ sha256 }) => sha256,
  );
  const sizes = await mapAsync(named, ({ sha256 }) => storedSize(holding, sha256), { concurrency: AT_ONCE });
  const stored = named.flatMap((file, at) => (sizes[at] === undefined ? [] : { ...file, size: sizes[at] }));
  if (stored.length === 0) return [];
  if (docs.length > 0 && !(await readManifests(holding, { rounds: 5 })))
    throw new UnknownReferences("The other versions' docs are still being listed. Try again at once.", "not-ready");
  const path = packagePath(address);
  const hashes = stored.map(({ sha256 }) => sha256);
  const isSharer = (other: FileReference): boolean =>
    other.use !== "deleted" && (other.path !== path || other.version !== version);
  const users = await usersOf(holding, hashes, isSharer);
  return stored.map((file) => ({ ...file, sharers: users.get(file.sha256) ?? [] }));
}

/** Removes what the state has of a deleted version beside its files. */
async function forgetVersion(holding: Holding, { address, version }: VersionKey): Promise<void> {
  const { partition, upstream } = holding;
  const [{ damage }, name] = [partition.ports, holding.nameOf(address)];
  for (const collection of upstream ? [upstream.host, docsCollectionName(upstream.host)] : ["packages", "docs"]) {
    const known = await damage.of(collection, name);
    const others = known.filter((one) => canonicalVersion(one.version) !== version);
    if (others.length < known.length) await damage.replace(collection, name, others);
  }
  for (const key of upstream ? docsKeysOf(upstream.host, address, version) : []) await partition.docs.remove(key);
  if (upstream || !(await partition.docs.get({ address: name, version }))) return;
  // Search loses the names while the record can still bring a second call here, and then takes an older version's.
  await refreshEntry(partition, address);
  await partition.docs.remove({ address: name, version });
  await refreshEntry(partition, address);
}

/**
 * Removes the files of a deleted version that nobody shares, and then its records, by which an interrupted call finds
 * the docs again. A file that was stored after `storedBy` stays. Returns those that went.
 */
export async function eraseVersion(
  holding: Holding,
  key: VersionKey,
  files: readonly VersionFile[],
  storedBy = Infinity,
): Promise<VersionFile[]> {
  const removed: VersionFile[] = [];
  const unshared = files.filter(({ sharers }) => sharers.length === 0);
  for (const file of unshared) {
    let isGone = true;
    for (const blobs of holding.stores.values()) {
      const isDue = file.isDocs || ((await blobs.usedAt(file.sha256)) ?? 0) <= storedBy;
      if (isDue) await blobs.remove(file.sha256, { setAside: true });
      else isGone = false;
    }
    if (isGone) removed.push(file);
  }
  await releaseBudget(holding, removed);
  await forgetVersion(holding, key);
  return removed;
}

/** Gives the crawler's disk budget back what these files took of it. */
export async function releaseBudget(
  { partition: { ports }, upstream }: Holding,
  files: readonly { sha256: string; size: number }[],
): Promise<void> {
  if (upstream || files.length === 0) return;
  await ports.keepStore.release(new Map(files.map(({ sha256, size }) => [sha256, size])), ports.clock.now());
}
