import { byteString, encodeText, hmacKey } from "../domain/bytes.ts";
import { SECOND } from "../domain/time.ts";

// The symmetric scheme of Standard Webhooks.

const PREFIX = "whsec_";

const base64Of = (bytes: Uint8Array): string => btoa(byteString(bytes));

export function newSigningSecret(): string {
  return PREFIX + base64Of(crypto.getRandomValues(new Uint8Array(32)));
}

export async function signatureHeaders(
  secret: string,
  id: string,
  now: number,
  body: string,
): Promise<Record<string, string>> {
  const timestamp = String(Math.floor(now / SECOND));
  const key = await hmacKey(Uint8Array.from(atob(secret.slice(PREFIX.length)), (byte) => byte.charCodeAt(0)));
  const signature = await crypto.subtle.sign("HMAC", key, encodeText(`${id}.${timestamp}.${body}`));
  return {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${base64Of(new Uint8Array(signature))}`,
  };
}
