import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import type { Commit } from "../git/history.ts";
import { archiveOf } from "../git/serve.ts";
import { bytes, redirect, text } from "../replies.ts";
import type { App, Site } from "./context.ts";
import type { Asset } from "./release.ts";
import { Repository } from "./repository.ts";
import { findWebRepo } from "./web.ts";

const missing = () => text("Not Found", 404);

/** Storage paths end in the file's name, so that a fault can match on it. */
export function redirectToAsset(site: Site, repo: Repository, asset: Asset): Response | undefined {
  if (asset.state !== "uploaded") return undefined;
  return redirect(`${site.storageUrl}/assets/${repo.id}/${asset.id}/${encodeURIComponent(asset.name)}`, 302);
}

export function redirectToArchive(site: Site, repo: Repository, commit: Commit, folder: string): Response {
  return redirect(`${site.storageUrl}/archives/${repo.id}/${commit.sha}/${encodeURIComponent(folder)}.tar.gz`, 302);
}

export function addDownloadRoutes(app: App, site: Site): void {
  app.get("/:owner/:repo/releases/download/:file{.+}", (c) => {
    const repo = findWebRepo(c, site, missing);
    if (!(repo instanceof Repository)) return repo;
    // No token opens this address: a private asset needs its API URL.
    if (repo.private) return missing();
    const [, tag, name] = /^(.+)\/([^/]+)$/.exec(c.req.param("file")) ?? [];
    const release = repo.releases().find((candidate) => candidate.tag === tag && !candidate.draft);
    const asset = release?.assets.find((candidate) => candidate.name === name);
    return (asset && redirectToAsset(site, repo, asset)) ?? missing();
  });

  app.get("/:owner/:repo/archive/:file{.+}", (c) => {
    const repo = findWebRepo(c, site, missing);
    if (!(repo instanceof Repository)) return repo;
    const [, ref = ""] = /^(.+)\.tar\.gz$/.exec(c.req.param("file")) ?? [];
    const commit = repo.resolve(ref);
    if (!commit) return missing();
    const label = ref.replace(/^(refs\/(tags|heads)\/)?(v(?=\d))?/, "").replace(/[/+]/g, "-");
    return redirectToArchive(site, repo, commit, `${repo.name}-${label}`);
  });
}

export function addStorageRoutes(storage: App, site: Site): void {
  storage.get("/assets/:repo/:asset/:name", (c) => {
    const asset = site.model.repoById(Number(c.req.param("repo")))?.findAsset(Number(c.req.param("asset")))?.asset;
    if (!asset?.content) return missing();
    const { content, size } = asset;
    const [, first, last] = /^bytes=(\d+)-(\d+)$/.exec(c.req.header("range") ?? "") ?? [];
    const [start, end] = first ? [Number(first), Math.min(Number(last), size - 1)] : [0, Infinity];
    if (start > end) return text("Range Not Satisfiable", 416);
    const status = first ? 206 : 200;
    const headers = first ? { "content-range": `bytes ${start}-${end}/${size}` } : undefined;
    if (!("path" in content))
      return bytes(content.subarray(start, end + 1), "application/octet-stream", status, headers);
    const length = String(Math.min(end + 1, size) - start);
    return new Response(Readable.toWeb(createReadStream(content.path, { start, end })) as ReadableStream, {
      status,
      headers: { "content-type": "application/octet-stream", "content-length": length, ...headers },
    });
  });

  storage.get("/lfs/:repo/:oid", (c) => {
    const content = site.model.repoById(Number(c.req.param("repo")))?.lfsObjects.get(c.req.param("oid"));
    return content === undefined ? missing() : bytes(Buffer.from(content), "application/octet-stream");
  });

  storage.get("/archives/:repo/:sha/:name", async (c) => {
    const repo = site.model.repoById(Number(c.req.param("repo")));
    const commit = repo?.resolve(c.req.param("sha"));
    const directory = repo?.contentDirectory();
    if (!directory || !commit) return missing();
    const folder = c.req.param("name").replace(/\.tar\.gz$/, "");
    return bytes(await archiveOf(directory, commit.sha, folder), "application/x-gzip");
  });
}
