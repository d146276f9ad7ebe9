import { textIn } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { type Countersigner, generateSigningKey, openCountersigner } from "../domain/pgp/countersigning.ts";
import type { Ports } from "../ports/ports.ts";
import type { SigningKeyFile } from "../ports/signing-key-file.ts";
import { recordChanges } from "../tree/edit-tree.ts";

const ATTEMPTS = 5;

/** Undefined if the key cannot countersign. */
export function usableCountersigner(key: string | Uint8Array): Promise<Countersigner | undefined> {
  return openCountersigner(typeof key === "string" ? key : (textIn(key) ?? "")).catch((error: unknown) => {
    if (error instanceof RegistryError) return undefined;
    throw error;
  });
}

/**
 * Opens the registry's own key. It is made on first use, and made anew when it is damaged: clients get the public key
 * with each download, and lock files hold none. Of two processes that race, one key wins.
 */
export async function ownCountersigner(
  ports: Pick<Ports, "auditLog" | "clock" | "log">,
  file: SigningKeyFile,
): Promise<Countersigner> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const stored = await file.read();
    const countersigner = stored && (await usableCountersigner(stored.bytes));
    if (countersigner) return countersigner;
    const armoredKey = await generateSigningKey();
    const made = await openCountersigner(armoredKey);
    if (!(await file.write(armoredKey, stored))) continue;
    if (stored) {
      const detail = `The registry's signing key was damaged. It was set aside, and the new key ${made.keyId} countersigns.`;
      ports.log.warn(detail);
      await recordChanges(ports, "verify", "signing-key.asc", [{ action: "signing-key-replaced", detail }]);
    }
    return made;
  }
  throw new RegistryError(
    "conflict",
    "The registry's signing key cannot be stored. Check signing-key.asc in its state.",
  );
}
