import type { Address } from "../domain/address.ts";
import { deprecationReasons } from "../domain/deprecation.ts";
import { tagOf } from "../domain/monorepo.ts";
import { isUploaded } from "../domain/package-entry.ts";
import type { Deprecation } from "../domain/package-schema.ts";
import type { Catalog } from "../ports/partition.ts";
import { listProvider } from "./list-provider.ts";
import { listModule } from "./resolve-module.ts";
import { describeState } from "./version-state.ts";

export interface DescribedVersion extends ReturnType<typeof describeState> {
  version: string;
  discovered?: string;
  signer?: string;
  protocols?: string[];
  platforms?: string[];
  commit?: string;
  /** A module's tag, unless it was uploaded without one, and its folder in the repository. */
  tag?: string;
  directory?: string;
  kept?: boolean;
  /** Why it is deprecated, if it is listed. */
  deprecated?: string;
  /** The host that it is mirrored or imported from. */
  upstream?: string;
}

export interface PackageDescription {
  /** The package that answers for the address that was asked for. */
  address: Address;
  source: string;
  /** The kind of code host that `source` is on, if its file says. */
  sourceKind?: string;
  /** Whether another repository has taken the name in `source`. */
  isReplaced?: boolean;
  isUploaded?: boolean;
  /** With those that do not install, and in no order. */
  versions: DescribedVersion[];
  deprecations?: Deprecation[];
  /** All that clients are warned of. */
  warnings: string[];
  /** Whether its own file carries a warning, as deprecated and moved packages' do. */
  hasWarning: boolean;
}

/** A provider or a module, in one shape. It comes from the index, since a large provider's file takes long to read. */
export async function describePackage(catalog: Catalog, address: Address): Promise<PackageDescription> {
  const described = await describeVersions(catalog, address);
  if (!described.deprecations) return described;
  const whyDeprecated = deprecationReasons(described.deprecations);
  for (const entry of described.versions.filter(isListed)) entry.deprecated = whyDeprecated(entry.version);
  return described;
}

async function describeVersions(catalog: Catalog, address: Address): Promise<PackageDescription> {
  if (address.kind === "module") {
    const { states, ...listing } = await listModule(catalog, address);
    const versions = states.map(({ version, entry, state }) => {
      const { discovered, commit, directory, kept } = entry;
      const tag = isUploaded(entry) ? entry.tag : tagOf(entry);
      return { version, discovered, commit, tag, directory, kept: kept !== undefined, ...describeState(state) };
    });
    return { ...listing, address, versions };
  }
  const { target, builds, versions: listed, unlisted, ...listing } = await listProvider(catalog, address);
  const states = [...listed.map(({ entry, standing }) => ({ entry, state: standing })), ...unlisted];
  const versions = states.map(({ entry: { version, discovered, signer, build }, state }) => {
    return { version, discovered, signer, ...builds[build], ...describeState(state) };
  });
  return { ...listing, address: target, versions };
}

export const isListed = ({ state }: { state: string }): boolean => state === "listed";
