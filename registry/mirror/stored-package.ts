import { describeState, type VersionState } from "../catalog/version-state.ts";
import type { Address, ModuleAddress, ProviderAddress } from "../domain/address.ts";
import { deprecationReasons } from "../domain/deprecation.ts";
import { isSigned } from "../domain/package-entry.ts";
import type { Deprecation } from "../domain/package-schema.ts";
import { newestFirst } from "../domain/version.ts";
import type { VersionStatus } from "../status/status-schema.ts";
import { readMirroredModule } from "./mirrored-module.ts";
import { readMirroredProvider } from "./mirrored-provider.ts";
import { type RefusedDownload, readRefusedDownloads } from "./refused-downloads.ts";
import type { Upstream } from "./upstream.ts";

/** What is on record of an upstream's package. The upstream is not asked, and may list more. */
export interface StoredPackage {
  /** Newest first. */
  versions: VersionStatus[];
  deprecations?: Deprecation[];
}

type Stored = StoredPackage & { refused: RefusedDownload[] };

const statusOf = (version: string, state: VersionState): VersionStatus => ({
  version,
  ...describeState(state),
  notes: [],
});

async function storedProvider(upstream: Upstream, address: ProviderAddress): Promise<Stored> {
  const { releases, refused, deprecations } = await readMirroredProvider(upstream, address);
  const versions = Array.from(releases, ([version, { record, state }]): VersionStatus => {
    const { discovered, approval, signer, targets } = record;
    const kept = targets.some((target) => target.kept);
    return { ...statusOf(version, state), signer: isSigned(record) ? signer : undefined, discovered, kept, approval };
  });
  for (const { version, message, code } of refused)
    versions.push({ version, state: "refused", reason: message, code, notes: [] });
  return { versions, deprecations, refused: await readRefusedDownloads(upstream, address) };
}

async function storedModule(upstream: Upstream, address: ModuleAddress): Promise<Stored> {
  const module = await readMirroredModule(upstream, address);
  const versions = Array.from(module.versions, ([version, { entry, source, state, approval }]): VersionStatus => {
    const notes = source ? [`It is not kept. Clients fetch it from ${source.location}`] : [];
    const kept = entry?.kept !== undefined;
    return {
      ...statusOf(version, state),
      commit: source?.commit,
      discovered: entry?.discovered,
      kept,
      approval,
      notes,
    };
  });
  return { ...module, versions };
}

/** As its file has it, whatever the rules say. */
export async function readStoredPackage(upstream: Upstream, address: Address): Promise<StoredPackage> {
  const { versions, deprecations, refused } = await (address.kind === "provider"
    ? storedProvider(upstream, address)
    : storedModule(upstream, address));
  for (const { version, platform = "archive", message, retry_time } of refused) {
    const known = versions.find((status) => status.version === version);
    if (known) known.notes.push(`Its download (${platform}) was refused: ${message}`);
    else versions.push({ version, state: "refused", reason: message, next_attempt: retry_time, notes: [] });
  }
  const whyDeprecated = deprecationReasons(deprecations);
  for (const status of versions) if (status.state === "listed") status.deprecated = whyDeprecated(status.version);
  return { versions: versions.sort(newestFirst), deprecations };
}

/** The versions, with those that would be listed but for a rule shown as denied. */
export function underRules(upstream: Upstream, address: Address, { versions }: StoredPackage): VersionStatus[] {
  return versions.map((status) => {
    const reason = status.state === "listed" && upstream.whyDenied(address, status.version);
    return reason ? { ...status, state: "denied", reason, trust: undefined, deprecated: undefined } : status;
  });
}
