import type { Context } from "hono";
import type { Guard } from "../auth/guard.ts";
import { permits } from "../auth/permissions.ts";
import type { Address } from "../domain/address.ts";
import type { LinkShapesOf } from "../domain/repository-links.ts";
import { addressParam, param } from "../http/params.ts";
import { type Call, type Handler, PACKAGE_PARAMS, type Route, route } from "../http/route.ts";
import type { MirroredDocs } from "../mirror/docs/mirrored-docs.ts";
import type { Mirror } from "../mirror/mirror.ts";
import { mayRead } from "../mirror/mirror-access.ts";
import { withPageRequest } from "../search/page-request.ts";
import { pathAnswering, summariesAt } from "../search/search-packages.ts";
import { assetResponse } from "../web/assets/assets.ts";
import { MIRRORED_PAGES, packageUrl, redirect } from "../web/links.ts";
import { healthPage } from "./health-page.tsx";
import { homePage } from "./home-page.tsx";
import { namespacePage } from "./namespace-page.tsx";
import { routeMirrored } from "./package/route-mirrored.ts";
import { routePackage, type SiteRequest } from "./package/route-package.ts";

const PAGE = { permission: "read", page: "site" } as const;
const LISTING = { ...PAGE, isFiltered: true } as const;

export function siteRoutes(
  { partitions }: Guard,
  shapesOf: LinkShapesOf,
  mirror: () => Mirror,
  docs: MirroredDocs,
): Route[] {
  const namespaceRoute = (root: string): Route =>
    route(`GET /${root}/:namespace`, { ...LISTING, target: "namespace" }, withPageRequest(partitions, namespacePage));

  /** The name of the mirrored package that answers for an address that this registry lacks. */
  async function standingIn(call: Call, address: Address): Promise<string | undefined> {
    const access = await mirror().storedFallbackFor(partitions.public, address, mayRead(call, address));
    if (access?.isRestricted) call.restrict();
    return access?.upstream.addressOf(address);
  }

  function packageHandler(show: (request: SiteRequest, context: Context, call: Call) => ReturnType<Handler>): Handler {
    return withPageRequest(partitions, (request, context, call) => {
      const { principal, isClosed } = call;
      async function canSee(other: Address): Promise<boolean> {
        if (isClosed && !permits(principal, "read", other)) return false;
        const partition = await partitions.forReading(principal, other);
        if ((await summariesAt(partition, await pathAnswering(partition, other))).length > 0) return true;
        return (await standingIn(call, other)) !== undefined;
      }
      return show({ ...request, isClosed, canSee, shapesOf }, context, call);
    });
  }

  function packageRoutes(kind: Address["kind"]): Route[] {
    const showOwn = packageHandler(async (request, context, call) => {
      const [address, rest] = [addressParam(context, kind), param(context, "rest")];
      const mirrored = await standingIn(call, address);
      if (mirrored) return redirect(packageUrl(mirrored, rest) + new URL(context.req.url).search);
      return routePackage(request, address, rest);
    });
    const showMirrored = packageHandler((request, context, call) => {
      const wanted = { host: param(context, "host"), address: addressParam(context, kind) };
      return routeMirrored(request, { mirror: mirror(), docs, call, ...wanted }, param(context, "rest"));
    });
    const [path, declaration] = [
      `${kind}s/${PACKAGE_PARAMS[kind]}`,
      { ...PAGE, target: kind, mayRestrict: true },
    ] as const;
    return [
      route(`GET /${kind}s`, { ...LISTING, target: "registry" }, (context) => context.redirect(`/search?kind=${kind}`)),
      namespaceRoute(`${kind}s`),
      ...["", "/:rest{.+}"].flatMap((rest) => [
        route(`GET /${path}${rest}`, { ...declaration, isPartitioned: true }, showOwn),
        route(`GET /${MIRRORED_PAGES}/:host/${path}${rest}`, declaration, showMirrored),
      ]),
    ];
  }

  return [
    route("GET /", { ...LISTING, target: "registry" }, withPageRequest(partitions, homePage)),
    route("GET /health", { ...LISTING, target: "registry" }, withPageRequest(partitions, healthPage)),
    namespaceRoute("namespaces"),
    ...packageRoutes("provider"),
    ...packageRoutes("module"),
    route("GET /assets/:asset", { target: "registry", permission: "none", isCompressed: true }, (context) =>
      assetResponse(param(context, "asset"), context.req.query("v")),
    ),
  ];
}
