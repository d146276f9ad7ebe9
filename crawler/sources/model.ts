import type { Address } from "../../registry/domain/address.ts";
import type { RepositoryName } from "../../registry/domain/repository.ts";

// What the crawler knows of a code host, whichever API it came from.

export type PackageKind = Address["kind"];

/** A repository's full name. Another host may have one of the same owner and name. */
export interface RepositoryRef extends RepositoryName {
  /** As in a URL, with its port. */
  host: string;
}

export interface Repository extends RepositoryName {
  /** Outlasts a rename, and is unique on its host only. Plain git has none. */
  id?: number;
  /** Only from the host that people sign in with, and not from a probe. */
  ownerId?: number;
  isPrivate: boolean;
  description?: string;
  stars?: number;
  createdAt?: number;
  pushedAt?: number;
}

/** Deleted, blocked, or private to others: a host does not always say which. */
export type RepositoryLookup = Repository | "missing";

export interface Tag {
  name: string;
  commit: string;
  /** An annotated tag's own id. An API's list may not show it. */
  object?: string;
}

/** Whether a recorded id stands for the tag's commit. The public registry records an annotated tag's own id. */
export function isIdOf(tag: Tag | undefined, id: string): boolean {
  return [tag?.commit, tag?.object].includes(id.toLowerCase());
}

export interface HostedAsset {
  /** Differs when a file is replaced by another of the same name. */
  id: string;
  name: string;
  /** Where clients fetch it, and what the tree records. */
  url: string;
  size?: number;
  sha256?: string;
  /** By the host's own clock. A time that an author can set must not be given. */
  updatedAt?: number;
  /** The list has only a link, which does not show that the file is there. So a 404 counts, and is no outage. */
  isLink?: boolean;
  /** Why the crawler will not fetch it, with the remedy. A release that needs the file is refused for that. */
  problem?: string;
}

/** A published release with its completely uploaded assets. */
export interface HostedRelease {
  tag: string;
  assets: HostedAsset[];
  /** Stands in for the time of an asset that has none. */
  createdAt?: number;
}

export interface Account {
  id: number;
  login: string;
  isOrganisation: boolean;
}

/** A cheap check of a repository: enough to tell whether it has changed. */
export interface Probe {
  /** Absent when only git was asked. */
  repository?: Repository;
  tagCount: number;
  /** The newest tags, or all of them. */
  tags: Tag[];
  newestReleases: HostedRelease[];
  /** Without `repository`: whether the releases were asked for too. */
  showsReleases?: boolean;
  /** When git was asked. Several packages may share its answer. */
  listedAt?: number;
  /** Git showed a rename, or that it takes the token. A file that has all the tags may still be out of date. */
  isDisplaced?: boolean;
  /** Everything whose change calls for a visit. */
  state: string;
}

/** Undefined when there was no answer for the repository, which must then be asked about another way. */
export type ProbeResult = Probe | "missing" | undefined;

export function sha256Of(digest: string | null | undefined): string | undefined {
  return /^sha256:([0-9a-f]{64})$/i.exec(digest ?? "")?.[1]?.toLowerCase();
}

export function lastUploadOf({ assets, createdAt = 0 }: HostedRelease): number {
  return assets.reduce((latest, { updatedAt = createdAt }) => Math.max(latest, updatedAt), 0);
}
