import type { Address, Name, ProviderAddress } from "../domain/address.ts";
import { formatRepository, type RepositoryName } from "../domain/repository.ts";
import type { ByteRange } from "./blobs.ts";

export interface HostedRepository extends RepositoryName {
  id: number;
  ownerId: number;
  createdAt?: number;
}

/** A repository as a person has named it. Without a host, it is on the default one. */
export type NamedRepository = RepositoryName & { host?: string };

/** What a person's text names. An owner is a user, an organisation or a group, and its `owner` the groups around it. */
export interface Named extends RepositoryName {
  host: string;
  isOnDefaultHost: boolean;
  /** Where groups nest, only the host can tell. */
  is: "repository" | "owner" | "either";
}

/** Undefined for the namespace's own account on the default host. */
export function groupOf(owner: Named, namespace: Name): { host: string; path: string } | undefined {
  const path = formatRepository(owner);
  return owner.isOnDefaultHost && path.toLowerCase() === namespace ? undefined : { host: owner.host, path };
}

/** One of an owner's repositories, or the one that a dry run was asked about. */
export interface FoundRepository {
  url: string;
  repository: RepositoryName & { isPrivate: boolean; ownerId?: number };
  /** Absent if its name gives none. */
  address?: Address;
  state: "new" | "watched" | "skipped";
  /** Why it is skipped. */
  reason?: string;
  /** The versions that its tags name, newest first. Only for a single repository. */
  versions?: string[];
}

export interface WatchOptions {
  /** In place of the one that the repository's name gives. */
  address?: Address;
  /** For a module in a monorepo. "" is the root, or no prefix. Left out, what is recorded stays. */
  directory?: string;
  tagPrefix?: string;
  /** Takes releases from a repository, directory or tag prefix that has replaced the recorded one. */
  acceptReplacement?: boolean;
  /** For the audit log. */
  reason?: string;
  /** Whether a private repository, by its present name, counts as being there. */
  mayKnowOf?(repository: RepositoryName & { ownerId?: number }): Promise<boolean>;
  /** Throws unless a repository that has moved may take this address. */
  requireMayMove?(address: Address): Promise<void>;
}

/** One file of a release, wherever it comes from. */
export interface ReleaseAsset {
  name: string;
  /** Where clients will fetch it. */
  url: string;
  size?: number;
  /** In hex, if the host states it. */
  sha256?: string;
  /** When the host last got or changed it, by the host's own clock. */
  uploadedAt?: number;
  /** Streams the whole file. A download that is cut short must fail. It may call `consume` again to retry. */
  read<T>(consume: (content: ReadableStream<Uint8Array>) => Promise<T>): Promise<T>;
  /** Gives undefined if the host will only send the whole file. */
  readRange?(range: ByteRange): Promise<Uint8Array | undefined>;
}

/** What services need from the crawler. Every call may fail with `upstream-unavailable`. */
export interface CodeHost {
  /** Where its repositories are, such as https://github.com. */
  serverUrl: string;
  accountId(login: string): Promise<number | undefined>;
  /** Public repositories only. Follows a rename or a transfer. */
  repository(which: RepositoryName | number): Promise<HostedRepository | undefined>;
  /** A provider's newest releases, whether or not it is in the registry. The signal also ends reading their files. */
  releases(address: ProviderAddress, signal: AbortSignal): Promise<{ tag: string; assets: ReleaseAsset[] }[]>;
  /** The file at a URL that the tree records. */
  file(url: string, signal: AbortSignal): ReleaseAsset;
  /** Puts a repository into the tree, unless it is there. */
  watch(repository: NamedRepository, actor: string, options?: WatchOptions): Promise<Address>;
  /** What `watch` would do. */
  preview(repository: NamedRepository, options: WatchOptions): Promise<FoundRepository>;
  /** Records that all of an owner's repositories are to be watched in a namespace. A crawl then finds them. */
  watchOwner(owner: Named, namespace: Name, actor: string, reason?: string): Promise<void>;
  /** All that the registry's credentials show, with what watching the owner would do about each. */
  repositoriesOf(owner: Named, namespace: Name): Promise<FoundRepository[]>;
  named(text: string): Named;
  isOwner(named: Named): Promise<boolean>;
  /** Whether the registry's credentials show it as a private one. */
  isPrivate(repository: NamedRepository, mayKnowOf: WatchOptions["mayKnowOf"]): Promise<boolean>;
  /** Returns why the crawl is not complete, if it is not. What it finished is written either way. */
  crawl(address: Address, actor: string): Promise<string | undefined>;
}

export type OrganisationRole = "owner" | "member" | "none";
export type RepositoryRole = "admin" | "maintain" | "other";

/** What a user may do on the code host, asked with their own token at the moment that it matters. */
export interface Roles {
  inOrganisation(token: string, organisation: { login: string; id: number }): Promise<OrganisationRole>;
  inRepository(token: string, repositoryId: number): Promise<RepositoryRole>;
}
