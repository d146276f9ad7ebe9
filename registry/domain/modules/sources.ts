import {
  asWritten,
  type ModuleAddress,
  moduleAddress,
  type ProviderAddress,
  providerAddress,
  whyUnaddressable,
} from "../address.ts";
import { decodeText } from "../bytes.ts";
import { RegistryError } from "../errors.ts";
import { parseHcl } from "../hcl/parser.ts";
import { type Host, hostOf } from "../host.ts";
import { canonicalVersion } from "../version.ts";
import type { ProviderNeed } from "./module-needs.ts";

const OPENTOFU = "registry.opentofu.org" as Host;
const TERRAFORM = "registry.terraform.io" as Host;
/** Clients take these for git, although they look like a registry's address. */
const CODE_HOSTS = ["github.com", "bitbucket.org"];

export interface ProviderSource {
  host: Host;
  address: ProviderAddress;
}

export interface LockedProvider extends ProviderSource {
  version: string;
  hashes: string[];
}

/** Undefined unless the source names a module in a registry. `folder` is what follows `//`. */
export function registryModuleOf(
  source: string,
  defaultHost: Host,
): { host: Host; address: ModuleAddress; folder: string } | undefined {
  const [, name = "", folder = ""] = /^([^?]*?)(?:\/\/([^?]*))?$/.exec(source) ?? [];
  const parts = name.split("/");
  const host = parts.length === 4 ? hostOf(parts.shift()) : defaultHost;
  const address = parts.length === 3 ? moduleAddress(...parts) : undefined;
  return host?.includes(".") && !CODE_HOSTS.includes(host) && address && !whyUnaddressable(address)
    ? { host, address: asWritten(address, parts.join("/")), folder }
    : undefined;
}

export function isBuiltIn({ name, source }: ProviderNeed): boolean {
  return source === undefined ? name === "terraform" : source.toLowerCase().startsWith("terraform.io/builtin/");
}

export function providerSourceOf(source: string, defaultHost: Host): ProviderSource | undefined {
  const parts = source.split("/");
  if (parts.length === 1) parts.unshift("hashicorp");
  const host = parts.length === 3 ? hostOf(parts.shift()) : defaultHost;
  const address = parts.length === 2 ? providerAddress(...parts) : undefined;
  return host && address && { host, address };
}

export function readLockFile(bytes: Uint8Array): LockedProvider[] {
  const blocks = parseHcl(decodeText(bytes)).blocks.filter(({ type }) => type === "provider");
  return blocks.map(({ labels: [label = ""], attributes }) => {
    const source = providerSourceOf(label, OPENTOFU);
    const version = canonicalVersion(attributes.get("version")?.text ?? "");
    if (!source || !version) throw new RegistryError("invalid-file", `${label} has no valid address and version.`);
    const hashes = attributes.get("hashes")?.source.match(/(?<=")(h1|zh):[^"\s]+/g) ?? [];
    return { ...source, version, hashes: [...hashes] };
  });
}

/** Where sources without a host come from. A lock file shows which of the two clients is in use. */
export function defaultHostOf(locked: readonly LockedProvider[]): Host {
  const names = (host: Host): boolean => locked.some((provider) => provider.host === host);
  return names(TERRAFORM) && !names(OPENTOFU) ? TERRAFORM : OPENTOFU;
}
