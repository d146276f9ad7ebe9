import type { Address, Name, ProviderAddress } from "../domain/address.ts";
import type { RepositoryName } from "../domain/repository.ts";
import type { ByteRange } from "./blobs.ts";

export interface HostedRepository extends RepositoryName {
  id: number;
  ownerId: number;
  createdAt?: number;
}

/** A repository as a person has named it. Without a host, it is on the default one. */
export type NamedRepository = RepositoryName & { host?: string };

export interface WatchOptions {
  /** Takes releases from a repository that has replaced the recorded one. */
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
  /** Records that all of an owner's repositories are to be watched. A crawl then finds them. */
  watchOwner(owner: Name, actor: string, reason?: string): Promise<void>;
  /** The owner or the repository that a person's text names. */
  named(text: string): Name | NamedRepository;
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
