import { type Address, formatAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { keptHash } from "../domain/kept-files.ts";
import { packagePath } from "../domain/tree-paths.ts";
import type { Catalog } from "../ports/partition.ts";

export const PROVIDERS_PATH = "/v1/providers";
export const MODULES_PATH = "/v1/modules";
export const FILES_PATH = "/v1/files";

/** Where a kept file is served, if this registry has it. A copy of the tree may name files that it does not. */
export async function keptFileUrl(
  catalog: Catalog,
  reference: string | undefined,
  name: string,
): Promise<string | undefined> {
  if (reference === undefined || (await catalog.blobs.sizeOf(keptHash(reference))) === undefined) return undefined;
  return `${catalog.baseUrl}${FILES_PATH}/${keptHash(reference)}/${encodeURIComponent(name)}`;
}

export function unknownPackage(address: Address): RegistryError {
  return new RegistryError(
    "not-found",
    `This registry has no ${address.kind} ${formatAddress(address)}. Check the address, or ask the operator to add it.`,
    { next: [{ to: "search", text: address.name }, { to: "submit" }, { to: "add", address: formatAddress(address) }] },
  );
}

/** Why the index has nothing for a package. `target` is the one that answers for the address. */
export async function missingPackage({ index }: Catalog, address: Address, target = address): Promise<RegistryError> {
  const problem = await index.problem(target);
  if (problem === undefined) return unknownPackage(address);
  const what = `The registry's file for ${formatAddress(address)} is invalid, and its operator must correct it.`;
  return new RegistryError("invalid-file", `${what} ${packagePath(target)}: ${problem}`);
}

export function unknownVersion(address: Address, version: string, reason?: string): RegistryError {
  const why = reason ?? "The version list shows what is.";
  return new RegistryError("not-found", `Version ${version} of ${formatAddress(address)} is not available. ${why}`, {
    next: [{ to: "versions", address: formatAddress(address) }],
  });
}
