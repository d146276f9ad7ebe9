import { LRUCache } from "lru-cache";
import { RegistryError } from "../../../registry/domain/errors.ts";
import { LIMITS } from "../../../registry/domain/limits.ts";
import type { RepositoryName } from "../../../registry/domain/repository.ts";
import type { Log } from "../../../registry/ports/runtime.ts";
import { credentialsOf } from "./credentials.ts";
import { Downloads } from "./downloads.ts";
import { isFailure } from "./errors.ts";
import { areInHistory } from "./git-reach.ts";
import { type GitListing, listTagsWithGit } from "./git-refs.ts";
import type { Tag } from "./model.ts";
import { Prober } from "./probe.ts";
import { Quota } from "./quota.ts";
import { type ConditionalCache, RestApi } from "./rest.ts";
import type { GitHubSettings } from "./settings.ts";
import { type Connection, Transport } from "./transport.ts";
import { type Answered, type QuotaUse, type Spending, Usage } from "./usage.ts";

/** The number of releases, tags and repositories that conditional requests are kept for. */
const CACHED_ITEMS = 5000;

export interface SessionOptions extends QuotaUse {
  /** Files are fetched with the token. */
  readsPrivate?: boolean;
}

interface SessionParts {
  connection: Connection;
  cache: ConditionalCache;
  usage: Usage;
  readsPrivate?: boolean;
}

/** GitHub for one piece of work, which the signal can end and whose cost is counted. */
export class GitHubSession {
  readonly rest: RestApi;
  readonly prober: Prober;
  readonly downloads: Downloads;
  readonly hasCredentials: boolean;
  readonly settings: GitHubSettings;
  readonly quota: Quota;
  readonly spent: Spending;
  readonly #transport: Transport;
  readonly #parts: SessionParts;

  constructor(parts: SessionParts, signal: AbortSignal) {
    const { connection, cache, usage, readsPrivate } = parts;
    this.#parts = parts;
    this.#transport = new Transport(connection, usage, signal);
    this.rest = new RestApi(this.#transport, cache);
    this.prober = new Prober(this.#transport);
    this.downloads = new Downloads(
      this.#transport,
      readsPrivate && connection.credentials.present ? this.rest : undefined,
    );
    this.hasCredentials = connection.credentials.present;
    this.settings = connection.settings;
    this.quota = connection.quota;
    this.spent = this.#transport.spent;
  }

  /** For a part of the work that may be ended by itself. Its cost is counted here too. */
  part(signal: AbortSignal): GitHubSession {
    return new GitHubSession(this.#parts, signal);
  }

  get failuresInARow(): number {
    return this.#parts.usage.failuresInARow;
  }

  get answered(): Answered {
    return this.#parts.usage.answered;
  }

  get awaitedLimit(): string | undefined {
    return this.#parts.usage.awaitedLimit;
  }

  gitTags(repository: RepositoryName): Promise<GitListing> {
    return listTagsWithGit(this.#transport, repository);
  }

  gitBranches(repository: RepositoryName): Promise<GitListing> {
    return listTagsWithGit(this.#transport, repository, "refs/heads/");
  }

  areInHistory(
    repository: RepositoryName,
    commits: readonly string[],
    tips: readonly string[],
  ): Promise<boolean | undefined> {
    return areInHistory(this.#transport, repository, commits, tips);
  }

  /** Every tag of a repository that is known to exist: from git, which costs no quota, or else from the API. */
  async tags(repository: RepositoryName): Promise<Tag[]> {
    const listed = await this.gitTags(repository).catch((error: unknown) => {
      if (!isFailure(error, "refused", "flaky", "unreachable")) throw error;
      return "denied" as const;
    });
    const tags = Array.isArray(listed) ? listed : await this.rest.tags(repository);
    if (tags.length < LIMITS.tagsPerRepository) return tags;
    throw new RegistryError("too-large", `The repository has ${LIMITS.tagsPerRepository} tags or more. Delete some.`);
  }
}

/** One set of credentials, with its limits and caches. */
export class GitHub {
  readonly settings: GitHubSettings;
  readonly #connection: Connection;
  readonly #cache: ConditionalCache = new LRUCache({
    maxSize: CACHED_ITEMS,
    sizeCalculation: ({ value }) => 1 + (Array.isArray(value) ? value.length : 0),
  });

  constructor(settings: GitHubSettings, log: Log) {
    this.settings = settings;
    this.#connection = { settings, quota: new Quota(log), credentials: credentialsOf(settings) };
  }

  session(signal: AbortSignal = new AbortController().signal, options: SessionOptions = {}): GitHubSession {
    const { readsPrivate } = options;
    const parts = { connection: this.#connection, cache: this.#cache, usage: new Usage(options), readsPrivate };
    return new GitHubSession(parts, signal);
  }
}
