import { type Address, formatAddress, type ProviderAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { keptFilesOf } from "../domain/kept-files.ts";
import { hasKeyInUse } from "../domain/keyring.ts";
import type { PackageEdit } from "../domain/package-edit.ts";
import { isUploaded, isWithdrawnByPerson } from "../domain/package-entry.ts";
import type { PackageFile } from "../domain/package-file.ts";
import type { PackageVersion, Withdrawal } from "../domain/package-schema.ts";
import { dismissed } from "../domain/remembered.ts";
import { isoTime } from "../domain/time.ts";
import { requireNotDeleted } from "../domain/tombstone.ts";
import { packagePath } from "../domain/tree-paths.ts";
import { canonicalVersion, distinctVersions } from "../domain/version.ts";
import { isEntryLost } from "../domain/version-losses.ts";
import type { Ports } from "../ports/ports.ts";
import { type EditPorts, editPackage } from "../tree/edit-tree.ts";
import { readKeyring } from "../tree/keys-in-force.ts";
import { changeFile, eventOf, readForChange } from "../tree/logged-change.ts";
import { compareWithState } from "../tree/losses.ts";
import { readSettings } from "../tree/read-tree.ts";
import { checkStoredFiles } from "../verify/staging.ts";
import { unknownPackage, unknownVersion } from "./catalog.ts";

export interface Decision {
  actor: string;
  reason: string;
}

/** A version's entries, one for each spelling. */
export function entriesOf(file: PackageFile | undefined, address: Address, version: string): PackageVersion[] {
  if (!file) throw unknownPackage(address);
  const entries = file.versions.filter((entry) => canonicalVersion(entry.version) === version);
  if (entries.length === 0) throw unknownVersion(address, version, "`status` shows the versions there are.");
  return entries;
}

function whyNotReinstated({ reason, by }: Withdrawal): string {
  const remedy =
    by === "verify"
      ? "It comes back with its files: see `verify --repair`."
      : "`reindex` lists it again if its repository now has files that pass the gate.";
  return `was withdrawn by the registry, and not with \`withdraw\`. ${reason} ${remedy}`;
}

/** A package in any tree. */
interface EditablePackage {
  name: string;
  address: Address;
  read(): Promise<PackageFile>;
  edit(change: (edit: PackageEdit) => void): Promise<unknown>;
}

/**
 * Undoes `withdraw`, with the content that is on record. Returns whether its origin is to be checked, for lack of a whole
 * copy in `blobs`, or undefined if it was not withdrawn. A mirror checks its own files, and so gives no `blobs`.
 */
export async function reinstateVersion(
  found: EditablePackage,
  blobs: Ports["blobs"] | undefined,
  version: string,
  reason: string,
): Promise<{ needsCheck: boolean } | undefined> {
  const refusal = (why: string): RegistryError => new RegistryError("conflict", `${found.name} ${version} ${why}`);
  const file = await found.read();
  const entries = entriesOf(file, found.address, version);
  requireNotDeleted(found.name, entries, version);
  const entry = entries.find(isWithdrawnByPerson);
  if (!entry) {
    const withdrawal = distinctVersions(entries).get(version)?.withdrawn;
    if (withdrawal) throw refusal(whyNotReinstated(withdrawal));
    return undefined;
  }
  const needed = keptFilesOf(entry).filter(({ isSpare }) => !isSpare);
  const needsCheck = blobs !== undefined && !(needed.length > 0 && (await checkStoredFiles(blobs, needed)));
  if (needsCheck && isUploaded(entry)) {
    const remedy = "Restore them from a backup or publish the same content again, and then reinstate it.";
    throw refusal(`stays withdrawn, since its uploaded files are damaged or missing. ${remedy}`);
  }
  await found.edit((edit) => edit.reinstate(version, reason));
  return { needsCheck };
}

/** Lets a provider that used to sign publish unsigned releases, until it signs one again. */
export async function allowUnsigned(
  ports: EditPorts,
  address: ProviderAddress,
  { actor, reason }: Decision,
): Promise<void> {
  const keyring = await readKeyring(ports, address, (await readSettings(ports.tree)).aliases);
  if (hasKeyInUse(keyring)) {
    throw new RegistryError(
      "conflict",
      "A key that may sign still applies to this provider, so its releases must be signed. Retire that key first.",
    );
  }
  await editPackage(ports, address, { actor }, (edit) => {
    edit.setHeader({ allow_unsigned: { reason, utc_time: isoTime(ports.clock.now()) } });
    edit.record({ action: "unsigned-allowed", detail: reason });
  });
}

/** Stops reporting a package's missing versions, and returns them. Their numbers still take no other content. */
export async function forgetMissing(
  ports: EditPorts,
  address: Address,
  { actor, reason }: Decision,
): Promise<string[]> {
  const path = packagePath(address);
  const content = await readForChange(ports, path);
  const { losses, remembered } = await compareWithState(ports, path, content?.bytes);
  const versions = new Set(losses.filter(isEntryLost).map(({ version }) => version));
  if (versions.size === 0) return [];
  const isMade = await changeFile(ports, {
    path,
    bytes: content?.bytes,
    events: [...versions].map((version) =>
      eventOf(ports.clock, actor, formatAddress(address), { action: "version-forgotten", version, detail: reason }),
    ),
    remembered: dismissed(remembered.filter(({ version }) => versions.has(version))),
    // The same bytes again, so that the file is indexed afresh.
    write: async () => !content || ports.tree.write(path, content.bytes, content.stamp),
  });
  return isMade ? [...versions] : forgetMissing(ports, address, { actor, reason });
}
