import * as z from "zod";
import { type Address, formatAddress, type Name, nameOf } from "../address.ts";
import { matchesAnyTarget } from "./patterns.ts";
import type { Maker } from "./people.ts";
import type { Identity } from "./trust-rules.ts";

export const SCOPES = ["read", "publish", "approve", "admin", "metrics"] as const;
export type Scope = (typeof SCOPES)[number];

const INCLUDED: Record<Scope, readonly Scope[]> = {
  read: ["read"],
  publish: ["read", "publish"],
  approve: ["read", "approve"],
  admin: SCOPES,
  metrics: ["metrics"],
};

export const EVERYTHING = "*";

/** What a request is about. */
export type Target = Address | Name | typeof EVERYTHING;

/** `targets` are namespaces or package addresses, in which `*` is any text. */
export const grantSchema = z.object({ scope: z.enum(SCOPES), targets: z.array(z.string()) });
export type Grant = z.infer<typeof grantSchema>;

/** A principal as the API shows it. */
export const principalSchema = z.object({
  actor: z.string(),
  grants: z.array(grantSchema),
  expires: z.string().optional(),
});

/** Whoever a credential stands for, with all that they may do. */
export interface Principal {
  /** As the audit log names them. */
  actor: string;
  grants: Grant[];
  expiresAt?: number;
  /** What to do about a permission that is missing. */
  remedy: string;
  /** Set for a person and for a CI job. */
  identity?: Identity;
  /** Set for a token from `token create`. */
  token?: { name: string; maker?: Maker };
  /** Those of `grants` that a CI job has only for the package that its path maps to. */
  mapped?: { grant: Grant; ruleId: number }[];
  /** Set when the credential came in the browser's cookie. */
  session?: Session;
}

export interface Session {
  csrfToken: string;
  /** The hash of its credential, if a sign-in made that. A token that was pasted into the form has none. */
  signIn?: string;
  /** The person's token at GitHub, if they signed in there. */
  hostToken?: string;
}

export function formatTarget(target: Target): string {
  return typeof target === "string" ? target : formatAddress(target);
}

export function namespaceOf(target: Address | Name): Name {
  return typeof target === "string" ? target : target.namespace;
}

/** Where grants give a scope. */
export function targetsOf(grants: readonly Grant[], wanted: Scope): string[] {
  return grants.flatMap(({ scope, targets }) => (INCLUDED[scope].includes(wanted) ? targets : []));
}

export function covers(grant: Grant, wanted: Scope, target: Target): boolean {
  const targets = targetsOf([grant], wanted);
  return target === EVERYTHING ? targets.includes(EVERYTHING) : matchesAnyTarget(targets, formatTarget(target));
}

/** Those that are granted as a whole, and by name. */
export function namespacesIn(grants: readonly Grant[]): Name[] {
  return [...new Set(grants.flatMap(({ targets }) => targets.flatMap((target) => nameOf(target) ?? [])))];
}

export function describeGrant({ scope, targets }: Grant): string {
  return `${scope} ${targets.includes(EVERYTHING) ? "everything" : targets.join(", ")}`;
}

export function describeGrants(grants: readonly Grant[]): string {
  return grants.map(describeGrant).join("; ");
}

/** Whether `held` makes an admin of all that `grants` reach. A `*` in a target is matched only by a `*`. */
export function administers(held: readonly Grant[], grants: readonly Grant[]): boolean {
  const own = targetsOf(held, "admin");
  return grants.every(({ targets }) => targets.every((target) => matchesAnyTarget(own, target)));
}

export function hasScope(grants: readonly Grant[], wanted: Scope): boolean {
  return grants.some(({ scope }) => scope === wanted);
}
