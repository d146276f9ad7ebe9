/** How many requests may wait, in all and of one visitor. Stated in docs/reference/package-docs.md. */
export const MAX_DOCS_REQUESTS = 200;
export const MAX_VISITORS_REQUESTS = 10;

/** In place of a visitor, for what nobody asked for. */
export const THE_CRAWL = "crawl";
export const UNKNOWN_VISITOR = "unknown";

/** What the addresses of an upstream's records start with. No package's address does. */
export const mirroredDocsPrefix = (host: string): string => `@${host}/`;

export interface DocsKey {
  address: string;
  /** Canonical. */
  version: string;
}

export interface DocsRequest extends DocsKey {
  visitor: string;
}

/** What was fetched in one hour: for all readers, and for one visitor or for `THE_CRAWL`. */
export interface DocsSpending {
  /** Its start. */
  hour: number;
  readersBytes: number;
  ownBytes: number;
  ownFetches: number;
}

/** The last attempt to read one version's docs. */
export interface DocsRecord extends DocsKey {
  attemptedAt: number;
  /** What the attempt downloaded. */
  bytes: number;
  /** The hash of a `DocsManifest`: this attempt's, or else that of an earlier one. */
  manifest?: string;
  /** The kept file that the version's entry named as the source of its docs. */
  kept?: string;
  /** Set until the attempt has ended. */
  endsBy?: number;
  problem?: string;
  /** Whether the problem is the host's, and says nothing about the package. */
  isOutage?: boolean;
  hasNoSource?: boolean;
  failures?: number;
  retryAt?: number;
}

export interface DocsStore {
  get(key: DocsKey): Promise<DocsRecord | undefined>;
  /** Also removes a request for that version. */
  put(record: DocsRecord): Promise<void>;
  /** Removes one version's record, and not its files. */
  remove(key: DocsKey): Promise<void>;
  /** Removes a package's records, and not their files. */
  forget(address: string): Promise<void>;
  /** The versions of a package whose docs are stored. */
  storedVersions(address: string): Promise<string[]>;
  /** The packages that have stored docs, in order: the partition's own, or else that upstream's. */
  storedAddresses(upstream?: string): Promise<string[]>;
  /** When each package's docs were last attempted. */
  lastAttempts(addresses: readonly string[]): Promise<Map<string, number>>;
  /** When anything was last attempted, or 0. */
  lastAttempt(): Promise<number>;
  /** The last attempt after this time that downloaded something, or met an outage. None of an upstream's counts. */
  lastFetch(after: number): Promise<DocsRecord | undefined>;

  /** Counts one fetch, and forgets those that are over a day old. */
  spend(visitor: string, bytes: number, now: number): Promise<void>;
  /** The hours that start after this time, in order. */
  spending(visitor: string, after: number): Promise<DocsSpending[]>;

  /** Adds nothing when it is already asked for, or too many are. */
  request(request: DocsRequest): Promise<"added" | "known" | "full">;
  /** Those of the visitors who have had the fewest fetches come first, and then the oldest. */
  requests(limit: number): Promise<DocsRequest[]>;
  dropRequest(key: DocsKey): Promise<void>;
}
