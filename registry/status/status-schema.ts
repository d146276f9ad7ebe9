import * as z from "zod";
import { approvalSchema, deprecationSchema, importedSchema, provenanceSchema } from "../domain/package-schema.ts";

const keyState = z.enum(["active", "expiring", "expired", "retired", "revoked", "unreadable"]);

export const keyStatusSchema = z.object({
  path: z.string(),
  fingerprint: z.string().optional(),
  state: keyState,
  expires: z.string().optional(),
  reason: z.string().optional(),
  provider: z.string().optional().describe("The one provider that the state is for. Absent for a whole namespace."),
  elsewhere: keyState.optional().describe("The state of a namespace's key for other providers, if that differs."),
  exceptions: z
    .array(z.object({ provider: z.string(), state: keyState, reason: z.string().optional() }))
    .optional()
    .describe("The providers for which a namespace's key has another state."),
});

export const versionStatusSchema = z.object({
  version: z.string(),
  state: z.enum([
    "listed",
    "waiting",
    "refused",
    "pending",
    "rejected",
    "withdrawn",
    "deleted",
    "hidden",
    "blacklisted",
    "denied",
    "invalid",
    "missing",
    "ignored",
  ]),
  reason: z.string().optional().describe("Why it is not listed."),
  code: z.string().optional().describe("The kind of refusal."),
  next_attempt: z
    .string()
    .optional()
    .describe("When a refused version is tried again, unless its files or keys change."),
  trust: z.enum(["signed", "unchecked", "countersigned", "unsigned"]).optional(),
  signer: z.string().optional(),
  commit: z.string().optional(),
  tag: z.string().optional().describe("A module's whole tag, if it has a prefix."),
  directory: z.string().optional().describe("A module's folder in its repository."),
  discovered: z.string().optional(),
  kept: z.boolean().optional(),
  deprecated: z.string().optional().describe("Why it is deprecated. It still installs."),
  provenance: provenanceSchema.optional(),
  imported: importedSchema.optional(),
  approval: approvalSchema.optional(),
  notes: z.array(z.string()),
});

export const problemStatusSchema = z.object({
  task: z.enum(["sweep", "rate-limit", "graphql", "keep", "docs"]),
  cause: z.string(),
  problem: z.string(),
  since: z.string().nullable().describe("Null when no sweep has ever run."),
  address: z.string().optional(),
  version: z.string().optional(),
});

export const packageStatusSchema = z.object({
  address: z.string(),
  kind: z.enum(["provider", "module"]),
  upstream: z.string().optional().describe("The host that it is mirrored or imported from."),
  repository: z.string(),
  repository_host: z.string().optional().describe("The code host that it is crawled from. Absent for the default one."),
  repository_kind: z.string().optional().describe("As --forge names it."),
  directory: z.string().optional().describe("The folder of a monorepo that its new versions are read from."),
  tag_prefix: z.string().optional().describe("What the tags of its new versions start with."),
  uploaded: z.boolean().optional().describe("`true` if its versions are uploaded, and not crawled."),
  last_checked: z.string().nullable(),
  last_audited: z.string().nullable(),
  problem: z.string().optional().describe("What went wrong at the last check."),
  repository_state: z
    .enum(["gone", "replaced"])
    .optional()
    .describe("If the host no longer shows it, or another has its name."),
  failing_since: z.string().optional().describe("When its checks began to fail."),
  crawl_problems: z.array(problemStatusSchema).describe("What is wrong with the crawl as a whole, or with its docs."),
  deprecations: z.array(deprecationSchema).optional(),
  keys: z.array(keyStatusSchema),
  versions: z.array(versionStatusSchema),
});

export type KeyStatus = z.infer<typeof keyStatusSchema>;
export type ProblemStatus = z.infer<typeof problemStatusSchema>;
export type VersionStatus = z.infer<typeof versionStatusSchema>;
export type PackageStatus = z.infer<typeof packageStatusSchema>;
