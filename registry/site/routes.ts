import { type Context, Hono, type Next } from "hono";
import type { SiteSources } from "../docs/site-sources.ts";
import { ASSETS_ROUTE } from "../web/assets/assets.ts";
import { assetRoutes } from "../web/assets/routes.ts";
import { compressed, type Gzip } from "../web/compression.ts";
import type { PageOptions } from "./page-routes.ts";

export interface SiteOptions extends PageOptions {
  /** Left out where the platform compresses, as Cloudflare does. */
  gzip?: Gzip;
}

const PATHS = ["/", "/search", "/api/v1/search", "/health", "/providers/*", "/modules/*", "/namespaces/*"];

function replaceResponse(context: Context, response: Response): void {
  // Hono would otherwise copy the earlier answer's headers onto this one.
  context.res = undefined;
  context.res = response;
}

/** The website and the search API. Mount it at `/`, after the protocols. */
export function siteRoutes(site: SiteSources, options: SiteOptions = {}): Hono {
  let pages: Hono | undefined;
  // Loaded on demand, so that a server that only speaks the protocols starts without them.
  async function answer({ req }: Context): Promise<Response> {
    pages ??= (await import("./page-routes.ts")).pageRoutes(site, options);
    return pages.fetch(req.raw);
  }
  async function compress(context: Context, next: Next): Promise<void> {
    await next();
    if (options.gzip) replaceResponse(context, await compressed(context.req.raw, context.res, options.gzip));
  }
  // The forms' pages are not among these. They hold secrets, which the size of a compressed page can give away.
  return new Hono()
    .on("GET", [ASSETS_ROUTE, ...PATHS], compress)
    .route("/", assetRoutes())
    .on("GET", PATHS, answer)
    .get("*", async (context, next) => {
      await next();
      const isReader = context.req.header("accept")?.includes("text/html") && !/^\/(v1|api)\//.test(context.req.path);
      if (!isReader || context.res.status !== 404 || context.res.headers.has("content-security-policy")) return;
      replaceResponse(context, await answer(context));
    });
}
