import { z } from "zod";
import { quoted, RegistryError } from "../domain/errors.ts";
import type { SearchFilters } from "../domain/package-summary.ts";
import type { Operation } from "../http/route.ts";
import { versionStatusSchema } from "../status/status-schema.ts";
import { packageUrl } from "../web/links.ts";
import { numberIn, type PageRequest } from "./page-request.ts";
import { searchVisible } from "./search-visible.ts";

export const MAX_OFFSET = 100_000;

const result = z.object({
  address: z.string(),
  kind: z.enum(["provider", "module"]),
  url: z.string().describe("The path of its page."),
  description: z.string().optional(),
  version: z.string().optional().describe("The latest version that installs."),
  versions: z.number().describe("How many versions install."),
  trust: versionStatusSchema.shape.trust,
  stars: z.number().optional(),
  private: z.boolean().optional(),
  resources: z
    .array(z.object({ name: z.string(), url: z.string() }))
    .optional()
    .describe("Those that match the query."),
});

export const searchAnswerSchema = z.object({
  results: z.array(result),
  total: z.number(),
  complete: z.boolean().describe("False while the search index is being built for the first time."),
});

export type SearchAnswer = z.infer<typeof searchAnswerSchema>;

export const SEARCH_OPERATION: Operation = {
  id: "search",
  summary: "Search addresses, descriptions and resource names",
  query: z.object({
    q: z.string().optional().describe("Any text. Without it, everything is listed."),
    kind: result.shape.kind.optional(),
    namespace: z.string().optional(),
    system: z.string().optional(),
    signed: z.boolean().optional().describe("Only providers whose latest version is served with an author's key."),
    limit: z.int().min(1).max(100).default(20),
    offset: z.int().min(0).default(0),
  }),
  answers: { 200: ["The best matches first.", searchAnswerSchema] },
};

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

export async function searchApi({ partition, view, query }: PageRequest): Promise<Response> {
  const { hits, total, complete } = await searchVisible(partition, view, {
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
