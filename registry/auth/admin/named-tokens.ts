import * as z from "zod";
import { GRANT_REQUEST, grantsIn } from "../../domain/access/grant-schemas.ts";
import { administers, describeGrants, EVERYTHING, type Grant, type Principal } from "../../domain/access/grants.ts";
import { RegistryError } from "../../domain/errors.ts";
import { WHY } from "../../domain/reason.ts";
import { DAY, isoTime, SECOND } from "../../domain/time.ts";
import type { StoredCredential } from "../../ports/access-store.ts";
import { type AccessPorts, accessEvent } from "../access-ports.ts";
import {
  isListed,
  isNamed,
  nameBeforeRotation,
  newSecret,
  revokeAll,
  rotatedName,
  summaryOf,
  TOKEN_PREFIX,
  type TokenSummary,
  unknownToken,
  withoutSecret,
} from "../tokens.ts";
import { type Holdings, isRegistryAdmin, makerOf, requireAdminOf } from "./admins.ts";
import { expiryOf, secondsSchema } from "./lifetimes.ts";

const expiresIn = secondsSchema.positive("it must lie in the future").optional();

export const tokenRequestSchema = z
  .strictObject({
    name: z
      .string()
      .regex(/^[A-Za-z0-9][\w.@-]{0,63}$/, 'use at most 64 letters, digits, ".", "@", "-" and "_"')
      .refine((name) => !name.startsWith(TOKEN_PREFIX), `only a token's secret may start with "${TOKEN_PREFIX}"`),
    ...GRANT_REQUEST,
    expires_in: expiresIn.describe("In seconds. Default: as long as is allowed."),
    ...WHY,
  })
  .transform((request, context) => ({ ...request, grants: grantsIn(request, context, [EVERYTHING]) }));

export const rotationSchema = z.strictObject({
  overlap: secondsSchema
    .nonnegative()
    .default(DAY / SECOND)
    .describe("For how many seconds the old secret still works."),
  expires_in: expiresIn.describe("In seconds. Default: the old secret's lifetime."),
});

export const newTokenSchema = z.object({
  token: z.string(),
  name: z.string().optional(),
  expires: z.string().optional(),
  old_expires: z.string().optional().describe("After a rotation, when the old secret stops working."),
});
export type NewToken = z.infer<typeof newTokenSchema>;

/** A namespace's admin sees no sign-in, and no token that also reaches elsewhere. */
function visibleTo(admin: Principal, credentials: readonly StoredCredential[]): StoredCredential[] {
  return credentials.filter(({ content }) =>
    content.kind === "token" ? administers(admin.grants, content.grants) : isRegistryAdmin(admin),
  );
}

/** Each team has names of its own, so that a name that is taken says nothing of another's tokens. */
function storedName(admin: Principal, name: string, grants: readonly Grant[]): string {
  if (isRegistryAdmin(admin)) return name;
  const namespaces = new Set(grants.flatMap(({ targets }) => targets.map((target) => target.split("/")[0])));
  return `${[...namespaces].sort().join(",")}:${name}`;
}

/** A token's secrets, by its name, secret or hash. A namespace's admin may leave out the namespaces before the name. */
async function findNamed(ports: AccessPorts, admin: Principal, given: string): Promise<StoredCredential[]> {
  const name = withoutSecret(given, ports.hasher);
  const visible = visibleTo(admin, await ports.store.credentials());
  const named = visible.filter((credential) => isNamed(credential, name) || summaryOf(credential).holder === name);
  const short = isRegistryAdmin(admin) ? [] : visible.filter((it) => nameBeforeRotation(it.name).endsWith(`:${name}`));
  const names = new Set([...named, ...short].map((credential) => nameBeforeRotation(credential.name)));
  if (names.size === 0) throw unknownToken(name);
  if (named.length > 0) return named;
  if (names.size === 1) return short;
  throw new RegistryError("conflict", `Several tokens have that name. Give one of ${[...names].join(" and ")}.`);
}

export function tokensFor(admin: Principal, { credentials, outlastsMaker }: Holdings, now: number): TokenSummary[] {
  return visibleTo(admin, credentials)
    .filter((credential) => isListed(credential, now))
    .map((credential) => {
      const { content, expiresAt = Infinity } = credential;
      const outlasts = content.kind === "token" && expiresAt > now && outlastsMaker(content);
      return { ...summaryOf(credential), outlasts_maker: outlasts || undefined };
    });
}

function shown(token: string, credential: StoredCredential): NewToken {
  const { name, expires } = summaryOf(credential);
  return { token, name, expires };
}

export async function createToken(
  ports: AccessPorts,
  request: z.output<typeof tokenRequestSchema>,
  admin: Principal,
): Promise<NewToken> {
  const { grants, expires_in: seconds } = request;
  requireAdminOf(admin, grants);
  const [name, secret, now] = [storedName(admin, request.name, grants), newSecret(), ports.clock.now()];
  const credential: StoredCredential = {
    hash: ports.hasher.sha256(secret),
    name,
    content: { kind: "token", grants, maker: await makerOf(ports, admin) },
    createdAt: now,
    expiresAt: await expiryOf(ports, admin, { grants, now, asked: seconds && seconds * SECOND }),
  };
  const event = accessEvent(ports, admin.actor, "token-created", `${name}: ${describeGrants(grants)}`);
  if (await ports.store.addCredential(credential, event)) return shown(secret, credential);
  throw new RegistryError("conflict", `A token named ${name} exists. Rotate or revoke it, or choose another name.`);
}

/** Whoever rotates a token learns its secret, and so becomes its maker. */
export async function rotateToken(
  ports: AccessPorts,
  given: string,
  { overlap, expires_in: seconds }: z.output<typeof rotationSchema>,
  admin: Principal,
): Promise<NewToken> {
  const old = (await findNamed(ports, admin, given)).find(({ name }) => name === nameBeforeRotation(name));
  if (old?.content.kind !== "token") {
    throw new RegistryError("invalid-input", "Only a token from `token create` is rotated. Give its name.");
  }
  const { name, content, createdAt, expiresAt = Infinity } = old;
  const { grants } = content;
  const [secret, now] = [newSecret(), ports.clock.now()];
  const lifetime = { asked: seconds && seconds * SECOND, usual: expiresAt - createdAt };
  const successor: StoredCredential = {
    hash: ports.hasher.sha256(secret),
    name,
    content: { kind: "token", grants, maker: admin.token?.name === name ? content.maker : await makerOf(ports, admin) },
    createdAt: now,
    expiresAt: await expiryOf(ports, admin, { grants, now, ...lifetime }),
  };
  const endsAt = Math.round(Math.min(expiresAt, now + overlap * SECOND, successor.expiresAt ?? Infinity));
  const event = accessEvent(ports, admin.actor, "token-rotated", `${name}: the old secret ends at ${isoTime(endsAt)}`);
  if (
    await ports.store.rotateCredential({ hash: old.hash, name: rotatedName(old), expiresAt: endsAt }, successor, event)
  ) {
    return { ...shown(secret, successor), old_expires: isoTime(endsAt) };
  }
  throw new RegistryError("conflict", `${name} was rotated or revoked meanwhile. \`token list\` shows what there is.`);
}

/** Revokes a token with its old secrets, or every sign-in of the person of that name. Returns how many. */
export async function revokeToken(ports: AccessPorts, given: string, admin: Principal): Promise<number> {
  const named = await findNamed(ports, admin, given);
  await revokeAll(ports, named, admin.actor);
  return named.length;
}
