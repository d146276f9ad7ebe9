import { type Name, type ProviderAddress, parseName } from "../domain/address.ts";
import { type Aliases, aliasTarget, namespacesOf, ownerOf } from "../domain/aliases.ts";
import { packageFolder } from "../domain/tree-paths.ts";
import type { Tree } from "../ports/tree.ts";
import { listPackages } from "../tree/read-tree.ts";

/** Whose keys, and for which providers: all of the owner's when there is no `provider`. */
export interface KeyScope {
  owner: Name;
  provider?: Name;
}

/** A scope as someone names it, before aliases are applied. */
export interface NamedScope {
  namespace: Name;
  provider?: Name;
}

export function parseProviderName(text: string): Name {
  // A folder named after the repository would match no provider.
  return parseName(text.trim().replace(/^(terraform|opentofu)-provider-/i, ""), "provider name");
}

export function parseScope({ namespace, provider }: { namespace: string; provider?: string }): NamedScope {
  return {
    namespace: parseName(namespace, "namespace"),
    provider: provider === undefined ? undefined : parseProviderName(provider),
  };
}

/** An alias's keys belong to its target's owner. */
export function keyScopeOf(namespace: Name, provider: Name | undefined, aliases: Aliases): KeyScope {
  if (provider === undefined) return { owner: ownerOf(namespace, aliases) };
  const target = aliasTarget({ kind: "provider", namespace, name: provider }, aliases);
  return { owner: ownerOf(target.namespace, aliases), provider: target.name };
}

export function formatScope({ owner, provider }: KeyScope): string {
  return provider ? `${owner}/${provider}` : owner;
}

export async function providersIn(
  tree: Tree,
  { owner, provider }: KeyScope,
  aliases: Aliases,
): Promise<ProviderAddress[]> {
  const folders = namespacesOf(owner, aliases).map((namespace) => packageFolder("provider", namespace));
  const addresses = (await listPackages(tree, ...folders)) as ProviderAddress[];
  return addresses.filter(({ name }) => provider === undefined || name === provider);
}
