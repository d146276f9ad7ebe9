import { RegistryError } from "../domain/errors.ts";
import { parseUpstream, tokenFor } from "../domain/host.ts";
import { LIST_SEPARATOR, type SettingsOf, type SettingsTable, type Variables } from "../domain/settings.ts";
import type { UnsignedPolicy } from "../domain/trust.ts";
import { BASE_URL, DURATION, SIZE } from "../domain/value-types.ts";
import type { PullPolicy } from "./live-policy.ts";
import type { MirrorSettings } from "./mirror.ts";
import { parsePublicRule, parseRule, UNSIGNED } from "./rules.ts";

/** A rule's versions are written with commas and spaces. */
const RULE_SEPARATOR = /[;\n]/;

export const MIRROR_SETTINGS = {
  upstream: {
    type: { placeholder: "host[=url]", expected: "a registry's host", parse: parseUpstream },
    help: "a registry to fetch from what this one lacks",
    separator: LIST_SEPARATOR,
  },
  upstreamOrigin: {
    type: { ...BASE_URL, parse: (url) => BASE_URL.parse(url) && new URL(url).origin },
    help: "an internal or plain-HTTP origin that an upstream's links may lead to, or one with services that need its token",
    separator: LIST_SEPARATOR,
  },
  upstreamAllow: {
    type: { placeholder: "rule", expected: "a rule", parse: parseRule },
    help: "let in only [HOST/]NAMESPACE[/NAME[/SYSTEM]][@VERSIONS]",
    separator: RULE_SEPARATOR,
  },
  upstreamDeny: {
    type: {
      placeholder: "rule",
      expected: "a rule",
      parse: (rule) => (rule.toLowerCase() === UNSIGNED ? UNSIGNED : parseRule(rule)),
    },
    help: 'keep out what a rule names, or with "unsigned" providers that have no key',
    separator: RULE_SEPARATOR,
  },
  upstreamPublic: {
    type: { placeholder: "rule", expected: "a host or a rule", parse: parsePublicRule },
    help: "let anyone read what is fetched with a token from HOST or HOST/NAMESPACE[/NAME[/SYSTEM]]",
    separator: RULE_SEPARATOR,
  },
  upstreamMinAge: { type: DURATION, help: "offer no release until it is this old, such as 7d" },
  cacheSize: { type: SIZE, help: "the most that fetched archives may take, such as 20GiB", nodeOnly: true },
} satisfies SettingsTable;

/** `variables` hold the upstreams' tokens. */
export function mirrorSettingsOf(
  settings: SettingsOf<typeof MIRROR_SETTINGS> & { unsigned: UnsignedPolicy; variables: Variables },
): Pick<MirrorSettings, "upstreams" | "trustedOrigins"> & { policy: PullPolicy } {
  const { upstream, upstreamDeny } = settings;
  const twice = upstream.find(({ host }, position) => upstream.findIndex((other) => other.host === host) < position);
  if (twice) throw new RegistryError("invalid-input", `--upstream names ${twice.host} twice. Name each host once.`);
  return {
    upstreams: upstream.map((one) => ({ ...one, token: tokenFor(one.host, settings.variables) })),
    trustedOrigins: settings.upstreamOrigin,
    policy: {
      allow: settings.upstreamAllow,
      deny: upstreamDeny.filter((rule) => rule !== UNSIGNED),
      public: settings.upstreamPublic,
      unsigned: upstreamDeny.includes(UNSIGNED) || settings.unsigned === "hide" ? {} : undefined,
      reviewed: [],
      minAge: settings.upstreamMinAge ?? 0,
    },
  };
}
