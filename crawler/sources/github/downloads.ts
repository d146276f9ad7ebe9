import { findNamed } from "../../../registry/domain/release-files.ts";
import { formatRepository, type RepositoryName, repositoryNameOf } from "../../../registry/domain/repository.ts";
import { describeUrl, GitHubError, isFailure, signInRequired } from "./errors.ts";
import type { RestApi } from "./rest.ts";
import type { GitHubRequest, Transport } from "./transport.ts";

type Consumer<T> = (content: ReadableStream<Uint8Array>) => Promise<T>;

/** A body can end early without an error when it has no Content-Length. */
function ofSize(size: number | undefined, url: string): TransformStream<Uint8Array, Uint8Array> {
  let received = 0;
  return new TransformStream({
    transform(chunk, controller): void {
      received += chunk.length;
      controller.enqueue(chunk);
    },
    flush(): void {
      if (size === undefined || received === size) return;
      throw new GitHubError("flaky", `${describeUrl(url)} gave ${received} bytes where ${size} were announced.`);
    },
  });
}

/** Release assets and source archives. */
export class Downloads {
  readonly #transport: Transport;
  readonly #serverUrl: string;
  readonly #rest: RestApi | undefined;

  /** With `rest`, files are fetched through the API, which alone opens those of a private repository. */
  constructor(transport: Transport, rest?: RestApi) {
    this.#rest = rest;
    this.#transport = transport;
    this.#serverUrl = transport.connection.settings.serverUrl;
  }

  repositoryUrl(repository: RepositoryName): string {
    return `${this.#serverUrl}/${formatRepository(repository)}`;
  }

  assetUrl(repository: RepositoryName, tag: string, name: string): string {
    return `${this.repositoryUrl(repository)}/releases/download/${encodeURIComponent(tag)}/${encodeURIComponent(name)}`;
  }

  archiveUrl(repository: RepositoryName, ref: string): string {
    return `${this.repositoryUrl(repository)}/archive/${ref}.tar.gz`;
  }

  /** Whether a URL is on the configured GitHub. The crawler asks no other host about anything. */
  isHosted(url: string): boolean {
    return url.toLowerCase().startsWith(`${this.#serverUrl.toLowerCase()}/`);
  }

  /** The tag and file name in an asset's URL. */
  assetAt(url: string): { tag: string; name: string } | undefined {
    const [, tag, name] = (this.isHosted(url) && /\/releases\/download\/(.+)\/([^/]+)$/.exec(url)) || [];
    try {
      return tag && name ? { tag: decodeURIComponent(tag), name: decodeURIComponent(name) } : undefined;
    } catch {
      return undefined;
    }
  }

  /** Fetches an asset as a client would: with no token. */
  async asset<T>(url: string, size: number | undefined, consume: Consumer<T>): Promise<T> {
    if (!this.isHosted(url)) throw new GitHubError("refused", `${describeUrl(url)} is not on ${this.#serverUrl}.`);
    return this.#download((await this.#requestThroughApi(url)) ?? { url, resource: "web" }, size, consume);
  }

  /** Whether GitHub says that there is no such file. Any other failure is thrown. */
  async isMissing(url: string): Promise<boolean> {
    try {
      return await this.asset(url, undefined, async () => false);
    } catch (error) {
      if (isFailure(error, "missing")) return true;
      throw error;
    }
  }

  async #requestThroughApi(url: string): Promise<GitHubRequest | undefined> {
    const [asset, repository] = [this.assetAt(url), repositoryNameOf(url.slice(this.#serverUrl.length + 1))];
    if (!this.#rest || !asset || !repository) return undefined;
    const found = findNamed((await this.#rest.release(repository, asset.tag))?.assets ?? [], asset.name);
    if (!found) throw new GitHubError("missing", `${describeUrl(url)} is not among its release's files.`);
    const headers = { accept: "application/octet-stream" };
    return {
      url: `${this.#apiUrlOf(repository)}/releases/assets/${found.id}`,
      resource: "core",
      auth: "bearer",
      headers,
    };
  }

  #apiUrlOf(repository: RepositoryName): string {
    return `${this.#transport.connection.settings.apiUrl}/repos/${formatRepository(repository)}`;
  }

  /** A commit's files as a tar.gz with one wrapper folder. */
  async source<T>(repository: RepositoryName, commit: string, consume: Consumer<T>): Promise<T> {
    const url = `${this.#apiUrlOf(repository)}/tarball/${commit}`;
    const throughApi = (): Promise<T> => this.#download({ url, resource: "core", auth: "bearer" }, undefined, consume);
    if (this.#rest) return throughApi();
    try {
      // This one costs no quota, but needs a public repository.
      return await this.asset(this.archiveUrl(repository, commit), undefined, consume);
    } catch (error) {
      if (!isFailure(error, "missing", "refused")) throw error;
      return throughApi();
    }
  }

  #download<T>(request: GitHubRequest, size: number | undefined, consume: Consumer<T>): Promise<T> {
    return this.#transport.send(request, async ({ status, headers, body }) => {
      // GitHub serves no file as a page. A proxy or an identity provider in front of it does.
      if (status === 200 && headers.get("content-type")?.startsWith("text/html")) throw signInRequired(request.url);
      if (status === 200) return consume((body ?? new Blob([]).stream()).pipeThrough(ofSize(size, request.url)));
      throw new GitHubError(
        [404, 410, 451].includes(status) ? "missing" : "refused",
        `${describeUrl(request.url)} answered ${status}.`,
      );
    });
  }
}
