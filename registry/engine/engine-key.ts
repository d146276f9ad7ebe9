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
import { pinnedKey, readEngine } from "./admit-engine.ts";
import { OPENTOFU_FINGERPRINT } from "./release-names.ts";

const OPENTOFU_KEY_URL = "https://get.opentofu.org/opentofu.asc";

/** The key with the pinned fingerprint. Where it is found does not matter, so the nearest copy is taken. */
export async function findEngineKey(
  { tree, store, remote }: { tree: Tree; store: EngineStore; remote: Remote },
  fingerprint: string,
): Promise<KeyFacts> {
  const registered = (await readOwnerKeys(tree, "opentofu" as Name)).files.flatMap(({ keys }) => keys);
  if (registered.some((key) => key.fingerprint === fingerprint)) return pinnedKey(registered, fingerprint);
  const held = (await readEngine(store)).keys[fingerprint];
  if (held) return pinnedKey(await readKeyFacts(encodeText(held)), fingerprint);
  if (fingerprint === OPENTOFU_FINGERPRINT) {
    return pinnedKey(await readKeyFacts(await remote.bytes(OPENTOFU_KEY_URL, LIMITS.keyBytes)), fingerprint);
  }
  throw new RegistryError(
    "not-found",
    `No key with the fingerprint ${fingerprint} is known. Give it with --engine-key.`,
  );
}
