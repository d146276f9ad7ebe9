import * as z from "zod";
import { describeGrant, EVERYTHING, grantSchema, SCOPES, targetsSchema } from "../domain/access/grants.ts";
import type { Identity } from "../domain/access/trust-rules.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { DAY, isoTime } from "../domain/time.ts";
import { validInput } from "../http/request-body.ts";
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
const LONGEST_LIFETIME = 3650 * DAY;

export const tokenRequestSchema = z
  .strictObject({
    name: z
      .string()
      .regex(/^[A-Za-z0-9][\w.@-]{0,63}$/, 'use at most 64 letters, digits, ".", "@", "-" and "_"')
      .refine((name) => !name.startsWith(TOKEN_PREFIX), `only a token's secret may start with "${TOKEN_PREFIX}"`),
    scope: z.enum(SCOPES),
    targets: targetsSchema.default([EVERYTHING]),
    expires_in: z
      .number()
      .positive("it must lie in the future")
      .max(LONGEST_LIFETIME / 1000, "it must be at most 3650 days; leave it out for no expiry")
      .optional()
      .describe("In seconds."),
  })
  .refine(
    ({ scope, targets }) => scope !== "admin" || targets.includes(EVERYTHING),
    "an admin token is for the whole registry, so name no namespace",
  );

export const tokenSummarySchema = z.object({
  name: z.string(),
  kind: z.enum(["token", "login", "session", "code"]),
  grants: z.array(grantSchema).optional(),
  scope: z.enum(SCOPES).optional().describe("Only if it has one grant."),
  targets: z.array(z.string()).optional().describe("Only if it has one grant."),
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

/** Returns the secret. */
export async function issueCredential(
  { store, clock, hasher }: AccessPorts,
  content: CredentialContent,
  {
    name,
    lifetime,
    secret = newSecret(),
    event,
  }: { name?: string; lifetime?: number; secret?: string; event?: AuditEvent },
): Promise<string> {
  const [hash, createdAt] = [hasher.sha256(secret), clock.now()];
  const { kind } = content;
  // A named token stays until it is revoked.
  if (kind !== "token") await store.pruneCredentials(kind, createdAt - (kind === "login" ? KEPT_AFTER_EXPIRY : 0));
  const expiresAt = lifetime === undefined ? undefined : Math.round(createdAt + lifetime);
  const credential = { hash, name: name ?? `${kind}:${hash.slice(0, 12)}`, content, createdAt, expiresAt };
  if (await store.addCredential(credential, event)) return secret;
  throw new RegistryError("conflict", `A token named ${name} exists. Revoke it first, or choose another name.`);
}

export async function createToken(ports: AccessPorts, input: unknown, actor: string): Promise<string> {
  const { name, expires_in: seconds, ...grant } = validInput(tokenRequestSchema, input, "token");
  const event = accessEvent(ports, actor, "token-created", `${name}: ${describeGrant(grant)}`);
  return issueCredential(
    ports,
    { kind: "token", grants: [grant] },
    { name, lifetime: seconds && seconds * 1000, event },
  );
}

/** Whose sign-in it is, or who made it. */
export function personBehind(content: CredentialContent): Identity | undefined {
  return content.kind === "token" ? content.maker?.person : content.identity;
}

export function isListed({ content: { kind }, expiresAt = 0 }: StoredCredential, now: number): boolean {
  return kind === "token" || (kind !== "code" && expiresAt > now);
}

export function isNamed(credential: StoredCredential, name: string): boolean {
  return credential.name === name;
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
      ? { grants: content.grants, ...content.grants[0] }
      : { holder: content.identity.actor }),
    created: isoTime(createdAt),
    expires: expiresAt === undefined ? undefined : isoTime(expiresAt),
    last_used: usedAt === undefined ? undefined : isoTime(usedAt),
  };
}

export async function listTokens({ store, clock }: AccessPorts): Promise<TokenSummary[]> {
  return (await store.credentials()).filter((credential) => isListed(credential, clock.now())).map(summaryOf);
}

/** Whoever finds a leaked token has only its secret, which must stay out of URLs, messages and logs. */
export function withoutSecret(name: string, { sha256 }: Pick<Hasher, "sha256">): string {
  return name.trim().startsWith(TOKEN_PREFIX) ? HASH_PREFIX + sha256(name.trim()) : name;
}

/** Revokes a token by its name, secret or hash, or every sign-in of the person of that name. Returns how many. */
export async function revokeToken(ports: AccessPorts, given: string, actor: string): Promise<number> {
  const name = withoutSecret(given, ports.hasher);
  const named = (await ports.store.credentials()).filter(
    (credential) =>
      credential.name === name || summaryOf(credential).holder === name || HASH_PREFIX + credential.hash === name,
  );
  if (named.length === 0) throw unknownToken(name);
  await revokeAll(ports, named, actor);
  return named.length;
}
