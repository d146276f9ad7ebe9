import type { Address } from "../registry/domain/address.ts";
import { quoted, RegistryError } from "../registry/domain/errors.ts";
import type { PackageHeader } from "../registry/domain/package-schema.ts";
import {
  defaultRepository,
  otherHostIn,
  otherHostOf,
  type RepositoryName,
  repositoryNameOf,
  repositoryUrl,
} from "../registry/domain/repository.ts";
import { forgeFlagFor, repositoryAt } from "./naming.ts";
import { mayList, type Run } from "./run.ts";
import type { Repository, RepositoryLookup } from "./sources/model.ts";
import type { SourceSession } from "./sources/session.ts";
import { type Source, type SourceClient, type Sources, sourceHost, urlOf } from "./sources/source.ts";

/** Where a package's file says that its repository is. */
export interface Origin {
  session: SourceSession;
  name: RepositoryName;
  tagPrefix?: string;
  /** Whether it is one module of several in its repository. */
  isInMonorepo: boolean;
}

export type Location =
  | { kind: "found"; repository: Repository }
  /** `isPrivate` when the token still shows it. */
  | { kind: "gone"; isPrivate: boolean }
  /** The name now belongs to another repository. */
  | { kind: "replaced"; replacement: Repository };

/** Undefined if the repository is on a host that is not crawled. Which hosts are is never a file's decision. */
export function sourceOf(sources: Sources, header: PackageHeader): Source | undefined {
  const { repository = "", repository_host } = header;
  if (repository_host !== undefined) return sources.find((source) => sourceHost(source) === repository_host);
  return otherHostOf(header, sources[0].url) ? sources.find(({ url }) => !otherHostIn(repository, url)) : sources[0];
}

/** Undefined for a package that is uploaded, or whose host is not crawled. */
export function originOf(
  { sources, sessions, settings }: Pick<Run, "sources" | "sessions" | "settings">,
  address: Address,
  header: PackageHeader,
): Origin | undefined {
  const source = sourceOf(sources, header);
  const session = sessions.find((candidate) => candidate.source === source);
  if (!session || header.published) return undefined;
  // The URL may be from before the default source was given another name.
  const isDefault = source === sources[0];
  const recorded =
    header.repository &&
    (isDefault ? repositoryNameOf(header.repository) : repositoryAt(session.source, header.repository));
  // It is outside the source's URL. Without an id, only a namesake could be found.
  if (!isDefault && header.repository && !recorded && header.repository_id === undefined) return undefined;
  const { directory, tag_prefix: tagPrefix } = address.kind === "module" ? header : {};
  const isInMonorepo = (directory ?? tagPrefix) !== undefined;
  return { session, name: recorded || defaultRepository(address, settings.aliases), tagPrefix, isInMonorepo };
}

export function sessionOn({ sessions }: Pick<Run, "sessions">, host: string): SourceSession {
  const session = sessions.find(({ source }) => sourceHost(source) === host);
  if (session) return session;
  throw new RegistryError("invalid-input", `${quoted(host)} is not crawled. Allow it with ${forgeFlagFor(host)}.`);
}

/** Finds a package's repository. Names can be recycled, so once its id is known, the id decides. */
export async function locate(
  run: Run,
  client: SourceClient,
  { name, id }: { name: RepositoryName; id: number | undefined },
  probed?: RepositoryLookup,
): Promise<Location> {
  const named = probed ?? (await client.repository(name));
  const isAsKnown = id === undefined || (named !== "missing" && named.id === id);
  const ours = isAsKnown ? named : await client.repository(id);
  if (mayList(run, ours)) return { kind: "found", repository: ours };
  if (!isAsKnown && named !== "missing" && named.id !== undefined) return { kind: "replaced", replacement: named };
  return { kind: "gone", isPrivate: ours !== "missing" };
}

/** The fields that tie a package's file to its repository. The URL and host are left out where they are the usual ones. */
export function identityOf(
  run: Run,
  source: Source,
  address: Address,
  file: PackageHeader,
  repository: Repository,
): PackageHeader {
  const url = urlOf(source, repository);
  const isSameUrl = url.toLowerCase() === repositoryUrl(address, file.repository, run.settings.aliases).toLowerCase();
  const isSameOwner = originOf(run, address, file)?.name.owner.toLowerCase() === repository.owner.toLowerCase();
  const isDefault = source === run.sessions[0].source;
  return {
    repository: isSameUrl ? file.repository : url,
    repository_host: isDefault ? undefined : sourceHost(source),
    repository_kind: isDefault ? undefined : source.kind,
    repository_id: repository.id,
    // A probe does not show the owner's id, so after a transfer none is recorded.
    owner_id: isSameOwner ? file.owner_id : undefined,
    replaced_by: undefined,
  };
}
