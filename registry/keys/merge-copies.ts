import type { Key } from "openpgp";
import { encodeText } from "../domain/bytes.ts";
import { type KeyFacts, keyIdOf, type OwnerKeys } from "../domain/keyring.ts";
import { factsOf, fingerprintOf, mergeKeys, readPublicKeys, signingParts } from "../domain/pgp/public-keys.ts";
import { failed, type Step } from "../domain/steps.ts";

export function copiesOf({ files }: OwnerKeys, { fingerprint }: KeyFacts): KeyFacts[] {
  return files.flatMap(({ keys }) => keys).filter((copy) => copy.fingerprint === fingerprint);
}

const open = (copies: readonly KeyFacts[]): Promise<Key[]> =>
  Promise.all(copies.map(({ armor }) => readPublicKeys(encodeText(armor)))).then((keys) => keys.flat());

/** Clients get one copy of a key, so a new one must hold every subkey that the others do. */
export async function withStoredCopies(stored: OwnerKeys, facts: KeyFacts): Promise<{ key: Key; facts: KeyFacts }> {
  const [first, ...others] = await open([...copiesOf(stored, facts), facts]);
  let key = first as Key;
  for (const other of others) key = await mergeKeys(key, other);
  return { key, facts: await factsOf(key) };
}

/** Clients go by a key's newest usage flags, also for what it signed before they were changed. */
export async function lostSigners(stored: OwnerKeys, facts: KeyFacts): Promise<Step[]> {
  const copies = await open(copiesOf(stored, facts));
  if (copies.length === 0) return [];
  const merged = await withStoredCopies(stored, facts);
  if (merged.facts.revoked) return [];
  const revoked = merged.facts.subkeys.filter((subkey) => subkey.revoked).map(({ fingerprint }) => fingerprint);
  const accountedFor = [...(await signingParts(merged.key)).map(fingerprintOf), ...revoked];
  const before = new Set((await Promise.all(copies.map(signingParts))).flat().map(fingerprintOf));
  const lost = [...before].filter((part) => !accountedFor.includes(part)).map(keyIdOf);
  if (lost.length === 0) return [];
  return [
    failed(
      "listed versions",
      `In this copy ${lost.join(", ")} may no longer sign, so clients would refuse whatever it has signed. Give it back that usage (gpg --edit-key, change-usage), or add a new key and retire this one.`,
    ),
  ];
}
