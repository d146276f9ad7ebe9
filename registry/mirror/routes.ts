import { type Context, Hono } from "hono";
import { RegistryError } from "../domain/errors.ts";
import type { Engine } from "../engine/engine.ts";
import { ENGINE_KEY_NAME, ENGINE_PATH } from "../engine/release-names.ts";
import { jsonDocument } from "../http/answer.ts";
import type { AppContext } from "../http/app-context.ts";
import { errorResponse, publicError } from "../http/errors.ts";
import { moduleParam, providerParam } from "../http/params.ts";
import { answerFromUpstream, moduleDownload, moduleListing, providerDownload, providerListing } from "./fall-back.ts";
import type { Mirror } from "./mirror.ts";
import { MIRROR_PATH } from "./paths.ts";
import { hostParam, mirroredProviderRoutes } from "./provider-routes.ts";
import { pullArchive, pulledModuleLocation } from "./pull-module.ts";
import { sendDocument, sendMirroredFile, versionParam } from "./responses.ts";
import type { Upstream } from "./upstream.ts";

/** The module protocol for one host, which a `host` block points at. */
function mirroredModuleRoutes(app: AppContext, mirror: Mirror): Hono {
  const upstreamOf = (context: Context): Promise<Upstream> =>
    mirror.upstreamAt(hostParam(context), moduleParam(context));
  return new Hono()
    .basePath("/:host/modules/:namespace/:name/:system")
    .get("/versions", async (context) => moduleListing(await upstreamOf(context), moduleParam(context), "versions"))
    .get("/:version/:file", async (context) => {
      const [upstream, address] = [await upstreamOf(context), moduleParam(context)];
      const [version, file] = [versionParam(context.req.param("version")), context.req.param("file")];
      return file === "download"
        ? moduleDownload(context, await pulledModuleLocation(upstream, address, version, app.baseUrl))
        : sendMirroredFile(context, upstream.store, await pullArchive(upstream, address, version, file));
    });
}

/** The provider protocol for one host, for `providers lock` and for bundles. */
function providerProtocolRoutes(app: AppContext, mirror: Mirror): Hono {
  const upstreamOf = (context: Context): Promise<Upstream> =>
    mirror.upstreamAt(hostParam(context), providerParam(context));
  return new Hono()
    .basePath("/:host/providers/:namespace/:name")
    .get("/versions", async (context) =>
      sendDocument(await providerListing(await upstreamOf(context), providerParam(context), "versions")),
    )
    .get("/:version/download/:os/:arch", async (context) => {
      const { version, os, arch } = context.req.param();
      const [catalog, upstream] = [await app.catalog(), await upstreamOf(context)];
      const download = await providerDownload(catalog, upstream, providerParam(context), [
        versionParam(version),
        os,
        arch,
      ]);
      return sendDocument(jsonDocument(download));
    });
}

/** The TofuDL layout. */
function engineRoutes(engine: Engine): Hono {
  const nothing = (): RegistryError =>
    new RegistryError(
      "not-found",
      "This registry has no OpenTofu release. The operator serves them with --engine, or imports a bundle.",
    );
  return new Hono()
    .get("/api.json", async () => {
      const releases = await engine.releases();
      if (releases.length === 0 && !engine.settings.source) throw nothing();
      return sendDocument(jsonDocument({ versions: releases.map(({ version, files }) => ({ id: version, files })) }));
    })
    .get(`/${ENGINE_KEY_NAME}`, async () => {
      const keys = await engine.keys();
      if (keys.length === 0) throw nothing();
      return sendDocument({ body: keys.join(""), contentType: "application/pgp-keys" });
    })
    .get("/:version/:name", async (context) => {
      const sha256 = await engine.file(versionParam(context.req.param("version")), context.req.param("name"));
      return sendMirroredFile(context, engine.store, sha256);
    });
}

/** The mirror's and the engine's routes. From here on, the app's protocols also fall back on the upstreams. */
export function mirrorRoutes(app: AppContext, mirror: Mirror, engine: Engine): Hono {
  app.whenMissing = (context) => answerFromUpstream(app, mirror, context);
  // An app of their own: their patterns overlap, which would cost every other route the fast router.
  const routes = new Hono({ strict: false })
    .route(MIRROR_PATH, mirroredModuleRoutes(app, mirror))
    .route(MIRROR_PATH, providerProtocolRoutes(app, mirror))
    .route(MIRROR_PATH, mirroredProviderRoutes(app, mirror))
    .route(ENGINE_PATH, engineRoutes(engine));
  routes.onError((error, context) => errorResponse(publicError(error, context, app.ports.log)));
  routes.notFound(() =>
    errorResponse(new RegistryError("not-found", "There is no such route. See docs/mirror.md and docs/engine.md.")),
  );
  return new Hono().on("GET", [`${MIRROR_PATH}/*`, `${ENGINE_PATH}/*`], ({ req, env }) => routes.fetch(req.raw, env));
}
