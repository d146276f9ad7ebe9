import * as z from "zod";
import { quoted, unlessThrown } from "../../../registry/domain/errors.ts";
import { formatRepository, type RepositoryName } from "../../../registry/domain/repository.ts";
import type { JsonApi } from "../json-api.ts";
import type { HostedAsset, HostedRelease } from "../model.ts";
import type { Releases } from "../source.ts";
import type { Transport } from "../transport.ts";
import { downloadFile, usesToken } from "./downloads.ts";
import { describeRelease } from "./package-files.ts";
import { PER_PAGE, type Projects, projectKey } from "./projects.ts";
import { inApi, type StoredFile, storedFileAt, urlOfFile } from "./stored-file.ts";

const MAX_PAGES = 10;
/** Enough for a project's id, its path and its earlier paths. */
const PROJECTS_LOOKED_UP = 10;

const REMEDY = "Upload the file to the project, as goreleaser does, or publish the release with `publish provider`.";

const linkSchema = z.object({ id: z.number(), name: z.string(), url: z.string() });
const releaseSchema = z.object({
  tag_name: z.string(),
  created_at: z.string(),
  upcoming_release: z.boolean().optional(),
  assets: z.object({ links: z.array(linkSchema) }),
});

type Link = z.infer<typeof linkSchema>;

/** Names only the link's origin, since the rest may hold a secret. */
function whyUnusable(serverUrl: string, { name, url }: Link): string {
  const { protocol, host } = unlessThrown(() => new URL(url)) ?? {};
  const origin = host ? `${protocol}//${host}` : undefined;
  const where =
    origin === new URL(serverUrl).origin
      ? "to a page that is no upload, generic package or job artifact"
      : `to ${origin ? quoted(origin) : "no web address"}, and files are fetched only from ${serverUrl}`;
  return `${quoted(name)} links ${where}. ${REMEDY}`;
}

export function releasesOf(api: JsonApi, projects: Projects, transport: Transport): Releases {
  const serverUrl = transport.session.source.url;

  /** Gives a file the URL that outlasts a rename, if it is the repository's own. A link keeps the path of its day. */
  function ownFilesOf(repository: RepositoryName): (file: StoredFile) => Promise<StoredFile | undefined> {
    const asked = new Set<string>();
    return async (file) => {
      if (asked.size < PROJECTS_LOOKED_UP) asked.add(projectKey(file.project));
      const own = await projects.recall(repository);
      if (!own || (file.project !== own.id && !asked.has(projectKey(file.project)))) return undefined;
      const id = typeof file.project === "number" ? file.project : (await projects.recall(file.project))?.id;
      // The recorded URLs under a project's path move with it.
      const takesId = file.route === "api" || typeof file.project === "number";
      return id === own.id ? { ...file, project: takesId ? own.id : own } : undefined;
    };
  }

  async function hostedOf(
    repository: RepositoryName,
    found: z.infer<typeof releaseSchema>[],
  ): Promise<HostedRelease[]> {
    const asOwn = ownFilesOf(repository);

    async function assetOf(link: Link): Promise<HostedAsset> {
      const refused = (problem: string): HostedAsset => ({ id: String(link.id), name: link.name, url: "", problem });
      const file = storedFileAt(serverUrl, link.url);
      if (!file) return refused(whyUnusable(serverUrl, link));
      const own = usesToken(transport) || typeof file.project !== "number" ? await asOwn(file) : undefined;
      // The token may read projects that the release's author may not.
      if (usesToken(transport) && !own) {
        const rule = `A private provider's files must be in ${formatRepository(repository)} itself.`;
        return refused(`${quoted(link.name)} links to another project. ${rule} ${REMEDY}`);
      }
      if (usesToken(transport) && !inApi(file))
        return refused(`${quoted(link.name)} links to a page that no token opens. Link to the file's URL in the API.`);
      const url = urlOfFile(serverUrl, own ?? file);
      // A link's URL can be edited.
      return { id: `${link.id} ${file.path.join("/")}`, name: link.name, url, isLink: true };
    }

    const releases: HostedRelease[] = [];
    for (const release of found.filter(({ upcoming_release }) => !upcoming_release)) {
      const assets: HostedAsset[] = [];
      for (const link of release.assets.links) assets.push(await assetOf(link));
      releases.push({ tag: release.tag_name, assets, createdAt: Date.parse(release.created_at) || undefined });
    }
    return releases;
  }

  const pathOf = (repository: RepositoryName): string => `/projects/${projectKey(repository)}/releases`;

  return {
    async list(repository, maxPages = MAX_PAGES) {
      const listing = await api.list(`${pathOf(repository)}?per_page=${PER_PAGE}`, releaseSchema, { maxPages });
      return { ...listing, items: await hostedOf(repository, listing.items) };
    },

    async get(repository, tag) {
      const release = await api.get(`${pathOf(repository)}/${encodeURIComponent(tag)}`, releaseSchema);
      return release && (await hostedOf(repository, [release]))[0];
    },

    describe: (repository, release) => describeRelease({ api, projects, transport }, repository, release),

    download: (url, size, read) => downloadFile(transport, url, size, read),
  };
}
