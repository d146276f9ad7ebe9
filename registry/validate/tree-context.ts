import { memoize } from "es-toolkit";
import { addressOf, type Name } from "../domain/address.ts";
import { DEFAULT_ALIASES, namespacesOf, readAliases } from "../domain/aliases.ts";
import { readBlacklist } from "../domain/blacklist.ts";
import type { OwnerKeys } from "../domain/keyring.ts";
import { ALIASES_PATH, BLACKLIST_PATH, packagePath } from "../domain/tree-paths.ts";
import type { Tree } from "../ports/tree.ts";
import type { Settings } from "../ports/tree-index.ts";
import { readJsonFile, readOwnerKeys } from "../tree/read-tree.ts";

/** What the check of one file needs to know of the others. */
export interface TreeContext extends Settings {
  /** Every file, in lower case. */
  paths: ReadonlySet<string>;
  /** Files of the other partition. A private provider in a public namespace is signed by the public tree's keys. */
  otherPaths: ReadonlySet<string>;
  keysOf(owner: Name): Promise<OwnerKeys>;
  now: number;
}

export async function contextOf(
  tree: Tree,
  paths: Set<string>,
  now: number,
  otherPaths: readonly string[] = [],
): Promise<TreeContext> {
  const owners = new Set(
    [...paths, ...otherPaths].filter((path) => path.startsWith("keys/")).map((path) => path.split("/")[2]),
  );
  // An invalid file counts as missing here. Its own check says what is wrong with it.
  const { aliases = DEFAULT_ALIASES } =
    (await readJsonFile(tree, ALIASES_PATH, readAliases).catch(() => undefined)) ?? {};
  const { blacklist = {} } = (await readJsonFile(tree, BLACKLIST_PATH, readBlacklist).catch(() => undefined)) ?? {};
  const keysOf = memoize(async (owner: Name) =>
    owners.has(owner) ? readOwnerKeys(tree, owner) : { files: [], decisions: [] },
  );
  return { paths, otherPaths: new Set(otherPaths), now, aliases, blacklist, keysOf };
}

export function hasPackage({ paths }: Pick<TreeContext, "paths">, text: string): boolean {
  const address = addressOf(text);
  return address !== undefined && paths.has(packagePath(address));
}

/** Whether a key of this owner, registered for this name, would apply to a provider. */
export function ownsProvider(context: TreeContext, owner: Name, name: string): boolean {
  return namespacesOf(owner, context.aliases).some((namespace) =>
    [context.paths, context.otherPaths].some((paths) => hasPackage({ paths }, `${namespace}/${name}`)),
  );
}
