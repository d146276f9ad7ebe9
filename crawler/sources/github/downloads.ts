import { findNamed } from "../../../registry/domain/release-files.ts";
import { formatRepository, type RepositoryName, repositoryNameOf } from "../../../registry/domain/repository.ts";
import { assetAt } from "../asset-url.ts";
import { download, downloadRange } from "../downloads.ts";
import { describeUrl, isFailure, SourceError } from "../errors.ts";
import { isOn, type SourceClient, urlOf } from "../source.ts";
import type { HostRequest } from "../transport.ts";
import type { RestApi } from "./rest.ts";
import type { GitHubTransport } from "./transport.ts";

/** Release assets and source archives. A public one is fetched as `tofu init` would: with no token. */
export function downloadsOf(transport: GitHubTransport, rest: RestApi): Pick<SourceClient, "archive" | "releases"> {
  const { settings, credentials } = transport.connection;
  const server = { url: settings.serverUrl };
  // Only the API opens the files of a private repository.
  const usesApi = transport.session.options.readsPrivate && credentials.present;

  function apiRequest(repository: RepositoryName, path: string): HostRequest {
    return {
      url: `${settings.apiUrl}/repos/${formatRepository(repository)}/${path}`,
      resource: "core",
      auth: "bearer",
    };
  }

  async function assetRequest(url: string): Promise<HostRequest> {
    if (!isOn(server, url)) throw new SourceError("refused", `${describeUrl(url)} is not on ${server.url}.`);
    const [asset, repository] = [assetAt(server.url, url), repositoryNameOf(url.slice(server.url.length + 1))];
    if (!usesApi || !asset || !repository) return { url, resource: "web" };
    const found = findNamed((await rest.release(repository, asset.tag))?.assets ?? [], asset.name);
    if (!found) throw new SourceError("missing", `${describeUrl(url)} is not among its release's files.`);
    return {
      ...apiRequest(repository, `releases/assets/${found.id}`),
      headers: { accept: "application/octet-stream" },
    };
  }

  return {
    releases: {
      list: (repository, maxPages) => rest.releases(repository, maxPages),
      get: (repository, tag) => rest.release(repository, tag),
      assetAt: (url) => assetAt(server.url, url),
      download: async (url, size, read) => download(transport, await assetRequest(url), size, read),
      downloadRange: async (url, size, range) => downloadRange(transport, await assetRequest(url), size, range),
    },

    async archive(repository, ref, read, options) {
      try {
        // This one costs no quota, but needs a public repository.
        const url = `${urlOf(server, repository)}/archive/${ref}.tar.gz`;
        if (!usesApi || options?.anonymously)
          return await download(transport, { url, resource: "web" }, undefined, read);
      } catch (error) {
        if (options?.anonymously || !isFailure(error, "missing", "refused")) throw error;
      }
      return download(transport, apiRequest(repository, `tarball/${ref}`), undefined, read);
    },
  };
}
