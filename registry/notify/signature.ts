import { base64ToUint8Array, uint8ArrayToBase64 } from "uint8array-extras";
import { encodeText, hmacKey } from "../domain/bytes.ts";
import { SECOND } from "../domain/time.ts";

// The symmetric scheme of Standard Webhooks.

const PREFIX = "whsec_";

export function newSigningSecret(): string {
  return PREFIX + uint8ArrayToBase64(crypto.getRandomValues(new Uint8Array(32)));
}

export function isSigningSecret(text: string): boolean {
  return (
    text.startsWith(PREFIX) &&
    /^(?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/.test(text.slice(PREFIX.length))
  );
}

export async function signatureHeaders(
  secret: string,
  id: string,
  now: number,
  body: string,
): Promise<Record<string, string>> {
  const timestamp = String(Math.floor(now / SECOND));
  const key = await hmacKey(base64ToUint8Array(secret.slice(PREFIX.length)));
  const signature = await crypto.subtle.sign("HMAC", key, encodeText(`${id}.${timestamp}.${body}`));
  return {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${uint8ArrayToBase64(new Uint8Array(signature))}`,
  };
}
