import type { Octokit } from "@octokit/rest";
import type { LRUCache } from "lru-cache";
import { formatRepository, type RepositoryName } from "../../../registry/domain/repository.ts";
import { assetUrl } from "../asset-url.ts";
import { GatewayTimeout, GONE_STATUSES, SourceError } from "../errors.ts";
import { bodyOf, type Exchange } from "../exchange.ts";
import {
  type Account,
  type HostedRelease,
  type Repository,
  type RepositoryLookup,
  sha256Of,
  type Tag,
} from "../model.ts";
import type { Accounts, GitApi, Listing } from "../source.ts";
import type { GitHubTransport } from "./transport.ts";

const PER_PAGE = 100;
/** GitHub answers 422 past a thousand releases. */
const MAX_RELEASE_PAGES = 10;
/** GitHub gives up on a hundred releases that have many assets each. */
const PER_SMALL_PAGE = 20;
const MAX_PAGES = 1000;
const EMPTY_REPOSITORY = 409;
const NO_SUCH_OBJECT = [404, EMPTY_REPOSITORY, 422];

interface Page<T> {
  value: T;
  etag?: string;
  hasNext: boolean;
  isFull: boolean;
}

/** Answers by request, for conditional requests: a 304 costs no quota. */
export type ConditionalCache = LRUCache<string, Page<unknown>>;

type Api = Octokit["rest"];
type RestRelease = Awaited<ReturnType<Api["repos"]["getReleaseByTag"]>>["data"];
type RestRepository = Awaited<ReturnType<Api["repos"]["listForUser"]>>["data"][number];

