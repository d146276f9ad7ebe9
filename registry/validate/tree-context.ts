import { addressOf, type Name } from "../domain/address.ts";
import { type Aliases, namespacesOf } from "../domain/aliases.ts";
import type { OwnerKeys } from "../domain/keyring.ts";
import { packagePath } from "../domain/tree-paths.ts";

/** What the check of one file needs to know of the others. */
export interface TreeContext {
  /** Every file, in lower case. */
  paths: ReadonlySet<string>;
  aliases: Aliases;
  keysOf(owner: Name): Promise<OwnerKeys>;
  now: number;
}

export function hasPackage({ paths }: TreeContext, text: string): boolean {
  const address = addressOf(text);
  return address !== undefined && paths.has(packagePath(address));
}

/** Whether a key of this owner, registered for this name, would apply to a provider. */
export function ownsProvider(context: TreeContext, owner: Name, name: string): boolean {
  return namespacesOf(owner, context.aliases).some((namespace) => hasPackage(context, `${namespace}/${name}`));
}
