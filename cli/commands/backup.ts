import { resolve } from "node:path";
import type { Command } from "commander";
import type { Restored, RestoreOptions } from "../../node/backup/restore-backup.ts";
import { output } from "../../node/output.ts";
import { foldersOf } from "../../node/paths.ts";
import { interruptSignal } from "../../node/signals.ts";
import { type LocalOptions, openWorkspace } from "../../node/workspace.ts";
import { describeRule } from "../../registry/domain/access/trust-rules.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { localCommand } from "../options.ts";

const HOW_TO_OPEN = "Run `private add` for each namespace that was private, and then `private open` if it was open.";

async function backUp(name: string, flags: LocalOptions): Promise<void> {
  const file = resolve(name);
  const { writeBackup } = await import("../../node/backup/write-backup.ts");
  const totals = await writeBackup(foldersOf(flags), file, interruptSignal());
  output.info(`Saved ${totals.files} files (${describeBytes(totals.bytes)}) in ${file}.`, { ...totals });
}

function reportAccess(restored: Restored): void {
  const { isClosed, hadToClose, namespaces, revoked, tokens, rules, receivers, knewRevocations } = restored;
  if (hadToClose) output.warn(`More was private here than in the backup, so the registry is closed. ${HOW_TO_OPEN}`);
  else if (isClosed) output.info("The registry is closed.", { closed: true });
  if (namespaces.length > 0) output.info(`Private namespaces: ${namespaces.join(", ")}.`, { namespaces });
  for (const name of revoked) output.info(`The token ${name} stays revoked.`, { revoked: name });
  for (const token of tokens)
    output.info(`The token ${token.name}${token.holder ? ` of ${token.holder}` : ""} works.`, { token });
  for (const rule of rules) output.info(`Rule ${rule.id} applies: ${describeRule(rule)}`, { rule });
  for (const receiver of receivers) output.info(`Notifications go to receiver ${receiver}.`, { receiver });
  if (knewRevocations || tokens.length + rules.length + receivers.length === 0) return;
  output.warn(
    "These folders may not know what was revoked after the backup. Check the list above, and use `token revoke`, `trust remove` and `notify remove`.",
  );
}

async function restore(name: string, flags: RestoreOptions): Promise<void> {
  const { restoreBackup } = await import("../../node/backup/restore-backup.ts");
  const restored = await restoreBackup(resolve(name), flags, interruptSignal());
  const { files, bytes, setAside } = restored;
  output.info(`Restored ${files} files (${describeBytes(bytes)}).`, { files, bytes });
  for (const folder of setAside)
    output.info(`What was replaced is in ${folder}. Remove it once it is not needed.`, { set_aside: folder });
  if (!restored.knewDecisions)
    output.warn(
      "No earlier state is here to ask. Repeat each `withdraw`, `key revoke` and `key retire` since the backup.",
    );
  reportAccess(restored);
}

async function recover(flags: LocalOptions): Promise<void> {
  let wasLost = false;
  function onLoss(loss: string): void {
    output.warn(loss);
    wasLost = true;
  }
  using _workspace = await openWorkspace({ ...flags, onLoss });
  output.info(
    wasLost ? `The registry can be served again, and is closed. ${HOW_TO_OPEN}` : "The state can be used as it is.",
  );
}

export function backupCommands(program: Command): void {
  localCommand(program, "backup <file>", "save the tree and the state in a tar.gz, also while a server runs").action(
    backUp,
  );
  localCommand(program, "restore <file>", "unpack a backup, and list the tokens that then work")
    .option("--replace", "set aside what the folders hold, and keep what is revoked, withdrawn or private there")
    .action(restore);
  localCommand(program, "recover", "go on, as a closed registry, after the state was lost with no backup").action(
    recover,
  );
}
