import * as z from "zod";
import { type Address, formatAddress, type Name, nameOf, parseAddress, whyUnaddressable } from "../domain/address.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { parseDirectory, parseTagPrefix } from "../domain/monorepo.ts";
import { formatRepository, installableAddressOf } from "../domain/repository.ts";
import { nameVersions } from "../domain/version.ts";
import type { FoundRepository, Named, WatchOptions } from "../ports/code-host.ts";

// What `add` takes and gives.

export const addSchema = z.object({
  repository: z
    .string()
    .max(500)
    .describe("OWNER/REPO, OWNER, or the URL of a repository, an organisation or a group."),
  address: z
    .string()
    .max(500)
    .optional()
    .describe("The package's address, where the repository's name does not give it. For an owner, a namespace."),
  directory: z.string().max(500).optional().describe("The module's folder in the repository."),
  tag_prefix: z.string().max(500).optional().describe("What the module's tags have before the version."),
  accept_replacement: z.boolean().optional().describe("Take releases from one that has replaced the recorded one."),
  dry_run: z.boolean().optional().describe("Only say what would be watched."),
});

export const foundSchema = z.object({
  repository: z.string().describe("Its URL."),
  package: z.string().optional().describe("Absent if the repository's name gives no address."),
  private: z.boolean(),
  state: z.enum(["new", "watched", "skipped"]),
  reason: z.string().optional().describe("Why it is skipped."),
  versions: z.array(z.string()).optional().describe("For one repository: what its tags name, newest first, unchecked."),
});
export type Found = z.infer<typeof foundSchema>;

export function describeFound({ url, address, state, reason, versions }: FoundRepository, isPrivate: boolean): Found {
  return { repository: url, package: address && formatAddress(address), private: isPrivate, state, reason, versions };
}

/** For a preview of one repository. */
export function describeTags(versions: readonly string[]): string {
  return versions.length > 0
    ? `Its tags name ${nameVersions(versions)}.`
    : "No tag names a version. Check the tags, and the tag prefix.";
}

export type AddRequest = z.infer<typeof addSchema>;

const invalid = (message: string): RegistryError => new RegistryError("invalid-input", message);

/** Whether the flags say that it is one package. Undefined if only the host can tell. */
export function namesPackage(named: Named, { address, directory, tag_prefix }: AddRequest): boolean | undefined {
  if (named.is !== "either") return named.is === "repository";
  if ((directory ?? tag_prefix) !== undefined) return true;
  return address === undefined ? undefined : address.includes("/");
}

function installable(address: Address): Address {
  const problem = whyUnaddressable(address);
  if (problem) throw invalid(`${formatAddress(address)} cannot be an address: ${problem}.`);
  return address;
}

export function packageOptionsOf(
  named: Named,
  request: AddRequest,
): Pick<WatchOptions, "address" | "directory" | "tagPrefix" | "acceptReplacement"> {
  const address = request.address === undefined ? undefined : installable(parseAddress(request.address));
  const directory = request.directory === undefined ? undefined : (parseDirectory(request.directory) ?? "");
  const tagPrefix = request.tag_prefix === undefined ? undefined : (parseTagPrefix(request.tag_prefix) ?? "");
  if ((address ?? installableAddressOf(named)).kind === "provider" && (directory || tagPrefix))
    throw invalid("--directory and --tag-prefix are for modules, whose --address is NAMESPACE/NAME/SYSTEM.");
  return { address, directory, tagPrefix, acceptReplacement: request.accept_replacement };
}

/** The namespace for an owner's packages: the outermost group, unless the request names another. */
export function namespaceFor(owner: Named, { address, directory, tag_prefix }: AddRequest): Name {
  const path = formatRepository(owner);
  if ((directory ?? tag_prefix) !== undefined || address?.includes("/"))
    throw invalid(`${quoted(path)} is an owner. For one package, give its repository's URL.`);
  const wanted = address?.trim() ?? path.split("/")[0] ?? "";
  const namespace = nameOf(wanted);
  // The default host's accounts have always been taken as they are.
  const isUsable = /^[a-z0-9]([\w-]*[a-z0-9])?$/i.test(wanted) || (owner.isOnDefaultHost && address === undefined);
  if (namespace && isUsable) return namespace;
  throw invalid(`${quoted(wanted)} cannot be a namespace. Give one of letters, digits and dashes with --address.`);
}
