import type { ExecutionContext } from "@cloudflare/workers-types";
import { FILES_PATH } from "../registry/catalog/catalog.ts";
import { isDependabot } from "../registry/catalog/documents.ts";
import { MIB } from "../registry/domain/limits.ts";
import { CACHE_CONTROL } from "../registry/http/answer.ts";
import type { Download, RequestNotes } from "../registry/http/request-notes.ts";

/** The copy for the cache stays in memory until the client has read its own. */
const LARGEST_CACHED = 8 * MIB;

/** On a hit Cloudflare raises `max-age` to the zone's Browser Cache TTL, four hours by default. This keeps ours. */
const OWN_CACHE_CONTROL = "x-own-cache-control";

/** What a stored answer counts as each time that it is sent. */
const OWN_DOWNLOAD = "x-own-download";

interface Answering {
  respond(): Response | Promise<Response>;
  /** What `respond` finds out. */
  notes: RequestNotes;
  /** Told of a download that the cache answers. */
  count(download: Download): void;
}

function toCache(response: Response, { download }: RequestNotes): Response {
  const copy = new Response(response.clone().body, response);
  copy.headers.set(OWN_CACHE_CONTROL, response.headers.get("cache-control") ?? "");
  // A header's value is trimmed, and this may start with a space.
  if (download) copy.headers.set(OWN_DOWNLOAD, JSON.stringify(download));
  return copy;
}

function fromCache(cached: Response, count: Answering["count"]): Response {
  const download = cached.headers.get(OWN_DOWNLOAD);
  if (download) count(JSON.parse(download));
  const response = new Response(cached.body, cached);
  response.headers.set("cache-control", cached.headers.get(OWN_CACHE_CONTROL) ?? CACHE_CONTROL);
  response.headers.delete(OWN_CACHE_CONTROL);
  response.headers.delete(OWN_DOWNLOAD);
  return response;
}

function isAnonymousRead({ method, headers, url }: Request): boolean {
  const isParticular =
    ["authorization", "cookie", "range"].some((name) => headers.has(name)) || url.includes("signature=");
  return method === "GET" && !isParticular && !isDependabot(headers.get("user-agent") ?? undefined);
}

/** Only what says of itself that it is public. Cloudflare's cache does not look at Vary. */
function isShareable({ status, headers }: Response): boolean {
  const varies = (headers.get("vary") ?? "").replace(/accept-encoding|authorization|cookie|[, ]/gi, "") !== "";
  return (
    status === 200 &&
    /^public,/.test(headers.get("cache-control") ?? "") &&
    !headers.has("set-cookie") &&
    !varies &&
    Number(headers.get("content-length")) <= LARGEST_CACHED
  );
}

/**
 * Answers from this data centre's cache. Keys hold the generation of the index and the mirror, so a change shows at once
 * and a version list never disagrees with a download. A kept file is cached for good, so its key holds `privacy`, which
 * changes with the private namespaces, and `filesEpoch`, which changes with a deletion.
 */
export async function throughEdgeCache(
  request: Request,
  { generation, privacy, filesEpoch }: { generation: string; privacy: string; filesEpoch?: string },
  context: Pick<ExecutionContext, "waitUntil">,
  { respond, notes, count }: Answering,
): Promise<Response> {
  if (!isAnonymousRead(request)) return respond();
  const { origin, pathname, search } = new URL(request.url);
  const key = `${origin}/edge/${privacy}/${pathname.startsWith(`${FILES_PATH}/`) ? `kept-${filesEpoch}` : generation}${pathname}${search}`;
  const cache = (caches as unknown as { default: Cache }).default;
  const condition = request.headers.get("if-none-match");
  const lookup = new Request(key, { headers: condition === null ? {} : { "if-none-match": condition } });
  const cached = await cache.match(lookup).catch(() => undefined);
  if (cached) return fromCache(cached, count);
  const response = await respond();
  if (isShareable(response)) context.waitUntil(cache.put(key, toCache(response, notes)).catch(() => undefined));
  return response;
}
