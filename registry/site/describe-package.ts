import { unknownPackage } from "../catalog/catalog.ts";
import { listPackage } from "../catalog/list-package.ts";
import { resolveProvider } from "../catalog/list-provider.ts";
import { describeState, stateOf } from "../catalog/version-state.ts";
import { type Address, formatAddress, type ModuleAddress, type ProviderAddress } from "../domain/address.ts";
import { bannedVersions } from "../domain/blacklist.ts";
import { distinctVersions, latestOf, newestFirst } from "../domain/version.ts";
import type { Partition } from "../ports/partition.ts";
import type { VersionStatus } from "../status/status-schema.ts";

export interface DescribedVersion extends Omit<VersionStatus, "notes"> {
  protocols?: string[];
  platforms?: string[];
}

export interface PackageDescription {
  /** The package that answers for the address that was asked for. */
  address: Address;
  name: string;
  source?: string;
  description?: string;
  stars?: number;
  warnings: string[];
  /** Newest first, with those that no longer install. */
  versions: DescribedVersion[];
  latest?: DescribedVersion;
}

type Found = Pick<PackageDescription, "address" | "versions">;

async function providerVersions(partition: Partition, address: ProviderAddress): Promise<Found> {
  const { index, policy } = await partition.catalog();
  const { target, keyring, bans } = await resolveProvider(index, address);
  const provider = await index.provider(target);
  if (!provider) throw unknownPackage(address);
  const trust = { keyring, policy, hasSignedVersion: provider.hasSignedVersion };
  const versions = provider.versions.map((entry) => {
    const { version, discovered, signer } = entry;
    const { protocols, platforms } = provider.builds[entry.build] ?? { protocols: [], platforms: [] };
    const state = stateOf({ protocols, ...entry }, bans, trust);
    return { version, discovered, signer, protocols, platforms, ...describeState(state) };
  });
  return { address: target, versions };
}

async function moduleVersions(partition: Partition, address: ModuleAddress): Promise<Found> {
  const { index } = await partition.catalog();
  const bans = bannedVersions((await index.settings()).blacklist, address);
  const entries = distinctVersions((await index.module(address))?.versions ?? []);
  const versions = [...entries].map(([version, { discovered, commit, kept, withdrawn }]) => {
    return {
      version,
      discovered,
      commit,
      kept: kept !== undefined,
      ...describeState(stateOf({ version, withdrawn }, bans)),
    };
  });
  return { address, versions };
}

/** What a package's pages show. It comes from the index, since a large provider's file takes long to read. */
export async function describePackage(partition: Partition, asked: Address): Promise<PackageDescription> {
  const { source, warnings } = await listPackage(await partition.catalog(), asked);
  const { address, versions } = await (asked.kind === "provider"
    ? providerVersions(partition, asked)
    : moduleVersions(partition, asked));
  const name = formatAddress(address);
  const { description, stars } = (await partition.ports.crawlStore.get([name])).get(name) ?? {};
  const latest = latestOf(versions.filter(({ state }) => state === "listed"));
  return { address, name, source, description, stars, warnings, versions: versions.sort(newestFirst), latest };
}
