import type { View } from "../auth/partitions.ts";
import { nameOf, providerAddress } from "../domain/address.ts";
import type { PackageSummary } from "../domain/package-summary.ts";
import { indexedWords, matchesTerm } from "../domain/search-words.ts";
import { packagePrefix } from "../domain/tree-paths.ts";
import type { Partition } from "../ports/partition.ts";
import type { SearchIndex } from "../ports/search-index.ts";
import { type Census, censusOf } from "./census.ts";
import type { Reading } from "./read-query.ts";
import { pathAnswering, summariesAt } from "./search-packages.ts";
import { type VisiblePackage, visiblePackages } from "./visible-packages.ts";

const GUESSES = 8;

/** What one caller may search in one partition. */
export interface Scope {
  partition: Partition;
  search: SearchIndex;
  visible?: VisiblePackage[];
  within?: string[];
  /** Only for someone who may read every package that it counts. */
  census?: Census;
  complete: boolean;
}

export async function scopeOf(view: View): Promise<Scope> {
  const { partition } = view;
  const visible = view.within && (await visiblePackages(view));
  const within = visible?.map(({ address }) => address);
  const search = await partition.search();
  const progress = await search.progress();
  const complete =
    progress.complete || (within !== undefined && (await search.count({ terms: [], within })) === within.length);
  return {
    partition,
    search,
    visible,
    within,
    complete,
    census: within ? undefined : await censusOf(search, progress),
  };
}

/** What the tree's own index can find while the search index is being built: namespaces, and default providers. */
async function guessedPaths(partition: Partition, { terms }: Reading): Promise<string[]> {
  const index = await partition.index();
  const { aliases } = await index.settings();
  const paths: string[] = [];
  for (const { word } of terms.slice(0, 2).filter((term) => nameOf(term.word))) {
    for (const namespace of [word, ...Object.keys(aliases.owners).slice(0, GUESSES)]) {
      paths.push(...(await pathAnswering(partition, providerAddress(namespace, word))));
    }
    for (const kind of ["provider", "module"] as const)
      paths.push(...(await index.pathsUnder(packagePrefix(kind, word), { limit: GUESSES })));
  }
  return paths;
}

/** Matches that a search index which is not complete may lack. */
export async function guesses({ partition, visible }: Scope, reading: Reading): Promise<PackageSummary[]> {
  const matches = (found: { address: string }): boolean =>
    reading.terms.every(({ spellings }) => matchesTerm(indexedWords(found), spellings));
  const named = visible?.filter(matches).slice(0, GUESSES);
  const paths = named?.map(({ path }) => path) ?? (await guessedPaths(partition, reading));
  return (await summariesAt(partition, paths)).filter(matches);
}
