import { quoted, RegistryError } from "../domain/errors.ts";
import type { SearchFilters } from "../domain/package-summary.ts";
import { packageUrl } from "../web/links.ts";
import type { SearchAnswer } from "./operations.ts";
import { numberIn, type Visit } from "./page-request.ts";
import { searchVisible } from "./search-visible.ts";

export const MAX_OFFSET = 100_000;

export function filtersIn(query: URLSearchParams): SearchFilters {
  const value = (name: string): string | undefined => query.get(name)?.trim().toLowerCase().slice(0, 101) || undefined;
  const kind = value("kind");
  if (kind !== undefined && kind !== "provider" && kind !== "module") {
    throw new RegistryError("invalid-input", `${quoted(kind)} is not a kind. Write kind=provider or kind=module.`);
  }
  return {
    kind,
    namespace: value("namespace"),
    system: value("system"),
    signed: /^(true|1)$/.test(value("signed") ?? ""),
  };
}

export async function searchApi({ site, view, query }: Visit): Promise<Response> {
  const { hits, total, complete } = await searchVisible(site, view, {
    ...filtersIn(query),
    text: query.get("q") ?? "",
    limit: numberIn(query, "limit", { least: 1, most: 100, usual: 20 }),
    offset: numberIn(query, "offset", { least: 0, most: MAX_OFFSET }),
  });
  const results = hits.map((hit) => ({
    address: hit.address,
    kind: hit.kind,
    url: packageUrl(hit.address),
    description: hit.description,
    version: hit.version,
    versions: hit.versions,
    trust: hit.trust,
    stars: hit.stars,
    private: hit.private,
    resources: hit.resources?.map(({ name, page }) => ({ name, url: packageUrl(hit.address, "latest/docs", page) })),
  }));
  return new Response(JSON.stringify({ results, total, complete } satisfies SearchAnswer), {
    headers: {
      "content-type": "application/json",
      "cache-control": "private, no-cache",
      "x-content-type-options": "nosniff",
    },
  });
}
