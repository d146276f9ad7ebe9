import * as z from "zod";
import { GRANT_ANSWER, shownGrants } from "../domain/access/grant-schemas.ts";
import { isBlocked } from "../domain/access/people.ts";
import type { Identity } from "../domain/access/trust-rules.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { DAY, isoTime } from "../domain/time.ts";
import type { CredentialContent, StoredCredential } from "../ports/access-store.ts";
import type { AuditEvent } from "../ports/audit-log.ts";
import type { Hasher } from "../ports/runtime.ts";
import { type AccessPorts, accessEvent } from "./access-ports.ts";
import { randomSecret } from "./secrets.ts";

/** It tells this registry's tokens from anyone else's, for us and for secret scanners. */
export const TOKEN_PREFIX = "tfr_";
const HASH_PREFIX = "sha256:";

/** For this long an expired login is refused as expired, not as unknown. */
const KEPT_AFTER_EXPIRY = 30 * DAY;
/** After `token rotate`, the old secret is named NAME~HASH. */
const ROTATED = "~";

export const tokenSummarySchema = z.object({
  name: z.string(),
  kind: z.enum(["token", "login", "session", "code"]),
  ...GRANT_ANSWER,
  grants: GRANT_ANSWER.grants.optional(),
  holder: z.string().optional().describe("Whose sign-in it is."),
  created: z.string(),
  expires: z.string().optional(),
  last_used: z.string().optional().describe("To the hour."),
});

export type TokenSummary = z.infer<typeof tokenSummarySchema>;

/** It holds 256 random bits, so a fast hash protects it as well as a slow one would. */
export function newSecret(): string {
  return TOKEN_PREFIX + randomSecret();
}

export async function requireNotBlocked({ store }: AccessPorts, person: Identity): Promise<void> {
  if (!isBlocked(await store.blocks(), person)) return;
  throw new RegistryError("forbidden", `The operator has ended the access of ${person.actor}. Ask them to restore it.`);
}

/** For a sign-in. Returns the secret. */
export async function issueCredential(
  ports: AccessPorts,
  content: Exclude<CredentialContent, { kind: "token" }>,
  { lifetime, secret = newSecret(), event }: { lifetime: number; secret?: string; event?: AuditEvent },
): Promise<string> {
  const { store, clock, hasher } = ports;
  const { kind } = content;
  const [hash, createdAt] = [hasher.sha256(secret), clock.now()];
  await requireNotBlocked(ports, content.identity);
  await store.pruneCredentials(kind, createdAt - (kind === "login" ? KEPT_AFTER_EXPIRY : 0));
  const expiresAt = Math.round(createdAt + Math.min(lifetime, (await store.longestLifetime()) ?? lifetime));
  const credential = { hash, name: `${kind}:${hash.slice(0, 12)}`, content, createdAt, expiresAt };
  if (await store.addCredential(credential, event)) return secret;
  throw new RegistryError("conflict", "The sign-in could not be stored. Sign in again.");
}

export function rotatedName({ name, hash }: StoredCredential): string {
  return name + ROTATED + hash.slice(0, 12);
}

/** A token's name, which its old secrets share. */
export function nameBeforeRotation(name: string): string {
  return name.split(ROTATED)[0] ?? name;
}

/** Whose sign-in it is, or who made it. */
export function personBehind(content: CredentialContent): Identity | undefined {
  return content.kind === "token" ? content.maker?.person : content.identity;
}

export function isListed({ name, content: { kind }, expiresAt = 0 }: StoredCredential, now: number): boolean {
  return (kind === "token" && !name.includes(ROTATED)) || (kind !== "code" && expiresAt > now);
}

export function isNamed(credential: StoredCredential, name: string): boolean {
  return [credential.name, nameBeforeRotation(credential.name), HASH_PREFIX + credential.hash].includes(name);
}

export function unknownToken(name: string): RegistryError {
  const which =
    name.startsWith(HASH_PREFIX) || name.includes(TOKEN_PREFIX) ? "such token" : `token named ${quoted(name)}`;
  return new RegistryError("not-found", `There is no ${which}. \`token list\` shows them.`);
}

export async function revokeAll(
  ports: AccessPorts,
  credentials: readonly StoredCredential[],
  actor: string,
): Promise<void> {
  for (const { hash, name } of credentials) {
    await ports.store.takeCredential(hash, accessEvent(ports, actor, "token-revoked", name));
  }
}

export function summaryOf({ name, content, createdAt, expiresAt, usedAt }: StoredCredential): TokenSummary {
  return {
    name,
    kind: content.kind,
    ...(content.kind === "token"
      ? { ...shownGrants(content.grants), made_by: content.maker?.actor }
      : { holder: content.identity.actor }),
    created: isoTime(createdAt),
    expires: expiresAt === undefined ? undefined : isoTime(expiresAt),
    last_used: usedAt === undefined ? undefined : isoTime(usedAt),
  };
}

/** Whoever finds a leaked token has only its secret, which must stay out of URLs, messages and logs. */
export function withoutSecret(name: string, { sha256 }: Pick<Hasher, "sha256">): string {
  return name.trim().startsWith(TOKEN_PREFIX) ? HASH_PREFIX + sha256(name.trim()) : name;
}
