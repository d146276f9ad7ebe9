import * as z from "zod";
import { type Address, formatAddress, whyUnaddressable } from "./address.ts";
import { RegistryError } from "./errors.ts";
import { OBJECT_ID } from "./git/objects.ts";
import { LIMITS, MIB } from "./limits.ts";
import type { PackageFile } from "./package-file.ts";
import { importedSchema, type PackageVersion, protocolVersion } from "./package-schema.ts";
import { stepSchema } from "./steps.ts";
import { DAY } from "./time.ts";
import { requireNotDeleted } from "./tombstone.ts";
import { distinctVersions, twinAmong } from "./version.ts";

/** Stated in docs/reference/limits.md. A request stays under the 100 MB that Cloudflare lets through. */
export const UPLOAD_LIMITS = {
  requestBytes: 64 * MIB,
  moduleUnpackedBytes: 512 * MIB,
  moduleFiles: 10_000,
  configurationFileBytes: 4 * MIB,
  configurationBytes: 32 * MIB,
  pathLength: 1024,
  partsPerFile: 256,
} as const;

export const sha256Text = z.string().regex(/^[0-9a-f]{64}$/, "must be a SHA-256 in lower-case hex");

/** Pages link to it, so it may carry no password. */
export const sourceUrl = z
  .string()
  .max(500)
  .regex(/^https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?$/i, "must be an http or https URL without a user name or query");

export const consentSchema = z.object({
  public: z.stringbool().optional().describe("Lets it be the first public package of its namespace."),
  hide_upstream: z.stringbool().optional().describe("Lets it take the place of an upstream's package of this address."),
});

export const uploadQuerySchema = consentSchema.extend({
  source: sourceUrl.optional().describe("Where people find the code."),
  private: z.stringbool().optional().describe("Refuses it unless the package is private."),
  imported_from: z
    .string()
    .regex(/^\P{C}{1,1000}$/u, "must be one line of at most 1,000 characters")
    .optional()
    .describe("Where the version was before."),
  revision: z
    .string()
    .regex(OBJECT_ID, "must be a commit's id or a SHA-256")
    .optional()
    .describe("With `imported_from`: the commit or the archive's SHA-256 that it had there."),
  released: z.iso
    .datetime({ offset: true })
    .optional()
    .describe("With `imported_from`: its date. It counts from an admin, or on the package's first day."),
});

export const providerUploadSchema = z.object({
  files: z
    .array(
      z.object({
        name: z.string().regex(/^\w[\w.+-]{0,299}$/, "must be a plain file name"),
        parts: z
          .array(sha256Text)
          .min(1)
          .max(UPLOAD_LIMITS.partsPerFile)
          .describe("The SHA-256 of each part, in order."),
      }),
    )
    .max(LIMITS.platformsPerRelease + 3),
  listed: z
    .object({
      builds: z
        .record(
          z.string().regex(/^[a-z0-9]{1,32}_[a-z0-9]{1,32}$/, "must be OS_ARCH"),
          z.object({ name: z.string().regex(/^[^\s/]{1,300}$/, "must be a file's name"), sha256: sha256Text }),
        )
        .describe("Each platform's zip as SHA256SUMS has it, without any folder. Among the files it is OS_ARCH.zip."),
      protocols: z.array(protocolVersion).max(20),
      signed: z.boolean().describe("Refuses it unless a registered key has signed it."),
    })
    .optional()
    .describe("What another registry lists for the release. It takes the place of the manifest and the zips' names."),
});

const heldVersionSchema = z.object({
  version: z.string(),
  state: z
    .enum(["listed", "pending", "unlisted", "repairable"])
    .describe("Only a `repairable` one gains by being uploaded again."),
  reason: z.string().optional().describe("Why it is not listed."),
  content: sha256Text.optional().describe("The hash of a module's files."),
  commit: z.string().optional().describe("Of a module's version that was crawled."),
  zips: z.record(z.string(), z.string()).optional().describe("A provider's checksums, by platform."),
  signed: z.boolean().optional(),
  imported: importedSchema.optional(),
});

export const holdingsSchema = z.object({
  private: z.boolean().describe("Whether the package is a private one, or would be."),
  is_admin: z.boolean().describe("Whether the caller may register the namespace's keys."),
  takes_dates: z.boolean().describe("Whether the caller's `released` would count."),
  keys: z.array(z.object({ fingerprint: z.string(), state: z.enum(["active", "retired", "revoked"]) })),
  needs_signature: z.boolean(),
  needs_approval: z.boolean(),
  versions: z.array(heldVersionSchema),
});

