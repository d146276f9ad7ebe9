// Whatever decides by keys reads them here, with the revocations and retirements that the tree has lost.
import type { Name, ProviderAddress } from "../domain/address.ts";
import { type Aliases, ownerOf } from "../domain/aliases.ts";
import { type Keyring, keyringFor, type OwnerKeys } from "../domain/keyring.ts";
import type { Ports } from "../ports/ports.ts";
import { type LossPorts, servedTree } from "./losses.ts";
import { readOwnerKeys } from "./read-tree.ts";

export function keysInForce(ports: LossPorts & Pick<Ports, "tree">, owner: Name): Promise<OwnerKeys> {
  return readOwnerKeys(servedTree(ports), owner);
}

export async function readKeyring(
  ports: LossPorts & Pick<Ports, "tree">,
  address: ProviderAddress,
  aliases: Aliases,
): Promise<Keyring> {
  return keyringFor(await keysInForce(ports, ownerOf(address.namespace, aliases)), address.name);
}
