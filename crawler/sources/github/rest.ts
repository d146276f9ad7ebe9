import { Octokit } from "@octokit/rest";
import type { LRUCache } from "lru-cache";
import type { RepositoryName } from "../../../registry/domain/repository.ts";
import { GatewayTimeout, GitHubError } from "./errors.ts";
import {
  type Account,
  type FullRepository,
  type HostedRelease,
  type RepositoryLookup,
  sha256Of,
  type Tag,
} from "./model.ts";
import { bodyOf, type Transport } from "./transport.ts";

const PER_PAGE = 100;
/** GitHub answers 422 past a thousand releases. */
const MAX_RELEASE_PAGES = 10;
/** GitHub gives up on a hundred releases that have many assets each. */
const PER_SMALL_PAGE = 20;
const MAX_PAGES = 1000;
const GONE = [404, 410, 451];

interface Page<T> {
  value: T;
  etag?: string;
  hasNext: boolean;
  isFull: boolean;
}

/** Answers by request, for conditional requests: a 304 costs no quota. */
export type ConditionalCache = LRUCache<string, Page<unknown>>;

type Api = Octokit["rest"];
type Reply<D> = { data: D; headers: { etag?: string; link?: string } };
type RestRelease = Awaited<ReturnType<Api["repos"]["getReleaseByTag"]>>["data"];
type RestRepository = Awaited<ReturnType<Api["repos"]["listForUser"]>>["data"][number];

function repositoryOf(
  data: Pick<
    RestRepository,
    "id" | "name" | "private" | "description" | "stargazers_count" | "pushed_at" | "created_at" | "owner"
  >,
): FullRepository {
  return {
    id: data.id,
    owner: data.owner.login,
    name: data.name,
    ownerId: Number(data.owner.id),
    isPrivate: data.private,
    description: data.description ?? undefined,
    stars: data.stargazers_count ?? 0,
    pushedAt: Date.parse(data.pushed_at ?? "") || undefined,
    createdAt: Date.parse(data.created_at ?? "") || undefined,
  };
}

function releasesOf(releases: RestRelease[]): HostedRelease[] {
  return releases
    .filter(({ draft }) => !draft)
    .map((release) => ({
      tag: release.tag_name,
      assets: release.assets
        .filter(({ state }) => state === "uploaded")
        .map(({ id, name, size, digest, updated_at }) => ({
          id: String(id),
          name,
          size,
          sha256: sha256Of(digest),
          updatedAt: Date.parse(updated_at) || 0,
        })),
    }));
}

/** The REST calls that the crawler makes. Octokit builds them, and the transport sends them. */
export class RestApi {
  readonly #octokit: Octokit;
  readonly #cache: ConditionalCache;
  readonly #signal: AbortSignal;

  constructor(transport: Transport, cache: ConditionalCache) {
    const fetch = (
      url: string,
      { method, headers }: { method: string; headers: Record<string, string> },
    ): Promise<Response> =>
      transport.send({ url, method, headers, resource: "core", auth: "bearer" }, async (response) => {
        // Read here, so that a body that is cut short is retried and never taken for an empty one.
        const body = await bodyOf(response);
        return new Response(body.length > 0 ? body : null, response);
      });
    const silent = (): void => undefined;
    const log = { debug: silent, info: silent, warn: silent, error: silent };
    this.#octokit = new Octokit({ baseUrl: transport.connection.settings.apiUrl, request: { fetch }, log });
    this.#cache = cache;
    this.#signal = transport.signal;
  }

