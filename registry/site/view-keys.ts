import type { View } from "../auth/partitions.ts";
import type { Address, Name } from "../domain/address.ts";
import { ownerOf } from "../domain/aliases.ts";
import { shows } from "../search/visible-packages.ts";
import type { ShownKey } from "../status/key-table.tsx";
import { listKeys } from "../status/list-keys.ts";

/** A namespace's keys. Whoever may read only some of its packages sees those that apply to their providers. */
export async function keysShown(view: View, namespace: Name, packages: readonly Address[]): Promise<ShownKey[]> {
  const isWhole = shows(view, namespace);
  const providers = packages.flatMap(({ kind, name }) => (kind === "provider" ? name : []));
  if (!isWhole && providers.length === 0) return [];
  const { index } = view.partition.catalog();
  const owner = ownerOf(namespace, (await index.settings()).aliases);
  const stored = await index.ownerKeys(owner);
  const files = stored.files.filter(({ provider }) => isWhole || !provider || providers.includes(provider));
  const now = view.partition.ports.clock.now();
  return listKeys({ ...stored, files }, { owner }, now, (provider) => providers.includes(provider)).map((key) => {
    const file = files.find(({ path }) => path === key.path);
    return { ...key, armor: file?.keys.find(({ fingerprint }) => fingerprint === key.fingerprint)?.armor };
  });
}
