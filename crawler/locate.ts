import { type Address, type Name, nameOf } from "../registry/domain/address.ts";
import type { PackageHeader } from "../registry/domain/package-schema.ts";
import {
  defaultRepository,
  otherHostIn,
  otherHostOf,
  type RepositoryName,
  repositoryUrl,
} from "../registry/domain/repository.ts";
import { parseNamed, repositoryAt } from "./naming.ts";
import { mayList, type Run } from "./run.ts";
import type { Repository, RepositoryLookup, RepositoryRef } from "./sources/model.ts";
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
  | { kind: "replaced"; replacement: Repository & { id: number } };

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
  const recorded = header.repository && repositoryAt(session.source, header.repository);
  const { directory, tag_prefix: tagPrefix } = address.kind === "module" ? header : {};
  const isInMonorepo = (directory ?? tagPrefix) !== undefined;
  return { session, name: recorded || defaultRepository(address, settings.aliases), tagPrefix, isInMonorepo };
}

/** The repository that a person names. `owner/repo` alone is on the default source. */
export function parseRepository(sources: Sources, text: string): RepositoryRef {
  return parseNamed(sources, text);
}

export function parseOwnerOrRepository(sources: Sources, text: string): Name | RepositoryRef {
  const named = parseNamed(sources, text);
  return (named.owner === "" && named.host === sourceHost(sources[0]) && nameOf(named.name)) || named;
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
  if (!isAsKnown && named !== "missing" && named.id !== undefined)
    return { kind: "replaced", replacement: { ...named, id: named.id } };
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
