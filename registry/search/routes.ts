import type { Partitions } from "../auth/partitions.ts";
import { API_PATH, type Route, route } from "../http/route.ts";
import { withPageRequest } from "./page-request.ts";
import { SEARCH_OPERATION, searchApi } from "./search-api.ts";
import { searchPage } from "./search-page.tsx";

export function searchRoutes(partitions: Partitions): Route[] {
  const read = { target: "registry", permission: "read", isFiltered: true } as const;
  return [
    route("GET /search", { ...read, page: "site" }, withPageRequest(partitions, searchPage)),
    route(`GET ${API_PATH}/search`, { ...read, api: SEARCH_OPERATION }, withPageRequest(partitions, searchApi)),
  ];
}
