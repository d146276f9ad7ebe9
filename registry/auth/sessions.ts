import { base64url, CompactEncrypt, compactDecrypt } from "jose";
import { type Bytes, decodeText, encodeText } from "../domain/bytes.ts";
import { HOUR } from "../domain/time.ts";
import type { SessionStore } from "../ports/author-stores.ts";
import type { Clock } from "../ports/runtime.ts";
import type { User } from "./caller.ts";

// The browser holds a random secret, from which the session's id, its encryption key and its CSRF token are
// derived. The store never sees the secret, so a copy of the database opens no session and reveals no token.

export const SESSION_LIFETIME = 8 * HOUR;

export interface Session {
  user: User;
  /** The user's token at the sign-in provider. */
  token: string;
  csrfToken: string;
}

export interface SessionPorts {
  sessions: SessionStore;
  clock: Clock;
}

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

const idOf = (secret: string): Promise<string> => digestOf(`id ${secret}`);
const keyOf = (secret: string): Promise<Bytes> => sha256(`key ${secret}`);

/** Returns the secret for the browser's cookie. */
export async function startSession({ sessions, clock }: SessionPorts, user: User, token: string): Promise<string> {
  const secret = randomSecret();
  const sealed = await new CompactEncrypt(encodeText(JSON.stringify({ user, token })))
    .setProtectedHeader({ alg: "dir", enc: "A256GCM" })
    .encrypt(await keyOf(secret));
  await sessions.put({ id: await idOf(secret), sealed, expiresAt: clock.now() + SESSION_LIFETIME }, clock.now());
  return secret;
}

export async function findSession({ sessions, clock }: SessionPorts, secret: string): Promise<Session | undefined> {
  const sealed = await sessions.get(await idOf(secret), clock.now());
  if (sealed === undefined) return undefined;
  const { plaintext } = await compactDecrypt(sealed, await keyOf(secret));
  return { ...JSON.parse(decodeText(plaintext)), csrfToken: await digestOf(`csrf ${secret}`) };
}

export async function endSession({ sessions }: SessionPorts, secret: string): Promise<void> {
  await sessions.remove(await idOf(secret));
}
