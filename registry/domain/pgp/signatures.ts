import type { SignaturePacket } from "openpgp";
import { textIn } from "../bytes.ts";
import { keyIdOf, type RegisteredKey } from "../keyring.ts";
import { armoredBlocks, looksBinary } from "./armor.ts";
import { ANY_TIME, clientConfig, loadOpenPgp } from "./library.ts";
import { fingerprintOf, signingExpiry, signingParts } from "./public-keys.ts";

export interface DetachedSignature {
  /** The form that clients need. */
  binary: Uint8Array;
  wasArmored: boolean;
  packets: SignaturePacket[];
}

export interface ValidSignature {
  kind: "valid";
  key: RegisteredKey;
  subkey?: string;
  revoked: boolean;
  /** Set when the key had expired by the time it signed. */
  keyExpiredAt?: number;
}

export type SignatureCheck =
  | ValidSignature
  | { kind: "unknown-signer"; keyId: string }
  /** It names a registered key, but is not that key's signature of these bytes. */
  | { kind: "invalid"; keyId: string };

export async function readSignature(bytes: Uint8Array): Promise<DetachedSignature | undefined> {
  const wasArmored = !looksBinary(bytes);
  const binary = wasArmored ? armoredBlocks(textIn(bytes) ?? "", "SIGNATURE")[0] : bytes;
  if (!binary) return undefined;
  const openpgp = await loadOpenPgp();
  const signature = await openpgp
    .readSignature({ binarySignature: binary, config: clientConfig(openpgp) })
    .catch(() => undefined);
  const packets = [...(signature?.packets ?? [])].filter((packet) => packet instanceof openpgp.SignaturePacket);
  return packets.length > 0 ? { binary, wasArmored, packets } : undefined;
}

async function checkPacket(
  data: Uint8Array,
  packet: SignaturePacket,
  keys: readonly RegisteredKey[],
): Promise<SignatureCheck> {
  const keyId = packet.issuerKeyID.toHex().toUpperCase();
  const registered = keys.find((key) => [key, ...key.subkeys].some((part) => keyIdOf(part.fingerprint) === keyId));
  if (!registered) return { kind: "unknown-signer", keyId };

  const openpgp = await loadOpenPgp();
  const config = clientConfig(openpgp);
  const key = await openpgp.readKey({ armoredKey: registered.armor, config });
  const [part] = key.getKeys(packet.issuerKeyID);
  const { binary, text } = openpgp.enums.signature;
  if (!part || (packet.signatureType !== binary && packet.signatureType !== text)) return { kind: "invalid", keyId };
  // The packet is checked directly, because openpgp.verify cannot tell a forgery from an expired or revoked key.
  const [literal] = (await openpgp.createMessage({ binary: data })).packets;
  try {
    await packet.verify(part.keyPacket, packet.signatureType, literal as object, ANY_TIME, true, config);
  } catch {
    return { kind: "invalid", keyId };
  }

  const subkey = registered.subkeys.find(({ fingerprint }) => part !== key && fingerprint === fingerprintOf(part));
  const revoked = registered.revoked || subkey?.revoked === true;
  if (!revoked && !(await signingParts(key)).includes(part)) return { kind: "invalid", keyId };
  const expiry = await signingExpiry(key, part);
  const keyExpiredAt = (packet.created?.getTime() ?? 0) > expiry ? expiry : undefined;
  return { kind: "valid", key: registered, subkey: subkey?.fingerprint, revoked, keyExpiredAt };
}

/** Finds out which of the keys, if any, made a detached signature. */
export async function checkSignature(
  data: Uint8Array,
  signature: DetachedSignature,
  keys: readonly RegisteredKey[],
): Promise<SignatureCheck> {
  let unknown: SignatureCheck | undefined;
  for (const packet of signature.packets) {
    const check = await checkPacket(data, packet, keys);
    // Clients judge by the first signature whose key they were given.
    if (check.kind !== "unknown-signer") return check;
    unknown ??= check;
  }
  return unknown ?? { kind: "unknown-signer", keyId: "" };
}
