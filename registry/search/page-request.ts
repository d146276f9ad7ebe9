import type { PrivateView, SiteSources } from "../docs/site-sources.ts";
import type { Principal } from "../domain/access/grants.ts";

/** One request for a page. */
export interface Visit {
  site: SiteSources;
  view?: PrivateView;
  /** Set in a closed registry, where even the main tree is only for those with permission. */
  closed?: { reader: Principal | undefined };
  query: URLSearchParams;
  /** This registry as clients reach it, without a final slash. */
  registryUrl: string;
}

export function registryUrlOf(request: Request, baseUrl: string): string {
  if (baseUrl) return baseUrl;
  const url = new URL(request.url);
  // Clients take a module's host for a registry only if it has a dot.
  if (url.hostname === "localhost") url.hostname = "127.0.0.1";
  return request.headers.get("x-forwarded-proto") === "https" ? `https://${url.host}` : url.origin;
}

/** A whole number from the query, brought within bounds. */
export function numberIn(
  query: URLSearchParams,
  name: string,
  range: { least: number; most: number; usual?: number },
): number {
  const value = Number.parseInt(query.get(name) ?? "", 10);
  return Math.min(range.most, Math.max(range.least, Number.isNaN(value) ? (range.usual ?? range.least) : value));
}

/** The part of a list that `?page=` asks for. */
export function pageOf<T>(
  query: URLSearchParams,
  all: readonly T[],
  size: number,
): { items: T[]; page: number; pages: number } {
  const pages = Math.max(1, Math.ceil(all.length / size));
  const page = numberIn(query, "page", { least: 1, most: pages });
  return { items: all.slice((page - 1) * size, page * size), page, pages };
}
