import { type Address, addressOf, formatAddress, type Name } from "../../registry/domain/address.ts";
import { DAY } from "../../registry/domain/time.ts";
import { addressAt, packagePath, packagePrefix, treeFileAt } from "../../registry/domain/tree-paths.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import { listAll, type Tree } from "../../registry/ports/tree.ts";
import type { PackageKind } from "../sources/model.ts";
import { PROBE_BATCH } from "../sources/source.ts";

/** Every package is read in full at least once in this many sweeps, which finds what no probe shows. */
export const ROTATION_SWEEPS = 400;
/** About how many requests a full visit takes. */
const VISIT_COST: Record<PackageKind, number> = { provider: 3, module: 1 };
const BUSY_WITHIN = 7 * DAY;
/** With no token and this few providers, the hourly 60 requests are enough to visit each at every sweep. */
const FEW_PROVIDERS = 5;

export interface SweepFilter {
  /** Prefixes of the namespaces to sweep. */
  providerNamespace?: string;
  moduleNamespace?: string;
  /** Packages to leave out, because an earlier sweep's visit to them is still under way. */
  underWay?: ReadonlySet<string>;
}

export interface PlannedPackage {
  address: Address;
  /** It is visited whatever its probe shows. */
  rotate: boolean;
}

export interface Batch {
  kind: PackageKind;
  packages: PlannedPackage[];
}

interface Ranked extends PlannedPackage {
  rank: number;
  visitedAt: number;
}

export function isInFilter({ kind, namespace }: Pick<Address, "kind" | "namespace">, filter: SweepFilter): boolean {
  return namespace.startsWith(filter[`${kind}Namespace`]?.toLowerCase() ?? "");
}

/** Those that have a file, which says whether their owner is watched as a whole. */
export async function namespacesIn(tree: Tree, filter: SweepFilter): Promise<Name[]> {
  return (await listAll(tree, "namespaces/"))
    .map(({ path }) => treeFileAt(path))
    .flatMap((file) => (file?.kind === "namespace" ? [file.namespace] : []))
    .filter((namespace) => (["provider", "module"] as const).some((kind) => isInFilter({ kind, namespace }, filter)));
}

async function watchedPackages({ tree, log }: Ports, prefixes: readonly string[]): Promise<Address[]> {
  const addresses: Address[] = [];
  for (const prefix of prefixes) {
    for await (const batch of tree.list(prefix)) {
      for (const { path, unreadable } of batch) {
        if (unreadable) log.error(`${path} cannot be listed: ${unreadable}`, { path });
        const address = addressAt(path);
        if (address) addresses.push(address);
      }
    }
  }
  return addresses;
}

/** A package whose file was deleted would count as failing or overdue for ever. */
async function forgetUnwatched(ports: Ports, unseen: Iterable<string>, prefixes: readonly string[]): Promise<void> {
  const gone: string[] = [];
  for (const name of unseen) {
    const address = addressOf(name);
    const path = address && packagePath(address);
    if (!path || !prefixes.some((prefix) => path.startsWith(prefix))) continue;
    if (!(await ports.tree.read(path).catch(() => true))) gone.push(name);
  }
  await ports.crawlStore.forget(gone);
}

function markRotation(packages: readonly Ranked[]): void {
  const costOf = ({ address }: Ranked): number => VISIT_COST[address.kind];
  let budget = packages.reduce((total, planned) => total + costOf(planned), 0) / ROTATION_SWEEPS;
  for (const planned of packages.toSorted((a, b) => a.visitedAt - b.visitedAt)) {
    if (budget <= 0) return;
    planned.rotate = true;
    budget -= costOf(planned);
  }
}

/** Batches of one kind each, in the order of their first packages. */
export function batchesOf(packages: readonly PlannedPackage[]): Batch[] {
  const batches: Batch[] = [];
  const open: Partial<Record<PackageKind, Batch>> = {};
  for (const { address, rotate } of packages) {
    const { kind } = address;
    let batch = open[kind];
    if (!batch || batch.packages.length === PROBE_BATCH[kind]) {
      batch = open[kind] = { kind, packages: [] };
      batches.push(batch);
    }
    batch.packages.push({ address, rotate });
  }
  return batches;
}

/**
 * The batches of one sweep. Packages never checked come first, then busy ones, then those that have
 * waited longest, so that a sweep that is cut short is continued by the next.
 */
export async function planSweep(ports: Ports, filter: SweepFilter, hasCredentials: boolean): Promise<Batch[]> {
  const now = ports.clock.now();
  const schedule = new Map((await ports.crawlStore.schedule()).map((entry) => [entry.address, entry]));
  const prefixes = [
    packagePrefix("provider", filter.providerNamespace),
    packagePrefix("module", filter.moduleNamespace),
  ];
  const watched = (await watchedPackages(ports, prefixes)).map((address): Ranked => {
    const { checkedAt = 0, visitedAt = 0, activeAt = 0 } = schedule.get(formatAddress(address)) ?? {};
    schedule.delete(formatAddress(address));
    // A busy repository counts as having waited ten times as long.
    const triedAt = Math.max(checkedAt, visitedAt);
    const waited = (now - triedAt) * (triedAt > 0 && now - activeAt < BUSY_WITHIN ? 10 : 1);
    return { address, rotate: false, rank: -waited, visitedAt };
  });
  await forgetUnwatched(ports, schedule.keys(), prefixes);
  const packages = watched.filter(({ address }) => !filter.underWay?.has(formatAddress(address)));
  markRotation(packages);
  packages.sort((a, b) => a.rank - b.rank);
  const providers = packages.filter(({ address }) => address.kind === "provider");
  if (!hasCredentials && providers.length <= FEW_PROVIDERS) for (const planned of providers) planned.rotate = true;
  return batchesOf(packages);
}
