import { matchesPattern } from "../domain/access/patterns.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { allows, type Bound, parseConstraint, parseVersionRange } from "../domain/constraints.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { type Host, hostOf } from "../domain/host.ts";

/** `[HOST/]NAMESPACE[/NAME[/SYSTEM]][@CONSTRAINTS]`, with `*` in any part of the address. */
export interface Rule {
  text: string;
  host?: Host;
  parts: string[];
  /** Empty when the rule is about every version. */
  bounds: Bound[];
  /** The operator's. A rule from the settings has none. */
  reason?: string;
}

/** In place of a rule to deny, it keeps out the providers that have no key. */
export const UNSIGNED = "unsigned";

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

/** A rule in the one spelling that it is stored and found by. Its versions may also be written as `1.x`. */
export function spellRule(written: string): string {
  const at = written.indexOf("@");
  const { host, parts } = parseRule(at < 0 ? written : written.slice(0, at));
  const where = (host ? [host, ...parts] : parts).join("/");
  return at < 0 ? where : `${where}@${parseVersionRange(written.slice(at + 1))}`;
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

const citing = (verb: string, { text, reason }: Rule): string =>
  `This registry's operator ${verb} ${text}.${reason ? ` ${reason}` : ""}`;

/**
 * Why the rules keep a version out, or with no version the whole package. A denial beats an allowance.
 * A rule that is not `shown` counts as one about some other package.
 */
export function whyDenied(
  { allow, deny }: Pick<Rules, "allow" | "deny">,
  host: Host,
  address: Address,
  version?: string,
  shown: (rule: Rule) => boolean = () => true,
): string | undefined {
  // In a rule, `~> 1` means 1.x for a module too.
  const covers = ({ bounds }: Rule, toSome: boolean): boolean =>
    bounds.every((bound) => (version === undefined ? toSome : allows(bound, version, "provider")));
  const isAbout = (rule: Rule): boolean => names(rule, host, address) && shown(rule);
  const denial = deny.find((rule) => isAbout(rule) && covers(rule, false));
  if (denial) return citing("denies", denial);
  const allowances = allow.filter(isAbout);
  if (allow.length === 0 || allowances.some((rule) => covers(rule, true))) return undefined;
  return allowances[0] ? citing("allows only", allowances[0]) : "It is not among what this registry's operator allows.";
}

export function isDeclaredPublic(rules: Rules, host: Host, address: Address): boolean {
  return rules.public.some((rule) => names(rule, host, address));
}
