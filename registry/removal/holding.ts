import { type Address, formatAddress } from "../domain/address.ts";
import type { PackageEdit } from "../domain/package-edit.ts";
import type { Mirror } from "../mirror/mirror.ts";
import type { Upstream } from "../mirror/upstream.ts";
import { editMirroredPackage } from "../mirror/upstream-tree.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { Partition } from "../ports/partition.ts";
import type { Tree } from "../ports/tree.ts";
import { editPackage } from "../tree/edit-tree.ts";

/** A tree, and the stores that only it and its state refer to: a partition's own, or an upstream's. */
export interface Holding {
  /** `public`, `private`, or an upstream's host. */
  name: string;
  /** The public one for an upstream. */
  partition: Partition;
  upstream?: Upstream;
  tree: Tree;
  /** By a name that lasts. */
  stores: ReadonlyMap<string, Blobs>;
  /** As the audit log names a package. */
  nameOf(address: Address): string;
  edit(address: Address, actor: string, change: (edit: PackageEdit) => void): Promise<unknown>;
}

export function holdingOf(partition: Partition, upstream?: Upstream): Holding {
  const { ports } = partition;
  if (!upstream) {
    const name = ports.isPrivate ? "private" : "public";
    return {
      name,
      partition,
      tree: ports.tree,
      stores: new Map([[name, ports.blobs]]),
      nameOf: formatAddress,
      edit: (address, actor, change) => editPackage(ports, address, { actor }, change),
    };
  }
  const { host, store } = upstream;
  return {
    name: host,
    partition,
    upstream,
    tree: store.tree,
    stores: new Map([
      [host, store.permanent],
      [`${host}/cache`, store.cache],
    ]),
    nameOf: (address) => upstream.nameOf(address),
    // A deletion adds nothing that was fetched with a token.
    edit: (address, actor, change) =>
      editMirroredPackage(ports, { ...store, needsToken: undefined }, address, actor, change),
  };
}

/** Those of these partitions, and of the mirror's upstreams. With a mirror, the public partition comes first. */
export async function holdingsIn(
  partitions: readonly [Partition, ...(Partition | undefined)[]],
  mirror?: Mirror,
): Promise<Holding[]> {
  const mirrored = ((await mirror?.upstreams(0)) ?? []).map((upstream) => holdingOf(partitions[0], upstream));
  return [...partitions.flatMap((partition) => (partition ? holdingOf(partition) : [])), ...mirrored];
}
