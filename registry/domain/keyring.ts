import type { Name } from "./address.ts";
import type { KeyDecision } from "./namespace-file.ts";
import { DAY, SECOND } from "./time.ts";

/** What is known about a public key without opening it again. Times are in milliseconds. */
export interface KeyFacts {
  fingerprint: string;
  keyId: string;
  armor: string;
  userIds: string[];
  createdAt: number;
  /** When it can no longer sign, counting its signing subkeys. */
  expiresAt?: number;
  revoked: boolean;
  subkeys: { fingerprint: string; revoked: boolean; revokedAt?: number }[];
}

/** One file under `keys/`. It has no keys when it cannot be read. */
export interface KeyFile {
  path: string;
  provider?: Name;
  keys: KeyFacts[];
  /** Why it cannot be read. */
  problem?: string;
}

/** Everything in the tree that bears on one owner's keys. */
export interface OwnerKeys {
  files: KeyFile[];
  /** Undefined when the namespace's file cannot be read, so that no key's status is known. */
  decisions: KeyDecision[] | undefined;
  /** The path of that file, and why it cannot be read. */
  problem?: string;
}

export interface RegisteredKey extends KeyFacts {
  path: string;
  retired: boolean;
  /** Absent when the retirement has no time, as one written by hand may. */
  retiredAt?: number;
  /** The provider whose state this is, when the key is a namespace's and some decision on it names a provider. */
  judgedFor?: Name;
  /** The reason recorded with a retirement or revocation. */
  reason?: string;
}

/** The keys that apply to one provider. */
export interface Keyring {
  keys: RegisteredKey[];
  unreadable: { path: string; reason: string }[];
}

export const EMPTY_KEYRING: Keyring = { keys: [], unreadable: [] };

/** A keyring of keys that are not in the tree, and so have no path and no decisions. */
export function keyringOf(keys: KeyFacts[]): Keyring {
  return keyringFor({ files: [{ path: "", keys }], decisions: [] }, undefined);
}

const NEAR_EXPIRY = 30 * DAY;

export function expiryState({ expiresAt = Infinity }: KeyFacts, now: number): "active" | "expiring" | "expired" {
  return expiresAt <= now ? "expired" : expiresAt - now < NEAR_EXPIRY ? "expiring" : "active";
}

export function hasKeyFiles(keyring: Keyring): boolean {
  return keyring.keys.length > 0 || keyring.unreadable.length > 0;
}

/** Whether some key may still sign. An unreadable one might. */
export function hasKeyInUse({ keys, unreadable }: Keyring): boolean {
  return unreadable.length > 0 || keys.some((key) => !key.retired && !key.revoked);
}

/** Of two copies of a key the newer counts, but a revocation in either stands. */
function mergeCopies(a: RegisteredKey, b: RegisteredKey): RegisteredKey {
  const bIsNewer = b.subkeys.length - a.subkeys.length || (b.expiresAt ?? Infinity) - (a.expiresAt ?? Infinity);
  const newer = bIsNewer > 0 ? b : a;
  const revokedSubkeys = [...a.subkeys, ...b.subkeys].filter(({ revoked }) => revoked);
  const subkeys = newer.subkeys.map(
    (subkey) => revokedSubkeys.find(({ fingerprint }) => fingerprint === subkey.fingerprint) ?? subkey,
  );
  return { ...newer, revoked: a.revoked || b.revoked, subkeys };
}

function earliestTime(decisions: readonly KeyDecision[]): number | undefined {
  const time = Math.min(...decisions.map(({ utc_time = "" }) => Date.parse(utc_time)));
  return Number.isFinite(time) ? time : undefined;
}

/**
 * Whether a key's retirement stops files that their host got at these times. A signature's own date proves nothing,
 * since its signer chooses it. A host's times are whole seconds, so the retirement's second counts as after it.
 */
export function isRetiredFor(
  { retired, retiredAt = 0 }: RegisteredKey,
  uploads: readonly (number | undefined)[],
): boolean {
  return retired && uploads.some((uploadedAt) => !uploadedAt || uploadedAt + SECOND > retiredAt);
}

/** The keyring of one provider, or with no provider that of the namespace alone. */
export function keyringFor({ files, decisions, problem }: OwnerKeys, provider: Name | undefined): Keyring {
  if (files.length === 0) return EMPTY_KEYRING;
  const applies = (scope: { provider?: string }): boolean =>
    scope.provider === undefined || scope.provider === provider;
  const keys = new Map<string, RegisteredKey>();
  const unreadable: Keyring["unreadable"] = [];
  for (const file of files.filter(applies)) {
    if (file.keys.length === 0 || decisions === undefined) {
      const reason =
        file.keys.length === 0
          ? (file.problem ?? "It holds no key.")
          : `No key of the namespace is used while its file is invalid. ${problem}`;
      unreadable.push({ path: file.path, reason });
      continue;
    }
    for (const facts of file.keys) {
      const all = decisions.filter(({ fingerprint }) => fingerprint === facts.fingerprint);
      const own = all.filter(applies);
      const retirements = own.filter(({ status }) => status === "retired");
      const revocation = own.find(({ status }) => status === "revoked");
      const key: RegisteredKey = {
        ...facts,
        path: file.path,
        revoked: facts.revoked || revocation !== undefined,
        retired: retirements.length > 0,
        retiredAt: earliestTime(retirements),
        judgedFor: !file.provider && all.some((decision) => decision.provider) ? provider : undefined,
        reason: (revocation ?? own[0])?.reason,
      };
      const copy = keys.get(key.fingerprint);
      keys.set(key.fingerprint, copy ? mergeCopies(copy, key) : key);
    }
  }
  return { keys: [...keys.values()], unreadable };
}

/** The 16 digits by which gpg and the clients name a key. */
export function keyIdOf(fingerprint: string): string {
  return fingerprint.length === 40 ? fingerprint.slice(-16) : fingerprint.slice(0, 16);
}
