import type { ProviderAddress } from "../domain/address.ts";
import type { Keyring } from "../domain/keyring.ts";
import { isSigned } from "../domain/package-entry.ts";
import type { ProviderFile } from "../domain/package-file.ts";
import type { ProviderVersion } from "../domain/package-schema.ts";
import { packagePath } from "../domain/tree-paths.ts";
import { standingOf } from "../domain/trust.ts";
import { canonicalVersion } from "../domain/version.ts";
import type { Ports } from "../ports/ports.ts";

/**
 * The keyring that judges an upload. A retirement does not stop a version that is published already, since the upload
 * can only repeat its content. It does stop a key from taking another signer's place.
 */
export async function keyringForUpload(
  { remembered }: Pick<Ports, "remembered">,
  { address, version }: { address: ProviderAddress; version: string },
  file: ProviderFile | undefined,
  keyring: Keyring,
): Promise<Keyring> {
  if (!keyring.keys.some(({ retired }) => retired)) return keyring;
  const records = await remembered.of([packagePath(address)], { withEntries: true });
  const earlier =
    file?.versions.find((entry) => canonicalVersion(entry.version) === version) ??
    (records.find((record) => record.version === version)?.entry as ProviderVersion | undefined);
  const trust = { keyring, hasSignedVersion: false, policy: "as-is" } as const;
  if (!earlier || standingOf(earlier, trust).kind === "withdrawn") return keyring;
  const keys = keyring.keys.map((key) =>
    !isSigned(earlier) || earlier.signer === key.fingerprint ? { ...key, retired: false } : key,
  );
  return { ...keyring, keys };
}
