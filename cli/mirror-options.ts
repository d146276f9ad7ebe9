import { type Command, InvalidArgumentError, Option } from "commander";
import { RegistryError } from "../registry/domain/errors.ts";
import { parseUpstream, type UpstreamAddress } from "../registry/domain/host.ts";
import { parseRule, type Rule } from "../registry/mirror/rules.ts";
import { baseUrl, duration } from "./options.ts";

export interface SourceFlags {
  upstream?: UpstreamAddress[];
  upstreamOrigin?: string[];
  /** In bytes. */
  cacheSize?: number;
  engine?: boolean;
}

export interface MirrorFlags extends SourceFlags {
  upstreamAllow?: Rule[];
  upstreamDeny?: (Rule | "unsigned")[];
  upstreamMinAge?: number;
  engineKey?: string;
  engineFingerprint?: string;
}

/** A flag that may be repeated, or hold a list, which is the only way for its variable. */
export function repeatable<T>(separator: RegExp, parse: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => {
    const items = text.split(separator).filter((item) => item.trim() !== "");
    return [...earlier, ...(items.length > 0 ? items : [text]).map((item) => parse(item.trim()))];
  };
}

export const LIST_SEPARATOR = /[\s,;]+/;
/** A rule's versions are written with commas and spaces. */
const RULE_SEPARATOR = /[;\n]/;

export function byteSize(text: string): number {
  const [, count, prefix = "", binary] = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?)b?|b)$/i.exec(text.trim()) ?? [];
  if (count)
    return Math.floor(
      Number(count) * (binary ? 1024 : 1000) ** (prefix ? "kmgt".indexOf(prefix.toLowerCase()) + 1 : 0),
    );
  if (text.trim() === "0") return 0;
  throw new InvalidArgumentError("Write a size with its unit, such as 500MiB or 20GB.");
}

export function fingerprintOption(text: string): string {
  const fingerprint = text.replace(/\s+/g, "").replace(/^0x/i, "").toUpperCase();
  if (/^([0-9A-F]{40}|[0-9A-F]{64})$/.test(fingerprint)) return fingerprint;
  throw new InvalidArgumentError("Write the key's whole fingerprint, as gpg --fingerprint shows it.");
}

function upstreams(text: string, earlier?: UpstreamAddress[]): UpstreamAddress[] {
  const all = repeatable(LIST_SEPARATOR, parseUpstream)(text, earlier);
  const twice = all.find(({ host }, position) => all.findIndex((other) => other.host === host) < position);
  if (twice) throw new RegistryError("invalid-input", `--upstream names ${twice.host} twice. Name each host once.`);
  return all;
}

export function originOption(): Option {
  const description = "an internal or plain-HTTP origin that an upstream's links may lead to; repeatable";
  return new Option("--upstream-origin <url>", description).argParser(
    repeatable(LIST_SEPARATOR, (text) => new URL(baseUrl(text)).origin),
  );
}

/** Where cached files come from, and how many there may be. */
export function sourceOptions(command: Command): Command {
  return command
    .option("--upstream <host[=url]>", "a registry to fetch from what this one lacks; repeatable", upstreams)
    .addOption(originOption())
    .option("--engine", "mirror OpenTofu's own releases from GitHub")
    .option("--cache-size <size>", "the most that fetched archives may take, such as 20GiB", byteSize);
}

export function mirrorOptions(command: Command): Command {
  return sourceOptions(command)
    .option(
      "--upstream-allow <rule>",
      "let in only [HOST/]NAMESPACE[/NAME[/SYSTEM]][@VERSIONS]; repeatable",
      repeatable(RULE_SEPARATOR, parseRule),
    )
    .option(
      "--upstream-deny <rule>",
      'keep out what a rule names, or with "unsigned" providers that have no key; repeatable',
      repeatable(RULE_SEPARATOR, (text) => (text.toLowerCase() === "unsigned" ? "unsigned" : parseRule(text))),
    )
    .option("--upstream-min-age <duration>", "hold back releases until they are this old, such as 7d", duration)
    .option("--engine-key <file>", "the public key that signs the engine (default: OpenTofu's, fetched once)")
    .option(
      "--engine-fingerprint <hex>",
      "the fingerprint that this key must have (default: OpenTofu's)",
      fingerprintOption,
    );
}
