/** Whose figures they are. */
export interface CountedPackage {
  /** The upstream's, or "" for this registry's own package. */
  host: string;
  address: string;
}

/** One caller's downloads of one version on one day. */
export interface DownloadCount extends CountedPackage {
  /** By UTC, as 2026-01-31. */
  day: string;
  /** Canonical. */
  version: string;
  /** "" for all who sent no credential. */
  caller: string;
  downloads: number;
  lastAt: number;
}

/** A count with the number of times that it has changed partitions, which keeps it apart from those made there. */
export type MovingCount = DownloadCount & { moves: number };

export type DayCount = Pick<DownloadCount, "day" | "version" | "downloads" | "lastAt"> & { anonymous: number };
export type CallerCount = Pick<DownloadCount, "caller" | "version" | "downloads" | "lastAt">;

export interface DownloadStore {
  /** Adds them to what is stored, all or nothing. */
  add(counts: readonly DownloadCount[]): Promise<void>;
  byDay(of: CountedPackage, days: readonly string[]): Promise<DayCount[]>;
  /** Without the anonymous downloads. */
  byCaller(of: CountedPackage, days: readonly string[], versions: readonly string[]): Promise<CallerCount[]>;
  /** The first day that was counted and is still kept. Undefined while counting is off. */
  countedSince(): Promise<string | undefined>;
  /** Records the first day to keep, or with none that counting is off. */
  keepFrom(day: string | undefined, today: string): Promise<void>;
  /** Removes up to `limit` counts, and returns whether there were any. */
  removeBefore(day: string, limit: number): Promise<boolean>;
  /** The first counts of a namespace's own packages. */
  ofNamespace(namespace: string, limit: number): Promise<MovingCount[]>;
  /** Stores another partition's counts. Storing one again changes nothing. */
  receive(counts: readonly MovingCount[]): Promise<void>;
  /** Removes what `ofNamespace` gives, up to and including this count. */
  removeThrough(namespace: string, last: MovingCount): Promise<void>;
}
