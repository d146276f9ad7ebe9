import { type Address, parseAddress } from "../domain/address.ts";
import { aliasTarget } from "../domain/aliases.ts";
import { hasAuthorKey, type PackageSummary, type SearchFilters } from "../domain/package-summary.ts";
import { addressAt, packagePath } from "../domain/tree-paths.ts";
import type { Partition } from "../ports/partition.ts";
import type { Part } from "./parts.ts";
import { summarize } from "./summarize.ts";

export interface SearchHit extends PackageSummary {
  /** Its resources or submodules that match. */
  parts?: Part[];
  /** The words of the query that it lacks. */
  missing?: string[];
  private?: boolean;
  /** For a mirrored or imported package, whose address then starts with this host. */
  upstream?: string;
}

export const hitIn = ({ ports }: Partition, hit: SearchHit): SearchHit =>
  ports.isPrivate ? { ...hit, private: true } : hit;

/** The summaries of these paths: from the search index, or worked out now for those that it lacks. */
export async function summariesAt(partition: Partition, paths: readonly string[]): Promise<PackageSummary[]> {
  if (paths.length === 0) return [];
  const indexed = await (await partition.search()).summaries(paths);
  const summaries: PackageSummary[] = [];
  for (const path of new Set(paths)) {
    const address = addressAt(path);
    const summary =
      indexed.get(path) ?? (address && (await summarize(partition.catalog(), address, { namespaceSize: 1 })));
    if (summary) summaries.push(summary);
  }
  return summaries;
}

/** The search index follows the tree with a delay, in which it must not show a package that has become private. */
export async function stillInTree(partition: Partition, hits: PackageSummary[]): Promise<PackageSummary[]> {
  if (hits.length === 0 || !partition.isReady()) return hits;
  const pathOf = ({ address }: PackageSummary): string => packagePath(parseAddress(address));
  const gone = await (await partition.index()).absent(hits.map(pathOf));
  return hits.filter((hit) => !gone.includes(pathOf(hit)));
}

export function passes(summary: PackageSummary, filters: SearchFilters): boolean {
  const [namespace, , system] = summary.address.split("/");
  if (filters.within?.includes(summary.address) === false) return false;
  const facts = { kind: summary.kind, namespace, system, signed: hasAuthorKey(summary) };
  return (["kind", "namespace", "system", "signed"] as const).every(
    (name) => !filters[name] || filters[name] === facts[name],
  );
}

export async function pathAnswering(partition: Partition, address: Address | undefined): Promise<string[]> {
  if (address?.kind !== "provider") return address ? [packagePath(address)] : [];
  return [packagePath(aliasTarget(address, (await partition.catalog().index.settings()).aliases))];
}
