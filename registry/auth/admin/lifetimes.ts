import * as z from "zod";
import { type Grant, hasScope, type Principal } from "../../domain/access/grants.ts";
import { RegistryError } from "../../domain/errors.ts";
import { DAY, formatDuration, isoTime, MINUTE, SECOND } from "../../domain/time.ts";
import { type AccessPorts, accessEvent } from "../access-ports.ts";
import { isListed } from "../tokens.ts";
import { isRegistryAdmin } from "./admins.ts";

const LONGEST_EVER = 3650 * DAY;
/** The registry does not learn when a person leaves the group that made them a namespace's admin. */
const LONGEST_BY_NAMESPACE_ADMIN = 90 * DAY;

export const secondsSchema = z.number().max(LONGEST_EVER / SECOND, "it must be at most 3650 days");

export const limitSchema = z.strictObject({
  longest_lifetime: secondsSchema
    .min(MINUTE / SECOND, "it must be at least a minute")
    .nullable()
    .describe("In seconds. Null for no limit."),
});
export type Limit = z.infer<typeof limitSchema>;

export const limitChangeSchema = limitSchema.extend({
  shortened: z.array(z.string()).describe("The tokens and sign-ins that now expire sooner."),
});
export type LimitChange = z.infer<typeof limitChangeSchema>;

export async function readLimit({ store }: AccessPorts): Promise<Limit> {
  const lifetime = await store.longestLifetime();
  return { longest_lifetime: lifetime === undefined ? null : lifetime / SECOND };
}

/** A token that exists counts its lifetime from now, so that none ends without notice. */
export async function setLimit(
  ports: AccessPorts,
  { longest_lifetime: seconds }: Limit,
  actor: string,
): Promise<LimitChange> {
  const [lifetime, now] = [seconds === null ? undefined : Math.round(seconds * SECOND), ports.clock.now()];
  const shortened = (await ports.store.credentials()).filter(
    (credential) => isListed(credential, now) && (credential.expiresAt ?? Infinity) > now + (lifetime ?? Infinity),
  );
  const event = accessEvent(ports, actor, "token-limit-set", lifetime ? formatDuration(lifetime) : "none");
  await ports.store.setLongestLifetime(lifetime, now, event);
  return { longest_lifetime: seconds, shortened: shortened.map(({ name }) => name) };
}

interface Bound {
  at: number;
  why: string;
}

function boundsOn(admin: Principal, grants: readonly Grant[], now: number): Bound[] {
  if (isRegistryAdmin(admin)) return [];
  const own = { at: admin.expiresAt ?? Infinity, why: `the access of ${admin.actor} ends then` };
  const why = `a namespace's admin makes tokens for at most ${formatDuration(LONGEST_BY_NAMESPACE_ADMIN)}`;
  // A person's sign-in is too short for a token that CI keeps.
  return [{ at: now + LONGEST_BY_NAMESPACE_ADMIN, why }, ...(admin.token || hasScope(grants, "admin") ? [own] : [])];
}

/** When a new token expires. A lifetime that was `asked` for is refused if too long, and a `usual` one is cut. */
export async function expiryOf(
  { store }: AccessPorts,
  admin: Principal,
  { grants, now, asked, usual = Infinity }: { grants: readonly Grant[]; now: number; asked?: number; usual?: number },
): Promise<number | undefined> {
  const longest = (await store.longestLifetime()) ?? Infinity;
  const limit = { at: now + longest, why: `the longest lifetime here is ${formatDuration(longest)}` };
  const [{ at, why } = limit] = [limit, ...boundsOn(admin, grants, now)].sort((a, b) => a.at - b.at);
  if (asked !== undefined && now + asked > at) {
    throw new RegistryError(
      "invalid-input",
      `The token must expire by ${isoTime(at)}: ${why}. Shorten --expires, or leave it out.`,
    );
  }
  const expiresAt = Math.min(at, now + (asked ?? usual));
  return expiresAt === Infinity ? undefined : Math.round(expiresAt);
}
