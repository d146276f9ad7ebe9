import { type Address, moduleAddress, nameOf, providerAddress, whyUnaddressable } from "./address.ts";
import { type Aliases, ownerOf } from "./aliases.ts";
import { quoted, RegistryError } from "./errors.ts";
import type { PackageHeader } from "./package-schema.ts";

export const PUBLIC_GITHUB = "https://github.com";

export interface RepositoryName {
  /** All that stands before the name: nested groups have slashes. On a plain git host it may be empty. */
  readonly owner: string;
  readonly name: string;
  /** `.git`, if its URL has that and is on a host where this can matter. */
  readonly suffix?: string;
}

export function formatRepository(repository: RepositoryName): string {
  return repository.owner ? `${repository.owner}/${repository.name}` : repository.name;
}

export function sameRepository(a: RepositoryName, b: RepositoryName): boolean {
  return formatRepository(a).toLowerCase() === formatRepository(b).toLowerCase();
}

/** What stands before the path in a web or clone URL, an scp-style git address, or a URL without its scheme. */
const ORIGIN = /^[a-z+]+:\/\/[^/]+\/|^[\w.-]+@[^:/]+:|^[\w-]+(\.[\w-]+)+(:\d+)?\//i;

export function hasOrigin(text: string): boolean {
  return ORIGIN.test(text.trim());
}

/** The host that the text names, if it names one and that is not the server's. */
export function otherHostIn(text: string, serverUrl: string): string | undefined {
  const origin = ORIGIN.exec(text.trim())?.[0].toLowerCase();
  if (origin === undefined) return undefined;
  const server = new URL(serverUrl);
  const withScheme = origin.includes("://") ? origin : `${origin.endsWith(":") ? "ssh:" : server.protocol}//${origin}`;
  const spelled = withScheme.replace(/^git\+/, "").replace(/:$/, "");
  if (!URL.canParse(spelled)) return origin.replace(/^.*@/, "");
  const { protocol, hostname, host, port } = new URL(spelled);
  // SSH has a port of its own, and GitHub answers under www. and ssh. too.
  const isSamePort = !protocol.startsWith("http") || port === server.port;
  const isSameName = [hostname, hostname.replace(/^(www|ssh)\./, "")].includes(server.hostname);
  return isSamePort && isSameName ? undefined : host;
}

/** The host of a package's repository, unless that is the default source, which is at `serverUrl`. */
export function otherHostOf(header: PackageHeader | undefined, serverUrl: string): string | undefined {
  const { repository = "", repository_host, repository_id } = header ?? {};
  // An id without a host shows that the crawler wrote the URL, perhaps before the server was given another name.
  if (repository_host !== undefined || repository_id !== undefined) return repository_host;
  return otherHostIn(repository, PUBLIC_GITHUB) && otherHostIn(repository, serverUrl);
}

/** A URL on another host must not be read as GitHub's repository of that name. */
function requireHost(text: string, serverUrl: string): void {
  const host = otherHostIn(text, serverUrl);
  if (host === undefined) return;
  throw new RegistryError(
    "invalid-input",
    `That is on ${quoted(host)}, and for submissions this registry crawls only ${new URL(serverUrl).host}. Ask an admin to \`add\` it, or upload it with \`publish\`.`,
  );
}

/** The path segments of `owner/repo`, or of a URL. */
function segmentsOf(text: string): string[] {
  return text
    .trim()
    .replace(ORIGIN, "")
    .replace(/[?#].*$/s, "")
    .replace(/\/+$/, "")
    .split("/");
}

/** The segments that follow the server's own path. An SSH address may lack that path. */
export function pathOn(serverUrl: string, text: string): string[] {
  const [segments, base] = [segmentsOf(text), segmentsOf(`${serverUrl}/`).filter(Boolean)];
  if (base.every((segment, at) => segment.toLowerCase() === segments[at]?.toLowerCase()))
    return segments.slice(base.length);
  return /^\s*https?:/i.test(text) ? [] : segments;
}

/** It goes into URLs as it is. */
const SEGMENT = /^(?!\.\.?$)(?:[\w.~+-]|%20){1,255}$/;

export function repositoryWithPath(segments: readonly string[]): RepositoryName | undefined {
  const groups = segments.slice(0, -1);
  const name =
    segments
      .at(-1)
      ?.replace(/\.git$/i, "")
      .replace(groups.length > 0 ? "" : /^@/, "") ?? "";
  return [...groups, name].every((segment) => SEGMENT.test(segment)) ? { owner: groups.join("/"), name } : undefined;
}

/** For a host that may need `.git` after a name, or take none. */
export function repositoryWithSuffix(segments: readonly string[]): RepositoryName | undefined {
  const name = repositoryWithPath(segments);
  const suffix = /\.git$/i.exec(segments.at(-1) ?? "")?.[0];
  return name && suffix ? { ...name, suffix } : name;
}

export function repositoryNameOf(text: string): RepositoryName | undefined {
  const [owner, rawName] = segmentsOf(text);
  const name = rawName?.replace(/\.git$/i, "");
  return owner && name && nameOf(owner) && nameOf(name) ? { owner, name } : undefined;
}

/** The repository on the server that a person names. */
export function parseRepositoryName(text: string, serverUrl: string): RepositoryName {
  requireHost(text, serverUrl);
  const repository = text.length <= 500 ? repositoryNameOf(text) : undefined;
  if (repository) return repository;
  throw new RegistryError("invalid-input", "That is not a repository. Write OWNER/REPO, or the URL of its page.");
}

/** The namespace is the outermost group. */
export function addressOfRepository({ owner: groups, name }: RepositoryName): Address | undefined {
  const [owner] = groups.split("/");
  const provider = /^(?:terraform|opentofu)-provider-(.+)$/i.exec(name);
  if (provider) return providerAddress(owner, provider[1]);
  const module = /^terraform-([^-]+)-(.+)$/i.exec(name);
  return module ? moduleAddress(owner, module[2], module[1]) : undefined;
}

/** The address under which a repository would install, or an error that says how to rename it. */
export function installableAddressOf(repository: RepositoryName): Address {
  const address = addressOfRepository(repository);
  const problem = address
    ? whyUnaddressable(address)
    : "a provider's repository is named terraform-provider-NAME, and a module's terraform-SYSTEM-NAME";
  if (address && !problem) return address;
  throw new RegistryError(
    "invalid-input",
    `${quoted(formatRepository(repository))} cannot be listed: ${problem}. Rename the repository, or have an admin add it with --address.`,
  );
}

/** Where a package lives when its file names no `repository`. */
export function defaultRepository(address: Address, aliases: Aliases): RepositoryName {
  return address.kind === "provider"
    ? { owner: ownerOf(address.namespace, aliases), name: `terraform-provider-${address.name}` }
    : { owner: address.namespace, name: `terraform-${address.system}-${address.name}` };
}

export function repositoryUrl(address: Address, recorded: string | undefined, aliases: Aliases): string {
  return recorded ?? `${PUBLIC_GITHUB}/${formatRepository(defaultRepository(address, aliases))}`;
}
