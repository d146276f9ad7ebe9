import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { readInput } from "../../node/read-input.ts";
import { commandActor, type LocalOptions, openWorkspace } from "../../node/workspace.ts";
import { ALIAS_TABLE_PATH } from "../../registry/domain/alias-table.ts";
import { decodeText } from "../../registry/domain/bytes.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { importAliases } from "../../registry/tree/import-aliases.ts";
import { localCommand } from "../options.ts";

async function importTable(file: string, flags: LocalOptions): Promise<void> {
  const source = decodeText(await readInput(file, MIB, "The table of aliases"), file);
  using workspace = await openWorkspace(flags);
  const { total, changed } = await importAliases(workspace.ports, source, commandActor());
  output.info(`The table's ${total} aliases are in aliases.json. ${changed} are new or changed.`, { total, changed });
}

export function aliasesCommand(program: Command): void {
  const aliases = program.command("aliases").description("manage the addresses that another provider answers for");
  localCommand(aliases, "import <file>", `write aliases.json from the public registry's ${ALIAS_TABLE_PATH}`).action(
    importTable,
  );
}
