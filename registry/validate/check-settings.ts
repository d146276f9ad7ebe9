import { ALIAS_TABLE_PATH, readAliasTable } from "../domain/alias-table.ts";
import { ALIASES_FIELDS, readAliases, respellAliases } from "../domain/aliases.ts";
import { BLACKLIST_FIELDS, readBlacklist, respellBlacklist } from "../domain/blacklist.ts";
import { textIn } from "../domain/bytes.ts";
import { quoted } from "../domain/errors.ts";
import { ALIASES_PATH } from "../domain/tree-paths.ts";
import { nameVersions } from "../domain/version.ts";
import { errorAt, invalidEntry, type Problem, warningAt } from "./finding.ts";
import { hasPackage, type TreeContext } from "./tree-context.ts";

const IMPORT_ALIASES = `In the data folder, run \`tofu-registry aliases import ${ALIAS_TABLE_PATH}\`.`;

/** Every field of these files is optional, so a misspelled one would go unnoticed. */
function unknownFields(json: unknown, known: string[]): Problem[] {
  return Object.keys(json as object)
    .filter((field) => !known.includes(field))
    .map((field) =>
      warningAt(
        "unknown-field",
        `[${JSON.stringify(field)}]`,
        `${quoted(field)} has no effect.`,
        `The fields are ${known.join(" and ")}.`,
      ),
    );
}

export function aliasProblems(context: TreeContext, json: unknown): Problem[] {
  const { aliases, flaws } = readAliases(json);
  const problems = Object.entries(aliases.providers).flatMap(([from, to]) => {
    const place = `providers[${JSON.stringify(from)}]`;
    if (!hasPackage(context, to)) {
      const next = from === to ? undefined : aliases.providers[to];
      const remedy = next ? `Aliases are not chained: point it at ${next}.` : `Add ${to}, or remove the alias.`;
      return errorAt("dangling-alias", place, `${from} leads to ${to}, which has no file here.`, remedy);
    }
    if (from === to || !hasPackage(context, from)) return [];
    const message = `${from} has a file of its own, which is not served: ${to} answers for it.`;
    return warningAt("hidden-by-alias", place, message, "Delete that file, or remove the alias.");
  });
  return [
    ...flaws.map((flaw) => invalidEntry(flaw)),
    ...unknownFields(respellAliases(json), ALIASES_FIELDS),
    ...problems,
  ];
}

export function blacklistProblems(context: TreeContext, json: unknown): Problem[] {
  const { blacklist, flaws } = readBlacklist(json);
  const unknown = Object.keys(blacklist)
    .filter((address) => !hasPackage(context, address) && !Object.hasOwn(context.aliases.providers, address))
    .map((address) =>
      warningAt(
        "unknown-package",
        address.split("/").length === 2 ? "providers" : "modules",
        `An entry names ${quoted(address)}, which is not in this registry.`,
        "Check its spelling, or remove the entry.",
      ),
    );
  return [
    ...flaws.map((flaw) => invalidEntry(flaw)),
    ...unknownFields(respellBlacklist(json), BLACKLIST_FIELDS),
    ...unknown,
  ];
}

/** Compares the table in a checkout of the public registry with what was imported from it. */
export function aliasTableProblems({ paths, aliases }: TreeContext, bytes: Uint8Array): Problem[] {
  const source = textIn(bytes);
  if (source === undefined) return [errorAt("not-utf8", "", "The text is not valid UTF-8.", "Save it as UTF-8.")];
  const missing = Object.keys(readAliasTable(source).providers).filter(
    (from) => !Object.hasOwn(aliases.providers, from),
  );
  if (missing.length === 0) return [];
  const which = `aliases in this table have no effect: ${nameVersions(missing)}.`;
  return paths.has(ALIASES_PATH)
    ? [warningAt("aliases-not-imported", "", `${ALIASES_PATH} is behind, so some ${which}`, IMPORT_ALIASES)]
    : [errorAt("aliases-not-imported", "", `There is no ${ALIASES_PATH}, so the ${which}`, IMPORT_ALIASES)];
}
