import type { PackageSummary, SearchFilters } from "../domain/package-summary.ts";
import type { Term } from "../domain/search-words.ts";

export interface SearchEntry {
  path: string;
  /** A digest of everything that the entry was derived from. */
  stamp: string;
  summary: PackageSummary;
  /** One line for each resource or submodule: its page, a tab, and its name. */
  parts: string;
  /** When the docs of its newest version should be fetched, unless they are stored. */
  docsDueAt?: number;
}

/** How far the search index has followed the tree. */
export interface SearchProgress {
  /** The state of the sources that the pass under way, or else the last one, started from. */
  revision: string;
  /** The last path of the pass under way. */
  cursor?: string;
  /** Whether a pass has ever been finished. */
  complete: boolean;
  /** Of the stored census. */
  census?: { digest: string; packages: number };
  /** How many entries have changed since that was taken. */
  changes?: number;
}

export type CensusRow = Pick<PackageSummary, "address" | "versions" | "lineage">;

/** Figures over all packages, with the largest first. */
export interface StoredCensus {
  /** How many packages have a word in their name or system. */
  words: [string, number][];
  /** How many modules are for a system. */
  systems: [string, number][];
  /** How many namespaces have a `NAME`, or a `NAME/SYSTEM`. */
  names: [string, number][];
  /** How much a package has been forked, and all of a namespace's packages. */
  copied: [string, number][];
  namespaces: [string, number][];
}

export interface SearchMatch extends SearchFilters {
  terms: readonly Term[];
  /** How many of them a package must match, if not all. */
  needs?: "all-but-one" | "any";
  /** One of them must also be a whole word of its name. */
  inName?: boolean;
  /** Whether to leave out those that are listed by another address. */
  once?: boolean;
  /** Addresses to leave out. */
  except?: readonly string[];
}

export const COMPACTED_AT_ONCE = 1000;

/** Derived from the tree's index, crawl records and docs. Lists come with the highest ranked package first. */
export interface SearchIndex {
  find(match: SearchMatch, limit: number, offset?: number): Promise<PackageSummary[]>;
  count(match: SearchMatch): Promise<number>;
  summaries(paths: readonly string[]): Promise<Map<string, PackageSummary>>;
  /** By address. */
  parts(addresses: readonly string[]): Promise<Map<string, string>>;
  /** The indexed words that start with any of these letters, and how many packages have each. */
  words(initials: readonly string[], within?: SearchFilters["within"]): Promise<[string, number][]>;
  recentlyReleased(limit: number, within?: SearchFilters["within"]): Promise<PackageSummary[]>;
  needingDocs(now: number, limit: number): Promise<PackageSummary[]>;

  progress(): Promise<SearchProgress>;
  census(): Promise<StoredCensus | undefined>;
  /** The next packages, in the order of their addresses. */
  censusRows(after: string, limit: number): Promise<CensusRow[]>;
  /** The stamps of the paths after `after`, up to and including `last`. */
  stampsBetween(after: string, last: string, limit: number): Promise<Map<string, string>>;
  /** Merges the words of at least `COMPACTED_AT_ONCE` packages into one run, which makes queries quicker. */
  compact(): Promise<void>;
  /** All or nothing. */
  update(change: {
    put?: readonly SearchEntry[];
    remove?: readonly string[];
    progress?: SearchProgress;
    census?: StoredCensus;
  }): Promise<void>;
}
