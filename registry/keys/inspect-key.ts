import type { Key } from "openpgp";
import { RegistryError } from "../domain/errors.ts";
import type { KeyFacts } from "../domain/keyring.ts";
import { expiryState } from "../domain/keyring.ts";
import { cleanKey } from "../domain/pgp/clean-key.ts";
import { factsOf, PrivateKeyError, readPublicKeys, requireKeySize, signingParts } from "../domain/pgp/public-keys.ts";
import { failed, passed, type Step, warning } from "../domain/steps.ts";
import { isoDate } from "../domain/time.ts";

export interface ReadKeys {
  steps: Step[];
  /** Empty when a step failed. */
  keys: { key: Key; facts: KeyFacts }[];
}

/** The first two steps of a key's report: it parses, and it is public. */
export async function readSubmittedKeys(bytes: Uint8Array): Promise<ReadKeys> {
  try {
    const cleaned = await readPublicKeys(bytes, cleanKey);
    const keys = await Promise.all(cleaned.map(async (key) => ({ key, facts: await factsOf(key) })));
    for (const { facts } of keys) requireKeySize(facts.armor.length);
    const found = `Found ${keys.map(({ facts }) => facts.fingerprint).join(", ")}.`;
    return { keys, steps: [passed("parses", found), passed("public only", "It holds no private key.")] };
  } catch (error) {
    if (!(error instanceof RegistryError)) throw error;
    return { keys: [], steps: [failed(error instanceof PrivateKeyError ? "public only" : "parses", error.message)] };
  }
}

function expiryStep(key: KeyFacts, now: number): Step {
  if (key.expiresAt === undefined) return passed("expiry", "It does not expire.");
  const [state, date] = [expiryState(key, now), isoDate(key.expiresAt)];
  if (state === "active") return passed("expiry", `It expires on ${date}.`);
  const when =
    state === "expired" ? `expired on ${date}, so it verifies only what it signed before` : `expires on ${date}`;
  return warning("expiry", `It ${when}. Renew it with gpg --quick-set-expire, and add it again.`);
}

function strengthStep(parts: readonly Pick<Key, "getAlgorithmInfo">[]): Step {
  const algorithms = parts.map((part) => part.getAlgorithmInfo());
  const names = algorithms.map(
    ({ algorithm, bits, curve }) => curve ?? `${algorithm.replace(/(Encrypt)?Sign$/, "")} ${bits ?? ""}`,
  );
  const described = [...new Set(names.map((name) => name.replace("Legacy", "").trim()))].join(", ");
  return algorithms.some(({ algorithm, bits }) => algorithm === "dsa" || (bits ?? Infinity) < 2048)
    ? warning("strength", `${described} is weak, though clients accept it. Move to RSA 4096 or Ed25519.`)
    : passed("strength", described);
}

function identityStep({ userIds }: KeyFacts): Step {
  const withEmail = userIds.find((userId) => /[^\s<@]@[^\s>@]/.test(userId));
  return withEmail
    ? passed("identity", withEmail)
    : warning(
        "identity",
        "No user id has an email address. Add one with gpg --quick-add-uid, so that users can reach you.",
      );
}

/** The steps that judge one key by itself. */
export async function inspectKey(key: Key, facts: KeyFacts, now: number): Promise<Step[]> {
  if (facts.revoked) return [failed("not revoked", `Key ${facts.keyId} is revoked. Create a new key, and add that.`)];
  const notRevoked = passed("not revoked", `Key ${facts.keyId} carries no revocation.`);
  const parts = await signingParts(key);
  if (parts.length === 0) {
    const remedy = "Add a signing subkey with gpg --quick-add-key, and export the key again.";
    return [notRevoked, failed("can sign", `No part of key ${facts.keyId} may sign. ${remedy}`)];
  }
  const signers = parts.map((part) => part.getKeyID().toHex().toUpperCase()).join(", ");
  return [
    notRevoked,
    passed("can sign", `It signs as ${signers}.`),
    expiryStep(facts, now),
    strengthStep(parts),
    identityStep(facts),
  ];
}
