import type { ProviderAddress } from "../domain/address.ts";
import type { Keyring } from "../domain/keyring.ts";
import { isSigned } from "../domain/package-entry.ts";
import type { ProviderFile } from "../domain/package-file.ts";
import type { ProviderVersion } from "../domain/package-schema.ts";
import { arrivalOf } from "../domain/publication.ts";
import { wasSigned } from "../domain/remembered.ts";
import { packagePath } from "../domain/tree-paths.ts";
import { requiresSignature } from "../domain/trust.ts";
import type { Ports } from "../ports/ports.ts";

/** `requiresSignature`, counting the signed versions that the state remembers and an older tree lacks. */
export async function mustBeSigned(
  { remembered }: Pick<Ports, "remembered">,
  address: ProviderAddress,
  file: ProviderFile | undefined,
  keyring: Keyring,
): Promise<boolean> {
  if (file && requiresSignature(file, keyring)) return true;
  const known = await remembered.of([packagePath(address)], { withEntries: true });
  const signed = known.filter((one) => !one.isDismissed && wasSigned(one));
  const allowedAt = Date.parse(file?.allow_unsigned?.utc_time ?? "");
  const hasEnded = signed.some(
    ({ entry }) => entry && isSigned(entry) && arrivalOf(entry as ProviderVersion) > allowedAt,
  );
  const allow_unsigned = hasEnded ? undefined : file?.allow_unsigned;
  return requiresSignature({ hasSignedVersion: signed.length > 0, allow_unsigned }, keyring);
}
