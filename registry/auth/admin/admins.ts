import { administers, EVERYTHING, type Grant, type Principal, targetsOf } from "../../domain/access/grants.ts";
import { isBlocked, isSamePerson, type Maker } from "../../domain/access/people.ts";
import { matchRule } from "../../domain/access/rule-matching.ts";
import type { Identity, TrustRule } from "../../domain/access/trust-rules.ts";
import { RegistryError } from "../../domain/errors.ts";
import type { StoredCredential } from "../../ports/access-store.ts";
import type { AccessPorts } from "../access-ports.ts";
import { permits } from "../permissions.ts";

/** Whoever runs a command on the server's machine. */
export function localAdmin(actor: string): Principal {
  return { actor, grants: [{ scope: "admin", targets: [EVERYTHING] }], remedy: "" };
}

export function isRegistryAdmin(admin: Principal): boolean {
  return permits(admin, "admin", EVERYTHING);
}

export function requireAdminOf({ actor, grants: held }: Principal, grants: readonly Grant[]): void {
  if (administers(held, grants)) return;
  throw new RegistryError(
    "forbidden",
    `${actor} is an admin only of ${targetsOf(held, "admin").join(", ")}, and can give nothing beyond that. Name only those, with --namespace or --package.`,
  );
}

/** A person is stored with only the groups that rules name, since they may have a thousand. */
export async function makerOf(
  { store }: AccessPorts,
  { actor, identity, token }: Principal,
): Promise<Maker | undefined> {
  if (token) return { actor: `token:${token.name}`, token: token.name, person: token.maker?.person };
  if (!identity) return undefined;
  const named = new Set((await store.rules()).map((rule) => matchRule(rule, identity)));
  const affiliations = identity.affiliations.filter((it) => it.kind === "user" || named.has(it));
  return { actor, person: { ...identity, affiliations } };
}

/** All tokens and rules, as they were at one time. */
export interface Holdings {
  credentials: StoredCredential[];
  rules: TrustRule[];
  /** Whether its maker is no longer an admin of what it reaches. */
  outlastsMaker(made: { grants: Grant[]; maker?: Maker }): boolean;
}

export async function readHoldings({ store, clock }: AccessPorts): Promise<Holdings> {
  const [credentials, rules, blocks] = await Promise.all([store.credentials(), store.rules(), store.blocks()]);
  const adminRules = rules.filter(({ grants }) => targetsOf(grants, "admin").length > 0);
  const signIns = credentials.flatMap(({ content }) => (content.kind === "token" ? [] : content.identity));

  function grantsOfPerson(person: Identity): Grant[] {
    // Their latest sign-in shows whether they have left a group.
    const latest = signIns.findLast((identity) => isSamePerson(identity, person)) ?? person;
    return isBlocked(blocks, latest) ? [] : adminRules.flatMap((rule) => (matchRule(rule, latest) ? rule.grants : []));
  }
  function grantsOfMaker({ token, person }: Maker): Grant[] {
    if (token === undefined) return person ? grantsOfPerson(person) : [];
    const { content, expiresAt = Infinity } = credentials.find(({ name }) => name === token) ?? {};
    return content?.kind === "token" && expiresAt > clock.now() ? content.grants : [];
  }
  return {
    credentials,
    rules,
    outlastsMaker: ({ grants, maker }) => maker !== undefined && !administers(grantsOfMaker(maker), grants),
  };
}
