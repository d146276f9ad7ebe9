import { uint8ArrayToBase64 } from "uint8array-extras";
import { asciiIn, type Bytes, encodeText, textIn } from "../domain/bytes.ts";
import { type Checksums, checksumsAsClientsRead, parseChecksums } from "../domain/checksums.ts";
import { LIMITS } from "../domain/limits.ts";
import type { ProviderVersion } from "../domain/package-schema.ts";
import { type DetachedSignature, readSignature, type ValidSignature } from "../domain/pgp/signatures.ts";
import { Refusal } from "../domain/refusal.ts";
import type { Blobs } from "../ports/blobs.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import { readSmallAsset } from "./release.ts";
import { keepBytes } from "./staging.ts";

/** A release's SHA256SUMS with its signature, read but not yet judged. */
export interface Attestation {
  bytes: Bytes;
  checksums: Checksums;
  /** Undefined when there is none, or it is no signature. */
  signature?: DetachedSignature;
}

/** Armor in a wrong encoding is refused. A version that `isListed` is judged by the signature in it. */
async function readSignatureAsset(
  asset: ReleaseAsset,
  { isListed = false } = {},
): Promise<DetachedSignature | undefined> {
  const bytes = await readSmallAsset(asset, LIMITS.signatureBytes);
  if (textIn(bytes) !== undefined || !asciiIn(bytes).includes("-BEGIN PGP SIGNATURE-")) return readSignature(bytes);
  if (isListed) return readSignature(encodeText(asciiIn(bytes)));
  throw new Refusal("not-utf8", `${asset.name} is not valid UTF-8. Sign again, with gpg --detach-sign --output.`);
}

export async function readAttestation(
  checksums: ReleaseAsset,
  signature?: ReleaseAsset,
  options?: { isListed?: boolean; isMirrored?: boolean },
): Promise<Attestation> {
  const bytes = await readSmallAsset(checksums, LIMITS.checksumsBytes);
  return {
    bytes,
    checksums: options?.isMirrored ? checksumsAsClientsRead(bytes) : parseChecksums(bytes, options),
    signature: signature && (await readSignatureAsset(signature, options)),
  };
}

type SignerFields = Pick<ProviderVersion, "signer" | "signer_subkey" | "signature_base64" | "needs_countersignature">;

/** What the tree records about who signed. */
export function signerFields({ checksums, signature }: Attestation, signer: ValidSignature | undefined): SignerFields {
  return {
    signer: signer?.key.fingerprint ?? "none",
    signer_subkey: signer?.subkey,
    signature_base64: signature?.wasArmored ? uint8ArrayToBase64(signature.binary) : undefined,
    needs_countersignature: checksums.defect !== undefined || !signature || undefined,
  };
}

export async function keepAttestation(
  blobs: Blobs,
  { bytes, signature }: Attestation,
): Promise<Pick<ProviderVersion, "kept_shasums" | "kept_signature">> {
  return {
    kept_shasums: await keepBytes(blobs, bytes),
    kept_signature: signature && (await keepBytes(blobs, signature.binary)),
  };
}