  /** Follows a rename or a transfer. */
  async repository(which: RepositoryName | number): Promise<RepositoryLookup<FullRepository>> {
    const page = await this.#get(`repository ${JSON.stringify(which)}`, repositoryOf, GONE, (headers) =>
      typeof which === "number"
        ? this.#octokit.request("GET /repositories/{id}", { id: which, headers })
        : this.#octokit.rest.repos.get({ owner: which.owner, repo: which.name, headers }),
    );
    return page?.value ?? "missing";
  }

  async tags({ owner, name: repo }: RepositoryName): Promise<Tag[]> {
    const map = (tags: { name: string; commit: { sha: string } }[]): Tag[] =>
      tags.map(({ name, commit }) => ({ name, commit: commit.sha }));
    const EMPTY_REPOSITORY = 409;
    const { items } = await this.#pages(MAX_PAGES, (page) =>
      this.#get(`tags ${owner}/${repo} ${page}`, map, [EMPTY_REPOSITORY], (headers) =>
        this.#octokit.rest.repos.listTags({ owner, repo, per_page: PER_PAGE, page, headers }),
      ),
    );
    return items;
  }

  /** Newest first, up to a hundred for each of `maxPages`. */
  async releases(
    { owner, name: repo }: RepositoryName,
    maxPages = MAX_RELEASE_PAGES,
  ): Promise<{ items: HostedRelease[]; complete: boolean }> {
    const inPagesOf = (per_page: number): ReturnType<RestApi["releases"]> =>
      this.#pages((maxPages * PER_PAGE) / per_page, (page) =>
        this.#get(`releases ${owner}/${repo} ${page}/${per_page}`, releasesOf, [], (headers) =>
          this.#octokit.rest.repos.listReleases({ owner, repo, per_page, page, headers }),
        ),
      );
    return inPagesOf(PER_PAGE).catch((error: unknown) => {
      if (error instanceof GatewayTimeout) return inPagesOf(PER_SMALL_PAGE);
      throw error;
    });
  }

  async release({ owner, name: repo }: RepositoryName, tag: string): Promise<HostedRelease | undefined> {
    const map = (release: RestRelease): HostedRelease[] => releasesOf([release]);
    const page = await this.#get(`release ${owner}/${repo} ${tag}`, map, [404], (headers) =>
      this.#octokit.rest.repos.getReleaseByTag({ owner, repo, tag, headers }),
    );
    return page?.value[0];
  }

  async hasCommit({ owner, name: repo }: RepositoryName, commit_sha: string): Promise<boolean> {
    const page = await this.#get(`commit ${owner}/${repo} ${commit_sha}`, Boolean, [404, 409, 422], (headers) =>
      this.#octokit.rest.git.getCommit({ owner, repo, commit_sha, headers }),
    );
    return page !== undefined;
  }

  /** The commit that an annotated tag's own id stands for. GitHub goes on showing a tag that was deleted. */
  async commitOfTagObject(repository: RepositoryName, tag_sha: string): Promise<string | undefined> {
    const { owner, name: repo } = repository;
    const map = ({ object }: { object: { type: string; sha: string } }): typeof object => object;
    const page = await this.#get(`tag ${owner}/${repo} ${tag_sha}`, map, [404, 409, 422], (headers) =>
      this.#octokit.rest.git.getTag({ owner, repo, tag_sha, headers }),
    );
    return page?.value.type === "tag" ? this.commitOfTagObject(repository, page.value.sha) : page?.value.sha;
  }

  async account(username: string): Promise<Account | undefined> {
    const map = ({ id, login, type }: { id: number | bigint; login: string; type: string }): Account => ({
      id: Number(id),
      login,
      isOrganisation: type === "Organization",
    });
    const page = await this.#get(`account ${username}`, map, [404], (headers) =>
      this.#octokit.rest.users.getByUsername({ username, headers }),
    );
    return page?.value;
  }

  async repositoriesOf({ login, isOrganisation }: Account): Promise<FullRepository[]> {
    const { repos } = this.#octokit.rest;
    const map = (repositories: RestRepository[]): FullRepository[] => repositories.map(repositoryOf);
    const { items } = await this.#pages(MAX_PAGES, (page) =>
      this.#get(`repositories ${login} ${page}`, map, [], (headers) =>
        isOrganisation
          ? repos.listForOrg({ org: login, per_page: PER_PAGE, page, headers })
          : repos.listForUser({ username: login, per_page: PER_PAGE, page, headers }),
      ),
    );
    return items;
  }

  /** Private members are not seen. */
  async isPublicMember(org: string, username: string): Promise<boolean> {
    const page = await this.#get(`member ${org} ${username}`, Boolean, [404], (headers) =>
      this.#octokit.rest.orgs.checkPublicMembershipForUser({ org, username, headers }),
    );
    return page !== undefined;
  }

  async #pages<T>(
    maxPages: number,
    get: (page: number) => Promise<Page<T[]> | undefined>,
  ): Promise<{ items: T[]; complete: boolean }> {
    const items: T[] = [];
    for (let number = 1; number <= maxPages; number++) {
      const page = await get(number);
      items.push(...(page?.value ?? []));
      if (!page?.hasNext) return { items, complete: number < maxPages };
    }
    return { items, complete: false };
  }

  /** Undefined for one of the `absent` statuses. */
  async #get<D, T>(
    key: string,
    map: (data: D) => T,
    absent: readonly number[],
    call: (headers: Record<string, string>) => Promise<Reply<D>>,
  ): Promise<Page<T> | undefined> {
    const cached = this.#cache.get(key) as Page<T> | undefined;
    try {
      const { data, headers } = await call(cached?.etag ? { "if-none-match": cached.etag } : {});
      const isFull = Array.isArray(data) && [PER_PAGE, PER_SMALL_PAGE].includes(data.length);
      const page = { value: map(data), etag: headers.etag, hasNext: /rel="next"/.test(headers.link ?? ""), isFull };
      this.#cache.set(key, page);
      return page;
    } catch (error) {
      this.#signal.throwIfAborted();
      // Octokit throws on 304, and wraps whatever the transport threw.
      const { status, cause, response } = error as {
        status?: number;
        cause?: unknown;
        response?: { data?: unknown };
      };
      if (cause instanceof GitHubError) throw cause;
      // An ETag covers one page's content, so a full page may have gained a next one.
      if (status === 304 && cached) return { ...cached, hasNext: cached.hasNext || cached.isFull };
      // GitHub's own refusals are JSON or empty. A page of text comes from a proxy, and proves nothing.
      const isGitHubs = !response?.data || typeof response.data === "object";
      if (status !== undefined && absent.includes(status) && isGitHubs) return undefined;
      throw new GitHubError(
        "refused",
        `GitHub gave no usable answer for ${key}${status ? ` (status ${status})` : ""}.`,
      );
    }
  }
}
