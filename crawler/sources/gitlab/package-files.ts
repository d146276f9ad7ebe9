import { maxBy } from "es-toolkit";
import * as z from "zod";
import { quoted, unlessThrown } from "../../../registry/domain/errors.ts";
import type { RepositoryName } from "../../../registry/domain/repository.ts";
import { isMissing } from "../errors.ts";
import type { JsonApi } from "../json-api.ts";
import { type HostedAsset, type HostedRelease, sha256Of } from "../model.ts";
import type { Transport } from "../transport.ts";
import { downloadFile } from "./downloads.ts";
import { PER_PAGE, type Projects } from "./projects.ts";
import { storedFileAt } from "./stored-file.ts";

/** A release normally has one. */
const PACKAGES_PER_RELEASE = 3;
const PAGES = { maxPages: 10, absent: [403, 404] };

const packageSchema = z.object({ id: z.number(), name: z.string(), version: z.string().nullish() });
const fileSchema = z.object({
  id: z.number(),
  file_name: z.string(),
  size: z.number(),
  file_sha256: z.string().nullish(),
  created_at: z.string(),
});

type PackageFile = z.infer<typeof fileSchema>;

/** None if the list is not whole, since the newest file of a name is the one that is served. */
async function filesOf(api: JsonApi, projectId: number, name: string, version: string): Promise<PackageFile[]> {
  const path = `/projects/${projectId}/packages`;
  const filter = new URLSearchParams({ package_type: "generic", package_name: name, package_version: version });
  const packages = await api.list(`${path}?${filter}&per_page=${PER_PAGE}`, packageSchema, PAGES);
  const found = packages.items.findLast((other) => other.name === name && other.version === version);
  const files = found && (await api.list(`${path}/${found.id}/package_files?per_page=${PER_PAGE}`, fileSchema, PAGES));
  return files?.complete ? files.items : [];
}

/** A generic package's files have sizes, digests and times. They can also be replaced, under the same link. */
export async function describeRelease(
  { api, projects, transport }: { api: JsonApi; projects: Projects; transport: Transport },
  repository: RepositoryName,
  release: HostedRelease,
): Promise<HostedRelease> {
  const listings = new Map<string, PackageFile[]>();

  async function described(asset: HostedAsset): Promise<HostedAsset> {
    const stored = storedFileAt(transport.session.source.url, asset.url);
    const [area, , name = "", version = "", ...rest] = stored?.path ?? [];
    // What the token shows of another project is not for this one's author.
    const own = area === "packages" ? await projects.recall(repository) : undefined;
    const key = `${name}/${version}`;
    if (!own || own.id !== stored?.project || (!listings.has(key) && listings.size >= PACKAGES_PER_RELEASE))
      return asset;
    const files = listings.get(key) ?? (await filesOf(api, own.id, name, version));
    listings.set(key, files);
    const named = files.filter(({ file_name }) => unlessThrown(() => decodeURIComponent(file_name)) === rest.join("/"));
    const file = maxBy(named, ({ id }) => id);
    if (file) {
      const [sha256, updatedAt] = [sha256Of(`sha256:${file.file_sha256}`), Date.parse(file.created_at) || undefined];
      return { ...asset, size: file.size, sha256, updatedAt };
    }
    // A hidden package is in no list, and still downloads.
    if (!(await isMissing((read) => downloadFile(transport, asset.url, undefined, read)))) return asset;
    const problem = `${quoted(asset.name)} links to a package's file that is gone, or that clients may not download.`;
    return { ...asset, problem: `${problem} Upload it again, or open the package registry to everyone.` };
  }

  const assets: HostedAsset[] = [];
  for (const asset of release.assets) assets.push(await described(asset));
  return { ...release, assets };
}
