import { resolve } from "node:path";
import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { foldersOf } from "../../node/paths.ts";
import { interruptSignal } from "../../node/signals.ts";
import type { LocalOptions } from "../../node/workspace.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { localCommand } from "../options.ts";

async function backUp(name: string, flags: LocalOptions): Promise<void> {
  const file = resolve(name);
  const { writeBackup } = await import("../../node/backup/write-backup.ts");
  const totals = await writeBackup(foldersOf(flags), file, interruptSignal());
  output.info(`Saved ${totals.files} files (${describeBytes(totals.bytes)}) in ${file}.`, { ...totals });
}

async function restore(name: string, flags: LocalOptions): Promise<void> {
  const { restoreBackup } = await import("../../node/backup/restore-backup.ts");
  const totals = await restoreBackup(resolve(name), foldersOf(flags), interruptSignal());
  output.info(`Restored ${totals.files} files (${describeBytes(totals.bytes)}).`, { ...totals });
}

export function backupCommands(program: Command): void {
  localCommand(program, "backup <file>", "save the tree and the state in a tar.gz, also while a server runs").action(
    backUp,
  );
  localCommand(program, "restore <file>", "unpack a backup into empty folders").action(restore);
}
