import type { Address } from "../registry/domain/address.ts";
import type { PackageHeader } from "../registry/domain/package-file.ts";
import {
  defaultRepository,
  otherHostIn,
  PUBLIC_GITHUB,
  type RepositoryName,
  repositoryNameOf,
  repositoryUrl,
} from "../registry/domain/repository.ts";
import { mayList, type Run } from "./run.ts";
import type { Repository, RepositoryLookup } from "./sources/github/model.ts";

export type Location =
  | { kind: "found"; repository: Repository }
  /** `isPrivate` when the token still shows it. */
  | { kind: "gone"; name: RepositoryName; isPrivate: boolean }
  /** The name now belongs to another repository. */
  | { kind: "replaced"; name: RepositoryName; stranger: Repository };

/** Only the owner and name count: which GitHub is asked is the operator's setting, never a file's. */
export function repositoryNameFor(run: Run, address: Address, file: PackageHeader): RepositoryName {
  return (file.repository && repositoryNameOf(file.repository)) || defaultRepository(address, run.settings.aliases);
}

/**
 * Set when the file's repository is on a host that is not crawled, so that GitHub's of that name is a stranger's. A
 * recorded id shows that the crawler wrote the URL, before the server was given another name.
 */
export function otherHostFor(
  run: Pick<Run, "github">,
  { repository, repository_id }: PackageHeader,
): string | undefined {
  if (repository === undefined || repository_id !== undefined || !otherHostIn(repository, PUBLIC_GITHUB))
    return undefined;
  return otherHostIn(repository, run.github.settings.serverUrl);
}

/** Finds a package's repository. Names can be recycled, so once its id is known, the id decides. */
export async function locate(
  run: Run,
  name: RepositoryName,
  knownId: number | undefined,
  probed?: RepositoryLookup,
): Promise<Location> {
  const named = probed ?? (await run.github.rest.repository(name));
  const isOurs = named !== "missing" && (knownId === undefined || named.id === knownId);
  const ours = isOurs ? named : knownId === undefined ? "missing" : await run.github.rest.repository(knownId);
  if (mayList(run, ours)) return { kind: "found", repository: ours };
  if (named !== "missing" && !isOurs) return { kind: "replaced", name, stranger: named };
  return { kind: "gone", name, isPrivate: ours !== "missing" };
}

/** The fields that tie a package's file to its repository. The URL is left out where it is the usual one. */
export function identityOf(run: Run, address: Address, file: PackageHeader, repository: Repository): PackageHeader {
  const url = run.github.downloads.repositoryUrl(repository);
  const isSame = url.toLowerCase() === repositoryUrl(address, file.repository, run.settings.aliases).toLowerCase();
  return {
    repository: isSame ? file.repository : url,
    repository_id: repository.id,
    // A probe does not show the owner's id, so after a transfer none is recorded.
    owner_id:
      repositoryNameFor(run, address, file).owner.toLowerCase() === repository.owner.toLowerCase()
        ? file.owner_id
        : undefined,
    replaced_by: undefined,
  };
}

export function hasIdentity(file: PackageHeader, identity: PackageHeader): boolean {
  return Object.entries(identity).every(([field, value]) => file[field as keyof PackageHeader] === value);
}
