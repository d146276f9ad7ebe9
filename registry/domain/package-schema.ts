import * as z from "zod";
import { isSha256Hex } from "./bytes.ts";
import { parseConstraint } from "./constraints.ts";
import { OBJECT_ID } from "./git/objects.ts";
import { listOf } from "./json-file.ts";
import { canonicalVersion } from "./version.ts";

// The schemas of docs/reference/formats.md. Files may hold other fields: see package-edit.ts for how they survive.

/** Searching for each is faster than a pattern that reads every character. */
function isOneWord(text: string): boolean {
  return text !== "" && !text.includes(" ") && !text.includes("\n") && !text.includes("\r") && !text.includes("\t");
}

const url = z.string().regex(/^https?:\/\/\S+$/i, "must be an http or https URL");
/** An uploaded file has no URL, only its kept copy. */
const origin = z
  .string()
  .refine((text) => /^(?:https?:\/\/|upload:)./i.test(text) && isOneWord(text), "must be an http or https URL");
const version = z.string().refine((text) => canonicalVersion(text) !== undefined, "must be a version such as 1.2.3");
const platformPart = z.string().regex(/^[a-z0-9]{1,32}$/, "must be lower-case letters and digits");
const keptFile = z.string().regex(/^sha256:[0-9a-f]{64}$/, 'must be "sha256:" and 64 hex digits');
export const protocolVersion = z.string().regex(/^\d{1,9}(\.\d{1,9}){0,2}$/, "must be a protocol version such as 5.0");
const hostId = z.number().int().positive();

