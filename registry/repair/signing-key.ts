import { encodeText, textIn } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { type Countersigner, generateSigningKey, openCountersigner } from "../domain/pgp/countersigning.ts";
import { STATE_TREE } from "../ports/outbox.ts";
import type { SigningKeyFile } from "../ports/signing-key-file.ts";
import { type ChangePorts, changeFile, eventOf, readForChange } from "../tree/logged-change.ts";

const ATTEMPTS = 5;
const NAME = "signing-key.asc";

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
export async function ownCountersigner(ports: Omit<ChangePorts, "tree">, file: SigningKeyFile): Promise<Countersigner> {
  const inState = { ...ports, tree: { read: () => file.read() }, treeName: STATE_TREE };
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    // Logs a replacement that was interrupted. A full disk must not keep a good key from use.
    await readForChange(inState, NAME).catch(() => undefined);
    const stored = await file.read();
    const countersigner = stored && (await usableCountersigner(stored.bytes));
    if (countersigner) return countersigner;
    const armoredKey = await generateSigningKey();
    const made = await openCountersigner(armoredKey);
    const detail = `The registry's signing key was damaged. It was set aside, and the new key ${made.keyId} countersigns.`;
    const events = stored ? [eventOf(ports.clock, "verify", NAME, { action: "signing-key-replaced", detail })] : [];
    const write = (): Promise<boolean> => file.write(armoredKey, stored);
    if (!(await changeFile(inState, { path: NAME, bytes: encodeText(armoredKey), events, write }))) continue;
    if (stored) ports.log.warn(detail);
    return made;
  }
  throw new RegistryError(
    "conflict",
    "The registry's signing key cannot be stored. Check signing-key.asc in its state.",
  );
}
