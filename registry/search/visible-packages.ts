import { LRUCache } from "lru-cache";
import type { View } from "../auth/partitions.ts";
import { matchesAnyTarget } from "../domain/access/patterns.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { addressAt, packagePrefix } from "../domain/tree-paths.ts";
import type { TreeIndex } from "../ports/tree-index.ts";

const PACKAGES_REMEMBERED = 50_000;

export interface VisiblePackage {
  address: string;
  kind: Address["kind"];
  path: string;
  versions: number;
}

/** Whether a view shows a package, or all of a namespace. */
export function shows({ within }: View, target: string): boolean {
  return !within || matchesAnyTarget(within, target);
}

/** Whether the caller may read every public package, which a closed registry asks of those who submit. */
export function showsAllPublic(views: readonly View[]): boolean {
  return views.some(({ partition, within }) => !partition.ports.isPrivate && !within);
}

/** What the path of every package starts with that a grant's target covers. */
function pathPrefixes(pattern: string): string[] {
  const namespace = pattern.replace(/\*.*/, "").replace(/\/.*/, "");
  const isWhole = pattern === namespace || pattern.startsWith(`${namespace}/`);
  return (["provider", "module"] as const).map((kind) => packagePrefix(kind, isWhole ? `${namespace}/` : namespace));
}

/** A pattern such as `*-prod` reads every path of the index, and suggestions ask at each key press. */
const remembered = new WeakMap<TreeIndex, LRUCache<string, VisiblePackage[]>>();

/** The packages of a view that is limited to some targets, in path order. */
export async function visiblePackages(view: View): Promise<VisiblePackage[]> {
  const [index, within] = [await view.partition.index(), view.within ?? []];
  const cache =
    remembered.get(index) ??
    new LRUCache<string, VisiblePackage[]>({
      maxSize: PACKAGES_REMEMBERED,
      sizeCalculation: (packages, key) => packages.length + key.length,
    });
  remembered.set(index, cache);
  const key = [await index.generation(), ...within].join();
  const known = cache.get(key);
  if (known) return known;

  const packages = (await index.filesUnder(within.flatMap(pathPrefixes))).flatMap((file) => {
    const found = addressAt(file.path);
    const address = found && formatAddress(found);
    return address && shows(view, address) ? [{ ...file, address, kind: found.kind }] : [];
  });
  cache.set(key, packages);
  return packages;
}
