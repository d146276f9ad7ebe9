import type { PrivateView } from "../auth/partitions.ts";
import type { Partition } from "../ports/partition.ts";
import { type SearchQuery, type SearchResult, searchPackages } from "./search-packages.ts";

/** Searches all that one caller may see. Their private packages come first. */
export async function searchVisible(
  site: Partition,
  view: PrivateView | undefined,
  query: SearchQuery,
): Promise<SearchResult> {
  if (!view) return searchPackages(site, query);
  const own = await searchPackages(view.site, { ...query, within: view.within });
  const rest = { limit: query.limit - own.hits.length, offset: Math.max(0, query.offset - own.total) };
  const others = await searchPackages(site, { ...query, ...rest });
  return {
    hits: [...own.hits.map((hit) => ({ ...hit, private: true })), ...others.hits],
    total: own.total + others.total,
    complete: own.complete && others.complete,
  };
}
