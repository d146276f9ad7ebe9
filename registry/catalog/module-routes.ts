import { type Context, Hono } from "hono";
import { canonicalVersion } from "../domain/version.ts";
import type { AppContext } from "../http/app-context.ts";
import { moduleParam } from "../http/params.ts";
import { detailsDocument, moduleDownloadDocument, moduleVersionsDocument } from "./documents.ts";
import { listModule, moduleLocation } from "./resolve-module.ts";

/** Dependabot accepts only 204 for a module download, so no cache may answer it. */
export function isDependabot(userAgent: string | undefined): boolean {
  return userAgent !== undefined && /dependabot/i.test(userAgent);
}

/** https://opentofu.org/docs/internals/module-registry-protocol/ */
export function moduleRoutes(app: AppContext): Hono {
  const routes = new Hono();

  const listing = (context: Context): Promise<Response> =>
    app.answers.respond(context, async () => {
      const address = moduleParam(context);
      const module = await listModule(await app.catalog(), address);
      const wanted = context.req.param("version");
      if (wanted === "versions") return moduleVersionsDocument(module);
      return detailsDocument(address, module.source, module.versions, wanted && (canonicalVersion(wanted) ?? wanted));
    });
  routes.get("/:namespace/:name/:system/:version", listing);
  routes.get("/:namespace/:name/:system", listing);

  routes.get("/:namespace/:name/:system/:version/download", async (context) => {
    const locate = async (): Promise<string> =>
      moduleLocation(await app.catalog(), moduleParam(context), context.req.param("version"));
    if (isDependabot(context.req.header("user-agent"))) {
      return context.body(null, 204, { "x-terraform-get": await locate(), "cache-control": "no-store" });
    }
    return app.answers.respond(context, async () => moduleDownloadDocument(await locate()));
  });
  return routes;
}
