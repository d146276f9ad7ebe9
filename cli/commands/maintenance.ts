import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { readInput } from "../../node/read-input.ts";
import type { SyncFlags } from "../../node/sync/run-sync.ts";
import { commandActor, type LocalOptions, openWorkspace } from "../../node/workspace.ts";
import { ALIAS_TABLE_PATH } from "../../registry/domain/alias-table.ts";
import { decodeText } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { describeBytes, MIB } from "../../registry/domain/limits.ts";
import { type RegistrySettings, settingsOf } from "../../registry/settings.ts";
import { importAliases } from "../../registry/tree/import-aliases.ts";
import { baseUrl, localCommand, withSettings } from "../options.ts";
import { backupCommands } from "./backup.ts";
import { verifyCommand } from "./verify.ts";

const SYNC_DIRECTIONS = [
  ["push", "send the data tree and its kept files to a registry"],
  ["pull", "bring a registry's data tree and kept files here"],
] as const;

async function gc(flags: Partial<RegistrySettings> & LocalOptions & { dryRun?: boolean }): Promise<void> {
  const { cacheSize: cap, dryRun } = flags;
  if (cap === undefined) {
    throw new RegistryError(
      "invalid-input",
      "Say how much may stay, with --cache-size: 20GiB, say, or 0 for as little as is safe.",
    );
  }
  const { collectMirrorGarbage } = await import("../../node/server/collect-garbage.ts");
  using workspace = await openWorkspace(flags);
  const settings = settingsOf(process.env, flags);
  const { before, after, removed, spared } = await collectMirrorGarbage(workspace, settings, { cap, dryRun });
  const verb = dryRun ? "Would remove" : "Removed";
  for (const file of removed) output.info(`${verb} ${file.name} (${describeBytes(file.size)}).`, { removed: file });
  for (const file of spared)
    output.warn(`${file.name} stays, since it may be the only copy. ${file.reason}`, { spared: file });
  output.info(
    `${verb} ${removed.length} files. The cache goes from ${describeBytes(before)} to ${describeBytes(after)}.`,
    { before, after },
  );
  if (after > cap) process.exitCode = 1;
}

async function importTable(file: string, flags: LocalOptions): Promise<void> {
  const source = decodeText(await readInput(file, MIB, "The table of aliases"), file);
  using workspace = await openWorkspace(flags);
  const { total, changed } = await importAliases(workspace.ports, source, commandActor());
  output.info(`The table's ${total} aliases are in aliases.json. ${changed} are new or changed.`, { total, changed });
}

/** The commands that look after a data folder and its state. */
export function maintenanceCommands(program: Command): void {
  const command = localCommand(program, "gc", "remove the least used archives that their upstreams still offer");
  withSettings(command, "upstream", "upstreamOrigin", "engine", "cacheSize")
    .option("--dry-run", "only report")
    .action(gc);
  verifyCommand(program);

  const aliases = program.command("aliases").description("manage the addresses that another provider answers for");
  localCommand(aliases, "import <file>", `write aliases.json from the public registry's ${ALIAS_TABLE_PATH}`).action(
    importTable,
  );

  const sync = program.command("sync").description("copy the data tree to or from a running registry");
  for (const [direction, description] of SYNC_DIRECTIONS) {
    localCommand(sync, direction, `${description}, with the token in TOFU_REGISTRY_ADMIN_TOKEN`)
      .requiredOption("--registry <url>", "the registry's URL", baseUrl)
      .option("--delete", "also remove the files that were removed at the source")
      .option("--force", "overwrite files that were changed at the destination")
      .option("--dry-run", "only say what would be done")
      .action(async (flags: SyncFlags) => {
        const { runSync } = await import("../../node/sync/run-sync.ts");
        if (!(await runSync(direction, flags))) process.exitCode = 1;
      });
  }

  backupCommands(program);
}
