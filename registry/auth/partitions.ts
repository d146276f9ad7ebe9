import { WishList } from "../catalog/wish-list.ts";
import { EVERYTHING, namespaceOf, type Principal, targetsOf } from "../domain/access/grants.ts";
import type { Address, Name } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { packagePath } from "../domain/tree-paths.ts";
import type { Catalog, Partition, PartitionAdapters } from "../ports/partition.ts";
import type { Tree } from "../ports/tree.ts";
import type { IndexReader } from "../ports/tree-index.ts";
import { currentReader, indexedPackage } from "../tree/read-index.ts";
import { permits } from "./permissions.ts";
import type { Privacy } from "./privacy.ts";
import { privateIndexView, publicIndexView } from "./views.ts";

/** What decides which partition a write goes to. It is read afresh for each write. */
export interface Placement {
  /** With any files under a private namespace's name. */
  publicTree: Tree;
  /** Undefined while nothing is private. */
  privateTree: Tree | undefined;
  privateNamespaces: ReadonlySet<Name>;
}

/** Whether a package, or a namespace's keys and settings, belong in the private tree. `isNewPrivate` decides for a package in neither. */
export async function belongsInPrivate(
  placement: Placement,
  target: Address | Name,
  isNewPrivate = false,
): Promise<boolean> {
  if (placement.privateNamespaces.has(namespaceOf(target))) return true;
  if (typeof target === "string") return false;
  if (await placement.privateTree?.read(packagePath(target))) return true;
  return isNewPrivate && !(await placement.publicTree.read(packagePath(target)));
}

/** The part of a partition that one caller may see. */
export interface View {
  partition: Partition;
  /** Grants' targets, which `matchesTarget` reads. Undefined for all of it. */
  within?: readonly string[];
}

export interface PartitionSources {
  public: PartitionAdapters;
  storedPublicTree: Placement["publicTree"];
  /** Undefined while nothing is private. Without `create`, it must not make one. */
  private(privacy: Privacy, create: boolean): Promise<PartitionAdapters | undefined>;
}

type Shared = Omit<Catalog, "index" | "blobs" | "wish"> &
  Pick<Partition, "docsBudget" | "fetchesLatestDocs" | "docsWait"> & { keepArchives: boolean };

/** The two partitions, and which of them a request goes to. */
export class Partitions {
  readonly public: Partition;
  /** With any packages that the public tree has under a private namespace's name. */
  readonly #publicIndex: () => IndexReader;
  #private: Partition | undefined;

  constructor(
    private readonly sources: PartitionSources,
    readonly privacy: Privacy,
    private readonly shared: Shared,
  ) {
    this.#publicIndex = currentReader(sources.public);
    this.public = this.#partitionOf(sources.public, () => publicIndexView(this.#publicIndex(), privacy));
  }

  /** The private partition, if anything has needed it yet. */
  get openedPrivate(): Partition | undefined {
    return this.#private;
  }

  /** Undefined while nothing is private. */
  async private({ create = false } = {}): Promise<Partition | undefined> {
    const adapters = await this.sources.private(this.privacy, create);
    if (!adapters || this.#private) return this.#private;
    const own = currentReader(adapters);
    this.#private = this.#partitionOf(adapters, () => privateIndexView(own(), this.#publicIndex(), this.privacy));
    return this.#private;
  }

  async requirePrivate(): Promise<Partition> {
    const partition = await this.private({ create: true });
    if (partition) return partition;
    throw new RegistryError(
      "conflict",
      "This deployment has no storage for private packages. See docs/operating/private.md.",
    );
  }

  /**
   * Whoever may not read a private target gets the public partition, which answers as for any missing one.
   * The permission is checked first, so that not even the time taken says whether the target exists.
   */
  async forReading(principal: Principal | undefined, target: Address | Name): Promise<Partition> {
    const partition = permits(principal, "read", target) && (await this.private());
    if (!partition) return this.public;
    if (await this.privacy.has(namespaceOf(target))) return partition;
    if (typeof target === "string") return this.public;
    const { index } = partition.catalog();
    // A private package whose file is invalid must not give way to a public one of its name.
    return (await indexedPackage(index, target)) || (await index.problem(target)) ? partition : this.public;
  }

  async forPublishing(address: Address): Promise<Partition> {
    const placement = await this.placement();
    return (await belongsInPrivate(placement, address, this.privacy.wasClosed)) ? this.requirePrivate() : this.public;
  }

  async placement(): Promise<Placement> {
    const privateTree = (await this.private())?.ports.tree;
    return {
      publicTree: this.sources.storedPublicTree,
      privateTree,
      privateNamespaces: (await this.privacy.read()).namespaces,
    };
  }

  /** All that a caller may see: any private packages, and then the public ones. */
  async viewsFor(principal: Principal | undefined): Promise<View[]> {
    const targets = targetsOf(principal?.grants ?? [], "read");
    const within = targets.includes(EVERYTHING) ? undefined : targets;
    const own = targets.length > 0 && (await this.private());
    const shared = { partition: this.public, within: (await this.privacy.isClosed()) ? within : undefined };
    return own ? [{ partition: own, within }, shared] : [shared];
  }

  #partitionOf(adapters: PartitionAdapters, index: () => IndexReader): Partition {
    const { docsBudget, fetchesLatestDocs, docsWait, keepArchives, ...shared } = this.shared;
    const { ports } = adapters;
    const wishes = new WishList(ports);
    const wish = keepArchives ? wishes.add : undefined;
    return {
      ...adapters,
      docsBudget,
      fetchesLatestDocs,
      docsWait,
      wishes,
      catalog: () => ({ ...shared, index: index(), blobs: ports.blobs, wish }),
    };
  }
}
