import type { Keyring } from "./keyring.ts";
import { SECOND } from "./time.ts";
import { registrationTimeOf } from "./tree-paths.ts";

// An imported version names no signer. One that was listed before its provider's first key may be signed with any key,
// and installed without a check. One that came later was only ever good with a registered key.

/** Since this day the public registry records `discovered` for every version. */
const DISCOVERED_SINCE = Date.UTC(2026, 3, 21);

/** What a provider's file says about its keys. */
export interface KeyHistory {
  hasSignedVersion: boolean;
  /** Recorded by the crawler, so that deleting the first key does not move it. */
  first_key_time?: string;
  /** Recorded by the crawler until then: the imported versions were listed at this time, and no key applied. */
  keyless_time?: string;
}

/** When the provider first had a key: as recorded, or by the files' names, or else by the keys' own dates. */
export function firstKeyTime({ first_key_time = "", keyless_time = "" }: KeyHistory, { keys }: Keyring): number {
  // A name has whole seconds, and the key came at some time in that second.
  const timeOf = (path: string): number => (registrationTimeOf(path) ?? Number.NaN) + SECOND - 1;
  const earliest = Math.min(...keys.map(({ path, createdAt }) => timeOf(path) || createdAt));
  return Date.parse(first_key_time) || Math.max(earliest, Date.parse(keyless_time) || 0);
}

/** Whether the tree alone shows that an imported version was listed before the provider had a key. */
export function predatesKeys(discovered: string | undefined, history: KeyHistory, keyring: Keyring): boolean {
  const { keys, unreadable } = keyring;
  // An earlier key may have been deleted.
  if (keys.length === 0 || (history.hasSignedVersion && history.first_key_time === undefined)) return false;
  const since = firstKeyTime(history, keyring);
  // The version may be signed with a key that was trusted here and no longer is.
  const hasLostSubkey = keys.some((key) =>
    key.subkeys.some(({ revoked, revokedAt = Infinity }) => revoked && revokedAt >= since),
  );
  if (unreadable.length > 0 || hasLostSubkey || keys.some(({ revoked }) => revoked)) return false;
  if (discovered !== undefined) return Date.parse(discovered) < since;
  if (history.keyless_time !== undefined) return true;
  return DISCOVERED_SINCE < since && keys.every(({ path }) => registrationTimeOf(path) !== undefined);
}
