import { isUnlisted, stateOf } from "../catalog/version-state.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { aliasTarget } from "../domain/aliases.ts";
import { bannedVersions } from "../domain/blacklist.ts";
import { RegistryError } from "../domain/errors.ts";
import {
  keptHash,
  type PackageFile,
  type PackageVersion,
  readModuleFile,
  readProviderFile,
} from "../domain/package-file.ts";
import { claimVersion, type Publication, requireAddressable } from "../domain/publication.ts";
import { Refusal } from "../domain/refusal.ts";
import { failed } from "../domain/steps.ts";
import type { Ports } from "../ports/ports.ts";
import type { Settings } from "../ports/tree-index.ts";
import { editPackage } from "../tree/edit-tree.ts";
import { readSettings } from "../tree/read-tree.ts";

export interface PublishRequest<A extends Address = Address> {
  address: A;
  /** Canonical. */
  version: string;
  actor: string;
  /** Where people find the code. */
  source?: string;
}

/** Refuses what would never be listed, before anything is read. */
export async function requirePublishable(ports: Ports, { address, version }: PublishRequest): Promise<Settings> {
  requireAddressable(address);
  const settings = await readSettings(ports.tree);
  const name = formatAddress(address);
  const target = address.kind === "provider" ? aliasTarget(address, settings.aliases) : address;
  if (target !== address) {
    throw new RegistryError("conflict", `${name} is an alias of ${formatAddress(target)}. Publish to that.`);
  }
  const state = stateOf({ version }, bannedVersions(settings.blacklist, address));
  if (!isUnlisted(state)) return settings;
  throw new RegistryError("conflict", `${name} ${version} is ${state.kind}: ${state.reason} Publish a new version.`);
}

export async function hasEveryFile({ blobs }: Ports, entry: PackageVersion): Promise<boolean> {
  const references =
    "targets" in entry
      ? [entry.kept_shasums, entry.kept_signature, ...entry.targets.map(({ kept }) => kept)]
      : [entry.kept];
  for (const reference of references) {
    if (reference && (await blobs.sizeOf(keptHash(reference))) === undefined) return false;
  }
  return true;
}

/**
 * Lists a version whose files are kept. Of two uploads that race, the second meets the first here.
 * The same content takes the place of an entry whose files the state has lost.
 */
export async function recordVersion<V extends PackageVersion>(
  ports: Ports,
  { address, version, actor, source }: PublishRequest,
  entry: V,
  hasSameContent: (other: V) => boolean,
): Promise<Publication["outcome"]> {
  const changes = await editPackage(ports, address, { actor, create: true }, (edit) => {
    if (edit.changes.some(({ action }) => action === "package-added")) edit.setHeader({ published: true });
    const file = (address.kind === "provider" ? readProviderFile : readModuleFile)(edit.json) as PackageFile<V>;
    const existing = claimVersion(address, file, version, hasSameContent);
    if (existing) {
      const { version: spelling, discovered } = existing;
      return edit.amendVersion(spelling, { ...entry, version: spelling, discovered });
    }
    edit.addVersion(entry);
    if (source) edit.setHeader({ source });
    if ("signer" in entry && entry.signer !== "none") edit.setHeader({ allow_unsigned: undefined });
  });
  return changes.some(({ action }) => action === "version-added") ? "published" : "unchanged";
}

/** The answer to an upload that was refused. Any other error is thrown again. */
export function refusedPublication(error: unknown): Publication {
  if (!(error instanceof Refusal)) throw error;
  return { outcome: "refused", steps: [failed(error.step, error.message)] };
}
