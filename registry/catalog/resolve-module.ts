import type { ModuleAddress } from "../domain/address.ts";
import { type Bans, bannedVersions } from "../domain/blacklist.ts";
import { deprecationWarnings, isWholeDeprecated } from "../domain/deprecation.ts";
import { quoted } from "../domain/errors.ts";
import { tagOf } from "../domain/monorepo.ts";
import { isUploaded } from "../domain/package-entry.ts";
import type { Deprecation, ModuleVersion } from "../domain/package-schema.ts";
import { lostUpload } from "../domain/publication.ts";
import { repositoryUrl } from "../domain/repository.ts";
import { asciiLocation } from "../domain/urls.ts";
import { canonicalVersion, distinctVersions, withoutV } from "../domain/version.ts";
import type { Catalog } from "../ports/partition.ts";
import type { IndexedModule } from "../ports/tree-index.ts";
import { keptFileUrl, missingPackage, unknownVersion } from "./catalog.ts";
import {
  approvalFor,
  isUnlisted,
  reviewWarnings,
  stateOf,
  unlistedNotices,
  type VersionState,
  whyUnlisted,
  withdrawalWarnings,
} from "./version-state.ts";

export interface ModuleListing {
  source: string;
  /** With canonical spellings. */
  versions: { version: string; discovered?: string }[];
  warnings: string[];
  /** Why versions are not listed, for tofu and terraform, which print no warning about a module. */
  notices?: string[];
}

interface OwnModuleListing extends ModuleListing {
  sourceKind?: string;
  isReplaced?: boolean;
  isUploaded?: boolean;
  deprecations?: Deprecation[];
  hasWarning: boolean;
  /** Of every version, listed or not. */
  states: { entry: ModuleVersion; version: string; state: VersionState }[];
}

interface FoundModule {
  module: IndexedModule;
  source: string;
  bans: Bans;
}

async function findModule(catalog: Catalog, address: ModuleAddress): Promise<FoundModule> {
  const { index } = catalog;
  const module = await index.module(address);
  if (!module) throw await missingPackage(catalog, address);
  const { aliases, blacklist } = await index.settings();
  return {
    module,
    source: repositoryUrl(address, module.repository, aliases),
    bans: bannedVersions(blacklist, address),
  };
}

function stateIn(catalog: Catalog, version: string, { approval, withdrawn }: ModuleVersion, bans: Bans): VersionState {
  return stateOf({ version, approval: approvalFor(catalog, approval), withdrawn }, bans);
}

export async function listModule(catalog: Catalog, address: ModuleAddress): Promise<OwnModuleListing> {
  const { module, source, bans } = await findModule(catalog, address);
  const versions: ModuleListing["versions"] = [];
  const states: OwnModuleListing["states"] = [];
  for (const [version, entry] of distinctVersions(module.versions)) {
    const state = stateIn(catalog, version, entry, bans);
    states.push({ entry, version, state });
    if (!isUnlisted(state)) versions.push({ version, discovered: entry.discovered });
  }
  const { deprecations } = module;
  const told = [
    ...deprecationWarnings("module", deprecations, versions),
    ...withdrawalWarnings(states),
    ...(catalog.servesPending
      ? reviewWarnings(states.flatMap(({ entry, state }) => (isUnlisted(state) ? [] : entry)))
      : []),
  ];
  return {
    source,
    sourceKind: module.repositoryKind,
    isReplaced: module.isReplaced,
    isUploaded: module.isUploaded,
    versions,
    states,
    deprecations,
    warnings: [...module.warnings, ...told],
    notices: [...told, ...unlistedNotices(states, module.invalid, versions.length)],
    hasWarning: module.warnings.length > 0 || isWholeDeprecated(deprecations),
  };
}

function entryFor(versions: readonly ModuleVersion[], spelling: string, version: string): ModuleVersion | undefined {
  const spellings = versions.filter((entry) => canonicalVersion(entry.version) === version);
  // Tags `1.0` and `1.0.0` may differ. Whoever asks for the short one by name gets it.
  const exact = spellings.findLast((entry) => !entry.withdrawn && withoutV(entry.version) === withoutV(spelling));
  return exact ?? distinctVersions(spellings).get(version);
}

/** Where a client fetches one version of a module, as a go-getter address. */
export async function moduleLocation(catalog: Catalog, address: ModuleAddress, spelling: string): Promise<string> {
  const { module, source, bans } = await findModule(catalog, address);
  const version = canonicalVersion(spelling);
  const entry = version === undefined ? undefined : entryFor(module.versions, spelling, version);
  if (version === undefined || !entry) throw unknownVersion(address, version ?? quoted(spelling));
  const state = stateIn(catalog, version, entry, bans);
  if (isUnlisted(state)) throw unknownVersion(address, version, whyUnlisted(state));
  const kept = !entry.prefer_git && (await keptFileUrl(catalog, entry.kept, `${address.name}.tar.gz`));
  // Unless the location names the archive's wrapper folder, clients silently get an empty module.
  if (kept) return entry.kept_root ? `${kept}//${entry.kept_root}` : kept;
  if (isUploaded(entry)) throw lostUpload(address, version);
  catalog.wish?.(address, version);
  const folder = entry.directory ? `//${entry.directory}` : "";
  return asciiLocation(`git::${source}${folder}?ref=${encodeURIComponent(entry.commit ?? tagOf(entry))}`);
}
