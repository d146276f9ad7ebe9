import * as z from "zod";
import { type Address, formatAddress, whyUnaddressable } from "./address.ts";
import { RegistryError } from "./errors.ts";
import { LIMITS, MIB } from "./limits.ts";
import type { PackageFile } from "./package-file.ts";
import type { PackageVersion } from "./package-schema.ts";
import { stepSchema } from "./steps.ts";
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
});

export const publicationSchema = z.object({
  outcome: z.enum(["published", "unchanged", "refused", "incomplete"]),
  steps: z.array(stepSchema),
  private: z.boolean().optional().describe("Whether the package is a private one."),
  pending: z.boolean().optional().describe("Set while the version waits for approval."),
  missing: z.array(sha256Text).optional().describe("The parts to upload before asking again."),
});

export type ProviderUpload = z.infer<typeof providerUploadSchema>;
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
  if (!file.published) {
    throw conflict(
      `${name} is not a package that takes uploads. Choose another name, or ask the operator to set "published": true in its file, which ends its crawling.`,
    );
  }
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
