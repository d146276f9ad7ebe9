import type { Key } from "openpgp";
import { formatAddress, type Name, type ProviderAddress } from "../domain/address.ts";
import { encodeText } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { hasKeyFiles, type KeyFacts, type KeyFile, keyIdOf, keyringFor, type OwnerKeys } from "../domain/keyring.ts";
import {
  factsOf,
  fingerprintOf,
  mergeKeys,
  readPublicKeys,
  requireKeySize,
  signingParts,
} from "../domain/pgp/public-keys.ts";
import { withReason } from "../domain/reason.ts";
import { rememberKey, revokedParts } from "../domain/remembered-keys.ts";
import { failed, passed, type Step, warning } from "../domain/steps.ts";
import { newKeyPath } from "../domain/tree-paths.ts";
import type { AuditEvent } from "../ports/audit-log.ts";
import { type EditPorts, editPackage } from "../tree/edit-tree.ts";
import { keysInForce } from "../tree/keys-in-force.ts";
import { eventOf, readForChange, writeLogged } from "../tree/logged-change.ts";
import { readProvider } from "../tree/read-tree.ts";
import { formatScope, type KeyScope } from "./key-scope.ts";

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

/**
 * An imported version is served with whatever keys apply, so a provider's first key would break those
 * that it did not sign. They are recorded as unsigned first. The crawler then finds those that it did.
 */
export async function protectImported(
  ports: EditPorts,
  providers: ProviderAddress[],
  stored: OwnerKeys,
  actor: string,
): Promise<Step> {
  let count = 0;
  const unreadable: string[] = [];
  for (const address of providers.filter(({ name }) => !hasKeyFiles(keyringFor(stored, name)))) {
    const file = await readProvider(ports.tree, address).catch((error: unknown) => {
      if (!(error instanceof RegistryError)) throw error;
      return void unreadable.push(formatAddress(address));
    });
    const unchecked = file?.hasSignedVersion ? [] : (file?.versions.filter(({ signer }) => signer === undefined) ?? []);
    if (unchecked.length === 0) continue;
    await editPackage(ports, address, { actor }, (edit) => {
      for (const { version } of unchecked) edit.amendVersion(version, { signer: "none" });
    });
    count += unchecked.length;
  }
  const imported = count > 0 ? ` ${count} imported ones count as unsigned until a crawl verifies them.` : "";
  const detail = `Every listed version keeps installing.${imported}`;
  if (unreadable.length === 0) return passed("listed versions", detail);
  const remedy = "Ask the operator to run `validate`, and to crawl once that is repaired.";
  return warning("listed versions", `${detail} The file of ${unreadable.join(", ")} cannot be read. ${remedy}`);
}

/** Merges a key into a file that holds a copy of it. Returns whether that changed the file. */
async function updateKeyFile(ports: EditPorts, path: string, incoming: Key, events: AuditEvent[]): Promise<boolean> {
  const content = await readForChange(ports, path);
  const stored = content ? await readPublicKeys(content.bytes) : [];
  const before = stored.map((key) => key.armor()).join("");
  const merged = stored.map((key) => (fingerprintOf(key) === fingerprintOf(incoming) ? mergeKeys(key, incoming) : key));
  const keys = await Promise.all(merged);
  const after = keys.map((key) => key.armor()).join("");
  if (after === before) return false;
  requireKeySize(after.length);
  const updated = await Promise.all(keys.filter((key) => fingerprintOf(key) === fingerprintOf(incoming)).map(factsOf));
  const remembered = updated.map((facts) => rememberKey(path, facts));
  if (await writeLogged(ports, path, encodeText(after), content?.stamp, { events, remembered })) return true;
  throw new RegistryError("conflict", `${path} was changed meanwhile. Add the key again.`);
}

async function createKeyFile(
  ports: EditPorts,
  { owner, provider }: KeyScope,
  facts: KeyFacts,
  events: AuditEvent[],
): Promise<string> {
  for (let unixTime = Math.floor(ports.clock.now() / 1000); ; unixTime++) {
    const path = newKeyPath(owner, provider, unixTime);
    // The name of a file that is gone stays taken, with what is remembered of it.
    if ((await ports.remembered.of([path])).length > 0) continue;
    const remembered = [rememberKey(path, facts)];
    if (await writeLogged(ports, path, encodeText(facts.armor), undefined, { events, remembered })) return path;
  }
}

function filesWith({ files }: OwnerKeys, { fingerprint }: KeyFacts): KeyFile[] {
  return files.filter(({ keys }) => keys.some((other) => other.fingerprint === fingerprint));
}

/** Returns the files that changed. One copy is enough for a revocation to apply, so the first carries the events. */
async function updateKeyFiles(
  ports: EditPorts,
  files: readonly KeyFile[],
  key: Key,
  events: AuditEvent[],
): Promise<string[]> {
  const updated: string[] = [];
  for (const { path } of files)
    if (await updateKeyFile(ports, path, key, updated.length > 0 ? [] : events)) updated.push(path);
  return updated;
}

/** Who registers a key, and why if they say. */
export interface Registrant {
  actor: string;
  reason?: string;
}

function keyEvent({ clock }: EditPorts, by: Registrant, scope: KeyScope, facts: KeyFacts, isNew = false): AuditEvent {
  const action = isNew ? "key-added" : facts.revoked ? "key-revoked" : "key-updated";
  return eventOf(clock, by.actor, formatScope(scope), { action, detail: withReason(facts.fingerprint, by.reason) });
}

/** Merges a copy that revokes something into those of another owner, and registers nothing. */
export async function storeRevokingCopy(
  ports: EditPorts,
  owner: Name,
  { key, facts }: { key: Key; facts: KeyFacts },
  by: Registrant,
  withdrawals: readonly AuditEvent[],
): Promise<void> {
  const copies = filesWith(await keysInForce(ports, owner), facts);
  await updateKeyFiles(ports, copies, key, [keyEvent(ports, by, { owner }, facts), ...withdrawals]);
}

export async function storeKey(
  ports: EditPorts,
  scope: KeyScope,
  stored: OwnerKeys,
  { key, facts }: { key: Key; facts: KeyFacts },
  by: Registrant,
  withdrawals: readonly AuditEvent[],
): Promise<Step> {
  const copies = filesWith(stored, facts);
  const own = copies.filter(({ provider }) => provider === scope.provider);
  // A revocation applies to the key, wherever it is registered.
  const files = revokedParts(facts).length > 0 ? copies : own;
  const updated = await updateKeyFiles(ports, files, key, [keyEvent(ports, by, scope, facts), ...withdrawals]);
  if (updated.length > 0 && (own.length > 0 || facts.revoked))
    return passed("stored", `Updated ${updated.join(", ")}.`);
  if (own.length > 0 || facts.revoked)
    return passed("stored", `Already registered, in ${(own[0] ?? copies[0])?.path}.`);
  const path = await createKeyFile(ports, scope, facts, [keyEvent(ports, by, scope, facts, true)]);
  return passed("stored", `Wrote ${path}.`);
}
