import type { PrivateKey, SecretKeyPacket } from "openpgp";
import type { Bytes } from "../bytes.ts";
import { RegistryError } from "../errors.ts";
import { loadOpenPgp } from "./library.ts";

/** The key with which the registry attests the checksums of providers that have none. */
export interface Countersigner {
  keyId: string;
  publicArmor: string;
  sign(data: Uint8Array): Promise<Bytes>;
}

/** RSA, because older terraform releases read no elliptic-curve key. */
export async function generateSigningKey(): Promise<string> {
  const openpgp = await loadOpenPgp();
  const { privateKey } = await openpgp.generateKey({
    type: "rsa",
    rsaBits: 3072,
    userIDs: [{ name: "tofu-registry countersigning key" }],
    subkeys: [],
    // A client whose clock runs behind would refuse a key from its future.
    date: new Date(Date.now() - 24 * 60 * 60 * 1000),
  });
  return privateKey;
}

function unusableKey(): RegistryError {
  return new RegistryError(
    "invalid-file",
    "The registry's signing key must be an armored private key that is undamaged, can sign, is not expired and has no passphrase.",
  );
}

export async function openCountersigner(armoredKey: string): Promise<Countersigner> {
  const openpgp = await loadOpenPgp();
  const key: PrivateKey | undefined = await openpgp.readPrivateKey({ armoredKey }).catch(() => undefined);
  const signingKey = await key?.getSigningKey().catch(() => undefined);
  if (!key?.isDecrypted() || !signingKey) {
    throw unusableKey();
  }
  // A key whose secret numbers are damaged may still be read, and would sign what no client accepts.
  await (signingKey.keyPacket as SecretKeyPacket).validate().catch(() => {
    throw unusableKey();
  });
  const selfSignatures = [
    ...key.users.flatMap((user) => user.selfCertifications),
    ...key.subkeys.flatMap((subkey) => subkey.bindingSignatures),
  ];
  // A fixed date and no salt give the same signature every time, for caches and for repeated exports.
  const date = new Date(Math.max(...selfSignatures.map(({ created }) => created?.getTime() ?? 0)));
  const config = { nonDeterministicSignaturesViaNotation: false };
  return {
    keyId: key.getKeyID().toHex().toUpperCase(),
    publicArmor: key.toPublic().armor(),
    async sign(data: Uint8Array): Promise<Bytes> {
      const message = await openpgp.createMessage({ binary: data });
      return (await openpgp.sign({
        message,
        signingKeys: key,
        detached: true,
        format: "binary",
        date,
        config,
      })) as Bytes;
    },
  };
}
