import { splitHost } from "../domain/host.ts";

export const MIRRORED_PAGES = "mirror";

export const encodePath = (path: string): string => path.split("/").map(encodeURIComponent).join("/");

/** A package's page, or one under it. A mirrored package's name starts with its host. */
export function packageUrl(name: string, ...rest: string[]): string {
  const { host, address } = splitHost(name);
  const root = address.split("/").length === 2 ? "providers" : "modules";
  const path = encodePath([root, address, ...rest].filter(Boolean).join("/"));
  return host ? `/${MIRRORED_PAGES}/${host}/${path}` : `/${path}`;
}

/** A page under a version, which other versions may have too. */
export interface Place {
  path: string;
  /** Such as a module's tab. */
  query?: Record<string, string>;
}

export function placeUrl(address: string, version: string, { path, query }: Place): string {
  const search = String(new URLSearchParams(query));
  return packageUrl(address, version, path) + (search && `?${search}`);
}

export function compareUrl(address: string, from: string, to: string): string {
  return placeUrl(address, "", { path: "compare", query: { from, to } });
}

export const namespaceUrl = (namespace: string): string => `/namespaces/${encodeURIComponent(namespace)}`;

export function redirect(location: string): Response {
  return new Response(null, { status: 302, headers: { location, "cache-control": "private, no-cache" } });
}
