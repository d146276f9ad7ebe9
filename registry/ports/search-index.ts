import type { PackageSummary, SearchFilters } from "../domain/package-summary.ts";

export interface SearchEntry {
  path: string;
  /** A digest of everything that the entry was derived from. */
  stamp: string;
  summary: PackageSummary;
  /** One line for each resource: its docs page, a tab, and its name. */
  resources: string;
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
}

export interface SearchMatch extends SearchFilters {
  /** Each must start some word of a package. */
  terms: readonly string[];
  /** One of them must also be a whole word of its name. */
  inName?: boolean;
  /** Addresses to leave out. */
  except?: readonly string[];
}

/** Derived from the tree's index, crawl records and docs. Lists come with the highest ranked package first. */
export interface SearchIndex {
  find(match: SearchMatch, limit: number, offset?: number): Promise<PackageSummary[]>;
  count(match: SearchMatch): Promise<number>;
  summaries(paths: readonly string[]): Promise<Map<string, PackageSummary>>;
  /** By address, for those that have any. */
  resources(addresses: readonly string[]): Promise<Map<string, string>>;
  recentlyReleased(limit: number, within?: SearchFilters["within"]): Promise<PackageSummary[]>;
  needingDocs(now: number, limit: number): Promise<PackageSummary[]>;

  progress(): Promise<SearchProgress>;
  /** The stamps of the paths after `after`, up to and including `last`. */
  stampsBetween(after: string, last: string, limit: number): Promise<Map<string, string>>;
  /** All or nothing. */
  update(change: {
    put?: readonly SearchEntry[];
    remove?: readonly string[];
    progress?: SearchProgress;
  }): Promise<void>;
}
