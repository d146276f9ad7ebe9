import { type Address, whyUnaddressable } from "../domain/address.ts";
import type { ServedStanding } from "../domain/trust.ts";
import type { Catalog } from "../ports/partition.ts";
import { listProvider } from "./list-provider.ts";
import { listModule } from "./resolve-module.ts";

export interface ListedVersion {
  version: string;
  discovered?: string;
  trust?: ServedStanding["kind"];
  protocols?: string[];
  platforms?: string[];
}

export interface PackageListing {
  source: string;
  /** Only what installs. */
  versions: ListedVersion[];
  warnings: string[];
}

/** What the protocols offer of a provider or a module, in one shape. */
export async function listPackage(catalog: Catalog, address: Address): Promise<PackageListing> {
  const listing = await (address.kind === "module"
    ? listModule(catalog, address)
    : listProvider(catalog, address).then(({ builds, versions, ...rest }) => ({
        ...rest,
        versions: versions.map(({ version, entry, standing }) => ({
          version,
          discovered: entry.discovered,
          trust: standing.kind,
          ...builds[entry.build],
        })),
      })));
  const problem = whyUnaddressable(address);
  return problem ? { ...listing, versions: [], warnings: [`This address cannot be installed: ${problem}.`] } : listing;
}
