import * as z from "zod";
import type { Operation } from "../http/operation.ts";
import { versionStatusSchema } from "../status/status-schema.ts";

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

export const SEARCH_OPERATIONS: Operation[] = [
  {
    id: "search",
    method: "get",
    path: "/search",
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
  },
];
