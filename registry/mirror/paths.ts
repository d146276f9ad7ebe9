import { formatAddress, type ModuleAddress, type ProviderAddress } from "../domain/address.ts";
import type { Host } from "../domain/host.ts";
import type { ArchiveFormat } from "../domain/modules/module-location.ts";

export const MIRROR_PATH = "/v1/mirror";

/** The module protocol for one host. The network mirror protocol has none. */
export function mirroredModulesPath(host: Host): string {
  return `${MIRROR_PATH}/${host}/modules`;
}

/** The provider protocol for one host, which has the signatures that the network mirror protocol lacks. */
export function mirroredProvidersPath(host: Host): string {
  return `${MIRROR_PATH}/${host}/providers`;
}

/** `name` is `OS_ARCH.zip`, `SHA256SUMS` or `SHA256SUMS.sig`. */
export function mirroredFilePath(host: Host, address: ProviderAddress, version: string, name: string): string {
  return `${MIRROR_PATH}/${host}/${formatAddress(address)}/${version}/${name}`;
}

export function mirroredArchivePath(
  host: Host,
  address: ModuleAddress,
  version: string,
  format: ArchiveFormat,
): string {
  return `${mirroredModulesPath(host)}/${formatAddress(address)}/${version}/archive.${format}`;
}
