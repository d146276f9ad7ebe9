import type { Address, ProviderAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { hasKeyInUse } from "../domain/keyring.ts";
import { isoTime } from "../domain/time.ts";
import { canonicalVersion } from "../domain/version.ts";
import { type EditPorts, editPackage } from "../tree/edit-tree.ts";
import { readKeyring, readPackage, readSettings } from "../tree/read-tree.ts";
import { unknownPackage, unknownVersion } from "./catalog.ts";

export interface Decision {
  actor: string;
  reason: string;
}

/** Takes one version back, in every spelling. Its record stays, so that no crawl lists it again. */
export async function withdrawVersion(
  ports: EditPorts,
  address: Address,
  version: string,
  { actor, reason }: Decision,
): Promise<void> {
  const file = await readPackage(ports.tree, address);
  if (!file) throw unknownPackage(address);
  const entries = file.versions.filter((entry) => canonicalVersion(entry.version) === version);
  if (entries.length === 0) throw unknownVersion(address, version, "`status` shows the versions there are.");
  const withdrawal = { reason, utc_time: isoTime(ports.clock.now()), by: "operator" };
  await editPackage(ports, address, { actor }, (edit) => {
    for (const entry of entries) edit.withdraw(entry.version, withdrawal);
  });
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
