import type { Name } from "../domain/address.ts";
import { encodeText } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import type { KeyFacts } from "../domain/keyring.ts";
import { LIMITS } from "../domain/limits.ts";
import { readKeyFacts } from "../domain/pgp/public-keys.ts";
import type { Remote } from "../net/remote.ts";
import type { EngineStore } from "../ports/mirror-stores.ts";
import type { Tree } from "../ports/tree.ts";
import { readOwnerKeys } from "../tree/read-tree.ts";
import { readEngine } from "./admit-engine.ts";
import { OPENTOFU_FINGERPRINT } from "./release-names.ts";

const OPENTOFU_KEY_URL = "https://get.opentofu.org/opentofu.asc";

export function pinnedKey(keys: readonly KeyFacts[], fingerprint: string): KeyFacts {
  const key = keys.find((candidate) => candidate.fingerprint === fingerprint);
  if (key) return key;
  const found = keys.map((other) => other.fingerprint).join(", ") || "none";
  throw new RegistryError(
    "invalid-file",
    `The engine's key must have the fingerprint ${fingerprint} (found: ${found}). For builds of your own, pin their key with --engine-fingerprint.`,
  );
}

/** The key with the pinned fingerprint. Where it is found does not matter, so the nearest copy is taken. */
export async function findEngineKey(
  { tree, store, remote }: { tree: Tree; store: EngineStore; remote: Remote },
  fingerprint: string,
): Promise<KeyFacts> {
  const registered = (await readOwnerKeys(tree, "opentofu" as Name)).files.flatMap(({ keys }) => keys);
  if (registered.some((key) => key.fingerprint === fingerprint)) return pinnedKey(registered, fingerprint);
  const stored = (await readEngine(store)).keys[fingerprint];
  if (stored) return pinnedKey(await readKeyFacts(encodeText(stored)), fingerprint);
  if (fingerprint === OPENTOFU_FINGERPRINT) {
    return pinnedKey(await readKeyFacts(await remote.bytes(OPENTOFU_KEY_URL, LIMITS.keyBytes)), fingerprint);
  }
  throw new RegistryError(
    "not-found",
    `No key with the fingerprint ${fingerprint} is known. Give it with --engine-key.`,
  );
}
