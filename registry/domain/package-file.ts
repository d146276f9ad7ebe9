import { omit, pick } from "es-toolkit";
import * as z from "zod";
import type { Address } from "./address.ts";
import { addFlaws, checked, checkedEntries, describeFlaws, type Flaw, listOf, withoutInvalid } from "./json-file.ts";
import { LIMITS } from "./limits.ts";
import { groupBy } from "./lists.ts";
import { isUploaded } from "./package-entry.ts";
import {
  headerSchema,
  type ModuleVersion,
  moduleVersionSchema,
  type PackageHeader,
  type PackageVersion,
  type ProviderVersion,
  providerVersionSchema,
  targetSchema,
  type VersionError,
  versionErrorSchema,
  withdrawalSchema,
} from "./package-schema.ts";
import { isJsonObject, type Misspelling, misspelledFields, respeller } from "./spelling.ts";
import { canonicalVersion } from "./version.ts";

// Go writes null for an empty list.
const list = z.array(z.unknown()).nullish();

const outline = headerSchema.extend({
  versions: listOf(z.unknown(), LIMITS.tagsPerRepository).nullable(),
  versions_errors: list,
  warnings: list,
});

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

const strictWithdrawn = { withdrawn: withdrawalSchema.strict().optional() };

// Checking entries is a large share of indexing. Where code cannot be generated, these are the plain schemas.
const compiled = {
  outline: z.compile(outline),
  // These take only the usual spelling. An entry with any other field is respelled first, which is slower.
  provider: z.compile(
    providerVersionSchema.extend({ targets: listOf(targetSchema.strict()), ...strictWithdrawn }).strict(),
  ),
  module: z.compile(moduleVersionSchema.extend(strictWithdrawn).strict()),
};

const ENTRY = { provider: providerVersionSchema, module: moduleVersionSchema };
const RESPELL_ENTRY = { provider: respeller(ENTRY.provider), module: respeller(ENTRY.module) };

const withLists = (entry: z.ZodType): z.ZodType =>
  headerSchema.extend({
    versions: z.array(entry),
    versions_errors: z.array(versionErrorSchema).optional(),
    warnings: z.array(warning).optional(),
  });

const respellOutline = respeller(withLists(z.unknown()));

/** A package's JSON as an edit expects it. Blanks stay, since the public registry writes some. */
export function respellPackage(kind: Address["kind"], json: unknown): unknown {
  return respeller(withLists(ENTRY[kind]), { keepsBlanks: true })(json);
}

const HAND_WRITTEN_FIELDS = [
  "repository",
  "repository_host",
  "repository_kind",
  "repository_id",
  "directory",
  "tag_prefix",
  "owner_id",
  "warnings",
  "versions",
  "allow_unsigned",
  "deprecations",
];

const HAND_WRITTEN_ENTRY_FIELDS = ["withdrawn", "approval", "commit", "directory", "prefer_git"];
const ENTRY_FIELDS = new Set(Object.values(ENTRY).flatMap(({ shape }) => Object.keys(shape)));

export function misspelledInPackage(json: unknown): Misspelling[] {
  const file = respellOutline(json);
  const unknown = new Map<string, true>();
  for (const entry of isJsonObject(file) && Array.isArray(file.versions) ? file.versions : []) {
    if (!isJsonObject(entry)) continue;
    for (const name in entry)
      if (!ENTRY_FIELDS.has(name) && !ENTRY_FIELDS.has(name.toLowerCase())) unknown.set(name, true);
  }
  // With "version" for "versions", a deprecation would be of the whole package.
  const deprecations = isJsonObject(file) && Array.isArray(file.deprecations) ? file.deprecations : [];
  return [
    ...deprecations.flatMap((deprecation) => misspelledFields(deprecation, ["versions"])),
    ...misspelledFields(file, HAND_WRITTEN_FIELDS),
    ...misspelledFields(Object.fromEntries(unknown), HAND_WRITTEN_ENTRY_FIELDS),
  ];
}

/** Nothing is decided by these, so a flaw in one costs only that field. */
const ONLY_SHOWN = { ...pick(headerSchema.shape, ["source", "deprecations"]), warnings: list };

/** Only a crawl or an edit needs these right. Clients clone from a module's `repository`, so it is not among them. */
const NOT_SERVED = {
  provider: { ...headerSchema.shape, ...ONLY_SHOWN, versions_errors: list },
  module: { ...omit(headerSchema.shape, ["repository"]), ...ONLY_SHOWN, versions_errors: list },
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
  const versions_errors = checkedEntries(versionErrorSchema, file.versions_errors, "versions_errors", flaws);
  const warnings = checkedEntries(warning, file.warnings, "warnings", flaws);
  return Object.assign(file, { versions, versions_errors, warnings, flaws, invalidVersions, hasSignedVersion });
}

export function readPackageHeader(json: unknown): PackageHeader {
  return checked(headerSchema, withoutInvalid(respellOutline(json), ONLY_SHOWN, []));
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

/** The repository to name: undefined for the usual one on GitHub, and "" for uploads that named none. */
export function shownRepository(file: PackageFile): string | undefined {
  return file.published && file.versions.every(isUploaded) ? (file.source ?? "") : file.repository;
}
