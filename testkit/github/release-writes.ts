import { json } from "../replies.ts";
import { notFound, type RouteContext } from "./context.ts";
import type { Repo } from "./git-repo.ts";
import type { GitHub } from "./index.ts";
import { assetJson, releaseJson } from "./rest-shapes.ts";

/** Lets a release tool create, fill and publish one repository's releases. */
export function addReleaseWrites({ rest, site }: GitHub, repo: Repo): void {
  const releaseOf = (c: RouteContext) => repo.releases().find(({ id }) => id === Number(c.req.param("release_id")));

  rest.route("POST /repos/{owner}/{repo}/releases", async (c) => {
    const { tag_name, draft, prerelease } = await c.req.json();
    return json(releaseJson(site, repo, repo.release(tag_name, {}, { draft, prerelease })), 201);
  });
  rest.route("PATCH /repos/{owner}/{repo}/releases/{release_id}", async (c) => {
    const release = releaseOf(c);
    if (!release) return notFound();
    if ((await c.req.json()).draft === false) release.publish();
    return json(releaseJson(site, repo, release));
  });
  rest.route("POST /repos/{owner}/{repo}/releases/{release_id}/assets", (c) => {
    const release = releaseOf(c);
    if (!release) return notFound();
    return json(assetJson(site, repo, release, release.upload(c.req.query("name") ?? "", c.env.body)), 201);
  });
}
