import {
  covers,
  describeGrant,
  describeGrants,
  EVERYTHING,
  formatTarget,
  type Principal,
  type Scope,
  type Target,
  targetsOf,
} from "../domain/access/grants.ts";
import { RegistryError } from "../domain/errors.ts";
import type { AccessSettings } from "./settings.ts";

/** Whether a credential reaches this far. It never depends on what exists, so a refusal reveals nothing. */
export function permits(principal: Principal | undefined, scope: Scope, target: Target): boolean {
  return principal?.grants.some((grant) => covers(grant, scope, target)) ?? false;
}

function forbidden({ actor, grants, remedy }: Principal, refusal: string): RegistryError {
  return new RegistryError(
    "forbidden",
    `${actor} ${refusal}. It may ${describeGrants(grants) || "do nothing here"}. ${remedy}`,
    { next: [{ to: "account" }, { to: "sign-in" }] },
  );
}

export function requireScope(principal: Principal, scope: Scope, target: Target): Principal {
  if (permits(principal, scope, target)) return principal;
  const wanted = describeGrant({ scope, targets: [formatTarget(target)] });
  const refusal =
    scope === "admin"
      ? `is no admin of ${target === EVERYTHING ? "the whole registry" : formatTarget(target)}`
      : `may not ${wanted}`;
  throw forbidden(principal, refusal);
}

export function requireScopeSomewhere(principal: Principal, scope: Scope): Principal {
  if (targetsOf(principal.grants, scope).length > 0 || permits(principal, scope, EVERYTHING)) return principal;
  throw forbidden(principal, scope === "admin" ? "is no admin of any namespace" : `may not ${scope} anything`);
}

/** Whether a browser's session may act as an author's. The GitHub that it signed in at must still be the registry's. */
export function isAuthor({ session, identity }: Principal, { signInIssuers }: AccessSettings): boolean {
  return session?.hostToken !== undefined && signInIssuers.includes(identity?.issuer ?? "");
}

const GROUPS_NAMED = 20;

/** Refuses a person whom no trust rule gives anything. */
export function requireTrusted({ actor, grants, identity }: Principal): void {
  if (grants.length > 0) return;
  const groups = identity?.affiliations.filter(({ kind }) => kind === "group").map(({ name }) => name) ?? [];
  const named = groups.slice(0, GROUPS_NAMED).join(", ") || "none";
  throw new RegistryError(
    "forbidden",
    `No trust rule gives ${actor} access. The groups that their sign-in shows this registry: ${named}. Ask the operator for a rule.`,
    { next: [{ to: "sign-in" }] },
  );
}
