import type { Bytes } from "../../registry/domain/bytes.ts";
import type { GitRemote } from "../../registry/domain/git/protocol.ts";
import { formatRepository, type RepositoryName } from "../../registry/domain/repository.ts";
import type { ByteRange } from "../../registry/ports/blobs.ts";
import type { SweepSummary } from "../../registry/ports/crawl-store.ts";
import type { Account, HostedRelease, PackageKind, ProbeResult, Repository, RepositoryLookup, Tag } from "./model.ts";
import type { SourceSession } from "./session.ts";

// What the crawler needs from a code host. Git is enough for modules, and the rest is optional.
// A call that gets no answer to rely on throws a `SourceError`.

/** One configured code host, with its credentials, caches and quota. */
export interface Source {
  /** Its key in `FORGE_KINDS`. It also names the webhook's URL, as in /webhooks/github. */
  kind: string;
  /** For messages, such as "GitHub". */
  label: string;
  /** Without a final slash. A repository is at `url/owner/name`. */
  url: string;
  /** How long a request may stay silent, in milliseconds. */
  timeout: number;
  hasCredentials: boolean;
  /** A path of several segments may name a group. */
  hasNestedGroups?: boolean;
  /** Whether `.git` after a name can matter, so that the tree records it. */
  hasExactUrls?: boolean;
  /** The segments that name a repository or an account, of those that follow `url` in a page's or a clone's URL. */
  repositoryPath(segments: readonly string[]): readonly string[];
  /** The client counts its requests in the session, and stops them when the signal aborts. */
  connect(session: SourceSession, signal: AbortSignal): SourceClient;
  quota?: SourceQuota;
  /** Present if webhooks are on. Throws unless the host sent the request. Undefined for an event of no interest. */
  readWebhook?(request: WebhookRequest): Promise<RepositoryEvent | undefined>;
  /** The Authorization header with which the git program clones from it. */
  gitAuthorization?(): string | undefined;
}

/** The first is the default. It has the repositories whose host is not named, and the accounts behind namespaces. */
export type Sources = readonly [Source, ...Source[]];

export interface SourceQuota {
  /** What the host last said about each of its hourly limits. */
  state: SweepSummary["quota"];
  /** Whether too little is left to ask about a release every few seconds. */
  isScarce(): boolean;
  /** The time between sweeps of this cost that keeps them within a share of the quota. */
  periodFor(sweep: SweepCost, share: number): number;
}

export type SweepCost = Pick<SweepSummary, "points" | "restRequests" | "quota">;

export interface WebhookRequest {
  header(name: string): string | undefined;
  body(): Promise<Bytes>;
}

/** It only says where to look. Every fact is then read from the host. */
export interface RepositoryEvent {
  repository: RepositoryName & { id?: number };
  /** A new tag, whose release may still be uploading. */
  tag?: string;
}

export type Reader<T> = (content: ReadableStream<Uint8Array>) => Promise<T>;

export interface SourceClient {
  /** By name or by id. Follows a rename or a transfer. */
  repository(which: RepositoryName | number): Promise<RepositoryLookup>;
  git: Git;
  /**
   * A commit's or a ref's files as a tar.gz with one wrapper folder. `anonymously` asks as `tofu init` would. Without
   * it, the files come from git.
   */
  archive?<T>(repository: RepositoryName, ref: string, read: Reader<T>, options?: { anonymously: boolean }): Promise<T>;
  /** The host allows too few archives for a module's history, so the gate takes the files from git where it can. */
  hasScarceArchives?: boolean;
  /** Without it, the source has modules only. */
  releases?: Releases;
  /** Without it, a sweep asks git about each repository. */
  prober?: Prober;
  gitApi?: GitApi;
  accounts?: Accounts;
}

/** `denied` is git's 401. It means private, missing or throttled, and so proves nothing. */
export type GitListing = Tag[] | "missing" | "denied";

export interface GitLook {
  tags: GitListing;
  /** The clone URL that a permanent redirect led to. */
  movedTo?: string;
}

