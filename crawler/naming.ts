import { quoted, RegistryError } from "../registry/domain/errors.ts";
import {
  hasOrigin,
  otherHostIn,
  pathOn,
  type RepositoryName,
  repositoryWithPath,
  repositoryWithSuffix,
} from "../registry/domain/repository.ts";
import type { Named } from "../registry/ports/code-host.ts";
import { FORGE_KINDS } from "./sources/index.ts";
import type { RepositoryRef } from "./sources/model.ts";
import { SourceSession } from "./sources/session.ts";
import { type Source, type Sources, sourceHost } from "./sources/source.ts";

const LONGEST_TEXT = 500;

/** The flag that would make a host a source. */
export function forgeFlagFor(host: string, { kind = "", scheme = "https" } = {}): string {
  const known = Object.hasOwn(FORGE_KINDS, kind) ? kind : undefined;
  const likely = known ?? Object.keys(FORGE_KINDS).find((name) => FORGE_KINDS[name]?.usualHosts?.test(host));
  const flag = `--forge ${likely ?? "KIND"}=${scheme}://${host}`;
  return likely ? flag : `${flag}, where KIND is one of ${Object.keys(FORGE_KINDS).join(", ")}`;
}

/** Text without a host is on the default source. An SSH address has no port to tell two sources on one machine apart. */
function sourceNamedIn([first, ...others]: Sources, text: string): Source {
  const isOnFirst = otherHostIn(text, first.url) === undefined;
  const other = hasOrigin(text) ? others.find(({ url }) => otherHostIn(text, url) === undefined) : undefined;
  if (other || isOnFirst) return other ?? first;
  const host = otherHostIn(text, first.url) ?? "";
  const isSsh = /^(git\+)?ssh:/i.test(text.trim());
  const flag = forgeFlagFor(isSsh ? host.replace(/:\d+$/, "") : host, {
    scheme: /^\s*http:/i.test(text) ? "http" : "https",
  });
  throw new RegistryError(
    "invalid-input",
    `That is on ${quoted(host)}, which this registry does not crawl. The operator can allow it with ${flag}. Or upload it with \`publish\`.`,
  );
}

const notRepository = (): RegistryError =>
  new RegistryError("invalid-input", "That is not a repository. Write OWNER/REPO, or the URL of its page.");

/** The repository or owner that a person names. */
export function parseNamed(sources: Sources, pasted: string): Named {
  // As in a module's `source`.
  const text = pasted.trim().replace(/^git::/i, "");
  const source = sourceNamedIn(sources, text);
  const named = text.length <= LONGEST_TEXT && repositoryAt(source, text);
  if (!named) throw notRepository();
  const hasOwners = new SourceSession(source).client.accounts !== undefined;
  const is = hasOwners && named.owner === "" ? "owner" : source.hasNestedGroups ? "either" : "repository";
  return { ...named, host: sourceHost(source), isOnDefaultHost: source === sources[0], is };
}

export function parseRepository(sources: Sources, text: string): RepositoryRef {
  const named = parseNamed(sources, text);
  if (named.is === "owner") throw notRepository();
  return named;
}

/** What a URL on this source names. */
export function repositoryAt(source: Source, url: string): RepositoryName | undefined {
  const path = source.repositoryPath(pathOn(source.url, url));
  return source.hasExactUrls ? repositoryWithSuffix(path) : repositoryWithPath(path);
}
