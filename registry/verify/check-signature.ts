import { isRetiredFor, type Keyring, keyIdOf } from "../domain/keyring.ts";
import { groupBy } from "../domain/lists.ts";
import { checkSignature, type DetachedSignature, type ValidSignature } from "../domain/pgp/signatures.ts";
import { Refusal } from "../domain/refusal.ts";
import { isoDate } from "../domain/time.ts";

const HOW_TO_SIGN = "gpg --detach-sign --output NAME_SHA256SUMS.sig NAME_SHA256SUMS";

export function missingSignature(checksumsName: string): Refusal {
  return new Refusal(
    "no-signature",
    `The release has no ${checksumsName}.sig, and this provider's releases must be signed. Upload one, made with: ${HOW_TO_SIGN}`,
  );
}

function unknownSigner(keyId: string, { keys, unreadable }: Keyring): Refusal {
  const byState = groupBy(keys, ({ revoked, retired }) => (revoked ? "Revoked" : retired ? "Retired" : "Registered"));
  const registered =
    [...byState].map(([state, some]) => `${state}: ${some.map((key) => key.keyId).join(", ")}.`).join(" ") ||
    "Earlier releases were signed, or a key was registered, so an unchecked one is not accepted.";
  const damaged = unreadable.length > 0 ? ` Cannot be read: ${unreadable.map(({ path }) => path).join(", ")}.` : "";
  return new Refusal(
    "unknown-signer",
    `SHA256SUMS is signed with key ${keyId}, which is not registered for this provider. ${registered}${damaged}` +
      ` Register that key${byState.has("Registered") ? ", or sign with a registered one" : ""}.`,
  );
}

/** Who signed the checksums, as a client would judge it. Refuses what a client would. */
export async function verifiedSigner(
  checksums: Uint8Array,
  signature: DetachedSignature | undefined,
  keyring: Keyring,
  now: number,
): Promise<ValidSignature> {
  if (!signature) {
    throw new Refusal(
      "bad-signature",
      `SHA256SUMS.sig is not a detached OpenPGP signature. Make it with: ${HOW_TO_SIGN}`,
    );
  }
  const check = await checkSignature(checksums, signature, keyring.keys);
  if (check.kind === "unknown-signer") throw unknownSigner(check.keyId, keyring);
  if (check.kind === "invalid") {
    throw new Refusal(
      "bad-signature",
      `The signature by key ${check.keyId} does not match SHA256SUMS, so one of them changed after signing. Sign it again.`,
    );
  }
  if (signature.packets.some((packet) => Number(packet.getExpirationTime()) < now)) {
    throw new Refusal("bad-signature", "The signature has expired. Sign again, without --default-sig-expire.");
  }
  return check;
}

/**
 * A key may vouch for what it signed long ago, and still not be fit to sign something new. `uploads` has the times
 * at which the host got the checksums and the signature.
 */
export function requireFitToSign(
  { key, subkey, revoked, keyExpiredAt }: ValidSignature,
  uploads: readonly (number | undefined)[] = [undefined],
): void {
  const signed = `SHA256SUMS is signed with key ${keyIdOf(key.fingerprint)}${subkey ? ` (subkey ${keyIdOf(subkey)})` : ""}`;
  if (revoked || isRetiredFor(key, uploads)) {
    const state = revoked ? "revoked" : "retired";
    throw new Refusal("unusable-key", `${signed}, which is ${state}. Sign with a current key, and register that.`);
  }
  if (keyExpiredAt !== undefined) {
    throw new Refusal(
      "unusable-key",
      `${signed}, which had expired on ${isoDate(keyExpiredAt)}. Renew it (gpg --quick-set-expire) and register it again: the release is then listed.`,
    );
  }
}