export interface Git {
  /** The tags, with or without the token, and what else the answer shows. */
  look(repository: RepositoryName, options: { anonymously: boolean }): Promise<GitLook>;
  tags(repository: RepositoryName): Promise<GitListing>;
  branches(repository: RepositoryName): Promise<GitListing>;
  /** For the files of a commit. */
  remote(repository: RepositoryName, options?: { anonymously: boolean }): GitRemote;
  /** Whether all the commits are in the history of the tips. Undefined when git cannot tell. */
  areInHistory(
    repository: RepositoryName,
    commits: readonly string[],
    tips: readonly string[],
  ): Promise<boolean | undefined>;
  /** Whether the host has the commit at all, even on no branch or tag. Undefined when git cannot tell. */
  hasCommit(repository: RepositoryName, commit: string): Promise<boolean | undefined>;
}

/** The host's API for git objects, which is asked where git gives no answer. */
export interface GitApi {
  tags(repository: RepositoryName): Promise<Tag[]>;
  hasCommit(repository: RepositoryName, commit: string): Promise<boolean>;
  /** The id of a commit's tree. */
  treeOf(repository: RepositoryName, commit: string): Promise<string | undefined>;
  /** The commit that an annotated tag's own id stands for, even if the tag was deleted. */
  commitOfTagObject(repository: RepositoryName, id: string): Promise<string | undefined>;
}

export type Listing<T> = { items: T[]; complete: boolean };

export interface Releases {
  /** Newest first. It is not `complete` past `maxPages`, or past the host's limit on listing. */
  list(repository: RepositoryName, maxPages?: number): Promise<Listing<HostedRelease>>;
  get(repository: RepositoryName, tag: string): Promise<HostedRelease | undefined>;
  /** Adds the sizes, digests and times that take requests of their own. It is asked about few releases in a visit. */
  describe?(repository: RepositoryName, release: HostedRelease): Promise<HostedRelease>;
  /** The tag and the file that a URL on this host names, if it does. For any other URL the tree records the tag. */
  assetAt?(url: string): { tag: string; name: string } | undefined;
  /** Fails if the file has another size than the one given. */
  download<T>(url: string, size: number | undefined, read: Reader<T>): Promise<T>;
  /** A part of a file of this size. Undefined if the host will only send the whole file. */
  downloadRange?(url: string, size: number, range: ByteRange): Promise<Uint8Array | undefined>;
}

export interface Accounts {
  /** A user, an organisation or a group. A nested group's login is its whole path. */
  account(login: string): Promise<Account | undefined>;
  /** With those of its nested groups. */
  repositoriesOf(account: Account): Promise<Repository[]>;
  /** Only the default source is asked. */
  isPublicMember?(organisation: string, login: string): Promise<boolean>;
}

/** The most repositories in one probe. On GitHub that many cost one point. */
export const PROBE_BATCH: Record<PackageKind, number> = { provider: 20, module: 100 };

/** A probe shows the assets of this many of the newest releases. */
export const PROBED_RELEASES = 3;

/** Told that these repositories take too long together, and how many of them fit one query: 0 for not even one. */
export type OnTooHeavy = (repositories: readonly RepositoryName[], fitting: number) => void;

/** Asks about many repositories in one request. */
export interface Prober {
  probe(kind: PackageKind, repositories: readonly RepositoryName[], onTooHeavy?: OnTooHeavy): Promise<ProbeResult[]>;
  /** Why the last probe gave no answer for some repository. Anyone may read it, so it must not quote the host. */
  lastFailure?: string;
}

/** As multiples of the timeout, so that one setting makes room for a slow network. A visit may wait out a quota. */
const DEADLINES = { visit: 360, docs: 30 };

export function deadlineOf({ timeout }: Source, work: keyof typeof DEADLINES): number {
  return DEADLINES[work] * timeout;
}

export function sourceHost({ url }: Source): string {
  return new URL(url).host;
}

export function urlOf({ url }: Pick<Source, "url">, repository: RepositoryName): string {
  return `${url}/${formatRepository(repository)}${repository.suffix ?? ""}`;
}

/** The crawler asks no host but a source's own, whatever URLs a file names. */
export function isOn(source: Pick<Source, "url">, url: string): boolean {
  return url.toLowerCase().startsWith(`${source.url.toLowerCase()}/`);
}
