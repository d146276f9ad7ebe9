import type { Context } from "hono";
import type { Partitions } from "../auth/partitions.ts";
import type { Principal } from "../domain/access/grants.ts";
import { API_PATH, type Handler, type Route, route } from "../http/route.ts";
import { namespacePackagesRoute } from "./namespace-packages.ts";
import { type PageRequest, withPageRequest } from "./page-request.ts";
import { SEARCH_OPERATION, searchApi } from "./search-api.ts";
import { searchPage } from "./search-page.tsx";
import type { Source } from "./source.ts";

/** `mirroredFor` gives the upstreams' packages that a caller may read. */
export function searchRoutes(
  partitions: Partitions,
  mirroredFor: (principal: Principal | undefined) => Source,
): Route[] {
  const read = { target: "registry", permission: "read", isFiltered: true } as const;
  const searching = (
    show: (request: PageRequest, mirrored: Source, context: Context) => ReturnType<Handler>,
  ): Handler =>
    withPageRequest(partitions, (request, context, { principal }) => show(request, mirroredFor(principal), context));
  return [
    route("GET /search", { ...read, page: "site" }, searching(searchPage)),
    route(`GET ${API_PATH}/search`, { ...read, api: SEARCH_OPERATION }, searching(searchApi)),
    namespacePackagesRoute(partitions),
  ];
}
