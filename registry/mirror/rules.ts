import { type Address, formatAddress } from "../domain/address.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { type Host, hostOf } from "../domain/host.ts";
import { canonicalVersion, compareVersions } from "../domain/version.ts";

/** `[HOST/]NAMESPACE[/NAME[/SYSTEM]][@CONSTRAINTS]`, with `*` in any part of the address. */
export interface Rule {
  text: string;
  host?: Host;
  parts: string[];
  /** Absent when the rule is about every version. */
  covers?(version: string): boolean;
}

export interface Rules {
  /** When there are any, nothing else is let in. */
  allow: readonly Rule[];
  deny: readonly Rule[];
}

const ORDERS: Record<string, number[]> = { "=": [0], "!=": [-1, 1], ">": [1], ">=": [0, 1], "<": [-1], "<=": [-1, 0] };

function orderOf(version: string, bound: string): number {
  return Math.sign(compareVersions(version.replace(/\+.*/, ""), bound.replace(/\+.*/, "")));
}

/** As in a `version` argument, except that a pre-release is ordered like any other version. */
function constraintOf(text: string): ((version: string) => boolean) | undefined {
  const [, operator = "=", written = ""] = /^(~>|[<>!]=|[<>=])?\s*(\S+)$/.exec(text.trim()) ?? [];
  const bound = canonicalVersion(written);
  if (bound === undefined) return undefined;
  if (operator !== "~>") return (version) => ORDERS[operator]?.includes(orderOf(version, bound)) === true;
  const fixed = /^v?\d+\.\d+\.\d/.test(written) ? 2 : 1;
  const prefix = `${bound.split(".", fixed).join(".")}.`;
  return (version) => version.startsWith(prefix) && orderOf(version, bound) >= 0;
}

export function parseRule(written: string): Rule {
  const text = written.trim();
  const [where = "", ...versions] = text.split("@");
  const parts = where.trim().toLowerCase().split("/");
  const namesHost = /[.:]|^localhost$/.test(parts[0] ?? "");
  const host = namesHost ? hostOf(parts.shift()) : undefined;
  const constraints = versions.flatMap((list) => list.split(",")).map(constraintOf);
  const isAddress = parts.length <= 3 && parts.every((part) => /^[a-z0-9_*.-]{1,100}$/.test(part));
  if (!isAddress || (namesHost && !host) || versions.length > 1 || constraints.includes(undefined)) {
    throw new RegistryError(
      "invalid-input",
      `${quoted(text)} is not a rule. Write one such as hashicorp/*, registry.opentofu.org/hashicorp/aws or "hashicorp/aws@>=5.0,<6".`,
    );
  }
  const covers = (version: string): boolean => constraints.every((allows) => allows?.(version));
  return { text, host, parts, covers: constraints.length > 0 ? covers : undefined };
}

function fits(pattern: string, name: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return name === first;
  let position = first.length;
  for (const piece of rest) {
    position = name.indexOf(piece, position);
    if (position < 0) return false;
    position += piece.length;
  }
  return name.startsWith(first) && name.endsWith(last) && position <= name.length - last.length;
}

/** `acme/net` is the provider alone. `acme` and `acme/*` are everything in the namespace. */
function names({ host: only, parts }: Rule, host: Host, address: Address): boolean {
  const actual = formatAddress(address).split("/");
  const isOpen = parts.length <= 1 || parts.at(-1) === "*";
  const isSameKind = parts.length === actual.length || (isOpen && parts.length < actual.length);
  return (only ?? host) === host && isSameKind && parts.every((part, position) => fits(part, actual[position] ?? ""));
}

/** Why the rules keep a version out, or with no version the whole package. A denial beats an allowance. */
export function whyDenied({ allow, deny }: Rules, host: Host, address: Address, version?: string): string | undefined {
  const applies = (rule: Rule, toSome: boolean): boolean =>
    names(rule, host, address) && (!rule.covers || (version === undefined ? toSome : rule.covers(version)));
  const denial = deny.find((rule) => applies(rule, false));
  if (denial) return `This registry's operator denies ${denial.text}.`;
  const isAllowed = allow.length === 0 || allow.some((rule) => applies(rule, true));
  return isAllowed ? undefined : "It is not among what this registry's operator allows.";
}
