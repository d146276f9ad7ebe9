import type { ProviderAddress } from "../domain/address.ts";
import { aliasTarget, ownerOf } from "../domain/aliases.ts";
import { type Bans, bannedVersions } from "../domain/blacklist.ts";
import { deprecationWarnings, isWholeDeprecated } from "../domain/deprecation.ts";
import { hasKeyFiles, type Keyring, keyringFor } from "../domain/keyring.ts";
import type { Deprecation } from "../domain/package-schema.ts";
import { repositoryUrl } from "../domain/repository.ts";
import type { ServedStanding } from "../domain/trust.ts";
import { nameVersions } from "../domain/version.ts";
import type { Catalog } from "../ports/partition.ts";
import type { IndexedProvider, IndexedVersion, IndexReader } from "../ports/tree-index.ts";
import { missingPackage } from "./catalog.ts";
import {
  approvalFor,
  isUnlisted,
  reviewWarnings,
  stateOf,
  type Unlisted,
  unlistedNotices,
  withdrawalWarnings,
} from "./version-state.ts";

export interface ResolvedProvider {
  /** The provider that answers for the address that was asked for. */
  target: ProviderAddress;
  keyring: Keyring;
  /** Those of both addresses. */
  bans: Bans;
}

export interface ProviderListing {
  target: ProviderAddress;
  source: string;
  sourceKind?: string;
  isReplaced?: boolean;
  isUploaded?: boolean;
  builds: IndexedProvider["builds"];
  versions: { entry: IndexedVersion; version: string; standing: ServedStanding }[];
  unlisted: { entry: IndexedVersion; version: string; state: Unlisted }[];
  warnings: string[];
  deprecations?: Deprecation[];
  /** Whether its own file carries one about the whole package. */
  hasWarning: boolean;
  /** What tofu and terraform are told beside the warnings. */
  notices: string[];
}

export async function resolveProvider(
  index: Pick<IndexReader, "settings" | "ownerKeys">,
  address: ProviderAddress,
): Promise<ResolvedProvider> {
  const { aliases, blacklist } = await index.settings();
  const target = aliasTarget(address, aliases);
  const keyring = keyringFor(await index.ownerKeys(ownerOf(target.namespace, aliases)), target.name);
  const [asked, answering] = [bannedVersions(blacklist, address), bannedVersions(blacklist, target)];
  return { target, keyring, bans: asked === answering ? asked : { ...answering, ...asked } };
}

function countersignatureWarning(versions: ProviderListing["versions"], keyring: Keyring): string[] {
  const countersigned = versions.filter(({ standing }) => standing.kind === "countersigned");
  if (countersigned.length === 0) return [];
  const all = countersigned.length === versions.length && !hasKeyFiles(keyring);
  const which = all
    ? "this provider"
    : `${countersigned.length === 1 ? "version" : "versions"} ${nameVersions(countersigned.map(({ version }) => version))}`;
  return [`No author key is registered for ${which}: the checksums are attested by this registry, not by the author.`];
}

/** A version whose key cannot be read counts as withdrawn, which does not name the cause. */
function keyNotices({ unreadable: [file] }: Keyring, unlisted: ProviderListing["unlisted"]): string[] {
  const mayBeCause = unlisted.some(({ entry, state }) => state.kind === "withdrawn" && !entry.withdrawn);
  return file && mayBeCause ? [`The key file ${file.path} cannot be used. ${file.reason}`] : [];
}

/** The versions of a provider that install. */
export async function listProvider(catalog: Catalog, address: ProviderAddress): Promise<ProviderListing> {
  const { target, keyring, bans } = await resolveProvider(catalog.index, address);
  const provider = await catalog.index.provider(target);
  if (!provider) throw await missingPackage(catalog, address, target);

  const { hasSignedVersion, first_key_time, keyless_time } = provider;
  const context = { keyring, hasSignedVersion, first_key_time, keyless_time, policy: catalog.policy };
  const versions: ProviderListing["versions"] = [];
  const unlisted: ProviderListing["unlisted"] = [];
  for (const entry of provider.versions) {
    const { version, discovered, signer, signer_subkey, needs_countersignature, withdrawn } = entry;
    const protocols = provider.builds[entry.build]?.protocols ?? [];
    const approval = approvalFor(catalog, entry.approval);
    const state = stateOf(
      { version, discovered, protocols, signer, signer_subkey, needs_countersignature, approval, withdrawn },
      bans,
      context,
    );
    if (isUnlisted(state)) unlisted.push({ entry, version, state });
    else versions.push({ entry, version, standing: state });
  }
  return {
    target,
    source: repositoryUrl(target, provider.repository, (await catalog.index.settings()).aliases),
    sourceKind: provider.repositoryKind,
    isReplaced: provider.isReplaced,
    isUploaded: provider.isUploaded,
    builds: provider.builds,
    versions,
    unlisted,
    warnings: [
      ...provider.warnings,
      ...deprecationWarnings("provider", provider.deprecations, versions),
      ...countersignatureWarning(versions, keyring),
      ...withdrawalWarnings(unlisted),
      ...(catalog.servesPending ? reviewWarnings(versions.map(({ entry }) => entry)) : []),
    ],
    deprecations: provider.deprecations,
    hasWarning: provider.warnings.length > 0 || isWholeDeprecated(provider.deprecations),
    notices: [...unlistedNotices(unlisted, provider.invalid, versions.length), ...keyNotices(keyring, unlisted)],
  };
}
