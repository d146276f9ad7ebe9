import * as z from "zod";
import { addressOf, formatAddress, type Name, nameOf, type ProviderAddress } from "./address.ts";
import { checked, type Flaw } from "./json-file.ts";
import { respeller } from "./spelling.ts";

export interface Aliases {
  /** From a namespace to the GitHub owner that holds its provider repositories and keys. */
  owners: Record<string, string>;
  /** From an old provider address to the one that answers for it. */
  providers: Record<string, string>;
}

export const DEFAULT_ALIASES: Aliases = { owners: { hashicorp: "opentofu" }, providers: {} };

const table = z.record(z.string(), z.unknown()).nullish();
const outline = z.object({ owners: table, providers: table });

export const ALIASES_FIELDS = Object.keys(outline.shape);

export const respellAliases = respeller(outline);

function providerText(text: string): string | undefined {
  const address = addressOf(text);
  return address?.kind === "provider" ? formatAddress(address) : undefined;
}

export function readAliases(json: unknown): { aliases: Aliases; flaws: Flaw[] } {
  const file = checked(outline, respellAliases(json));
  const flaws: Flaw[] = [];
  const read = (field: keyof Aliases, parse: (text: string) => string | undefined, form: string): Aliases["owners"] =>
    Object.fromEntries(
      Object.entries(file[field] ?? DEFAULT_ALIASES[field]).flatMap(([from, to]) => {
        const pair = [parse(from.trim()), typeof to === "string" ? parse(to.trim()) : undefined];
        if (pair[0] && pair[1]) return [pair];
        flaws.push({ place: `${field}[${JSON.stringify(from)}]`, message: `both sides must be ${form}` });
        return [];
      }),
    );
  const owners = read("owners", nameOf, "a namespace");
  return { aliases: { owners, providers: read("providers", providerText, "NAMESPACE/NAME") }, flaws };
}

export function ownerOf(namespace: Name, { owners }: Aliases): Name {
  return Object.hasOwn(owners, namespace) ? (owners[namespace] as Name) : namespace;
}

/** The namespaces whose providers this owner's keys apply to. */
export function namespacesOf(owner: Name, aliases: Aliases): Name[] {
  const candidates = new Set([owner, ...(Object.keys(aliases.owners) as Name[])]);
  return [...candidates].filter((namespace) => ownerOf(namespace, aliases) === owner);
}

/** The provider that answers for an address. Aliases are not chained. */
export function aliasTarget(address: ProviderAddress, { providers }: Aliases): ProviderAddress {
  const target = providers[formatAddress(address)];
  return target === undefined ? address : (addressOf(target) as ProviderAddress);
}
