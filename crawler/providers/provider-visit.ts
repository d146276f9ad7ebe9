import type { ProviderAddress } from "../../registry/domain/address.ts";
import type { Keyring } from "../../registry/domain/keyring.ts";
import type { ProviderVersion } from "../../registry/domain/package-schema.ts";
import { digestOf, type Run } from "../run.ts";
import type { HostedRelease, Repository } from "../sources/model.ts";
import type { Releases } from "../sources/source.ts";
import type { Visit } from "../visit.ts";

/** What the steps of a provider's visit share. */
export interface ProviderVisit {
  visit: Visit<ProviderVersion>;
  address: ProviderAddress;
  repository: Repository;
  /** The source's API for releases. */
  host: Releases;
  keyring: Keyring;
  /** Changes with anything about the keys that could change the gate's result. */
  keysDigest: string;
  requiresSignature: boolean;
  /** By tag. Past the host's limit on listing, an absent release may still exist. */
  releases: Map<string, HostedRelease>;
  releasesAreComplete: boolean;
}

export function assetsDigest(run: Run, release: HostedRelease | undefined): string {
  const assets = release?.assets.map(({ id, name, size, sha256, updatedAt }) =>
    [id, name, size, sha256, updatedAt].join(),
  );
  return digestOf(run, assets?.sort() ?? null);
}
