import { hexToUint8Array } from "uint8array-extras";
import { type Bytes, encodeText, hmacKey } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import type { WebhookRequest } from "./source.ts";

/** In constant time. */
export async function isHmacOf(secret: string | Bytes, signature: Bytes, content: Bytes): Promise<boolean> {
  return crypto.subtle.verify("HMAC", await hmacKey(secret), signature, content);
}

/** In constant time, which comparing the texts would not be. */
export async function isSameSecret(given: string, secret: string): Promise<boolean> {
  const signature = await crypto.subtle.sign("HMAC", await hmacKey(secret), encodeText(given));
  return isHmacOf(secret, new Uint8Array(signature), encodeText(secret));
}

export function wrongProof(header: string): RegistryError {
  return new RegistryError("unauthenticated", `${header} does not match. Give the webhook this registry's secret.`);
}

/** The body, if the header holds its HMAC-SHA256 in hex after the prefix. It is not read without a signature. */
export async function signedBody(secret: string, request: WebhookRequest, header: string, prefix = ""): Promise<Bytes> {
  const signature = new RegExp(`^${prefix}([0-9a-f]{64})$`, "i").exec(request.header(header.toLowerCase()) ?? "")?.[1];
  const body = signature && (await request.body());
  if (signature && body && (await isHmacOf(secret, hexToUint8Array(signature), body))) return body;
  throw wrongProof(header);
}
