import type { View } from "../auth/partitions.ts";
import { type Address, addressOf, nameOf, parseAddress, providerAddress } from "../domain/address.ts";
import { aliasTarget } from "../domain/aliases.ts";
import { hasAuthorKey, type PackageSummary, type SearchFilters } from "../domain/package-summary.ts";
import { addressAt, packagePath, packagePrefix } from "../domain/tree-paths.ts";
import type { Partition } from "../ports/partition.ts";
import type { SearchMatch } from "../ports/search-index.ts";
import {
  bareQuery,
  matchingResources,
  type ResourceHit,
  scoreOf,
  termsBeyond,
  termsOf,
  withoutClientNames,
} from "./ranking.ts";
import { summarize } from "./summarize.ts";
import { type VisiblePackage, visiblePackages } from "./visible-packages.ts";

/** How many of the highest ranked matches, and of the highest ranked matches by name, are ranked against the query. */
const RANKED = 40;
const RESOURCES_SHOWN = 4;
const GUESSES = 8;

export interface SearchQuery extends Omit<SearchFilters, "within"> {
  text: string;
  limit: number;
  offset: number;
}

export interface SearchHit extends PackageSummary {
  resources?: ResourceHit[];
  private?: boolean;
  /** For a mirrored or imported package, whose address then starts with this host. It has no page. */
  upstream?: string;
}

export interface SearchResult {
  hits: SearchHit[];
  total: number;
  /** False until the index has been through all that the caller may see. */
  complete: boolean;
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

/** What the tree's own index can find while the search index is being built: namespaces, and default providers. */
async function guessedPaths(partition: Partition, terms: string[]): Promise<string[]> {
  const index = await partition.index();
  const { aliases } = await index.settings();
  const paths: string[] = [];
  for (const term of terms.slice(0, 2).filter((text) => nameOf(text))) {
    for (const namespace of [term, ...Object.keys(aliases.owners).slice(0, GUESSES)]) {
      paths.push(...(await pathAnswering(partition, providerAddress(namespace, term))));
    }
    for (const kind of ["provider", "module"] as const)
      paths.push(...(await index.pathsUnder(packagePrefix(kind, term), { limit: GUESSES })));
  }
  return paths;
}

/** The same for someone who sees only these packages. */
function pathsNamed(packages: readonly VisiblePackage[], terms: string[]): string[] {
  const named = packages.filter(({ address }) => termsBeyond(address, terms).length === 0);
  return named.slice(0, GUESSES).map(({ path }) => path);
}

async function withResources(partition: Partition, hits: PackageSummary[], terms: string[]): Promise<SearchHit[]> {
  const unexplained = hits.filter(({ kind, address }) => kind === "provider" && termsBeyond(address, terms).length > 0);
  if (unexplained.length === 0) return hits;
  const lists = await (await partition.search()).resources(unexplained.map(({ address }) => address));
  return hits.map((hit) => {
    const lines = lists.get(hit.address);
    return lines
      ? { ...hit, resources: matchingResources(lines, termsBeyond(hit.address, terms), RESOURCES_SHOWN) }
      : hit;
  });
}

/** Any text is a query, and none lists everything. The best matches come first, and the rest follow by weight. */
async function searchPackages(view: View, { text, limit, offset, ...wanted }: SearchQuery): Promise<SearchResult> {
  const { partition } = view;
  const visible = view.within && (await visiblePackages(view));
  if (visible?.length === 0) return { hits: [], total: 0, complete: true };
  const within = visible?.map(({ address }) => address);
  const filters = { ...wanted, within };
  const search = await partition.search();
  const complete =
    (await search.progress()).complete ||
    (within !== undefined && (await search.count({ terms: [], within })) === within.length);
  const typed = termsOf(text);
  const terms = withoutClientNames(typed);
  if (terms.length === 0 && text.trim() !== "") return { hits: [], total: 0, complete };
  const match: SearchMatch = { ...filters, terms };
  const highestRanked = await search.find(match, RANKED);
  const hasMore = highestRanked.length === RANKED;
  const named = hasMore && terms.length > 0 ? await search.find({ ...match, inName: true }, RANKED) : [];
  const exact = await summariesAt(partition, await pathAnswering(partition, addressOf(bareQuery(text))));
  const guessed = complete
    ? []
    : await summariesAt(partition, visible ? pathsNamed(visible, terms) : await guessedPaths(partition, terms));

  const candidates = [
    ...guessed.filter(({ address }) => termsBeyond(address, terms).length === 0),
    ...highestRanked,
    ...named,
  ];
  const ranked = candidates
    .map((summary) => ({
      summary,
      score: scoreOf(within ? { ...summary, weight: summary.ownWeight } : summary, typed),
    }))
    .sort((a, b) => b.score - a.score)
    .map(({ summary }) => summary);
  const byAddress = new Map(
    [...exact, ...ranked].filter((hit) => passes(hit, filters)).map((hit) => [hit.address, hit]),
  );
  const head = [...byAddress.values()];
  const hits = head.slice(offset, offset + limit);
  const rest = { ...match, except: [...byAddress.keys()] };
  if (hasMore && hits.length < limit)
    hits.push(...(await search.find(rest, limit - hits.length, Math.max(0, offset - head.length))));
  const total = hasMore ? Math.max(head.length, await search.count(match)) : head.length;
  const present = await stillInTree(partition, hits);
  return {
    hits: await withResources(partition, present, terms),
    total: total - hits.length + present.length,
    complete,
  };
}

/** Searches something that is no partition. */
export type Search = (query: SearchQuery) => Promise<SearchResult>;

/** Searches each view and then `others`, and lists the hits in that order. */
export async function searchViews(views: readonly View[], query: SearchQuery, others?: Search): Promise<SearchResult> {
  const all: SearchResult = { hits: [], total: 0, complete: true };
  const searches = views.map(
    (view): Search =>
      async (rest) => {
        const found = await searchPackages(view, rest);
        return { ...found, hits: found.hits.map((hit) => hitIn(view.partition, hit)) };
      },
  );
  for (const search of others ? [...searches, others] : searches) {
    const rest = { limit: query.limit - all.hits.length, offset: Math.max(0, query.offset - all.total) };
    const { hits, total, complete } = await search({ ...query, ...rest });
    all.hits.push(...hits);
    all.total += total;
    all.complete &&= complete;
  }
  return all;
}
