import { permits } from "../auth/permissions.ts";
import { isUnlisted, stateOf } from "../catalog/version-state.ts";
import type { Address } from "../domain/address.ts";
import { type Bans, bannedVersions } from "../domain/blacklist.ts";
import { keptHash } from "../domain/kept-files.ts";
import { EMPTY_KEYRING } from "../domain/keyring.ts";
import { isSigned, platformOf } from "../domain/package-entry.ts";
import type { ProviderFile } from "../domain/package-file.ts";
import type { PackageVersion } from "../domain/package-schema.ts";
import {
  type Consent,
  type HeldVersion,
  type Holdings,
  requireTakesUploads,
  takesDates,
} from "../domain/publication.ts";
import type { TrustContext } from "../domain/trust.ts";
import { distinctVersions } from "../domain/version.ts";
import { readKeyring } from "../tree/keys-in-force.ts";
import { servedTree } from "../tree/losses.ts";
import { needsApproval, readPackage } from "../tree/read-tree.ts";
import { mustBeSigned } from "../tree/signing-history.ts";
import type { Uploader } from "./begin-upload.ts";
import { requireConsent } from "./first-upload.ts";
import { requireOwnAddress } from "./record-version.ts";

function heldState(entry: PackageVersion, bans: Bans, trust: TrustContext): Pick<HeldVersion, "state" | "reason"> {
  const state = "targets" in entry ? stateOf(entry, bans, trust) : stateOf(entry, bans);
  if (!isUnlisted(state)) return { state: "listed" };
  if (state.kind === "pending") return { state: "pending" };
  // Without a withdrawal of its own, it has lost its key.
  const isRepairable = state.kind === "withdrawn" && (!entry.withdrawn || entry.withdrawn.by === "verify");
  return { state: isRepairable ? "repairable" : "unlisted", reason: `It is ${state.kind} here: ${state.reason}` };
}

function heldContent(entry: PackageVersion): Partial<HeldVersion> {
  if (!("targets" in entry))
    return { content: entry.uploaded_content && keptHash(entry.uploaded_content), commit: entry.commit?.toLowerCase() };
  const zips = entry.targets.map((target) => [platformOf(target), target.shasum.toLowerCase()]);
  return { zips: Object.fromEntries(zips), signed: isSigned(entry) };
}

/** What a publisher of many versions needs to know first. It refuses a package as any upload to it would be refused. */
export async function holdingsOf(uploader: Uploader, address: Address, consent: Consent): Promise<Holdings> {
  const { partition, principal, wouldHide } = uploader;
  const { ports } = partition;
  const { aliases, blacklist } = await requireOwnAddress(ports, address);
  await requireConsent(partition, address, consent, wouldHide);
  const file = await readPackage(ports.tree, address);
  requireTakesUploads(address, file);
  const isProvider = address.kind === "provider";
  const keyring = isProvider ? await readKeyring(ports, address, aliases) : EMPTY_KEYRING;
  const trust = { keyring, hasSignedVersion: file?.hasSignedVersion ?? false, policy: "countersign" } as const;
  const [bans, isAdmin] = [bannedVersions(blacklist, address), permits(principal, "admin", address.namespace)];
  return {
    private: ports.isPrivate === true,
    is_admin: isAdmin,
    takes_dates: takesDates(isAdmin, file, ports.clock.now()),
    keys: keyring.keys.map(({ fingerprint, revoked, retired }) => ({
      fingerprint,
      state: revoked ? "revoked" : retired ? "retired" : "active",
    })),
    needs_signature: isProvider && (await mustBeSigned(ports, address, file as ProviderFile | undefined, keyring)),
    needs_approval: await needsApproval(servedTree(ports), address.namespace),
    versions: [...distinctVersions(file?.versions ?? [])].map(([version, entry]) => ({
      version,
      ...heldState({ ...entry, version }, bans, trust),
      ...heldContent(entry),
      imported: entry.imported,
    })),
  };
}
