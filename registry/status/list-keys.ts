import * as z from "zod";
import { expiryState, type Keyring, keyIdOf, keyringFor, type OwnerKeys } from "../domain/keyring.ts";
import { isoTime } from "../domain/time.ts";
import { type KeyScope, keyScopeOf, type NamedScope } from "../keys/key-scope.ts";
import type { IndexReader } from "../ports/tree-index.ts";
import { type KeyStatus, keyStatusSchema } from "./status-schema.ts";

export const listedKeySchema = keyStatusSchema.extend({
  key_id: z.string().optional(),
  provider: z.string().optional().describe("The one provider that it signs. Absent for a namespace's key."),
  user_ids: z.array(z.string()),
});

export type ListedKey = z.infer<typeof listedKeySchema>;

export function keyStatuses({ keys, unreadable }: Keyring, now: number): KeyStatus[] {
  const readable = keys.map((key): KeyStatus => {
    const { path, fingerprint, expiresAt, reason } = key;
    const state = key.revoked ? "revoked" : key.retired ? "retired" : expiryState(key, now);
    return { path, fingerprint, state, reason, expires: expiresAt === undefined ? undefined : isoTime(expiresAt) };
  });
  return [...readable, ...unreadable.map((file): KeyStatus => ({ ...file, state: "unreadable" }))];
}

/** An owner's keys, one entry for each place that a key is registered. With a provider, those that apply to it. */
export function listKeys(stored: OwnerKeys, scope: KeyScope, now: number): ListedKey[] {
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
      provider: file.provider,
      user_ids: keys.find(({ fingerprint }) => fingerprint === status.fingerprint)?.userIds ?? [],
    }));
  });
}

/** The keys of a scope as someone names it, from the index, since anyone may ask. */
export async function keysIn(
  index: Pick<IndexReader, "settings" | "ownerKeys">,
  { namespace, provider }: NamedScope,
  now: number,
): Promise<{ scope: KeyScope; keys: ListedKey[] }> {
  const scope = keyScopeOf(namespace, provider, (await index.settings()).aliases);
  return { scope, keys: listKeys(await index.ownerKeys(scope.owner), scope, now) };
}
