import type { Partitions } from "../auth/partitions.ts";
import { findDocs } from "../docs/find-docs.ts";
import type { Address } from "../domain/address.ts";
import type { Engine } from "../engine/engine.ts";
import type { Mirror } from "../mirror/mirror.ts";
import type { Upstream } from "../mirror/upstream.ts";
import type { Partition } from "../ports/partition.ts";
import type { Collection } from "./collection.ts";
import { docsCollection, mirroredDocsCollection } from "./docs-collection.ts";
import { engineCollection, upstreamCollection } from "./mirror-collections.ts";
import { packageCollection } from "./package-collection.ts";
export interface Holdings {
  /** The public one first. */
  partitions: readonly Partition[];
  upstreams: readonly Upstream[];
  /** Absent where its releases cannot be stored. */
  engine?: Engine;
}

/** `own` is the private partition, if there is one. */
export async function holdingsOf(
  { partitions, mirror, engine }: { partitions: Partitions; mirror(): Mirror; engine?: Engine },
  own: Partition | undefined,
): Promise<Holdings> {
  return {
    partitions: own ? [partitions.public, own] : [partitions.public],
    upstreams: await mirror().upstreams(),
    engine: engine,
  };
}

/** How lost files are fetched again. */
export interface Fetchers {
  expectsAll?: boolean;
  copy(partition: Partition, address: Address, versions: string[]): Promise<void>;
  readDocs(partition: Partition, address: Address, version: string): Promise<unknown>;
}

/** A server leaves the code host to its crawler, if it has one. */
export const SERVER_FETCHERS: Fetchers = {
  async copy({ catalog }, address, versions) {
    for (const version of versions) catalog().wish?.(address, version);
  },
  readDocs: findDocs,
};

/** Everything that has stored files. The docs come last, since a module's are read from its kept archive. */
export function collectionsOf({ partitions, upstreams, engine }: Holdings, fetchers: Fetchers): Collection[] {
  const { expectsAll, copy, readDocs } = fetchers;
  const shared = partitions[0] as Partition;
  const { ports } = shared;
  return [
    ...partitions.map((one) => packageCollection(one, { expectsAll, copy: (...wish) => copy(one, ...wish) })),
    ...upstreams.map((upstream) => upstreamCollection(ports, upstream)),
    ...(engine ? [engineCollection(ports, engine)] : []),
    ...partitions.map((one) => docsCollection(one, { expectsAll, read: (...key) => readDocs(one, ...key) })),
    ...upstreams.map((upstream) => mirroredDocsCollection(shared, upstream)),
  ];
}
