import { omit } from "es-toolkit";
import * as z from "zod";
import type { Address } from "./address.ts";
import { isSha256Hex, textIn } from "./bytes.ts";
import { addFlaws, checked, checkedEntries, describeFlaws, type Flaw, listOf, withoutInvalid } from "./json-file.ts";
import { LIMITS } from "./limits.ts";
import { groupBy } from "./lists.ts";
import { isJsonObject, type Misspelling, misspelledFields, respeller } from "./spelling.ts";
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
const githubId = z.number().int().positive();

export const KEPT_ROOT = /^\w[\w.-]*(\/\w[\w.-]*)*$/;
export const UPLOAD_SCHEME = "upload:";

export const fingerprint = z
  .string()
  .regex(/^([0-9A-F]{40}|[0-9A-F]{64})$/, "must be a key's fingerprint in upper-case hex");

const decision = z.object({ reason: z.string(), utc_time: z.string().optional() });
const withdrawal = decision.extend({ by: z.string().optional() });

const signing = {
  signer: z.union([z.literal("none"), fingerprint]).optional(),
  signer_subkey: fingerprint.optional(),
  signature_base64: z.base64().optional(),
  needs_countersignature: z.boolean().optional(),
  kept_shasums: keptFile.optional(),
  kept_signature: keptFile.optional(),
};
export const signingSchema = z.object(signing);

const target = z.object({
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
  targets: listOf(target),
  discovered: z.string().optional(),
  ...signing,
  notes: listOf(z.string()).optional(),
  withdrawn: withdrawal.optional(),
});

export const moduleVersionSchema = z.object({
  version,
  commit: z
    .string()
    .regex(/^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$/, "must be a full commit id")
    .optional(),
  discovered: z.string().optional(),
  kept: keptFile.optional(),
  kept_root: z.string().regex(KEPT_ROOT, "must be the path of a folder in the archive").optional(),
  kept_tree: z
    .string()
    .regex(/^[0-9a-f]{40}$/, "must be the id of a git tree")
    .optional(),
  uploaded_content: keptFile.optional(),
  prefer_git: z.boolean().optional(),
  notes: listOf(z.string()).optional(),
  withdrawn: withdrawal.optional(),
});

const versionError = z.object({
  version: z.string(),
  message: z.string(),
  utc_time: z.string().optional(),
  code: z.string().optional(),
});

// Go writes null for an empty list.
const list = z.array(z.unknown()).nullish();

const header = z.object({
  /** Its versions are uploaded, and the crawler leaves it alone. */
  published: z.boolean().optional(),
  /** A publisher's word on where the code is. Unlike `repository`, nothing is fetched from it or decided by it. */
  source: url.optional(),
  repository: url.optional(),
  /** The host that the repository and its id belong to. Absent for the default source. */
  repository_host: z.string().optional(),
  repository_id: githubId.optional(),
  owner_id: githubId.optional(),
  replaced_by: z.object({ repository_id: githubId, utc_time: z.string().optional() }).optional(),
  allow_unsigned: decision.optional(),
  first_key_time: z.string().optional(),
});

const outline = header.extend({
  versions: listOf(z.unknown(), LIMITS.tagsPerRepository).nullable(),
  versions_errors: list,
  warnings: list,
});

export type Target = z.infer<typeof target>;
export type ProviderVersion = z.infer<typeof providerVersionSchema>;
export type ModuleVersion = z.infer<typeof moduleVersionSchema>;
export type PackageVersion = ProviderVersion | ModuleVersion;
export type VersionError = z.infer<typeof versionError>;
export type Withdrawal = z.infer<typeof withdrawal>;
export type PackageHeader = z.infer<typeof header>;

/** The valid content of a package's file, and what was left out as invalid. */
export interface PackageFile<V extends PackageVersion = PackageVersion> extends PackageHeader {
  versions: V[];
  versions_errors: VersionError[];
  warnings: string[];
  flaws: Flaw[];
  /** Canonical versions whose entries are invalid. Nothing may be written over them. */
  invalidVersions: string[];
  /** Whether any entry, valid or not, names a signer. */
  hasSignedVersion: boolean;
}

export type ProviderFile = PackageFile<ProviderVersion>;
export type ModuleFile = PackageFile<ModuleVersion>;

const warning = z.string();

const strictWithdrawn = { withdrawn: withdrawal.strict().optional() };

// Checking entries is a large share of indexing. Where code cannot be generated, these are the plain schemas.
const compiled = {
  outline: z.compile(outline),
  // These take only the usual spelling. An entry with any other field is respelled first, which is slower.
  provider: z.compile(providerVersionSchema.extend({ targets: listOf(target.strict()), ...strictWithdrawn }).strict()),
  module: z.compile(moduleVersionSchema.extend(strictWithdrawn).strict()),
};

const ENTRY = { provider: providerVersionSchema, module: moduleVersionSchema };
const RESPELL_ENTRY = { provider: respeller(ENTRY.provider), module: respeller(ENTRY.module) };

const withLists = (entry: z.ZodType): z.ZodType =>
  header.extend({
    versions: z.array(entry),
    versions_errors: z.array(versionError).optional(),
    warnings: z.array(warning).optional(),
  });

const respellOutline = respeller(withLists(z.unknown()));

/** A package's JSON as an edit expects it. Blanks stay, since the public registry writes some. */
export function respellPackage(kind: Address["kind"], json: unknown): unknown {
  return respeller(withLists(ENTRY[kind]), { keepsBlanks: true })(json);
}

