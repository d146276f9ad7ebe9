import { RegistryError } from "../../registry/domain/errors.ts";
import { requireToken } from "../../registry/domain/host.ts";
import type { LinkShapes } from "../../registry/domain/repository-links.ts";
import { BASE_URL, type ValueType } from "../../registry/domain/value-types.ts";
import type { Log } from "../../registry/ports/runtime.ts";
import type { Source } from "./source.ts";

/** A code host that `--forge` names. */
export interface ForgeAddress {
  kind: string;
  /** Without a final slash. */
  url: string;
}

/** What a source is made from. */
export interface Forge {
  url: string;
  /** For this origin alone. */
  token?: string;
  /** How long a request may stay silent, in milliseconds. */
  timeout: number;
  /** Present if webhooks are on. */
  webhookSecret?: string;
  log: Log;
}

/** One product that hosts repositories. */
export interface ForgeKind {
  open(forge: Forge): Source;
  /** Other products with the same API. */
  aliases?: readonly string[];
  /** Matches the host names that usually have it, so that an error can propose the flag. */
  usualHosts?: RegExp;
  /** Without it, the site links to a repository and to nothing in it. */
  links?: LinkShapes;
}

export type ForgeKinds = Record<string, ForgeKind>;

export function forgeType(kinds: ForgeKinds): ValueType<ForgeAddress> {
  const names = Object.entries(kinds).flatMap(([name, { aliases = [] }]) => [name, ...aliases]);
  return {
    placeholder: "kind=url",
    expected: `KIND=URL, such as gitlab=https://gitlab.example.com, with no credentials in the URL. KIND is one of ${names.join(", ")}`,
    parse(text) {
      const [, given = "", where = ""] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
      const wanted = given.toLowerCase();
      const kind = Object.keys(kinds).find((name) => name === wanted || kinds[name]?.aliases?.includes(wanted));
      const url = BASE_URL.parse(where);
      return kind && url ? { kind, url } : undefined;
    },
  };
}

export interface HostToken {
  host: string;
  token: string;
}

export const HOST_TOKEN: ValueType<HostToken> = {
  placeholder: "host=token",
  expected: "a list of HOST=TOKEN, such as gitlab.example.com=glpat-…",
  parse(text) {
    const [, name, token] = /^(?:https?:\/\/)?([^=/@]+)\/?=(.+)$/is.exec(text) ?? [];
    return name && token ? { host: name.toLowerCase().replace(/:443$/, ""), token } : undefined;
  },
};

const hostOf = ({ url }: ForgeAddress): string => new URL(url).host;

/** A package's file names its source by the host alone, so a host can be only one source. */
export function distinctForges(forges: readonly ForgeAddress[]): ForgeAddress[] {
  const byHost = new Map<string, ForgeAddress>();
  for (const forge of forges) {
    const first = byHost.get(hostOf(forge)) ?? forge;
    if (first.kind !== forge.kind || first.url !== forge.url) {
      const both = `${first.kind}=${first.url} and ${forge.kind}=${forge.url}`;
      throw new RegistryError("invalid-input", `${both} are on one host. Give --forge only one of them.`);
    }
    byHost.set(hostOf(forge), first);
  }
  return [...byHost.values()];
}

/** A host's own token, or else its kind's, which must then be meant for no other host. */
export function tokenOf(
  forge: ForgeAddress,
  forges: readonly ForgeAddress[],
  hostTokens: readonly HostToken[],
  kindToken: { variable: string; value?: string },
): string | undefined {
  const ownToken = (one: ForgeAddress): string | undefined =>
    hostTokens.findLast(({ host }) => host === hostOf(one))?.token;
  const own = ownToken(forge);
  if (own !== undefined) return requireToken(own, `The token of ${hostOf(forge)}`);
  if (kindToken.value === undefined) return undefined;
  const takers = forges.filter((other) => other.kind === forge.kind && ownToken(other) === undefined).map(hostOf);
  if (takers.length === 1) return requireToken(kindToken.value, kindToken.variable);
  throw new RegistryError(
    "invalid-input",
    `${kindToken.variable} could be for ${takers.join(" or ")}. Unset it, and name each token's host: TOFU_REGISTRY_FORGE_TOKENS="${takers[0]}=TOKEN ${takers[1]}=TOKEN"`,
  );
}
