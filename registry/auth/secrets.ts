import { base64url, CompactEncrypt, compactDecrypt } from "jose";
import { type Bytes, decodeText, encodeText } from "../domain/bytes.ts";

export function randomSecret(): string {
  return base64url.encode(crypto.getRandomValues(new Uint8Array(32)));
}

async function sha256(text: string): Promise<Bytes> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", encodeText(text)));
}

/** In base64url, which also makes it PKCE's S256 challenge for a verifier. */
export async function digestOf(text: string): Promise<string> {
  return base64url.encode(await sha256(text));
}

/** Compares digests, so that the time taken says nothing about the secret. */
export async function isSameSecret(given: string | undefined, expected: string): Promise<boolean> {
  return given !== undefined && (await digestOf(given)) === (await digestOf(expected));
}

/** Encrypts with a key from a credential's secret. The store never sees that, so a copy of it reveals nothing. */
export async function seal(text: string, secret: string): Promise<string> {
  return new CompactEncrypt(encodeText(text))
    .setProtectedHeader({ alg: "dir", enc: "A256GCM" })
    .encrypt(await sha256(`key ${secret}`));
}

export async function unseal(sealed: string, secret: string): Promise<string> {
  return decodeText((await compactDecrypt(sealed, await sha256(`key ${secret}`))).plaintext);
}
