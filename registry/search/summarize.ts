import { type DescribedVersion, describePackage, isListed } from "../catalog/describe-package.ts";
import { type Address, formatAddress, whyUnaddressable } from "../domain/address.ts";
import { aliasTarget, ownerOf } from "../domain/aliases.ts";
import { RegistryError } from "../domain/errors.ts";
import type { PackageSummary } from "../domain/package-summary.ts";
import { isoTime } from "../domain/time.ts";
import { compareVersions, latestOf } from "../domain/version.ts";
import type { Catalog } from "../ports/partition.ts";
import { minorVersions, weightOf } from "./weight.ts";

const DESCRIPTION_LENGTH = 350;
/** Packages of one name that start with the same versions are taken for forks. */
const SHARED_VERSIONS = 6;

/** Unrelated packages also count up from 0.0.1, so a run of patches is no sign of a fork. */
function lineageOf(versions: string[]): string | undefined {
  const inOrder = versions.toSorted(compareVersions);
  const end = [SHARED_VERSIONS, 2 * SHARED_VERSIONS].find((count) => minorVersions(inOrder.slice(0, count)) > 2);
  return end && versions.length >= SHARED_VERSIONS ? inOrder.slice(0, end).join() : undefined;
}

/** Of versions that were listed together, as at a first crawl, the newest counts. */
function lastReleaseOf(versions: DescribedVersion[]): PackageSummary["lastRelease"] {
  const timeOf = ({ discovered }: DescribedVersion): number => Date.parse(discovered ?? "") || 0;
  const time = versions.reduce((latest, entry) => Math.max(latest, timeOf(entry)), 0);
  const last = time > 0 ? latestOf(versions.filter((entry) => time - timeOf(entry) < 60_000)) : undefined;
  return last && { version: last.version, time: isoTime(time) };
}

/** Undefined for a file that answers for nothing: one that is invalid, or hidden behind an alias. */
export async function summarize(
  catalog: Catalog,
  address: Address,
  known: Pick<PackageSummary, "description" | "stars" | "sameAs"> & { namespaceSize: number },
): Promise<PackageSummary | undefined> {
  const { aliases } = await catalog.index.settings();
  const text = formatAddress(address);
  if (address.kind === "provider" && formatAddress(aliasTarget(address, aliases)) !== text) return undefined;
  const found = await describePackage(catalog, address).catch((error) => {
    if (!(error instanceof RegistryError && ["not-found", "invalid-file"].includes(error.code))) throw error;
  });
  if (!found) return undefined;

  const versions = whyUnaddressable(address) ? [] : found.versions.filter(isListed);
  const latest = latestOf(versions);
  const facts = { address: text, kind: address.kind, trust: latest?.trust, stars: known.stars };
  const isAliased =
    address.kind === "provider" &&
    (ownerOf(address.namespace, aliases) !== address.namespace || Object.values(aliases.providers).includes(text));
  const numbers = versions.map(({ version }) => version);
  const hasWarning = found.hasWarning || latest?.deprecated !== undefined;
  const signals = { ...facts, versions: numbers, isAliased, hasWarning };
  // The public registry's tree has no field for it, and says so in a warning.
  const warned = found.hasWarning ? found.warnings.find((warning) => /\bdeprecated\b/i.test(warning)) : undefined;
  return {
    ...facts,
    versions: versions.length,
    description: known.description?.slice(0, DESCRIPTION_LENGTH) || undefined,
    version: latest?.version,
    deprecated: (latest?.deprecated ?? warned)?.slice(0, DESCRIPTION_LENGTH),
    lastRelease: lastReleaseOf(versions),
    sameAs: known.sameAs,
    lineage: lineageOf(numbers),
    weight: weightOf({ ...signals, namespaceSize: known.namespaceSize }),
    ownWeight: weightOf({ ...signals, namespaceSize: 1 }),
  };
}
