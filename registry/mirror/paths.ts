import {
  type Address,
  formatAddress,
  type ModuleAddress,
  moduleAddress,
  type ProviderAddress,
  providerAddress,
} from "../domain/address.ts";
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

/** The answers that name files, and the files themselves, for which clients send no token. */
export const MIRROR_DOCUMENT = /^\/v1\/mirror\/.*\/(?!index\.json)[^/]+\.json\/?$/;
export const MIRROR_FILE = /^\/v1\/mirror\/.*\/(\w+\.zip|archive\.tar\.gz|\w*SHA256SUMS(\.sig)?)$/;

/** The package that a path of the mirror is about. */
export function mirroredAddress(path: string): Address | undefined {
  if (!path.startsWith(`${MIRROR_PATH}/`)) return undefined;
  const [, first, ...rest] = path
    .slice(MIRROR_PATH.length + 1)
    .replace(/\/$/, "")
    .split("/");
  // The network mirror's paths are shorter or end otherwise, so a namespace may be called "providers" or "modules".
  if (first === "providers" && (rest.length > 3 || rest[2] === "versions")) return providerAddress(rest[0], rest[1]);
  return first === "modules" && rest.length > 3
    ? moduleAddress(rest[0], rest[1], rest[2])
    : providerAddress(first, rest[0]);
}
