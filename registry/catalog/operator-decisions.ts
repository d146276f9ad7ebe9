import { type Address, formatAddress, type ProviderAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { keptFilesOf } from "../domain/kept-files.ts";
import { hasKeyInUse } from "../domain/keyring.ts";
import { isUploaded, isWithdrawnByPerson, type PackageVersion, type Withdrawal } from "../domain/package-file.ts";
import { isoTime } from "../domain/time.ts";
import { canonicalVersion, distinctVersions } from "../domain/version.ts";
import type { Ports } from "../ports/ports.ts";
import { type EditPorts, editPackage } from "../tree/edit-tree.ts";
import { readKeyring, readPackage, readSettings } from "../tree/read-tree.ts";
import { checkFiles } from "../verify/staging.ts";
import { unknownPackage, unknownVersion } from "./catalog.ts";

export interface Decision {
  actor: string;
  reason: string;
}

/** A version's entries, one for each spelling. */
async function entriesOf({ tree }: EditPorts, address: Address, version: string): Promise<PackageVersion[]> {
  const file = await readPackage(tree, address);
  if (!file) throw unknownPackage(address);
  const entries = file.versions.filter((entry) => canonicalVersion(entry.version) === version);
  if (entries.length === 0) throw unknownVersion(address, version, "`status` shows the versions there are.");
  return entries;
}

/** Takes one version back, in every spelling. Its record stays, so that no crawl lists it again. */
export async function withdrawVersion(
  ports: EditPorts,
  address: Address,
  version: string,
  { actor, reason }: Decision,
): Promise<void> {
  const entries = await entriesOf(ports, address, version);
  const withdrawal = { reason, utc_time: isoTime(ports.clock.now()), by: "operator" };
  await editPackage(ports, address, { actor }, (edit) => {
    for (const entry of entries) edit.withdraw(entry.version, withdrawal);
  });
}

function whyNotReinstated({ reason, by }: Withdrawal): string {
  const remedy =
    by === "verify"
      ? "It comes back with its files: see `verify --repair`."
      : "`reindex` lists it again if its repository now has files that pass the gate.";
  return `was withdrawn by the registry, and not with \`withdraw\`. ${reason} ${remedy}`;
}

/**
 * Undoes `withdraw`, with the content that is on record. Returns whether the registry holds all of its files, or
 * undefined if it was not withdrawn.
 */
export async function reinstateVersion(
  ports: EditPorts & Pick<Ports, "blobs">,
  address: Address,
  version: string,
  { actor, reason }: Decision,
): Promise<{ isKept: boolean } | undefined> {
  const refusal = (why: string): RegistryError =>
    new RegistryError("conflict", `${formatAddress(address)} ${version} ${why}`);
  const entries = await entriesOf(ports, address, version);
  const entry = entries.find(isWithdrawnByPerson);
  if (!entry) {
    const withdrawal = distinctVersions(entries).get(version)?.withdrawn;
    if (withdrawal) throw refusal(whyNotReinstated(withdrawal));
    return undefined;
  }
  const needed = keptFilesOf(entry).filter(({ isSpare }) => !isSpare);
  const isKept = needed.length > 0 && (await checkFiles(ports.blobs, needed));
  if (!isKept && isUploaded(entry)) {
    const remedy = "Restore them from a backup or publish the same content again, and then reinstate it.";
    throw refusal(`stays withdrawn, since its uploaded files are damaged or missing. ${remedy}`);
  }
  await editPackage(ports, address, { actor }, (edit) => edit.reinstate(version, reason));
  return { isKept };
}

/** Lets a provider that used to sign publish unsigned releases, until it signs one again. */
export async function allowUnsigned(
  ports: EditPorts,
  address: ProviderAddress,
  { actor, reason }: Decision,
): Promise<void> {
  const keyring = await readKeyring(ports.tree, address, (await readSettings(ports.tree)).aliases);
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
