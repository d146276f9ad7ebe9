import { readAliasTable } from "../domain/alias-table.ts";
import { DEFAULT_ALIASES, readAliases } from "../domain/aliases.ts";
import { RegistryError } from "../domain/errors.ts";
import { describeFlaws } from "../domain/json-file.ts";
import { ALIASES_PATH } from "../domain/tree-paths.ts";
import { type EditPorts, editJsonFile } from "./edit-tree.ts";
import { eventOf } from "./logged-change.ts";
import { inFile } from "./read-tree.ts";

export interface AliasImport {
  /** How many aliases the table has, and how many of them were new or led elsewhere. */
  total: number;
  changed: number;
}

/** Writes the public registry's table into `aliases.json`. Aliases that the table does not name are kept. */
export async function importAliases(ports: EditPorts, source: string, actor: string): Promise<AliasImport> {
  const { providers, flaws } = readAliasTable(source);
  const total = Object.keys(providers).length;
  if (flaws.length > 0) {
    throw new RegistryError("invalid-file", `Nothing was imported. Correct the table: ${describeFlaws(flaws)}.`);
  }
  if (total === 0) {
    throw new RegistryError(
      "invalid-file",
      'The file has no line like "default/terraform-provider-X": "OWNER/terraform-provider-Y". Name the public registry\'s overrides.go.',
    );
  }
  let changed = 0;
  await editJsonFile(ports, ALIASES_PATH, async (json = { owners: DEFAULT_ALIASES.owners }) => {
    const current = (await inFile(ALIASES_PATH, () => readAliases(json))).aliases.providers;
    const changes = Object.entries(providers).filter(([from, to]) => current[from] !== to);
    changed = changes.length;
    const file = json as { providers?: object };
    const replaced = new Set(changes.map(([from]) => from));
    // Another spelling of a replaced alias would compete with the new entry.
    const kept = Object.entries(file.providers ?? {}).filter(
      ([from]) => replaced.has(from) || !replaced.has(from.trim().toLowerCase()),
    );
    const change = { action: "aliases-imported", detail: `${changed} new or changed` };
    const events = changed > 0 ? [eventOf(ports.clock, actor, ALIASES_PATH, change)] : [];
    return { json: { ...file, providers: Object.fromEntries([...kept, ...changes]) }, events };
  });
  return { total, changed };
}