const HAND_WRITTEN_FIELDS = ["repository", "repository_id", "owner_id", "warnings", "versions", "allow_unsigned"];

const HAND_WRITTEN_ENTRY_FIELDS = ["withdrawn", "commit", "prefer_git"];
const ENTRY_FIELDS = new Set(Object.values(ENTRY).flatMap(({ shape }) => Object.keys(shape)));

export function misspelledInPackage(json: unknown): Misspelling[] {
  const file = respellOutline(json);
  const unknown = new Map<string, true>();
  for (const entry of isJsonObject(file) && Array.isArray(file.versions) ? file.versions : []) {
    if (!isJsonObject(entry)) continue;
    for (const name in entry)
      if (!ENTRY_FIELDS.has(name) && !ENTRY_FIELDS.has(name.toLowerCase())) unknown.set(name, true);
  }
  return [
    ...misspelledFields(file, HAND_WRITTEN_FIELDS),
    ...misspelledFields(Object.fromEntries(unknown), HAND_WRITTEN_ENTRY_FIELDS),
  ];
}

/** Nothing is decided by these, so a flaw in one costs only that field. */
const ONLY_SHOWN = { source: header.shape.source, warnings: list };

/** Only a crawl or an edit needs these right. Clients clone from a module's `repository`, so it is not among them. */
const NOT_SERVED = {
  provider: { ...header.shape, ...ONLY_SHOWN, versions_errors: list },
  module: { ...omit(header.shape, ["repository"]), ...ONLY_SHOWN, versions_errors: list },
};

/** With `toServe`, a flaw in a field that clients do not depend on costs only that field. */
export interface ReadOptions {
  toServe?: boolean;
}

function readPackageFile<V extends PackageVersion>(
  kind: Address["kind"],
  written: unknown,
  { toServe }: ReadOptions,
): PackageFile<V> {
  const json = respellOutline(written);
  const flaws: Flaw[] = [];
  const file =
    compiled.outline.safeParse(json).data ??
    checked(outline, withoutInvalid(json, toServe ? NOT_SERVED[kind] : ONLY_SHOWN, flaws));
  const versions: V[] = [];
  const invalidVersions: string[] = [];
  let hasSignedVersion = false;
  const entries = file.versions ?? [];
  for (let position = 0; position < entries.length; position++) {
    let entry = entries[position];
    let result: z.ZodSafeParseResult<unknown> = compiled[kind].safeParse(entry);
    if (!result.success) {
      entry = RESPELL_ENTRY[kind](entry);
      result = ENTRY[kind].safeParse(entry);
    }
    const raw = entry as { version?: unknown; signer?: unknown } | null;
    hasSignedVersion ||= typeof raw?.signer === "string" && raw.signer !== "none";
    if (result.success) {
      versions.push(result.data as V);
      continue;
    }
    const earlier = flaws.length;
    addFlaws(flaws, result.error, ["versions", position]);
    const invalid = typeof raw?.version === "string" ? canonicalVersion(raw.version) : undefined;
    if (invalid) invalidVersions.push(invalid);
    for (const flaw of flaws.slice(earlier)) flaw.version = invalid;
  }
  const versions_errors = checkedEntries(versionError, file.versions_errors, "versions_errors", flaws);
  const warnings = checkedEntries(warning, file.warnings, "warnings", flaws);
  return Object.assign(file, { versions, versions_errors, warnings, flaws, invalidVersions, hasSignedVersion });
}

export function readPackageHeader(json: unknown): PackageHeader {
  return checked(header, withoutInvalid(respellOutline(json), ONLY_SHOWN, []));
}

export function readProviderFile(json: unknown, options: ReadOptions = {}): ProviderFile {
  return readPackageFile("provider", json, options);
}

export function readModuleFile(json: unknown, options: ReadOptions = {}): ModuleFile {
  return readPackageFile("module", json, options);
}

export interface InvalidVersion {
  /** Canonical. */
  version: string;
  reason: string;
}

export function invalidVersionsOf({ flaws }: PackageFile): InvalidVersion[] {
  return [...groupBy(flaws, ({ version }) => version)].flatMap(([version, own]) =>
    version === undefined ? [] : { version, reason: `Its entry is invalid: ${describeFlaws(own)}.` },
  );
}

export function isUploaded(entry: PackageVersion): boolean {
  return "targets" in entry ? entry.shasums_url.startsWith(UPLOAD_SCHEME) : entry.uploaded_content !== undefined;
}

/** Any withdrawal that the registry did not make by itself, so also one that was written by hand. */
export function isWithdrawnByPerson({ withdrawn }: { withdrawn?: Withdrawal }): boolean {
  return !!withdrawn && !["crawler", "registry", "verify"].includes(withdrawn.by ?? "");
}

/** The repository to name: undefined for the usual one on GitHub, and "" for uploads that named none. */
export function shownRepository(file: PackageFile): string | undefined {
  return file.published && file.versions.every(isUploaded) ? (file.source ?? "") : file.repository;
}

export function platformOf({ os, arch }: { os: string; arch: string }): string {
  return `${os}_${arch}`;
}

export function keptReference(sha256: string): string {
  return `sha256:${sha256}`;
}

export function keptHash(reference: string): string {
  return reference.slice("sha256:".length);
}

/** The kept files that a package's file names. It is searched, not parsed, so that a flaw hides none. */
export function keptHashesIn(file: Uint8Array | undefined): string[] {
  const fields = file && textIn(file)?.matchAll(/"kept\w*"\s*:\s*"sha256:([0-9a-f]{64})"/gi);
  return Array.from(fields ?? [], ([, hash = ""]) => hash);
}
