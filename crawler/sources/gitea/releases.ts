import { sortBy, uniqBy } from "es-toolkit";
import * as z from "zod";
import { quoted } from "../../../registry/domain/errors.ts";
import type { RepositoryName } from "../../../registry/domain/repository.ts";
import { assetAt, assetUrl } from "../asset-url.ts";
import { download, downloadRange, fileRequest } from "../downloads.ts";
import { describeUrl, SourceError } from "../errors.ts";
import type { JsonApi } from "../json-api.ts";
import type { HostedRelease } from "../model.ts";
import { isOn, type Releases } from "../source.ts";
import type { HostRequest, Transport } from "../transport.ts";
import { PER_PAGE, pathOf } from "./repositories.ts";

const MAX_RELEASE_PAGES = 100;

const assetSchema = z.object({
  id: z.number(),
  name: z.string(),
  size: z.number(),
  created_at: z.string(),
  /** Forgejo's "external" is a link to any host. */
  type: z.string().optional(),
});
const releaseSchema = z.object({ tag_name: z.string(), draft: z.boolean(), assets: z.array(assetSchema).nullish() });

type Release = z.infer<typeof releaseSchema>;

export function releasesOf(serverUrl: string, api: JsonApi, transport: Transport): Releases {
  /**
   * Two files may have one name. The URL by name serves the older, so only that one counts. `browser_download_url` is
   * not used: it turns into another for every file of such a release.
   */
  function hosted(repository: RepositoryName, { tag_name: tag, assets }: Release): HostedRelease {
    const served = uniqBy(sortBy(assets ?? [], ["id"]), ({ name }) => name);
    return {
      tag,
      assets: served.map(({ id, name, size, created_at, type }) => ({
        id: String(id),
        name,
        url: assetUrl(serverUrl, repository, tag, name),
        size,
        updatedAt: Date.parse(created_at) || 0,
        ...(type === "external" && { problem: `${quoted(name)} is a link. Attach the file itself to the release.` }),
      })),
    };
  }

  function requestFor(url: string): HostRequest {
    if (isOn({ url: serverUrl }, url)) return fileRequest(transport, url);
    throw new SourceError("refused", `${describeUrl(url)} is not on ${serverUrl}.`);
  }

  // A token that may write is shown drafts.
  return {
    async list(repository, maxPages = MAX_RELEASE_PAGES) {
      const path = `${pathOf(repository)}/releases?draft=false&limit=${PER_PAGE}`;
      const { items, complete } = await api.list(path, releaseSchema, { maxPages });
      return { items: items.filter(({ draft }) => !draft).map((release) => hosted(repository, release)), complete };
    },
    async get(repository, tag) {
      const release = await api.get(`${pathOf(repository)}/releases/tags/${encodeURIComponent(tag)}`, releaseSchema);
      return release && !release.draft ? hosted(repository, release) : undefined;
    },
    assetAt: (url) => assetAt(serverUrl, url),
    download: async (url, size, read) => download(transport, requestFor(url), size, read),
    downloadRange: async (url, size, range) => downloadRange(transport, requestFor(url), size, range),
  };
}
