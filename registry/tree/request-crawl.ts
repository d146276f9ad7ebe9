import { type Address, addressOf, formatAddress } from "../domain/address.ts";
import { namespacesOf } from "../domain/aliases.ts";
import type { PackageHeader } from "../domain/package-schema.ts";
import { addressOfRepository, type RepositoryName } from "../domain/repository.ts";
import { MINUTE } from "../domain/time.ts";
import { packagePath } from "../domain/tree-paths.ts";
import { canonicalVersion } from "../domain/version.ts";
import type { Ports } from "../ports/ports.ts";
import { readNamespace, readSettings } from "./read-tree.ts";

/** GitHub sends no event when an asset is uploaded, so an announced release is watched closely for this long. */
const AWAIT_ASSETS_FOR = 30 * MINUTE;
/** One release causes several events at once. */
const BURST_MILLISECONDS = 300;

export type RequestPorts = Pick<Ports, "tree" | "crawlStore" | "clock">;

/** Queues a visit. With a tag, the crawler keeps looking until that version is listed. */
export async function requestCrawl(ports: RequestPorts, address: Address, tag?: string): Promise<void> {
  const now = ports.clock.now();
  await ports.crawlStore.request({
    address: formatAddress(address),
    dueAt: now + BURST_MILLISECONDS,
    tag: tag !== undefined && canonicalVersion(tag) ? tag : undefined,
    awaitUntil: now + AWAIT_ASSETS_FOR,
  });
}

/** The packages that come from a repository, and the one that would if its owner is watched as a whole. */
export async function packagesOfRepository(
  ports: RequestPorts,
  repository: RepositoryName,
  id?: number,
): Promise<Address[]> {
  const known = id === undefined ? [] : await ports.crawlStore.ofRepositories([id]);
  const addresses = new Set(known.map(({ address }) => address));
  const named = addressOfRepository(repository);
  if (named) {
    const { aliases } = await readSettings(ports.tree);
    const namespaces = named.kind === "provider" ? namespacesOf(named.namespace, aliases) : [];
    for (const namespace of new Set([named.namespace, ...namespaces])) {
      const address = { ...named, namespace };
      if (await ports.tree.read(packagePath(address))) addresses.add(formatAddress(address));
    }
    const { watch_all, watched_groups } = await readNamespace(ports.tree, named.namespace);
    if (watch_all || watched_groups) addresses.add(formatAddress(named));
  }
  return [...addresses].flatMap((address) => addressOf(address) ?? []);
}

/** The id in a package's file, or else the one that the crawler remembers. */
export async function knownRepositoryId(
  { crawlStore }: RequestPorts,
  address: Address,
  file: PackageHeader | undefined,
): Promise<number | undefined> {
  const key = formatAddress(address);
  return file && (file.repository_id ?? (await crawlStore.get([key])).get(key)?.repositoryId);
}
