import { uniq } from "es-toolkit";
import { formatAddress, type Name, type ProviderAddress } from "../domain/address.ts";
import { type KeyFacts, type Keyring, keyringFor, type OwnerKeys } from "../domain/keyring.ts";
import { treeFileAt } from "../domain/tree-paths.ts";
import { keysInForce } from "../tree/keys-in-force.ts";
import { readSettings } from "../tree/read-tree.ts";
import { formatScope, type KeyScope, providersIn } from "./key-scope.ts";
import type { KeyPorts, KeyTree, Reach } from "./reach.ts";

/** A whole key, or only those of its subkeys that are named. */
export interface Revocation {
  key: KeyFacts;
  subkeys?: readonly string[];
  /** What clients are told. */
  reason: string;
  /** Whether the key itself carries it. It then applies to every copy that an owner has. */
  isInKey: boolean;
}

export interface AffectedProvider {
  tree: KeyTree;
  address: ProviderAddress;
  /** As it is before the revocation. */
  keyring: Keyring;
}

/** An owner that has registered the key, and where the caller revokes it. */
export interface Holder {
  tree: KeyTree;
  owner: Name;
  /** Whether it is the one that the caller named. */
  isNamed: boolean;
  scopes: KeyScope[];
  providers: AffectedProvider[];
}

export interface RevocationPlan {
  revocation: Revocation;
  holders: Holder[];
  /** Where the key is still trusted afterwards, as far as the caller may be told. */
  remaining: string[];
}

export function nameIn({ upstream }: KeyTree, name: string): string {
  return upstream ? `${upstream}/${name}` : name;
}

function trusts({ keys }: Keyring, { key: { fingerprint }, subkeys }: Revocation): boolean {
  const key = keys.find((other) => other.fingerprint === fingerprint);
  if (!key || key.revoked) return false;
  return !subkeys || key.subkeys.some((subkey) => !subkey.revoked && subkeys.includes(subkey.fingerprint));
}

async function ownersIn(tree: KeyTree, { fingerprint }: KeyFacts): Promise<Name[]> {
  return (await tree.allKeys()).flatMap(({ path, keys }) => {
    const file = treeFileAt(path);
    return file?.kind === "key" && keys.some((key) => key.fingerprint === fingerprint) ? [file.owner] : [];
  });
}

/** A public namespace's keys also sign its private providers. */
async function providersOf(
  trees: KeyTree[],
  tree: KeyTree,
  owner: Name,
  stored: OwnerKeys,
): Promise<AffectedProvider[]> {
  const isPublic = !tree.upstream && !tree.ports.isPrivate;
  const providers: AffectedProvider[] = [];
  const { aliases } = await readSettings(tree.ports.tree);
  for (const one of trees.filter((other) => other === tree || (isPublic && !other.upstream))) {
    for (const address of await providersIn(one.ports.tree, { owner }, aliases))
      providers.push({ tree: one, address, keyring: keyringFor(stored, address.name) });
  }
  return providers;
}

async function planFor(
  trees: KeyTree[],
  tree: KeyTree,
  owner: Name,
  revocation: Revocation,
  named: KeyScope | undefined,
): Promise<{ holder: Holder; remaining: string[] }> {
  const { files, decisions = [] } = await keysInForce(tree.ports, owner);
  const stored = { files, decisions };
  const isTrusted = (provider?: Name): boolean => trusts(keyringFor(stored, provider), revocation);
  const providers = (await providersOf(trees, tree, owner, stored)).filter(({ address }) => isTrusted(address.name));
  const listed = providers.filter((provider) => provider.tree === tree).map(({ address }) => address.name);
  const unlisted = files.flatMap(({ provider }) =>
    provider && !isTrusted() && !providers.some(({ address }) => address.name === provider) ? [provider] : [],
  );
  const names = uniq([...(named?.provider ? [named.provider] : []), ...listed, ...unlisted]).filter(isTrusted);

  const isAllowed = async (scope: KeyScope): Promise<boolean> =>
    (named !== undefined && (revocation.isInKey || named.provider === scope.provider)) || tree.mayChange(scope);
  let scopes: KeyScope[] = [];
  if ((isTrusted() || names.length + providers.length > 0) && (await isAllowed({ owner }))) scopes = [{ owner }];
  else for (const provider of names) if (await isAllowed({ owner, provider })) scopes.push({ owner, provider });
  if (revocation.isInKey && scopes.length > 0) scopes = [{ owner }];

  const isCovered = (name?: Name): boolean => scopes.some(({ provider }) => !provider || provider === name);
  const others = providers.filter(({ address }) => !isCovered(address.name));
  const remaining = [
    ...others.flatMap(({ tree, address }) => (tree.maySee(formatAddress(address)) ? formatAddress(address) : [])),
    ...names
      .filter((provider) => !isCovered(provider) && !listed.includes(provider))
      .map((provider) => formatScope({ owner, provider }))
      .filter((name) => tree.maySee(name)),
    ...(isTrusted() && !isCovered() && (named || tree.maySee(owner)) ? [`${owner}/*`] : []),
  ];
  const affected = providers.filter(({ address }) => isCovered(address.name));
  return {
    holder: { tree, owner, isNamed: named !== undefined, scopes, providers: affected },
    remaining: remaining.map((name) => nameIn(tree, name)),
  };
}

/** Finds every place that trusts a key, and those where the caller may end that. The named scope is one, and is first. */
export async function planRevocation(
  ports: KeyPorts,
  reach: Reach,
  named: KeyScope,
  revocation: Revocation,
): Promise<RevocationPlan> {
  const trees = await reach(revocation.key.fingerprint);
  const own = trees.find((tree) => tree.ports === ports) as KeyTree;
  const parts = [await planFor(trees, own, named.owner, revocation, named)];
  for (const tree of trees) {
    for (const owner of uniq(await ownersIn(tree, revocation.key)))
      if (tree !== own || owner !== named.owner) parts.push(await planFor(trees, tree, owner, revocation, undefined));
  }
  return {
    revocation,
    holders: parts.map(({ holder }) => holder).filter(({ scopes }) => scopes.length > 0),
    remaining: uniq(parts.flatMap(({ remaining }) => remaining)),
  };
}
