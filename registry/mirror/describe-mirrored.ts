import { mapAsync } from "es-toolkit";
import type { DescribedVersion, PackageDescription } from "../catalog/describe-package.ts";
import type { Address, ModuleAddress, ProviderAddress } from "../domain/address.ts";
import { gitRefOf, splitFolder } from "../domain/modules/module-location.ts";
import { platformOf } from "../domain/package-entry.ts";
import type { PackageStatus, VersionStatus } from "../status/status-schema.ts";
import { mirroredStatus } from "./mirror-status.ts";
import { readMirroredModule } from "./mirrored-module.ts";
import { mirroredTargets, readMirroredProvider } from "./mirrored-provider.ts";
import { providerSource, type RepositoryRef, repositoryUrlIn } from "./provider-source.ts";
import { hasArchive } from "./pull-module.ts";
import { type RefusedDownload, readRefusedDownloads } from "./refused-downloads.ts";
import type { Upstream } from "./upstream.ts";
import { readMirroredJson } from "./upstream-tree.ts";

/** What a version's record has beside its status. */
interface Recorded extends Pick<DescribedVersion, "protocols" | "platforms" | "directory"> {
  source?: RepositoryRef;
  /** Whether it installs with no help from the upstream. */
  isHeld: boolean;
}

export interface MirroredDescription extends PackageDescription {
  /** Its address after its host. */
  name: string;
  status: PackageStatus;
  /** By version, where that is known. */
  sources: Map<string, RepositoryRef>;
}

async function providerRecords(
  upstream: Upstream,
  address: ProviderAddress,
  refused: readonly RefusedDownload[],
): Promise<Map<string, Recorded>> {
  const named = (await readMirroredJson(upstream.store, address))?.source_repository;
  const { releases } = await readMirroredProvider(upstream, address);
  const entries = await mapAsync([...releases], async ([version, { record }]): Promise<[string, Recorded]> => {
    const failed = refused.filter((one) => one.version === version).map(({ platform }) => platform);
    const isWhole = upstream.client && failed.length === 0;
    const held = isWhole ? [] : (await mirroredTargets(upstream, address, record)).map(platformOf);
    const offered = upstream.client ? record.targets.map(platformOf).filter((one) => !failed.includes(one)) : [];
    const platforms = [...new Set([...offered, ...held])];
    const source = providerSource(record.shasums_url, version, named);
    return [version, { protocols: record.protocols, platforms, source, isHeld: held.length > 0 }];
  });
  return new Map(entries);
}

async function moduleRecords(upstream: Upstream, address: ModuleAddress): Promise<Map<string, Recorded>> {
  const { versions } = await readMirroredModule(upstream, address);
  const entries = await mapAsync([...versions], async ([version, { entry, source }]): Promise<[string, Recorded]> => {
    const location = entry?.git_source ?? source?.location ?? "";
    const git = gitRefOf(location);
    const repository = repositoryUrlIn(git?.repository);
    return [
      version,
      {
        source: git && repository ? { repository, ref: source?.commit ?? git.ref } : undefined,
        directory: (git && splitFolder(location).folder) || undefined,
        isHeld: entry ? await hasArchive(upstream, entry) : upstream.isConfigured,
      },
    ];
  });
  return new Map(entries);
}

/** The lists that clients get leave out a version with no stored file, if none can be fetched. */
function asListed(upstream: Upstream, status: VersionStatus, isHeld: boolean, refusal?: string): VersionStatus {
  // A note may name where to fetch what has not been approved.
  if (status.state !== "listed") return { ...status, notes: [] };
  if (isHeld || (upstream.client && refusal === undefined)) return status;
  const reason = refusal ?? `None of its files is stored here, and ${upstream.host} is not asked for them.`;
  const state = refusal === undefined ? "hidden" : "refused";
  return { ...status, state, reason, trust: undefined, deprecated: undefined, notes: [] };
}

/** What is on record of an upstream's package, as its pages show it. The upstream is not asked. */
export async function describeMirrored(upstream: Upstream, address: Address): Promise<MirroredDescription> {
  const recorded = await mirroredStatus(upstream, address);
  const refused = await readRefusedDownloads(upstream, address);
  const records = await (address.kind === "provider"
    ? providerRecords(upstream, address, refused)
    : moduleRecords(upstream, address));
  const statuses = recorded.versions.map((status) => {
    const refusal = refused.find(({ version }) => version === status.version)?.message;
    return asListed(upstream, status, records.get(status.version)?.isHeld === true, refusal);
  });
  const sources = new Map<string, RepositoryRef>();
  const versions = statuses.flatMap(
    ({ version, state, trust, reason, signer, commit, discovered, kept, deprecated }) => {
      const { source, isHeld: _, ...facts } = records.get(version) ?? {};
      // As among this registry's own packages, only the status names what was refused.
      if (state === "refused") return [];
      if (source && state === "listed") sources.set(version, source);
      const verdict = { state: state as DescribedVersion["state"], trust, reason, signer, commit, kept };
      return { version, ...verdict, ...facts, discovered, deprecated, upstream: upstream.host };
    },
  );
  const [source = ""] = Array.from(sources.values(), ({ repository }) => repository);
  // The pages link every version to the newest one's repository.
  for (const [version, { repository }] of sources) if (repository !== source) sources.delete(version);
  return {
    name: upstream.addressOf(address),
    address,
    source,
    versions,
    deprecations: recorded.deprecations,
    warnings: [],
    hasWarning: false,
    status: { ...recorded, repository: source, problem: undefined, versions: statuses },
    sources,
  };
}
