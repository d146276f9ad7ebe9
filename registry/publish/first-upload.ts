import { type Address, formatAddress, type Name } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import type { Consent } from "../domain/publication.ts";
import { addressAt, packageFolder, packagePath } from "../domain/tree-paths.ts";
import type { Partition } from "../ports/partition.ts";
import type { Ports } from "../ports/ports.ts";

async function hasPackage({ tree }: Ports, namespace: Name): Promise<boolean> {
  for (const kind of ["module", "provider"] as const) {
    for await (const entries of tree.list(packageFolder(kind, namespace)))
      if (entries.some(({ path }) => addressAt(path))) return true;
  }
  return false;
}

/** The upstream's package that a local one at this address would shadow. */
export type WouldHide = (address: Address) => Promise<{ host: string; versions: number } | undefined>;

/** Refuses a new package that would hide an upstream's, or be its namespace's first public one, without consent. */
export async function requireConsent(
  partition: Partition,
  address: Address,
  consent: Consent,
  wouldHide: WouldHide,
): Promise<void> {
  const { ports } = partition;
  const [path, { namespace }] = [packagePath(address), address];
  if ((await ports.tree.read(path)) || (await ports.remembered.of([path])).length > 0) return;
  const name = formatAddress(address);
  const hidden = !consent.hide_upstream && (await wouldHide(address));
  const isFirstPublic = !ports.isPrivate && !consent.public && !(await hasPackage(ports, namespace));
  const reasons = [
    hidden &&
      `${name} comes from ${hidden.host} today, and a local package would hide every version from there (${hidden.versions}), also from lock files that name one. Choose another address, or add --hide-upstream (?hide_upstream=true over HTTP).`,
    isFirstPublic &&
      `Anyone could read ${name}, since ${namespace} is not a private namespace, and it has no public package yet. To keep it private, have the operator run \`private add ${namespace}\`. To publish it for everyone, add --public (?public=true over HTTP).`,
  ].filter(Boolean);
  if (reasons.length > 0) throw new RegistryError("conflict", reasons.join(" "));
}
