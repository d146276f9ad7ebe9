import type { Context } from "hono";
import * as z from "zod";
import { quoted, RegistryError } from "../domain/errors.ts";
import { hasAuthorKey } from "../domain/package-summary.ts";
import type { Operation } from "../http/route.ts";
import { versionStatusSchema } from "../status/status-schema.ts";
import { packageUrl } from "../web/links.ts";
import { clamped, type Query } from "../web/pager.tsx";
import type { PageRequest } from "./page-request.ts";
import { categoryOf, partUrl } from "./parts.ts";
import { type SearchQuery, searchViews } from "./search-views.ts";
import type { Source } from "./source.ts";

export const MAX_OFFSET = 100_000;

const kind = z.enum(["provider", "module"], {
  error: ({ input }) => `${quoted(String(input))} is not a kind. Write kind=provider or kind=module.`,
});

const result = z.object({
  address: z.string(),
  kind,
  url: z.string().describe("The path of its page."),
  upstream: z
    .string()
    .optional()
    .describe("The host that it is mirrored or imported from, and its address starts with."),
  description: z.string().optional(),
  version: z.string().optional().describe("The latest version that installs."),
  versions: z.number().describe("How many versions install."),
  trust: versionStatusSchema.shape.trust,
  signed: z.boolean().optional().describe("Whether a provider's latest version is served with its author's key."),
  deprecated: z.string().optional().describe("Why it, or its latest version, is deprecated."),
  stars: z.number().optional(),
  private: z.boolean().optional(),
  resources: z
    .array(
      z.object({
        name: z.string(),
        url: z.string(),
        category: z.string().describe("Such as `resources` or `data-sources`."),
      }),
    )
    .optional()
    .describe("Those that match the query."),
  submodules: z
    .array(z.object({ name: z.string(), url: z.string() }))
    .optional()
    .describe("Those that match the query."),
  missing: z.array(z.string()).optional().describe("The words of the query that it lacks."),
});

export const searchAnswerSchema = z.object({
  results: z.array(result),
  total: z.number(),
  complete: z.boolean().describe("False while the search index is being built for the first time."),
  corrected: z.string().optional().describe("What was searched for, in place of `q`."),
  suggested: z.string().optional().describe("What may have been meant, where `q` is a package's name."),
  partial: z.literal(true).optional().describe("No package has every word, and these have some."),
});

export type SearchAnswer = z.infer<typeof searchAnswerSchema>;

// People edit these URLs by hand, so case and spaces are forgiven, and a number is brought within its bounds.
const tidy = (text?: string): string | undefined => text?.trim().toLowerCase().slice(0, 101) || undefined;
const wholeNumber = (least: number, most: number, usual: number): z.ZodType<number> =>
  z.preprocess((text?: string) => clamped(text, least, most), z.int().min(least).max(most).default(usual));
const flag = (description: string): z.ZodType<boolean | undefined> =>
  z.preprocess((text?: string) => /^(true|1)$/.test(tidy(text) ?? ""), z.boolean().optional()).describe(description);

const querySchema = z.object({
  q: z.string().optional().describe("Any text. Without it, everything is listed."),
  kind: z.preprocess(tidy, kind.optional()),
  namespace: z.preprocess(tidy, z.string().optional()),
  system: z.preprocess(tidy, z.string().optional()),
  signed: flag("Only providers whose latest version is served with an author's key."),
  exact: flag("Leave typos as they are."),
  limit: wholeNumber(1, 100, 20),
  offset: wholeNumber(0, MAX_OFFSET, 0),
});

export const SEARCH_OPERATION: Operation = {
  id: "search",
  summary: "Search addresses, descriptions, resources and submodules",
  query: querySchema,
  answers: { 200: ["The best matches first.", searchAnswerSchema] },
};

export function searchQueryOf(query: Query): SearchQuery {
  const { data, error } = querySchema.safeParse(query);
  if (error) throw new RegistryError("invalid-input", error.issues.map(({ message }) => message).join(" "));
  const { q: text = "", ...rest } = data;
  return { text, ...rest };
}

export async function searchApi({ views, query }: PageRequest, mirrored: Source, context: Context): Promise<Response> {
  const { hits, ...rest } = await searchViews(views, searchQueryOf(query), mirrored);
  const results = hits.map((hit) => {
    const parts = hit.parts?.map((part) => ({ name: part.name, url: partUrl(hit, part), category: categoryOf(part) }));
    const ofKind =
      hit.kind === "module"
        ? { submodules: parts }
        : { resources: parts, signed: hit.version ? hasAuthorKey(hit) : undefined };
    return { ...hit, url: packageUrl(hit.address), ...ofKind };
  });
  const headers = { "cache-control": "private, no-cache", "x-content-type-options": "nosniff" };
  // Parsing drops the fields that the schema does not declare.
  return context.json(searchAnswerSchema.parse({ results, ...rest }), 200, headers);
}
