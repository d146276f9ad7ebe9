import { Hono } from "hono";
import { gitHubPeople } from "../crawler/sources/github/people.ts";
import type { GitHubSettings } from "../crawler/sources/github/settings.ts";
import { ADMIN_PATH } from "../registry/admin/file-bundle.ts";
import { adminRoutes } from "../registry/admin/routes.ts";
import { createApp } from "../registry/app.ts";
import type { Access } from "../registry/auth/access.ts";
import { FrontDoor } from "../registry/auth/front-door.ts";
import { loginRoutes } from "../registry/auth/sign-in/login-routes.ts";
import { apart } from "../registry/http/apart.ts";
import { type AuthorizePublisher, publishRoutes } from "../registry/publish/routes.ts";
import { siteRoutes } from "../registry/site/routes.ts";
import { STAGING_PREFIX } from "../registry/storage/object/layout.ts";
import { createObjectBlobs } from "../registry/storage/object/object-blobs.ts";
import { createObjectUploads } from "../registry/storage/object/object-uploads.ts";
import { selfServiceRoutes } from "../registry/submissions/pages/routes.ts";
import type { SelfService } from "../registry/submissions/self-service.ts";
import type { WorkerSettings } from "./env.ts";
import { workerMirrorRoutes } from "./mirror.ts";
import type { Side } from "./side.ts";
import { openSelfService } from "./submissions.ts";

/** The protocols and the admin API, which both sides have. */
export function sideRoutes(
  { context, storage, sources }: Side,
  { requireAdmin }: Access,
  selfService?: SelfService,
): Hono {
  const { data, bucket, ports } = storage;
  const admin = adminRoutes(context, {
    requireAdmin,
    selfService,
    files: data.tree.files,
    afterReplace: (files) => data.refresh(files.map(({ path }) => path)),
    parts: createObjectBlobs(bucket, ports.hasher, STAGING_PREFIX),
  });
  return createApp(context, sources).route("/", apart("ALL", [`${ADMIN_PATH}/*`], admin, ports.log));
}

export function frontDoor(side: Side, access: Access, settings: WorkerSettings, github: GitHubSettings): FrontDoor {
  // No digest of GitHub's vouches for an uploaded zip, so it is checked whatever its size.
  const authorize: AuthorizePublisher = async (request, address) => {
    const { actor, ports } = await access.authorize(request, address);
    return { actor, ports: { ...ports, hasher: { ...ports.hasher, largestArchive: undefined } } };
  };
  const selfService = openSelfService(side.storage, access, settings);
  const publishing = new Hono().route("/api/v1", publishRoutes(authorize, createObjectUploads(side.storage.bucket)));
  const routes = sideRoutes(side, access, selfService)
    .route("/", workerMirrorRoutes(side, access, settings))
    .route("/", apart("PUT", ["/api/v1/providers/*", "/api/v1/modules/*"], publishing, side.storage.ports.log))
    .route("/", selfServiceRoutes(side.context, selfService))
    .route("/", siteRoutes(side.site, { privateView: access.privateView, access }));
  const { gitHubClient } = access.settings;
  // Sign-in uses none of the crawler's credentials.
  const people = gitHubClient && gitHubPeople({ ...github, token: undefined, app: undefined }, gitHubClient);
  return new FrontDoor(access, routes.fetch, async () => loginRoutes(access, people));
}
