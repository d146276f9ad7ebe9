import type { Bytes } from "../../../registry/domain/bytes.ts";
import { unlessThrown } from "../../../registry/domain/errors.ts";
import { findNamed } from "../../../registry/domain/release-files.ts";
import { formatRepository, type RepositoryName, repositoryNameOf } from "../../../registry/domain/repository.ts";
import type { ByteRange } from "../../../registry/ports/blobs.ts";
import { describeUrl, GONE_STATUSES, isFailure, SourceError } from "../errors.ts";
import { bodyOf } from "../exchange.ts";
import { isOn, type Reader, type SourceClient, urlOf } from "../source.ts";
import { signInRequired } from "./forbidden.ts";
import type { RestApi } from "./rest.ts";
import type { GitHubRequest, Transport } from "./transport.ts";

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
      throw new SourceError("flaky", `${describeUrl(url)} gave ${received} bytes where ${size} were announced.`);
    },
  });
}

/** Release assets and source archives. A public one is fetched as `tofu init` would: with no token. */
export function downloadsOf(transport: Transport, rest: RestApi): Pick<SourceClient, "archive" | "releases"> {
  const { settings, credentials } = transport.connection;
  const server = { url: settings.serverUrl };
  // Only the API opens the files of a private repository.
  const usesApi = transport.session.options.readsPrivate && credentials.present;

  function apiRequest(repository: RepositoryName, path: string): GitHubRequest {
    return {
      url: `${settings.apiUrl}/repos/${formatRepository(repository)}/${path}`,
      resource: "core",
      auth: "bearer",
    };
  }

  function send<T>(request: GitHubRequest, size: number | undefined, read: Reader<T>): Promise<T> {
    return transport.send(request, async ({ status, headers, body }) => {
      // GitHub serves no file as a page. A proxy or an identity provider in front of it does.
      if (status === 200 && headers.get("content-type")?.startsWith("text/html")) throw signInRequired(request.url);
      if (status === 200) return read((body ?? new Blob([]).stream()).pipeThrough(ofSize(size, request.url)));
      const kind = GONE_STATUSES.includes(status) ? "missing" : "refused";
      throw new SourceError(kind, `${describeUrl(request.url)} answered ${status}.`);
    });
  }

  function assetAt(url: string): { tag: string; name: string } | undefined {
    const [, tag, name] = (isOn(server, url) && /\/releases\/download\/(.+)\/([^/]+)$/.exec(url)) || [];
    return unlessThrown(() =>
      tag && name ? { tag: decodeURIComponent(tag), name: decodeURIComponent(name) } : undefined,
    );
  }

  async function assetRequest(url: string): Promise<GitHubRequest> {
    if (!isOn(server, url)) throw new SourceError("refused", `${describeUrl(url)} is not on ${server.url}.`);
    const [asset, repository] = [assetAt(url), repositoryNameOf(url.slice(server.url.length + 1))];
    if (!usesApi || !asset || !repository) return { url, resource: "web" };
    const found = findNamed((await rest.release(repository, asset.tag))?.assets ?? [], asset.name);
    if (!found) throw new SourceError("missing", `${describeUrl(url)} is not among its release's files.`);
    return {
      ...apiRequest(repository, `releases/assets/${found.id}`),
      headers: { accept: "application/octet-stream" },
    };
  }

  async function downloadRange(url: string, size: number, { offset, length }: ByteRange): Promise<Bytes | undefined> {
    const request = await assetRequest(url);
    const range = `${offset}-${offset + length - 1}`;
    const headers = { ...request.headers, range: `bytes=${range}` };
    return transport.send({ ...request, headers }, async (response) => {
      // The download that follows any other answer says what is wrong, if anything is.
      if (response.status !== 206 || response.headers.get("content-range") !== `bytes ${range}/${size}`)
        return undefined;
      const body = response.body ?? new Blob([]).stream();
      return bodyOf(new Response(body.pipeThrough(ofSize(length, url))));
    });
  }

  return {
    releases: {
      list: (repository, maxPages) => rest.releases(repository, maxPages),
      get: (repository, tag) => rest.release(repository, tag),
      assetUrl: (repository, tag, name) =>
        `${urlOf(server, repository)}/releases/download/${encodeURIComponent(tag)}/${encodeURIComponent(name)}`,
      assetAt,
      download: async (url, size, read) => send(await assetRequest(url), size, read),
      downloadRange,
    },

    async archive(repository, ref, read, options) {
      try {
        // This one costs no quota, but needs a public repository.
        const url = `${urlOf(server, repository)}/archive/${ref}.tar.gz`;
        if (!usesApi || options?.anonymously) return await send({ url, resource: "web" }, undefined, read);
      } catch (error) {
        if (options?.anonymously || !isFailure(error, "missing", "refused")) throw error;
      }
      return send(apiRequest(repository, `tarball/${ref}`), undefined, read);
    },
  };
}
