import type { CrawlTasks } from "./crawl-tasks.ts";

/** What the crawler remembers about one package. Losing it costs requests, and nothing that is served. */
export interface CrawlRecord {
  address: string;
  /** When its host last answered for it. */
  checkedAt?: number;
  /** When its tags and releases were last read in full, or that last failed. */
  visitedAt?: number;
  auditedAt?: number;
  /** When its repository was last pushed to. */
  activeAt?: number;
  /** Why the last attempt failed, if it did. */
  problem?: string;
  failingSince?: number;
  /** Whether that problem is that its host no longer shows the repository. */
  isGone?: true;
  /** Whether the audit log has that failure. */
  isFailureLogged?: true;
  /** When it needs a visit even if nothing seems to have changed. */
  retryAt?: number;
  /** A digest of its repository, keys and file at the last complete visit. */
  fingerprint?: string;
  repositoryId?: number;
  description?: string;
  stars?: number;
  probeLimit?: ProbeLimit;
  memory?: CrawlMemory;
}

/** Set after a query about the repository has timed out. */
export interface ProbeLimit {
  /** The most repositories in a query that includes it. With 0 it is asked about through git. */
  size: number;
  until: number;
  timeouts: number;
}

/** Ends the drift of a version that no longer installs from its host. */
export const ONLY_KEPT = "The kept copy is served.";

export interface BackOff {
  /** A digest of what the result rested on. */
  inputs: string;
  attempts: number;
  retryAt: number;
}

export interface CrawlMemory {
  /** A digest of the keys at the last complete visit. */
  keys?: string;
  /** A digest of each listed version's assets, or its commit, when they were last found good, by version. */
  assets?: Record<string, string>;
  /** The back-off of refused versions. */
  refusals?: Record<string, BackOff>;
  /** The back-off of new versions whose files did not download. */
  failures?: Record<string, BackOff & { message: string }>;
  /** A module's commits of which no copy can be made. A wish for one is dropped, and only an audit tries again. */
  uncopyable?: string[];
  /** New versions that wait to be checked. */
  backlog?: string[];
  /** When the next of a provider's waiting releases may be downloaded. */
  backlogPausedUntil?: number;
  /** The version that the background audit took last. It goes on below that one. */
  lastAudited?: string;
  /** What has changed on its host about versions that are still served, by version. */
  drift?: Record<string, string>;
  /** The last of the tags that are no version. */
  ignoredTags?: string[];
}

export interface SweepSummary {
  startedAt: number;
  milliseconds: number;
  packages: number;
  /** Not reached before the time was up. */
  skipped: number;
  visited: number;
  added: number;
  /** New versions that wait for approval. */
  held?: number;
  refused: number;
  withdrawn: number;
  failed: number;
  /** Packages that GraphQL gave no answer for, and that git was asked about. */
  fallbacks?: number;
  /** Why the sweep as a whole failed, if it did. */
  problem?: string;
  requests: number;
  restRequests: number;
  points: number;
  /** The longest time from a new release's last upload to its listing. */
  lagMilliseconds?: number;
  /** The default source's. */
  quota: Record<string, { limit: number; remaining: number; resetAt: number }>;
  /** Those that were asked anything. */
  hosts?: HostSweep[];
}

/** One code host's part of a sweep. */
export interface HostSweep
  extends Pick<SweepSummary, "requests" | "restRequests" | "points" | "quota">,
    Partial<Failure> {
  host: string;
  kind: string;
  /** It has the packages whose files name no host. */
  isDefault: boolean;
}

export interface Failure {
  /** One of a few words, for metrics. */
  cause: string;
  problem: string;
}

/** Something that keeps going wrong: with the crawl as a whole, or with the docs of a package's latest version. */
export interface CrawlProblem extends Failure {
  task: "sweep" | "rate-limit" | "graphql" | "keep" | "docs";
  since: number;
  address?: string;
  version?: string;
  /** It is the private registry's, repeated here so that one health page and one set of metrics show all. */
  isPrivate?: boolean;
}

/** A request to look at one package now, from a webhook or a person. */
export interface CrawlRequest {
  address: string;
  dueAt: number;
  /** Grows with each new request, so that one that arrives during a visit is not lost. */
  serial: number;
  /** The releases whose assets are awaited, and for how long. */
  tags?: string[];
  awaitUntil?: number;
}

export type CrawlSchedule = Pick<CrawlRecord, "address" | "checkedAt" | "visitedAt" | "auditedAt" | "activeAt">;

export interface CrawlStore {
  get(addresses: readonly string[]): Promise<Map<string, CrawlRecord>>;
  put(records: readonly CrawlRecord[]): Promise<void>;
  /** Notes that nothing was new for these packages. */
  markChecked(addresses: readonly string[], checkedAt: number): Promise<void>;
  /** Drops the records of packages that are no longer watched. */
  forget(addresses: readonly string[]): Promise<void>;
  schedule(): Promise<CrawlSchedule[]>;
  ofRepositories(repositoryIds: readonly number[]): Promise<{ address: string; repositoryId: number }[]>;

  /** Requests for one package coalesce into one, which awaits all of their tags. */
  request(request: Omit<CrawlRequest, "serial" | "tags"> & { tag?: string }): Promise<void>;
  dueRequests(now: number, limit: number): Promise<CrawlRequest[]>;
  /** Removes the request, or moves it to `dueAt`. Does nothing if a newer one has replaced it. */
  settle(request: CrawlRequest, dueAt?: number): Promise<void>;

  tasks: CrawlTasks;

  recordSweep(summary: SweepSummary): Promise<void>;
  /** Newest first. */
  recentSweeps(limit: number): Promise<SweepSummary[]>;
  /** The newest that did not fail. */
  lastSweep(): Promise<SweepSummary | undefined>;

  /** While a task's problem lasts, its first `since` stays. Returns whether the problem is news. */
  reportProblem(problem: CrawlProblem): Promise<boolean>;
  clearProblem(task: CrawlProblem["task"], of?: Pick<CrawlProblem, "address" | "isPrivate">): Promise<void>;
  /** Those of the crawl as a whole, and those of one package. */
  problems(address?: string): Promise<CrawlProblem[]>;
  /** Oldest first. */
  failingDocs(limit: number): Promise<CrawlProblem[]>;
  /** By address. With prefixes, only those whose address starts with one. */
  failing(limit: number, prefixes?: readonly string[]): Promise<{ address: string; problem: string; since?: number }[]>;
  health(): Promise<{ failing: number; failingDocs: number; queued: number; oldestCheckAt?: number }>;
}
