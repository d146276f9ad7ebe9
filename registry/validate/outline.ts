import { addressOf, type Name } from "../domain/address.ts";
import { type Aliases, namespacesOf } from "../domain/aliases.ts";
import type { OwnerKeys } from "../domain/keyring.ts";
import { packagePath } from "../domain/tree-paths.ts";

/** What the check of one file needs to know of the others. */
export interface Outline {
  /** Every file, in lower case. */
  paths: ReadonlySet<string>;
  aliases: Aliases;
  keysOf(owner: Name): Promise<OwnerKeys>;
  now: number;
}

export function hasPackage({ paths }: Outline, text: string): boolean {
  const address = addressOf(text);
  return address !== undefined && paths.has(packagePath(address));
}

/** Whether a key of this owner, registered for this name, would apply to a provider. */
export function ownsProvider(outline: Outline, owner: Name, name: string): boolean {
  return namespacesOf(owner, outline.aliases).some((namespace) => hasPackage(outline, `${namespace}/${name}`));
}
