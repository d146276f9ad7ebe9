import type { DocsManifest } from "../docs/model.ts";
import { wholeManifest } from "../docs/stored-docs.ts";
import { type Address, formatAddress, type Name } from "../domain/address.ts";
import { type Aliases, namespacesOf, ownerOf } from "../domain/aliases.ts";
import { bannedVersions } from "../domain/blacklist.ts";
import type { PackageSummary } from "../domain/package-summary.ts";
import { packagePath } from "../domain/tree-paths.ts";
import { latestOf } from "../domain/version.ts";
import type { Partition } from "../ports/partition.ts";
import type { SearchEntry } from "../ports/search-index.ts";
import type { TreeIndex } from "../ports/tree-index.ts";
import { stampsUnder } from "../tree/read-index.ts";
import { summarize } from "./summarize.ts";

export interface PackageInTree {
  address: Address;
  path: string;
  stamp: string;
  namespaceSize: number;
}

/** A package whose `stamp` covers all that its entry is derived from. */
type StampedPackage = PackageInTree &
  Pick<PackageSummary, "description" | "stars" | "sameAs"> & { hasDocsRecord: boolean };

/** Few owners have keys, and listing the key files finds them in fewer queries than asking about each. */
async function ownersWithKeys(index: TreeIndex, owners: Name[]): Promise<Name[]> {
  const found = new Set<string | undefined>();
  for (const letter of new Set(owners.map((owner) => owner[0]))) {
    for await (const { path } of stampsUnder(index, `keys/${letter}/`)) found.add(path.split("/")[2]);
  }
  return owners.filter((owner) => found.has(owner));
}

/** A digest of each owner's keys and key decisions. A private registry's may be in the public tree. */
async function keyStamps(partition: Partition, owners: Name[]): Promise<Map<Name, string>> {
  const stamps = new Map<Name, string>();
  const withKeys = partition.ports.isPrivate ? owners : await ownersWithKeys(await partition.index(), owners);
  for (const owner of new Set(withKeys)) {
    stamps.set(owner, partition.ports.hasher.sha256(JSON.stringify(await partition.catalog().index.ownerKeys(owner))));
  }
  return stamps;
}

/** By path, the other address of each provider that is also in a namespace which its owner holds. */
async function otherAddresses(
  index: TreeIndex,
  packages: PackageInTree[],
  aliases: Aliases,
): Promise<Map<string, string>> {
  const pairs = packages.flatMap(({ address, path }) =>
    address.kind === "provider" && ownerOf(address.namespace, aliases) === address.namespace
      ? namespacesOf(address.namespace, aliases)
          .map((namespace) => ({ path, other: { ...address, namespace } }))
          .filter(({ other }) => other.namespace !== address.namespace && !aliases.providers[formatAddress(other)])
      : [],
  );
  const absent = pairs.length > 0 ? await index.absent(pairs.map(({ other }) => packagePath(other))) : [];
  const present = pairs.filter(({ other }) => !absent.includes(packagePath(other)));
  return new Map(present.map(({ path, other }) => [path, formatAddress(other)]));
}

export async function stampPackages(partition: Partition, packages: PackageInTree[]): Promise<StampedPackage[]> {
  const { index, policy } = partition.catalog();
  const { aliases, blacklist } = await index.settings();
  const addresses = packages.map(({ address }) => formatAddress(address));
  const namespaces = packages.flatMap(({ address }) => (address.kind === "provider" ? address.namespace : []));
  const owners = namespaces.map((namespace) => ownerOf(namespace, aliases));
  const keys = await keyStamps(partition, owners);
  const records = await partition.ports.crawlStore.get(addresses);
  const attempts = await partition.docs.lastAttempts(addresses);
  const others = await otherAddresses(await partition.index(), packages, aliases);
  const aliasTargets = new Set(Object.values(aliases.providers));

  return packages.map((found) => {
    const { address, stamp, namespaceSize } = found;
    const text = formatAddress(address);
    const { description, stars } = records.get(text) ?? {};
    const owner = ownerOf(address.namespace, aliases);
    const trust = address.kind === "provider" && [
      policy,
      owner,
      keys.get(owner),
      aliases.providers[text],
      aliasTargets.has(text),
    ];
    const bans = bannedVersions(blacklist, address);
    const sameAs = others.get(found.path);
    const inputs = [stamp, namespaceSize, description, stars, attempts.get(text), bans, trust, sameAs];
    const digest = partition.ports.hasher.sha256(JSON.stringify(inputs)).slice(0, 16);
    return { ...found, stamp: digest, description, stars, sameAs, hasDocsRecord: attempts.has(text) };
  });
}

/** One line for each resource, data source, function or submodule. */
function partLines({ pages, folders }: Pick<DocsManifest, "pages" | "folders">): string[] {
  const resources = pages
    .filter(({ category, slug }) => category !== "guides" && category !== "overview" && !/\s/.test(slug))
    .sort((a, b) => Number(b.category === "resources") - Number(a.category === "resources"))
    .map(({ category, slug, title }) => `${category}/${slug}\t${title.toLowerCase()}`);
  const submodules = folders
    .filter(({ path }) => path.startsWith("modules/") && !/[\t\n]/.test(path))
    .map(({ path }) => `${path}\t${path.slice("modules/".length).toLowerCase()}`);
  return [...resources, ...submodules];
}

async function docsFields(
  partition: Partition,
  summary: PackageSummary,
): Promise<Pick<SearchEntry, "summary" | "parts" | "docsDueAt">> {
  const { address, version } = summary;
  if (version === undefined) return { summary, parts: "" };
  const record = await partition.docs.get({ address, version });
  const docsDueAt = record?.manifest ? undefined : (record?.retryAt ?? 0);
  // Until a new version's docs arrive, those of an older one name its parts.
  const older = record?.manifest
    ? undefined
    : latestOf((await partition.docs.storedVersions(address)).map((version) => ({ version })));
  const source = older ? await partition.docs.get({ address, version: older.version }) : record;
  const manifest = await wholeManifest(partition.ports.blobs, source?.manifest);
  const parts = manifest ? partLines(manifest).join("\n") : "";
  return { summary: { ...summary, docsVersion: older?.version, hasParts: parts ? true : undefined }, parts, docsDueAt };
}

export async function entryOf(partition: Partition, found: StampedPackage): Promise<SearchEntry | undefined> {
  const summary = await summarize(partition.catalog(), found.address, found);
  if (!summary) return undefined;
  const withoutDocs = { summary, parts: "", docsDueAt: summary.version === undefined ? undefined : 0 };
  const docs = found.hasDocsRecord ? await docsFields(partition, summary) : withoutDocs;
  return { path: found.path, stamp: found.stamp, ...docs };
}
