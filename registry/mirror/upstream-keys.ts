import type { ProviderAddress } from "../domain/address.ts";
import { decodeText, encodeText } from "../domain/bytes.ts";
import { messageOf } from "../domain/errors.ts";
import { type KeyFacts, type Keyring, keyringFor } from "../domain/keyring.ts";
import { LIMITS } from "../domain/limits.ts";
import { readKeyFacts } from "../domain/pgp/public-keys.ts";
import { Refusal } from "../domain/refusal.ts";
import { keyFolder } from "../domain/tree-paths.ts";
import type { Tree } from "../ports/tree.ts";
import { readNamespace, readOwnerKeys } from "../tree/read-tree.ts";

/** One unreadable key does not spoil the others, but a release whose keys all are is not an unsigned one. */
export async function readOfferedKeys(armors: readonly string[]): Promise<KeyFacts[]> {
  const results = await Promise.allSettled(
    armors.slice(0, LIMITS.keysPerFile).map((armor) => readKeyFacts(encodeText(armor))),
  );
  const keys = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
  const [first] = results;
  if (keys.length > 0 || first?.status !== "rejected") return keys;
  throw new Refusal("unusable-key", `The key that comes with the release cannot be read: ${messageOf(first.reason)}`);
}

/** The offered keys with those stored already, so that a revocation that was once seen, or made here, stands. */
export async function keyringWith(tree: Tree, address: ProviderAddress, offered: KeyFacts[]): Promise<Keyring> {
  const { files } = await readOwnerKeys(tree, address.namespace);
  const decisions = (await readNamespace(tree, address.namespace)).keys ?? [];
  const added = offered.length > 0 ? [{ path: "", provider: address.name, keys: offered }] : [];
  return keyringFor({ files: [...files, ...added], decisions }, address.name);
}

/** Adds a key to an upstream's tree, or merges it into the copy there. */
export async function storeUpstreamKey(tree: Tree, { namespace, name }: ProviderAddress, key: KeyFacts): Promise<void> {
  const path = `${keyFolder(namespace, name)}${key.fingerprint.toLowerCase()}.asc`;
  for (;;) {
    const stored = await tree.read(path);
    const before = stored ? decodeText(stored.bytes, path) : "";
    if (before === key.armor) return;
    const [merged = key] = await readKeyFacts(encodeText(`${before}\n${key.armor}`)).catch(() => []);
    if (merged.armor === before || (await tree.write(path, encodeText(merged.armor), stored?.stamp))) return;
  }
}
