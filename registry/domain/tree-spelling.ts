import { ALIASES_FIELDS, respellAliases } from "./aliases.ts";
import { BLACKLIST_FIELDS, respellBlacklist } from "./blacklist.ts";
import { NAMESPACE_FIELDS, respellNamespace } from "./namespace-file.ts";
import { misspelledInPackage, respellPackage } from "./package-file.ts";
import { type Misspelling, misspelledFields } from "./spelling.ts";
import type { TreeFile } from "./tree-paths.ts";

/** A file's JSON in the spelling that edits look for, so that no edit adds a field that is there in another. */
export function respellFile(file: TreeFile | undefined, json: unknown): unknown {
  if (file?.kind === "package") return respellPackage(file.address.kind, json);
  if (file?.kind === "namespace") return respellNamespace(json);
  if (file?.kind === "aliases") return respellAliases(json);
  return file?.kind === "blacklist" ? respellBlacklist(json) : json;
}

/** The fields at the top of a file that have no effect, and are nearly ones that have. */
export function misspelledIn(file: TreeFile, json: unknown): Misspelling[] {
  if (file.kind === "package") return misspelledInPackage(json);
  const known = { namespace: NAMESPACE_FIELDS, aliases: ALIASES_FIELDS, blacklist: BLACKLIST_FIELDS, key: [] };
  return misspelledFields(respellFile(file, json), known[file.kind]);
}