function repositoryOf(data: RestRepository): Repository {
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

function accountOf({ id, login, type }: { id: number; login: string; type: string }): Account {
  return { id, login, isOrganisation: type === "Organization" };
}

function releasesOf(serverUrl: string, repository: RepositoryName, releases: RestRelease[]): HostedRelease[] {
  return releases
    .filter(({ draft }) => !draft)
    .map((release) => ({
      tag: release.tag_name,
      assets: release.assets
        .filter(({ state }) => state === "uploaded")
        .map(({ id, name, size, digest, updated_at }) => ({
          id: String(id),
          name,
          url: assetUrl(serverUrl, repository, release.tag_name, name),
          size,
          sha256: sha256Of(digest),
          updatedAt: Date.parse(updated_at) || 0,
        })),
    }));
}

/** Octokit is loaded here, at its first use, so that a server starts without it. */
async function octokitOver(transport: GitHubTransport): Promise<Octokit> {
  const fetch = (url: string, { method, headers }: Pick<Exchange, "method" | "headers">): Promise<Response> =>
    transport.send({ url, method, headers, resource: "core", auth: "bearer" }, async (response) => {
      // Read here, so that a body that is cut short is retried and never taken for an empty one.
      const body = await bodyOf(response);
      return new Response(body.length > 0 ? body : null, response);
    });
  const silent = (): void => undefined;
  const log = { debug: silent, info: silent, warn: silent, error: silent };
  const { Octokit } = await import("@octokit/rest");
  return new Octokit({ baseUrl: transport.connection.settings.apiUrl, request: { fetch }, log });
}

function pathOf(repository: RepositoryName): string {
  return `/repos/${formatRepository(repository)}`;
}

/** The REST calls that the crawler makes. Octokit builds them, and the transport sends them. */
export class RestApi implements GitApi, Accounts {
  #octokit?: Octokit;

  constructor(
    private readonly transport: GitHubTransport,
    private readonly cache: ConditionalCache,
  ) {}

  async repository(which: RepositoryName | number): Promise<RepositoryLookup> {
    const path = typeof which === "number" ? `/repositories/${which}` : pathOf(which);
    return (await this.#get(path, repositoryOf, GONE_STATUSES))?.value ?? "missing";
  }

  async tags(repository: RepositoryName): Promise<Tag[]> {
    const map = (tags: { name: string; commit: { sha: string } }[]): Tag[] =>
      tags.map(({ name, commit }) => ({ name, commit: commit.sha }));
    return (await this.#pages(`${pathOf(repository)}/tags`, map, { absent: [EMPTY_REPOSITORY] })).items;
  }

  /** Newest first, up to a hundred for each of `maxPages`. */
  async releases(repository: RepositoryName, maxPages = MAX_RELEASE_PAGES): Promise<Listing<HostedRelease>> {
    const path = `${pathOf(repository)}/releases`;
    const map = this.#releasesOf(repository);
    return this.#pages(path, map, { maxPages }).catch((error: unknown) => {
      if (!(error instanceof GatewayTimeout)) throw error;
      return this.#pages(path, map, { maxPages: (maxPages * PER_PAGE) / PER_SMALL_PAGE, size: PER_SMALL_PAGE });
    });
  }

  async release(repository: RepositoryName, tag: string): Promise<HostedRelease | undefined> {
    const path = `${pathOf(repository)}/releases/tags/${encodeURIComponent(tag)}`;
    return (await this.#get(path, (release: RestRelease) => this.#releasesOf(repository)([release]), [404]))?.value[0];
  }

  async hasCommit(repository: RepositoryName, commit: string): Promise<boolean> {
    return (await this.treeOf(repository, commit)) !== undefined;
  }

  async treeOf(repository: RepositoryName, commit: string): Promise<string | undefined> {
    const path = `${pathOf(repository)}/git/commits/${encodeURIComponent(commit)}`;
    return (await this.#get(path, ({ tree }: { tree: { sha: string } }) => tree.sha, NO_SUCH_OBJECT))?.value;
  }

  async commitOfTagObject(repository: RepositoryName, id: string): Promise<string | undefined> {
    const map = ({ object }: { object: { type: string; sha: string } }): typeof object => object;
    const page = await this.#get(`${pathOf(repository)}/git/tags/${encodeURIComponent(id)}`, map, NO_SUCH_OBJECT);
    return page?.value.type === "tag" ? this.commitOfTagObject(repository, page.value.sha) : page?.value.sha;
  }

  async account(login: string): Promise<Account | undefined> {
    return (await this.#get(`/users/${encodeURIComponent(login)}`, accountOf, [404]))?.value;
  }

  async repositoriesOf({ login, isOrganisation }: Account): Promise<Repository[]> {
    const path = `/${isOrganisation ? "orgs" : "users"}/${encodeURIComponent(login)}/repos`;
    return (await this.#pages(path, (repositories: RestRepository[]) => repositories.map(repositoryOf))).items;
  }

  async isPublicMember(organisation: string, login: string): Promise<boolean> {
    const path = `/orgs/${encodeURIComponent(organisation)}/public_members/${encodeURIComponent(login)}`;
    return (await this.#get(path, Boolean, [404])) !== undefined;
  }

  #releasesOf(repository: RepositoryName): (releases: RestRelease[]) => HostedRelease[] {
    return (releases) => releasesOf(this.transport.connection.settings.serverUrl, repository, releases);
  }

  async #pages<D, T>(
    path: string,
    map: (data: D) => T[],
    { maxPages = MAX_PAGES, size = PER_PAGE, absent = [] as number[] } = {},
  ): Promise<Listing<T>> {
    const items: T[] = [];
    for (let number = 1; number <= maxPages; number++) {
      const page = await this.#get(`${path}?per_page=${size}&page=${number}`, map, absent);
      items.push(...(page?.value ?? []));
      if (!page?.hasNext) return { items, complete: number < maxPages };
    }
    return { items, complete: false };
  }

  /** Undefined for one of the `absent` statuses. */
  async #get<D, T>(path: string, map: (data: D) => T, absent: readonly number[]): Promise<Page<T> | undefined> {
    this.#octokit ??= await octokitOver(this.transport);
    const cached = this.cache.get(path) as Page<T> | undefined;
    try {
      const conditional = cached?.etag ? { "if-none-match": cached.etag } : {};
      const { data, headers } = await this.#octokit.request(`GET ${path}`, { headers: conditional });
      if (data && typeof data === "string") throw new Error("A page of text is no answer of the API.");
      const isFull = Array.isArray(data) && [PER_PAGE, PER_SMALL_PAGE].includes(data.length);
      const page = { value: map(data), etag: headers.etag, hasNext: /rel="next"/.test(headers.link ?? ""), isFull };
      this.cache.set(path, page);
      return page;
    } catch (error) {
      this.transport.signal.throwIfAborted();
      // Octokit throws on 304, and wraps whatever the transport threw.
      const { status, cause, response } = error as {
        status?: number;
        cause?: unknown;
        response?: { data?: unknown };
      };
      if (cause instanceof SourceError) throw cause;
      // An ETag covers one page's content, so a full page may have gained a next one.
      if (status === 304 && cached) return { ...cached, hasNext: cached.hasNext || cached.isFull };
      // GitHub's own refusals are JSON or empty. A page of text comes from a proxy, and proves nothing.
      const isGitHubs = !response?.data || typeof response.data === "object";
      if (status !== undefined && absent.includes(status) && isGitHubs) return undefined;
      throw new SourceError(
        "refused",
        `GitHub gave no usable answer for ${path}${status ? ` (status ${status})` : ""}.`,
      );
    }
  }
}
