import { type Address, formatAddress, type ProviderAddress } from "../domain/address.ts";
import type { Host } from "../domain/host.ts";

export const MIRROR_PATH = "/v1/mirror";

/** A registry protocol for one host. The network mirror protocol has no modules, and no signatures. */
export function mirroredServicePath(host: Host, kind: Address["kind"]): string {
  return `${MIRROR_PATH}/${host}/${kind}s`;
}

/** `name` is `OS_ARCH.zip`, or a `SHA256SUMS` or its `.sig`. A platform's own starts with `OS_ARCH.`. */
export function mirroredFilePath(host: Host, address: ProviderAddress, version: string, name: string): string {
  return `${MIRROR_PATH}/${host}/${formatAddress(address)}/${version}/${name}`;
}
