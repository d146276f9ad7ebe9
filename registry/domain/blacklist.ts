import { parse as parseLeniently } from "jsonc-parser";
import * as z from "zod";
import { type Address, formatAddress, nameOf } from "./address.ts";
import { asciiIn, textIn } from "./bytes.ts";
import { unlessThrown } from "./errors.ts";
import { checked, checkedEntries, type Flaw } from "./json-file.ts";
import { MIB } from "./limits.ts";
import { respeller } from "./spelling.ts";
import { canonicalVersion } from "./version.ts";

/** Reasons by address, then by canonical version. */
export type Blacklist = Record<string, Record<string, string>>;

const text = z.string({ error: "must be given, as a string" }).trim();
const name = text.refine((part) => nameOf(part) !== undefined, "must be one part of an address");
const providerEntry = z.object({
  namespace: name,
  name,
  version: text.refine((version) => canonicalVersion(version) !== undefined, "must be a version such as 1.2.3"),
  reason: z.string().nullish(),
});
const moduleEntry = providerEntry.extend({ target_system: name });
const outline = z.object({ providers: z.array(z.unknown()).nullish(), modules: z.array(z.unknown()).nullish() });

export const BLACKLIST_FIELDS = Object.keys(outline.shape);

export const respellBlacklist = respeller(
  z.object({ providers: z.array(providerEntry).optional(), modules: z.array(moduleEntry).optional() }),
);

export function readBlacklist(json: unknown): { blacklist: Blacklist; flaws: Flaw[] } {
  const file = checked(outline, respellBlacklist(json));
  const flaws: Flaw[] = [];
  const blacklist: Blacklist = {};
  const add = (parts: string[], { version, reason }: z.infer<typeof providerEntry>): void => {
    const address = parts.join("/").toLowerCase();
    blacklist[address] = {
      ...blacklist[address],
      [canonicalVersion(version) ?? version]: reason || "No reason given.",
    };
  };
  for (const entry of checkedEntries(providerEntry, file.providers, "providers", flaws)) {
    add([entry.namespace, entry.name], entry);
  }
  for (const entry of checkedEntries(moduleEntry, file.modules, "modules", flaws)) {
    add([entry.namespace, entry.name, entry.target_system], entry);
  }
  return { blacklist, flaws };
}

/** The lenient parser keeps every value and every error. */
const LARGEST_SALVAGED = 2 * MIB;

/** The earlier bans, and those that can still be made out in a file that is invalid. */
export function salvageBans(bytes: Uint8Array, earlier: Blacklist): Blacklist {
  if (bytes.length > LARGEST_SALVAGED) return earlier;
  // Addresses and versions are ASCII, so a file in a wrong encoding lifts no ban either.
  const source = textIn(bytes) ?? asciiIn(bytes);
  const bans = { ...earlier };
  const json = unlessThrown(() => respellBlacklist(parseLeniently(source))) as Record<string, unknown> | undefined;
  for (const field of BLACKLIST_FIELDS) {
    const blacklist = unlessThrown(() => readBlacklist({ [field]: json?.[field] }).blacklist) ?? {};
    for (const [address, versions] of Object.entries(blacklist)) bans[address] = { ...bans[address], ...versions };
  }
  return bans;
}

/** The blacklisted versions of one package, with their reasons. */
export type Bans = Record<string, string> | undefined;

export function bannedVersions(blacklist: Blacklist, address: Address): Bans {
  return blacklist[formatAddress(address)];
}
