import type { Context } from "hono";
import type { Partitions, PrivateView } from "../auth/partitions.ts";
import type { Call, Handler } from "../http/route.ts";
import type { Partition } from "../ports/partition.ts";

/** One request for a page. */
export interface PageRequest {
  partition: Partition;
  view?: PrivateView;
  query: URLSearchParams;
  /** This registry as clients reach it, without a final slash. */
  registryUrl: string;
}

function registryUrlOf(request: Request, baseUrl: string): string {
  if (baseUrl) return baseUrl;
  const url = new URL(request.url);
  // Clients take a module's host for a registry only if it has a dot.
  if (url.hostname === "localhost") url.hostname = "127.0.0.1";
  return request.headers.get("x-forwarded-proto") === "https" ? `https://${url.host}` : url.origin;
}

/** Makes a handler for what shows the public packages together with the private ones that its caller may see. */
export function withPageRequest(
  partitions: Partitions,
  show: (request: PageRequest, context: Context, call: Call) => ReturnType<Handler>,
): Handler {
  return async (context, call) => {
    const { raw, url } = context.req;
    const [partition, view] = [call.partition, await partitions.viewFor(call.principal)];
    const registryUrl = registryUrlOf(raw, partition.catalog().baseUrl);
    return show({ partition, view, query: new URL(url).searchParams, registryUrl }, context, call);
  };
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
