import { uniq } from "es-toolkit";
import * as z from "zod";
import type { Name } from "../domain/address.ts";
import { namespacesOf } from "../domain/aliases.ts";
import { expiryState, type Keyring, keyIdOf, keyringFor, type OwnerKeys } from "../domain/keyring.ts";
import { isoTime } from "../domain/time.ts";
import { type KeyScope, keyScopeOf, type NamedScope } from "../keys/key-scope.ts";
import type { IndexReader } from "../ports/tree-index.ts";
import { type KeyStatus, keyStatusSchema } from "./status-schema.ts";

export const listedKeySchema = keyStatusSchema.extend({
  key_id: z.string().optional(),
  user_ids: z.array(z.string()),
});

export type ListedKey = z.infer<typeof listedKeySchema>;

export function keyStatuses({ keys, unreadable }: Keyring, now: number): KeyStatus[] {
  const readable = keys.map((key): KeyStatus => {
    const { path, fingerprint, expiresAt, reason, judgedFor: provider } = key;
    const state = key.revoked ? "revoked" : key.retired ? "retired" : expiryState(key, now);
    return {
      path,
      fingerprint,
      state,
      reason,
      provider,
      expires: expiresAt === undefined ? undefined : isoTime(expiresAt),
    };
  });
  return [...readable, ...unreadable.map((file): KeyStatus => ({ ...file, state: "unreadable" }))];
}

/** How the state of a namespace's key differs from the one that is listed for this scope. */
function otherStates(
  stored: OwnerKeys,
  scope: KeyScope,
  { fingerprint, state }: KeyStatus,
  now: number,
  isShown: (provider: Name) => boolean,
): Pick<KeyStatus, "elsewhere" | "exceptions"> {
  const ifOther = (provider?: Name): KeyStatus[] =>
    keyStatuses(keyringFor(stored, provider), now).filter(
      (key) => key.fingerprint === fingerprint && key.state !== state,
    );
  if (scope.provider) return { elsewhere: ifOther()[0]?.state };
  const decided = (stored.decisions ?? []).flatMap((one) => (one.fingerprint === fingerprint && one.provider) || []);
  const exceptions = (uniq(decided) as Name[])
    .filter(isShown)
    .flatMap((provider) => ifOther(provider).map(({ state, reason }) => ({ provider, state, reason })));
  return exceptions.length > 0 ? { exceptions } : {};
}

/**
 * An owner's keys, one entry for each place that a key is registered. With a provider, those that apply to it. A
 * decision may name a private provider, so `isShown` says which may be listed as exceptions.
 */
export function listKeys(
  stored: OwnerKeys,
  scope: KeyScope,
  now: number,
  isShown: (provider: Name) => boolean = () => false,
): ListedKey[] {
  const files = stored.files.filter(({ provider }) => !scope.provider || !provider || provider === scope.provider);
  return files.flatMap((file) => {
    const keyring = keyringFor(stored, file.provider ?? scope.provider);
    const keys = keyring.keys
      .filter(({ fingerprint }) => file.keys.some((key) => key.fingerprint === fingerprint))
      .map((key) => ({ ...key, path: file.path }));
    const unreadable = keyring.unreadable.filter(({ path }) => path === file.path);
    return keyStatuses({ keys, unreadable }, now).map((status) => ({
      ...status,
      key_id: status.fingerprint && keyIdOf(status.fingerprint),
      provider: file.provider ?? status.provider,
      ...(!file.provider && otherStates(stored, scope, status, now, isShown)),
      user_ids: keys.find(({ fingerprint }) => fingerprint === status.fingerprint)?.userIds ?? [],
    }));
  });
}

/** The keys of a scope as someone names it, from the index, since anyone may ask. */
export async function keysIn(
  index: Pick<IndexReader, "settings" | "ownerKeys" | "provider">,
  { namespace, provider }: NamedScope,
  now: number,
): Promise<{ scope: KeyScope; keys: ListedKey[] }> {
  const { aliases } = await index.settings();
  const scope = keyScopeOf(namespace, provider, aliases);
  const stored = await index.ownerKeys(scope.owner);
  const listed = new Set<string>();
  for (const name of uniq((stored.decisions ?? []).flatMap((decision) => decision.provider ?? [])) as Name[]) {
    for (const namespace of namespacesOf(scope.owner, aliases))
      if (await index.provider({ kind: "provider", namespace, name })) listed.add(name);
  }
  return { scope, keys: listKeys(stored, scope, now, (name) => listed.has(name)) };
}

/** What a key's state holds for, as in "all of acme, but revoked for acme/widget". */
export function describeScope(owner: string, { provider, elsewhere, exceptions = [] }: KeyStatus): string {
  const others = exceptions.map((other) => `${other.state} for ${owner}/${other.provider}`);
  if (elsewhere) others.push(`${elsewhere} for the rest of ${owner}`);
  return (
    (provider ? `${owner}/${provider}` : `all of ${owner}`) + (others.length > 0 ? `, but ${others.join(" and ")}` : "")
  );
}
