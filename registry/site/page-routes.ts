import { type Context, Hono } from "hono";
import type { Access } from "../auth/access.ts";
import type { PrivateView, SiteSources } from "../docs/site-sources.ts";
import { nameOf } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { errorResponse, publicError } from "../http/errors.ts";
import { moduleParam, providerParam } from "../http/params.ts";
import { registryUrlOf, type Visit } from "../search/page-request.ts";
import { searchApi } from "../search/search-api.ts";
import { searchPage } from "../search/search-page.tsx";
import { errorPage } from "../web/error-page.tsx";
import { healthPage } from "./health-page.tsx";
import { homePage } from "./home-page.tsx";
import { namespacePage } from "./namespace-page.tsx";
import { routePackage } from "./package/route-package.ts";

export interface PageOptions {
  /** What the sender of a request may see of the private packages. Without it, nothing. */
  privateView?(request: Request): Promise<PrivateView | undefined>;
  /** In a closed registry, it decides which other packages a page may tell of. */
  access?: Pick<Access, "settings" | "identify">;
}

const noSuchPage = (): RegistryError => new RegistryError("not-found", "There is no page at this address.");

export function pageRoutes(site: SiteSources, { privateView, access }: PageOptions): Hono {
  async function visit({ req }: Context): Promise<Visit> {
    const [{ baseUrl }, view] = [await site.catalog(), await privateView?.(req.raw)];
    const closed = access?.settings.isClosed ? { reader: await access.identify(req.raw) } : undefined;
    return { site, view, closed, query: new URL(req.url).searchParams, registryUrl: registryUrlOf(req.raw, baseUrl) };
  }
  const rest = ({ req }: Context): string => req.param("rest") ?? "";
  return new Hono({ strict: false })
    .onError((thrown, context) => {
      const error = publicError(thrown, context, site.ports.log);
      return context.req.path.startsWith("/api/") ? errorResponse(error) : errorPage(error, context.req.path);
    })
    .notFound(({ req }) => errorPage(noSuchPage(), req.path))
    .get("/", async (context) => homePage(await visit(context)))
    .get("/search", async (context) => searchPage(await visit(context)))
    .get("/api/v1/search", async (context) => searchApi(await visit(context)))
    .get("/health", async (context) => healthPage(await visit(context)))
    .on("GET", ["/providers", "/modules"], (context) =>
      context.redirect(`/search?kind=${context.req.path.slice(1, -1)}`),
    )
    .on("GET", ["/namespaces/:namespace", "/providers/:namespace", "/modules/:namespace"], async (context) => {
      const namespace = nameOf(context.req.param("namespace"));
      if (!namespace) throw noSuchPage();
      return namespacePage(await visit(context), namespace);
    })
    .on("GET", ["/providers/:namespace/:name", "/providers/:namespace/:name/:rest{.+}"], async (context) =>
      routePackage(await visit(context), providerParam(context), rest(context)),
    )
    .on("GET", ["/modules/:namespace/:name/:system", "/modules/:namespace/:name/:system/:rest{.+}"], async (context) =>
      routePackage(await visit(context), moduleParam(context), rest(context)),
    );
}