export const KEPT_ROOT = /^\w[\w.-]*(\/\w[\w.-]*)*$/;
export const directorySchema = z.string().max(500).regex(KEPT_ROOT, "must be a folder's path such as modules/net");
export const tagPrefixSchema = z
  .string()
  .regex(/^[^\p{C}\s~^:?*[\\]{1,200}$/u, "must be the start of a git tag, such as net- or db/");
export const UPLOAD_SCHEME = "upload:";

export const fingerprint = z
  .string()
  .regex(/^([0-9A-F]{40}|[0-9A-F]{64})$/, "must be a key's fingerprint in upper-case hex");

const decision = z.object({ reason: z.string(), utc_time: z.string().optional() });
/** With `deleted` it is a tombstone: the files are gone, and the withdrawal never ends. */
export const withdrawalSchema = decision.extend({ by: z.string().optional(), deleted: z.boolean().optional() });

export const approvalSchema = z.object({
  state: z.enum(["pending", "approved", "rejected"]),
  by: z.string().optional(),
  reason: z.string().optional(),
  utc_time: z.string().optional(),
});

export const provenanceSchema = z.object({
  publisher: z.string().describe("Who uploaded it, as the audit log names them."),
  repository: z.string().optional().describe("This and the rest come from a CI token's verified claims."),
  commit: z.string().optional(),
  ref: z.string().optional(),
  pipeline: z.string().optional().describe("The URL of the run."),
  workflow: z.string().optional().describe("The file that defines the pipeline."),
  triggered_by: z.string().optional().describe("Who started the run."),
});

export const importedSchema = z.object({
  from: z.string().describe("The uploader's word on where it was before: HOST/ADDRESS, or a git tag."),
  revision: z.string().optional().describe("The commit or the archive's SHA-256 that it had there."),
  utc_time: z.string().describe("When it came here. Its `discovered` may be the date of its release instead."),
});

export const deprecationSchema = decision.extend({
  /** Absent for the whole package. */
  versions: z
    .string()
    .refine((text) => parseConstraint(text) !== undefined, "must be a version constraint such as < 2.0")
    .optional(),
});

const lifecycle = {
  provenance: provenanceSchema.optional(),
  imported: importedSchema.optional(),
  approval: approvalSchema.optional(),
  withdrawn: withdrawalSchema.optional(),
  /** On a tombstone, the files that the version had. They are not kept for it. */
  deleted_files: listOf(keptFile).optional(),
};

const signing = {
  signer: z.union([z.literal("none"), fingerprint]).optional(),
  signer_subkey: fingerprint.optional(),
  signature_base64: z.base64().optional(),
  needs_countersignature: z.boolean().optional(),
  kept_shasums: keptFile.optional(),
  kept_signature: keptFile.optional(),
};
export const signingSchema = z.object(signing);

export const targetSchema = z.object({
  os: platformPart,
  arch: platformPart,
  filename: z.string().refine(isOneWord, "must be a file name without spaces"),
  download_url: origin,
  shasum: z.string().refine(isSha256Hex, "must be 64 hex digits"),
  h1: z
    .string()
    .regex(/^h1:[A-Za-z0-9+/]{43}=$/, 'must be "h1:" and a base64 SHA-256')
    .optional(),
  size: z.number().int().nonnegative().optional(),
  kept: keptFile.optional(),
  /** In an upstream's tree, for a platform that has a SHA256SUMS of its own. */
  signing: signingSchema.optional(),
});

export const providerVersionSchema = z.object({
  version,
  protocols: listOf(protocolVersion),
  shasums_url: origin,
  shasums_signature_url: origin,
  targets: listOf(targetSchema),
  /** Its release's tag, where `shasums_url` does not name it. */
  tag: z.string().optional(),
  discovered: z.string().optional(),
  ...signing,
  /** The docs that were uploaded for it, as a tar.gz. */
  kept_docs: keptFile.optional(),
  notes: listOf(z.string()).optional(),
  ...lifecycle,
});

export const moduleVersionSchema = z.object({
  version,
  commit: z
    .string()
    .regex(/^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$/, "must be a full commit id")
    .optional(),
  /** The tag's whole name, where that is not `version`. */
  tag: z.string().optional(),
  /** The module's folder in the repository at that commit. Absent for the root. */
  directory: directorySchema.optional(),
  discovered: z.string().optional(),
  kept: keptFile.optional(),
  kept_root: z.string().regex(KEPT_ROOT, "must be the path of a folder in the archive").optional(),
  kept_tree: z.string().regex(OBJECT_ID, "must be the id of a git tree").optional(),
  uploaded_content: keptFile.optional(),
  prefer_git: z.boolean().optional(),
  notes: listOf(z.string()).optional(),
  ...lifecycle,
});

export const versionErrorSchema = z.object({
  version: z.string(),
  message: z.string(),
  utc_time: z.string().optional(),
  code: z.string().optional(),
});

export const headerSchema = z.object({
  /** Its versions are uploaded, and the crawler leaves it alone. */
  published: z.boolean().optional(),
  /** A publisher's word on where the code is. Unlike `repository`, nothing is fetched from it or decided by it. */
  source: url.optional(),
  repository: url.optional(),
  /** The host that the repository and its id belong to. Absent for the default source. */
  repository_host: z.string().optional(),
  /** The product that runs there, as --forge names it. It decides only what links look like. */
  repository_kind: z.string().optional(),
  /** Where a module's new versions are in its repository, and what their tags start with. */
  directory: directorySchema.optional(),
  tag_prefix: tagPrefixSchema.optional(),
  repository_id: hostId.optional(),
  /** On a host without ids: a commit that tells the repository from another of its name. */
  repository_commit: z.string().regex(OBJECT_ID, "must be a full commit id").optional(),
  owner_id: hostId.optional(),
  replaced_by: z.object({ repository_id: hostId.optional(), utc_time: z.string().optional() }).optional(),
  allow_unsigned: decision.optional(),
  deprecations: listOf(deprecationSchema).optional(),
  first_key_time: z.string().optional(),
  keyless_time: z.string().optional(),
});

export type Target = z.infer<typeof targetSchema>;
export type ProviderVersion = z.infer<typeof providerVersionSchema>;
export type ModuleVersion = z.infer<typeof moduleVersionSchema>;
export type PackageVersion = ProviderVersion | ModuleVersion;
export type VersionError = z.infer<typeof versionErrorSchema>;
export type Withdrawal = z.infer<typeof withdrawalSchema>;
export type PackageHeader = z.infer<typeof headerSchema>;
export type Approval = z.infer<typeof approvalSchema>;
export type Provenance = z.infer<typeof provenanceSchema>;
export type Deprecation = z.infer<typeof deprecationSchema>;
