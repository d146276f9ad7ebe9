import { matchesPattern } from "../domain/access/patterns.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { allows, type Bound, parseConstraint } from "../domain/constraints.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { type Host, hostOf } from "../domain/host.ts";

/** `[HOST/]NAMESPACE[/NAME[/SYSTEM]][@CONSTRAINTS]`, with `*` in any part of the address. */
export interface Rule {
  text: string;
  host?: Host;
  parts: string[];
  /** Empty when the rule is about every version. */
  bounds: Bound[];
}

export interface Rules {
  /** When there are any, nothing else is let in. */
  allow: readonly Rule[];
  deny: readonly Rule[];
  /** What anyone may read, although it is fetched with a token. */
  public: readonly Rule[];
}

export function parseRule(written: string): Rule {
  const text = written.trim();
  const [where = "", ...versions] = text.split("@");
  const parts = where.trim().toLowerCase().split("/");
  const namesHost = /[.:]|^localhost$/.test(parts[0] ?? "");
  const host = namesHost ? hostOf(parts.shift()) : undefined;
  const bounds = versions[0] === undefined ? [] : parseConstraint(versions[0]);
  const isAddress = parts.length <= 3 && parts.every((part) => /^[a-z0-9_*.-]{1,100}$/.test(part));
  if (!isAddress || (namesHost && !host) || versions.length > 1 || !bounds) {
    throw new RegistryError(
      "invalid-input",
      `${quoted(text)} is not a rule. Write one such as hashicorp/*, registry.opentofu.org/hashicorp/aws or "hashicorp/aws@>=5.0,<6".`,
    );
  }
  return { text, host, parts, bounds };
}

export function parsePublicRule(written: string): Rule {
  const rule = parseRule(written);
  if (!rule.text.includes("@")) return rule;
  throw new RegistryError(
    "invalid-input",
    `A package is public with all its versions. Write ${quoted(rule.text)} without "@".`,
  );
}

/** `acme/net` is the provider alone. `acme` and `acme/*` are everything in the namespace. */
function names({ host: only, parts }: Rule, host: Host, address: Address): boolean {
  const actual = formatAddress(address).split("/");
  const isOpen = parts.length <= 1 || parts.at(-1) === "*";
  const isSameKind = parts.length === actual.length || (isOpen && parts.length < actual.length);
  return (
    (only ?? host) === host &&
    isSameKind &&
    parts.every((part, position) => matchesPattern(part, actual[position] ?? ""))
  );
}

/** Why the rules keep a version out, or with no version the whole package. A denial beats an allowance. */
export function whyDenied({ allow, deny }: Rules, host: Host, address: Address, version?: string): string | undefined {
  // In a rule, `~> 1` means 1.x for a module too.
  const covers = ({ bounds }: Rule, toSome: boolean): boolean =>
    bounds.every((bound) => (version === undefined ? toSome : allows(bound, version, "provider")));
  const applies = (rule: Rule, toSome: boolean): boolean => names(rule, host, address) && covers(rule, toSome);
  const denial = deny.find((rule) => applies(rule, false));
  if (denial) return `This registry's operator denies ${denial.text}.`;
  const isAllowed = allow.length === 0 || allow.some((rule) => applies(rule, true));
  return isAllowed ? undefined : "It is not among what this registry's operator allows.";
}

export function isDeclaredPublic(rules: Rules, host: Host, address: Address): boolean {
  return rules.public.some((rule) => names(rule, host, address));
}
