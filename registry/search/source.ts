import type { SearchFilters } from "../domain/package-summary.ts";
import type { SearchMatch } from "../ports/search-index.ts";
import type { Reading } from "./read-query.ts";
import type { SearchHit } from "./search-packages.ts";

export interface SourceQuery extends Omit<SearchFilters, "within">, Pick<SearchMatch, "needs"> {
  reading: Reading;
  /** Words of the reading that no package has. */
  unknown?: readonly string[];
  limit: number;
  offset: number;
}

export interface Found {
  hits: SearchHit[];
  total: number;
  /** False until the index has been through all that the caller may see. */
  complete: boolean;
  /** The first of all the matches, whichever page was asked for. */
  best?: { score: number; missing: string[]; isPublic: boolean };
}

/** Packages that one caller may read. Nothing that it answers depends on any other package. */
export interface Source {
  find(query: SourceQuery): Promise<Found>;
  /** Whether any package matches each of the terms. */
  has(terms: SearchMatch["terms"]): Promise<boolean[]>;
  /** Its words that start with these letters, and how many packages have each. */
  words(initials: readonly string[]): Promise<[string, number][]>;
  /** The words that many packages have, if that is known without a query. The commonest come first. */
  commonWords?(): Promise<ReadonlyMap<string, number> | undefined>;
}
