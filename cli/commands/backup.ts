import { existsSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { interruptSignal } from "../../node/signals.ts";
import type { LocalOptions } from "../../node/workspace.ts";
import { requireFolder } from "../../node/workspace.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { localCommand } from "../options.ts";

function foldersOf({ data, state }: LocalOptions): { data: string; state: string } {
  return { data: resolve(data), state: resolve(state ?? join(data, ".registry")) };
}

async function backUp(name: string, flags: LocalOptions): Promise<void> {
  const [file, { data, state }] = [resolve(name), foldersOf(flags)];
  requireFolder(data);
  // A backup without the signing key and the tokens must not pass for a whole one.
  if (!existsSync(join(state, "state.db")))
    throw new RegistryError("not-found", `${state} holds no registry's state. Name the server's --data and --state.`);
  if (!existsSync(dirname(file)) || statSync(file, { throwIfNoEntry: false })?.isFile() === false)
    throw new RegistryError("invalid-input", `${file} cannot be written. Name a file in a folder that exists.`);
  const { writeBackup } = await import("../../node/backup/write-backup.ts");
  const totals = await writeBackup(data, state, file, interruptSignal());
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
