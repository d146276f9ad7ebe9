import { quoted, RegistryError } from "./errors.ts";
import { BASE_URL } from "./value-types.ts";

declare const checked: unique symbol;

/** A registry's host name as clients compare it: lower case, ASCII, without port 443. Safe as a path segment. */
export type Host = string & { readonly [checked]: true };

/** A registry that may be asked: the name that addresses use, and where it is reached. */
export interface UpstreamAddress {
  host: Host;
  /** Without a final slash. */
  url: string;
}

export const DEFAULT_REGISTRIES = ["registry.opentofu.org", "registry.terraform.io"] as Host[];

const HOST = /^[a-z0-9]([a-z0-9-]{0,62})(\.[a-z0-9][a-z0-9-]{0,62})*(:[1-9]\d{0,4})?$/;

export function hostOf(text: string | undefined): Host | undefined {
  if (!text || text.length > 240 || /[\s/\\@?#%]/.test(text) || !URL.canParse(`https://${text}`)) return undefined;
  const { host } = new URL(`https://${text}`);
  return HOST.test(host) ? (host as Host) : undefined;
}

/** No client can ask for a namespace of this form. */
const NO_NAMESPACE = /[.:]|^localhost$/i;

/** A mirrored package's name, which `splitHost` takes apart. A host that could pass for a namespace gets its port. */
export function joinHost(host: Host, address: string): string {
  return `${host}${NO_NAMESPACE.test(host) ? "" : ":443"}/${address}`;
}

/** Cuts a mirrored package's host off its name. */
export function splitHost(name: string): { host?: Host; address: string } {
  const [first = "", ...rest] = name.trim().split("/");
  const host = rest.length >= 2 && NO_NAMESPACE.test(first) ? hostOf(first) : undefined;
  return { host, address: host ? rest.join("/") : name };
}

export function parseHost(text: string): Host {
  const host = hostOf(text.trim());
  if (host) return host;
  throw new RegistryError(
    "invalid-input",
    `${quoted(text)} is not a host name. Write one such as registry.opentofu.org.`,
  );
}

/** Reads `HOST` or `HOST=URL`. No message repeats the text, which may hold a password. */
export function parseUpstream(text: string): UpstreamAddress {
  const [, name = "", where] = /^([^=]*)(?:=(.*))?$/s.exec(text.trim()) ?? [];
  const host = hostOf(name.trim());
  if (!host) {
    const examples = "registry.opentofu.org or registry.opentofu.org=https://proxy.example.com";
    throw new RegistryError("invalid-input", `Write an upstream as HOST or HOST=URL, such as ${examples}.`);
  }
  if (where === undefined) return { host, url: `https://${host}` };
  const url = BASE_URL.parse(where);
  if (url) return { host, url };
  throw new RegistryError(
    "invalid-input",
    `The URL of ${host} must be http or https, with no query and no credentials. Put a token in ${tokenVariable(host)}.`,
  );
}

/** The variable in which tofu and terraform look for a host's token. A shell cannot spell a port's colon. */
export function tokenVariable(host: Host): string {
  return `TF_TOKEN_${host.replaceAll("-", "__").replaceAll(".", "_")}`;
}

/** An invalid header value would be repeated in an error, and so reach the log. */
export function requireToken(token: string, what: string): string {
  if (/^[\x21-\x7e]+$/.test(token)) return token;
  throw new RegistryError("invalid-input", `${what} holds spaces or other stray characters. Copy it again.`);
}

/** The token that tofu would take from these variables for a host. */
export function tokenFor(host: Host, environment: Record<string, unknown>): string | undefined {
  for (const [variable, value] of Object.entries(environment)) {
    const name = /^TF_TOKEN_(.+)$/.exec(variable)?.[1]?.replaceAll("__", "-").replaceAll("_", ".");
    if (hostOf(name) !== host || typeof value !== "string" || value.trim() === "") continue;
    return requireToken(value.trim(), variable);
  }
  return undefined;
}