export const publicationSchema = z.object({
  outcome: z.enum(["published", "unchanged", "refused", "incomplete"]),
  steps: z.array(stepSchema),
  private: z.boolean().optional().describe("Whether the package is a private one."),
  pending: z.boolean().optional().describe("Set while the version waits for approval."),
  missing: z.array(sha256Text).optional().describe("The parts to upload before asking again."),
});

export type ProviderUpload = z.infer<typeof providerUploadSchema>;
export type Consent = z.infer<typeof consentSchema>;
export type UploadQuery = z.infer<typeof uploadQuerySchema>;
export type HeldVersion = z.infer<typeof heldVersionSchema>;
export type Holdings = z.infer<typeof holdingsSchema>;
export type Publication = z.infer<typeof publicationSchema>;

export function requireAddressable(address: Address): void {
  const problem = whyUnaddressable(address);
  if (problem) throw new RegistryError("invalid-input", `${formatAddress(address)} would not install: ${problem}.`);
}

const conflict = (message: string): RegistryError => new RegistryError("conflict", message);

/** No repository speaks for a package that is published by upload, whatever its name. */
export function requireCrawled(address: Address, file: { published?: boolean } | undefined): void {
  if (!file?.published) return;
  throw conflict(
    `${formatAddress(address)} is published by upload, and has no repository. Use \`publish\`, or ask the operator.`,
  );
}

/** An upload has no other origin. Falling back to a repository of the same name would serve a stranger's code. */
export function lostUpload(address: Address, version: string): RegistryError {
  return new RegistryError(
    "not-found",
    `The uploaded files of ${formatAddress(address)} ${version} are not in this registry's state. Restore it from a backup, or publish the same content again.`,
  );
}

export function withdrawnUpload(address: Address, version: string): RegistryError {
  return conflict(
    `${formatAddress(address)} ${version} was withdrawn. Publish a new version, or ask the operator to \`reinstate\` this one.`,
  );
}

export function requireTakesUploads(address: Address, file: { published?: boolean } | undefined): void {
  if (!file || file.published) return;
  throw conflict(
    `${formatAddress(address)} is not a package that takes uploads. Choose another name, or ask the operator to set "published": true in its file, which ends its crawling.`,
  );
}

/** When a version came to this registry, whatever date it has. NaN if that is not recorded. */
export function arrivalOf({ imported, discovered }: Pick<PackageVersion, "imported" | "discovered">): number {
  return Date.parse(imported?.utc_time ?? discovered ?? "");
}

/**
 * Mirrors and Renovate wait until a version has an age, and a false date would end that wait. So once a package may
 * have such users, only an admin can date a version.
 */
export function takesDates(isAdmin: boolean, file: PackageFile | undefined, now: number): boolean {
  return isAdmin || (file?.versions ?? []).every((entry) => now - arrivalOf(entry) < DAY);
}

export const DATE_NOT_TAKEN =
  "It is dated today: after a package's first day, only an admin's token can give a version an earlier date.";

/**
 * The entry that already holds this content, or undefined if the version is free. Anything else is a conflict:
 * a version never changes, and a package has one origin.
 */
export function claimVersion<V extends PackageVersion>(
  address: Address,
  file: PackageFile<V> | undefined,
  version: string,
  hasSameContent: (entry: V) => boolean,
): V | undefined {
  if (!file) return undefined;
  const name = formatAddress(address);
  requireNotDeleted(name, file.versions, version);
  requireTakesUploads(address, file);
  if (file.invalidVersions.includes(version)) {
    throw conflict(
      `The entry for ${name} ${version} is invalid. Ask the operator to repair it, or publish a new version.`,
    );
  }
  const entry = distinctVersions(file.versions).get(version);
  if (entry && hasSameContent(entry)) return entry;
  if (entry?.withdrawn && entry.withdrawn.by !== "verify") throw withdrawnUpload(address, version);
  if (entry)
    throw conflict(`${name} ${version} exists with other content, and a version never changes. Publish a new one.`);
  const twin = twinAmong(
    file.versions.map((other) => other.version),
    version,
  );
  if (!twin) return undefined;
  throw conflict(`${name} has ${twin}, which clients cannot tell from ${version}. Publish a new version.`);
}
