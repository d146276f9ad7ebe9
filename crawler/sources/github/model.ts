import type { RepositoryName } from "../../../registry/domain/repository.ts";

// What the crawler knows of GitHub, whichever API it came from.

export interface Repository extends RepositoryName {
  id: number;
  isPrivate: boolean;
  description?: string;
  stars: number;
  pushedAt?: number;
}

/** The REST API tells more than a probe does. */
export interface FullRepository extends Repository {
  ownerId: number;
  createdAt?: number;
}

/** Deleted, blocked, or private to others: GitHub does not always say which. */
export type RepositoryLookup<R extends Repository = Repository> = R | "missing";

export interface Tag {
  name: string;
  commit: string;
  /** An annotated tag's own id. The REST API's list does not show it. */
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
  size: number;
  sha256?: string;
  updatedAt: number;
}

/** A published release with its completely uploaded assets. */
export interface HostedRelease {
  tag: string;
  assets: HostedAsset[];
}

export interface Account {
  id: number;
  login: string;
  isOrganisation: boolean;
}

/** A cheap look at a repository: enough to tell whether it has changed. */
export interface Probe {
  /** Absent when only git was asked. */
  repository?: Repository;
  tagCount: number;
  /** The newest tags, or all of them. */
  tags: Tag[];
  newestReleases: HostedRelease[];
  /** Everything whose change calls for a visit. */
  signal: string;
}

export function sha256Of(digest: string | null | undefined): string | undefined {
  return /^sha256:([0-9a-f]{64})$/i.exec(digest ?? "")?.[1]?.toLowerCase();
}

export function lastUploadOf(release: HostedRelease): number {
  return release.assets.reduce((latest, asset) => Math.max(latest, asset.updatedAt), 0);
}
