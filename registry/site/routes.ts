import type { Guard } from "../auth/guard.ts";
import { permits } from "../auth/permissions.ts";
import type { Address } from "../domain/address.ts";
import type { LinkShapesOf } from "../domain/repository-links.ts";
import { addressParam, param } from "../http/params.ts";
import { PACKAGE_PARAMS, type Route, route } from "../http/route.ts";
import { withPageRequest } from "../search/page-request.ts";
import { pathAnswering, summariesAt } from "../search/search-packages.ts";
import { assetResponse } from "../web/assets/assets.ts";
import { healthPage } from "./health-page.tsx";
import { homePage } from "./home-page.tsx";
import { namespacePage } from "./namespace-page.tsx";
import { routePackage } from "./package/route-package.ts";

const PAGE = { permission: "read", page: "site" } as const;
const LISTING = { ...PAGE, isFiltered: true } as const;

export function siteRoutes({ partitions }: Guard, shapesOf: LinkShapesOf): Route[] {
  const namespaceRoute = (root: string): Route =>
    route(`GET /${root}/:namespace`, { ...LISTING, target: "namespace" }, withPageRequest(partitions, namespacePage));

  function packageRoutes(kind: Address["kind"]): Route[] {
    const show = withPageRequest(partitions, (request, context, { principal, isClosed }) => {
      async function canSee(other: Address): Promise<boolean> {
        if (isClosed && !permits(principal, "read", other)) return false;
        const partition = await partitions.forReading(principal, other);
        return (await summariesAt(partition, await pathAnswering(partition, other))).length > 0;
      }
      return routePackage(
        { ...request, isClosed, canSee, shapesOf },
        addressParam(context, kind),
        param(context, "rest"),
      );
    });
    const declaration = { ...PAGE, target: kind, isPartitioned: true } as const;
    return [
      route(`GET /${kind}s`, { ...LISTING, target: "registry" }, (context) => context.redirect(`/search?kind=${kind}`)),
      namespaceRoute(`${kind}s`),
      route(`GET /${kind}s/${PACKAGE_PARAMS[kind]}`, declaration, show),
      route(`GET /${kind}s/${PACKAGE_PARAMS[kind]}/:rest{.+}`, declaration, show),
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
