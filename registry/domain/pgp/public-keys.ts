import type { Config, Key, Subkey } from "openpgp";
import { textIn } from "../bytes.ts";
import { RegistryError } from "../errors.ts";
import type { KeyFacts } from "../keyring.ts";
import { describeBytes, LIMITS } from "../limits.ts";
import { armoredBlocks, firstPacketTag, looksBinary, plainText, SIGNATURE_TAG } from "./armor.ts";
import { ANY_TIME, clientConfig, loadOpenPgp } from "./library.ts";

const EXPORT_HINT = "Export the public key with: gpg --armor --export KEY_ID";

/** Its message holds nothing of the input. */
export class PrivateKeyError extends RegistryError {
  constructor() {
    super("invalid-file", `This is a private key. Keep it secret, and replace it if it was shared. ${EXPORT_HINT}`);
  }
}

const unreadable = (why: string): RegistryError => new RegistryError("invalid-file", `${why} ${EXPORT_HINT}`);

export function fingerprintOf(key: Key | Subkey): string {
  return key.getFingerprint().toUpperCase();
}

/** Also applies to what is written, since a larger file would be unreadable and withhold the versions that it signed. */
export function requireKeySize(bytes: number): void {
  if (bytes <= LIMITS.keyBytes) return;
  const remedy = "Export it with --export-options export-minimal.";
  throw new RegistryError("too-large", `A key may be at most ${describeBytes(LIMITS.keyBytes)}. ${remedy}`);
}

function publicKeyBlocks(bytes: Uint8Array): (Uint8Array | undefined)[] {
  const text = textIn(bytes);
  if (text === undefined)
    throw unreadable("The key is not valid UTF-8: in PowerShell, use gpg's --output instead of >.");
  if (/-----BEGIN [A-Z ]{0,20}(PRIVATE|SECRET) KEY/.test(plainText(text))) throw new PrivateKeyError();
  return armoredBlocks(plainText(text), "PUBLIC KEY BLOCK");
}

/** Every public key in a file or a paste. Each is prepared, and then copies of one key are merged. */
export async function readPublicKeys(bytes: Uint8Array, prepare?: (key: Key) => Promise<Key>): Promise<Key[]> {
  requireKeySize(bytes.length);
  const blocks = looksBinary(bytes) ? [bytes] : publicKeyBlocks(bytes);
  if (blocks.length === 0) throw unreadable('No line "-----BEGIN PGP PUBLIC KEY BLOCK-----" was found.');
  const openpgp = await loadOpenPgp();
  const config = clientConfig(openpgp);
  const keys = new Map<string, Key>();
  let count = 0;
  for (const binaryKeys of blocks) {
    if (binaryKeys && firstPacketTag(binaryKeys) === SIGNATURE_TAG) {
      throw unreadable("This is a signature or a revocation certificate, which counts once gpg has imported it.");
    }
    const parsed = binaryKeys && (await openpgp.readKeys({ binaryKeys, config }).catch(() => undefined));
    if (!parsed) throw unreadable("The key is damaged or cut short.");
    for (const key of parsed) {
      if (key.isPrivate() || key.subkeys.some(({ keyPacket }) => keyPacket instanceof openpgp.SecretSubkeyPacket)) {
        throw new PrivateKeyError();
      }
      if (++count > LIMITS.keysPerFile) {
        throw new RegistryError("too-large", `A file may hold at most ${LIMITS.keysPerFile} keys. ${EXPORT_HINT}`);
      }
      const [copy, prepared] = [keys.get(fingerprintOf(key)), (await prepare?.(key)) ?? key];
      keys.set(fingerprintOf(key), copy ? await mergeKeys(copy, prepared) : prepared);
    }
  }
  return [...keys.values()];
}

/** The union of two copies of a key: later expiries, new subkeys and every revocation. */
export async function mergeKeys(stored: Key, incoming: Key): Promise<Key> {
  return stored.update(incoming, ANY_TIME, clientConfig(await loadOpenPgp()));
}

async function expiryOf(key: Key | Subkey, config: Config): Promise<number> {
  const expiry = await ("subkeys" in key
    ? key.getExpirationTime(undefined, config)
    : key.getExpirationTime(ANY_TIME, config));
  return expiry instanceof Date ? expiry.getTime() : Infinity;
}

/** When one signing part of a key expires. A subkey never outlives its primary key. */
export async function signingExpiry(key: Key, part: Key | Subkey): Promise<number> {
  const config = clientConfig(await loadOpenPgp());
  return Math.min(await expiryOf(key, config), part === key ? Infinity : await expiryOf(part, config));
}

/** The primary key and subkeys that are allowed to sign, expired or not. */
export async function signingParts(key: Key): Promise<(Key | Subkey)[]> {
  const config = clientConfig(await loadOpenPgp());
  const parts = await Promise.all(
    key.getKeys().map((part) => key.getSigningKey(part.getKeyID(), ANY_TIME, undefined, config).catch(() => undefined)),
  );
  return parts.filter((part) => part !== undefined);
}

async function isRevoked(key: Key, part: Key | Subkey, config: Config): Promise<boolean> {
  const revocable = part as Key;
  return revocable.isRevoked(undefined, key.keyPacket, ANY_TIME, config);
}

async function subkeyFacts(key: Key, subkey: Subkey, config: Config): Promise<KeyFacts["subkeys"][number]> {
  const fingerprint = fingerprintOf(subkey);
  if (!(await isRevoked(key, subkey, config))) return { fingerprint, revoked: false };
  const revokedAt = Math.max(...subkey.revocationSignatures.map(({ created }) => Number(created)));
  return { fingerprint, revoked: true, revokedAt };
}

/** Throws for a key that would make clients fail: one without a valid self-signature. */
export async function factsOf(key: Key): Promise<KeyFacts> {
  const config = clientConfig(await loadOpenPgp());
  const revoked = await isRevoked(key, key, config);
  if (!revoked && !(await key.getPrimaryUser(ANY_TIME, undefined, config).catch(() => undefined))) {
    throw unreadable("The key has no user id with a valid self-signature, so clients cannot read it.");
  }
  const parts = revoked ? [] : await signingParts(key);
  // gpg signs with a subkey when there is one, so that expiry is the one that stops releases.
  const inUse = parts.length > 1 ? parts.filter((part) => part !== key) : parts;
  const expiresAt = Math.max(...(await Promise.all(inUse.map((part) => signingExpiry(key, part)))));
  return {
    fingerprint: fingerprintOf(key),
    keyId: key.getKeyID().toHex().toUpperCase(),
    armor: key.armor(),
    userIds: key.getUserIDs(),
    createdAt: key.getCreationTime().getTime(),
    expiresAt: Number.isFinite(expiresAt) ? expiresAt : undefined,
    revoked,
    subkeys: await Promise.all(key.subkeys.map((subkey) => subkeyFacts(key, subkey, config))),
  };
}

export async function readKeyFacts(bytes: Uint8Array): Promise<KeyFacts[]> {
  return Promise.all((await readPublicKeys(bytes)).map(factsOf));
}
