import type { Key, SignaturePacket } from "openpgp";
import { RegistryError } from "../errors.ts";
import { ANY_TIME, clientConfig, loadOpenPgp } from "./library.ts";

/** Stated in docs/reference/limits.md. Each one is verified whenever the key is read. */
const MOST_SELF_SIGNATURES = 500;

/** Parts of openpgp's key that its types leave out. */
type WholeKey = Key & { directSignatures: SignaturePacket[] };

/**
 * Removes from a key whatever its holder did not sign. Anyone can append packets to a public key, and clients
 * refuse the whole key over one that does not verify. Other people's certifications mean nothing to them.
 */
export async function cleanKey(key: Key): Promise<Key> {
  const openpgp = await loadOpenPgp();
  const config = clientConfig(openpgp);
  const primary = key.keyPacket;
  let checked = 0;

  async function isValid(signature: SignaturePacket, signed: object, signer: object = primary): Promise<boolean> {
    if (++checked > MOST_SELF_SIGNATURES) {
      throw new RegistryError(
        "too-large",
        `A key may carry at most ${MOST_SELF_SIGNATURES} signatures of its own. Export it with --export-options export-minimal.`,
      );
    }
    const type = signature.signatureType as number;
    return signature
      .verify(signer as typeof primary, type, { key: primary, ...signed }, ANY_TIME, undefined, config)
      .then(
        () => true,
        () => false,
      );
  }

  async function valid(signatures: SignaturePacket[], signed: object): Promise<SignaturePacket[]> {
    const kept: SignaturePacket[] = [];
    for (const signature of signatures) {
      if (signature.issuerKeyID.equals(primary.getKeyID()) && (await isValid(signature, signed))) kept.push(signature);
    }
    return kept;
  }

  key.revocationSignatures = await valid(key.revocationSignatures, {});
  (key as WholeKey).directSignatures = await valid((key as WholeKey).directSignatures, {});
  for (const user of key.users) {
    user.selfCertifications = user.userID ? await valid(user.selfCertifications, { userID: user.userID }) : [];
    user.revocationSignatures = user.userID ? await valid(user.revocationSignatures, { userID: user.userID }) : [];
    user.otherCertifications = [];
  }
  key.users = key.users.filter(({ selfCertifications }) => selfCertifications.length > 0);
  for (const subkey of key.subkeys) {
    const signed = { bind: subkey.keyPacket };
    const bindings: SignaturePacket[] = [];
    for (const binding of await valid(subkey.bindingSignatures, signed)) {
      // A signing subkey must in turn sign its primary key.
      const signs = ((binding.keyFlags?.[0] ?? 0) & openpgp.enums.keyFlags.signData) !== 0;
      const { embeddedSignature: back } = binding;
      if (!signs || (back && (await isValid(back, signed, subkey.keyPacket)))) bindings.push(binding);
    }
    subkey.bindingSignatures = bindings;
    subkey.revocationSignatures = await valid(subkey.revocationSignatures, signed);
  }
  key.subkeys = key.subkeys.filter(({ bindingSignatures }) => bindingSignatures.length > 0);
  return key;
}
