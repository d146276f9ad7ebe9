import { json, text } from "../replies.ts";
import { redirectToArchive, redirectToAsset } from "./assets.ts";
import { apiError, hasToken, notFound, type RouteContext, type Site } from "./context.ts";
import type { Repository } from "./repository.ts";
import { pageRequested, type RestRouter } from "./rest-router.ts";
import * as shapes from "./rest-shapes.ts";

const MAX_LISTED_RELEASES = 1000;

const emptyRepository = () => apiError(409, "Git Repository is empty.");
const param = (c: RouteContext, name: string) => c.req.param(name) ?? "";

export function addRestRoutes(rest: RestRouter, site: Site): void {
  rest.repoRoute("", (c, repo) =>
    json({ ...shapes.repoJson(site, repo), permissions: site.users.permissionsOn(c, repo) }),
  );
  addGitDataRoutes(rest, site);
  addReleaseRoutes(rest, site);
  addAccountRoutes(rest, site);

  const rateLimit = (c: RouteContext) => {
    const core = site.limits.quotaFor(c.env).status();
    const search = { limit: 30, remaining: 30, used: 0, reset: core.reset };
    const graphql = hasToken(c) ? site.limits.quotas.graphql.status() : { ...search, limit: 0, remaining: 0 };
    return json({ rate: core, resources: { core, search, graphql } });
  };
  rest.route("GET /rate_limit", rateLimit, { free: true });
}

function addGitDataRoutes(rest: RestRouter, site: Site): void {
  const tagsByName = (repo: Repository) => repo.tags().sort((a, b) => (a.name < b.name ? -1 : 1));
  const nonEmptyRoute = (suffix: string, handler: (c: RouteContext, repo: Repository) => Response) =>
    rest.repoRoute(suffix, (c, repo) => (repo.head() ? handler(c, repo) : emptyRepository()));

  rest.repoRoute("/tags", (c, repo) =>
    rest.page(c, tagsByName(repo).reverse(), (tag) => shapes.tagJson(site, repo, tag), repo),
  );
  nonEmptyRoute("/git/ref/{ref}", (c, repo) => {
    const tag = repo.tags().find(({ name }) => `tags/${name}` === param(c, "ref"));
    return tag ? json(shapes.refJson(site, repo, tag)) : notFound();
  });
  nonEmptyRoute("/git/matching-refs/{ref}", (c, repo) => {
    const tags = tagsByName(repo).filter(({ name }) => `tags/${name}`.startsWith(param(c, "ref")));
    const refs = tags.map((tag) => shapes.refJson(site, repo, tag));
    return c.req.query("per_page") || c.req.query("page") ? rest.page(c, refs, (ref) => ref, repo) : json(refs);
  });
  nonEmptyRoute("/git/tags/{tag_sha}", (c, repo) => {
    const tag = repo.findTagObject(param(c, "tag_sha"));
    return tag ? json(shapes.tagObjectJson(site, repo, tag)) : notFound();
  });
  nonEmptyRoute("/git/commits/{commit_sha}", (c, repo) => {
    const commit = repo.resolve(param(c, "commit_sha"));
    return commit?.sha === param(c, "commit_sha") ? json(shapes.gitCommitJson(site, repo, commit)) : notFound();
  });
  nonEmptyRoute("/commits/{ref}", (c, repo) => {
    const commit = repo.resolve(param(c, "ref"));
    if (!commit) return apiError(422, `No commit found for SHA: ${param(c, "ref")}`);
    const wantsSha = /vnd\.github(\.v3)?\.sha/.test(c.req.header("accept") ?? "");
    return wantsSha ? text(commit.sha, 200) : json(shapes.commitJson(site, repo, commit));
  });
  rest.repoRoute("/tarball/{ref}", (c, repo) => {
    const commit = repo.resolve(param(c, "ref"));
    if (!commit) return notFound();
    return redirectToArchive(site, repo, commit, `${repo.owner.login}-${repo.name}-${commit.sha.slice(0, 7)}`);
  });
}

function addReleaseRoutes(rest: RestRouter, site: Site): void {
  const visible = (c: RouteContext, repo: Repository) => repo.releases().filter(({ draft }) => !draft || hasToken(c));
  const byId = (c: RouteContext, repo: Repository) =>
    visible(c, repo).find(({ id }) => id === Number(param(c, "release_id")));

  rest.repoRoute("/releases", (c, repo) => {
    if (pageRequested(c).offset >= MAX_LISTED_RELEASES) {
      return apiError(422, `Only the first ${MAX_LISTED_RELEASES} results are available.`);
    }
    return rest.page(c, visible(c, repo), (release) => shapes.releaseJson(site, repo, release), repo);
  });
  rest.repoRoute("/releases/tags/{tag}", (c, repo) => {
    const release = repo.releases().find(({ tag, draft }) => tag === param(c, "tag") && !draft);
    return release ? json(shapes.releaseJson(site, repo, release)) : notFound();
  });
  rest.repoRoute("/releases/assets/{asset_id}", (c, repo) => {
    const found = repo.findAsset(Number(param(c, "asset_id")));
    if (!found || (found.release.draft && !hasToken(c))) return notFound();
    if (!c.req.header("accept")?.includes("application/octet-stream")) {
      return json(shapes.assetJson(site, repo, found.release, found.asset));
    }
    return redirectToAsset(site, repo, found.asset) ?? notFound();
  });
  rest.repoRoute("/releases/{release_id}", (c, repo) => {
    const release = byId(c, repo);
    return release ? json(shapes.releaseJson(site, repo, release)) : notFound();
  });
  rest.repoRoute("/releases/{release_id}/assets", (c, repo) => {
    const release = byId(c, repo);
    if (!release) return notFound();
    return rest.page(c, release.assets, (asset) => shapes.assetJson(site, repo, release, asset), repo);
  });
}

function addAccountRoutes(rest: RestRouter, site: Site): void {
  const { model } = site;
  const listRepos = (c: RouteContext, repos: Repository[]) =>
    rest.page(c, repos, (repo) => shapes.repoJson(site, repo));

  rest.route("GET /users/{username}", (c) => {
    const owner = model.findOwner(param(c, "username"));
    return owner ? json(shapes.profileJson(site, owner)) : notFound();
  });
  rest.route("GET /users/{username}/repos", (c) => {
    const owner = model.findOwner(param(c, "username"));
    if (!owner) return notFound();
    const repos = model.reposOf(owner).filter((repo) => !repo.private);
    return listRepos(c, repos);
  });
  rest.route("GET /orgs/{org}/repos", (c) => {
    const owner = model.findOwner(param(c, "org"));
    if (owner?.type !== "Organization") return notFound();
    const repos = model.reposOf(owner).filter((repo) => !repo.private || hasToken(c));
    return listRepos(c, repos);
  });
  rest.route("GET /orgs/{org}/public_members/{username}", (c) => {
    const membership = model.findOwner(param(c, "org"))?.members.get(param(c, "username").toLowerCase());
    return membership?.public ? new Response(null, { status: 204 }) : notFound();
  });
}
