import { quoted, RegistryError } from "./errors.ts";

declare const checked: unique symbol;

/** One lower-case part of an address. It is safe as a path segment and in a URL. */
export type Name = string & { readonly [checked]: true };

export interface ProviderAddress {
  readonly kind: "provider";
  readonly namespace: Name;
  readonly name: Name;
}

export interface ModuleAddress {
  readonly kind: "module";
  readonly namespace: Name;
  readonly name: Name;
  readonly system: Name;
  /** As a client wrote it, if that has capitals. Only another registry is asked by it. */
  readonly written?: string;
}

export type Address = ProviderAddress | ModuleAddress;

// Wider than what clients can ask for, since real trees hold names with dots and trailing dashes.
const NAME = /^[A-Za-z0-9_-][A-Za-z0-9._-]{0,99}$/;

export function nameOf(text: string | undefined): Name | undefined {
  return text !== undefined && NAME.test(text) ? (text.toLowerCase() as Name) : undefined;
}

export function parseName(text: string, what: string): Name {
  const name = nameOf(text.trim());
  if (name) return name;
  throw new RegistryError("invalid-input", `${quoted(text)} is not a ${what}: use letters, digits, "-" and "_".`);
}

export function providerAddress(namespaceText?: string, nameText?: string): ProviderAddress | undefined {
  const namespace = nameOf(namespaceText);
  const name = nameOf(nameText);
  return namespace && name ? { kind: "provider", namespace, name } : undefined;
}

export function moduleAddress(
  namespaceText?: string,
  nameText?: string,
  systemText?: string,
): ModuleAddress | undefined {
  const namespace = nameOf(namespaceText);
  const name = nameOf(nameText);
  const system = nameOf(systemText);
  return namespace && name && system ? { kind: "module", namespace, name, system } : undefined;
}

export function addressOf(text: string): Address | undefined {
  const parts = text.trim().split("/");
  if (parts.length === 2) return providerAddress(...parts);
  return parts.length === 3 ? moduleAddress(...parts) : undefined;
}

export function parseAddress(text: string): Address {
  const address = addressOf(text);
  if (address) return address;
  throw new RegistryError(
    "invalid-input",
    `${quoted(text)} is not an address. Write NAMESPACE/NAME for a provider, or NAMESPACE/NAME/SYSTEM for a module.`,
  );
}

export function formatAddress(address: Address): string {
  const provider = `${address.namespace}/${address.name}`;
  return address.kind === "provider" ? provider : `${provider}/${address.system}`;
}

/** Clients ask for a module as its source is written, and a registry of static files knows only one spelling. */
export function asWritten<A extends Address>(address: A, written: string): A {
  const plain = formatAddress(address);
  const hasCapitals = written !== plain && /^[!-~]+$/.test(written) && written.toLowerCase() === plain;
  return address.kind === "module" && hasCapitals ? { ...address, written } : address;
}

export function spellingOf(address: Address): string {
  return (address.kind === "module" && address.written) || formatAddress(address);
}

/** Why tofu and terraform would refuse this address in a `source` argument, if they would. */
export function whyUnaddressable(address: Address): string | undefined {
  if (address.kind === "provider") {
    const part = [address.namespace, address.name].find((text) => !/^[a-z0-9]+(-[a-z0-9]+)*$/.test(text));
    if (part) return `clients accept only letters, digits and single inner dashes in "${part}"`;
    return /^(terraform|opentofu)-/.test(address.name)
      ? 'clients refuse a provider name that starts with "terraform-" or "opentofu-"'
      : undefined;
  }
  const part = [address.namespace, address.name].find((text) => !/^[a-z0-9]([a-z0-9_-]{0,62}[a-z0-9])?$/.test(text));
  if (part) return `clients accept at most 64 letters, digits, inner dashes and inner underscores in "${part}"`;
  return /^[a-z0-9]{1,64}$/.test(address.system)
    ? undefined
    : `clients accept only letters and digits in the system "${address.system}"`;
}
