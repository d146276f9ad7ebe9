import { type Address, formatAddress, type Name } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { addressAt, packageFolder, packagePath } from "../domain/tree-paths.ts";
import type { Partition } from "../ports/partition.ts";
import type { Ports } from "../ports/ports.ts";
/** What a publisher may agree to, since it cannot be taken back. */
export interface Consent {
  public?: boolean;
  hide_upstream?: boolean;
}

async function hasPackage({ tree }: Ports, namespace: Name): Promise<boolean> {
  for (const kind of ["module", "provider"] as const) {
    for await (const entries of tree.list(packageFolder(kind, namespace)))
      if (entries.some(({ path }) => addressAt(path))) return true;
  }
  return false;
}

/** Refuses a new package that would be its namespace's first public one, unless the publisher has agreed. */
export async function requireConsent(partition: Partition, address: Address, consent: Consent): Promise<void> {
  const { ports } = partition;
  const [path, { namespace }] = [packagePath(address), address];
  if ((await ports.tree.read(path)) || (await ports.remembered.of([path])).length > 0) return;
  if (!ports.isPrivate && !consent.public && !(await hasPackage(ports, namespace))) {
    throw new RegistryError(
      "conflict",
      `Anyone could read ${formatAddress(address)}, since ${namespace} is not a private namespace, and it has no public package yet. To keep it private, have the operator run \`private add ${namespace}\`. To publish it for everyone, add --public (?public=true over HTTP).`,
    );
  }
}
