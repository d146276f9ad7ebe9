import type { PrivateView } from "../auth/partitions.ts";
import type { Partition } from "../ports/partition.ts";
import { type SearchQuery, type SearchResult, searchPackages } from "./search-packages.ts";

/** Searches all that one caller may see. Their private packages come first. */
export async function searchVisible(
  partition: Partition,
  view: PrivateView | undefined,
  query: SearchQuery,
): Promise<SearchResult> {
  if (!view) return searchPackages(partition, query);
  const own = await searchPackages(view.partition, { ...query, within: view.within });
  const rest = { limit: query.limit - own.hits.length, offset: Math.max(0, query.offset - own.total) };
  const others = await searchPackages(partition, { ...query, ...rest });
  return {
    hits: [...own.hits.map((hit) => ({ ...hit, private: true })), ...others.hits],
    total: own.total + others.total,
    complete: own.complete && others.complete,
  };
}
