/** How many requests may wait. Stated in docs/reference/package-docs.md. */
export const MAX_DOCS_REQUESTS = 200;

export interface DocsKey {
  address: string;
  /** Canonical. */
  version: string;
}

/** The last attempt to read one version's docs. */
export interface DocsRecord extends DocsKey {
  attemptedAt: number;
  /** What the attempt downloaded. */
  bytes: number;
  /** The hash of a `DocsManifest`, if the attempt succeeded. */
  manifest?: string;
  problem?: string;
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
  /** The packages that have stored docs, in order. */
  storedAddresses(): Promise<string[]>;
  /** When each package's docs were last attempted. */
  lastAttempts(addresses: readonly string[]): Promise<Map<string, number>>;
  /** When anything was last attempted, or 0. */
  lastAttempt(): Promise<number>;
  bytesSince(time: number): Promise<number>;

  /** Does nothing when it is already asked for, or too many are. */
  request(key: DocsKey): Promise<void>;
  /** Oldest first. */
  requests(limit: number): Promise<DocsKey[]>;
  dropRequest(key: DocsKey): Promise<void>;
}
