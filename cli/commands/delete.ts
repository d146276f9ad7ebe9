import type { Command } from "commander";
import { canAsk, confirm } from "../../node/confirm.ts";
import { output } from "../../node/output.ts";
import type { Administration, OutputOf } from "../../registry/admin/administration.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { SECOND } from "../../registry/domain/time.ts";
import { type AdminFlags, administer } from "../administer.ts";
import { changeCommand, decisionCommand, duration } from "../options.ts";

type Deletion = OutputOf<"deleteVersion">;
type DeleteFlags = AdminFlags & { reason: string; dryRun?: boolean; yes?: boolean };

function describeFile({ name, sha256, size }: Deletion["removed"][number]): string {
  return `${name} (${describeBytes(size)}, sha256:${sha256.slice(0, 12)})`;
}

function describeSharers({ shared_with: names, shared_elsewhere }: Deletion["shared"][number]): string {
  return [...names, ...(shared_elsewhere ? ["others"] : [])].join(", ");
}

function describeUsage({ counting, downloads, anonymous, from, callers }: Deletion["usage"]): string[] {
  if (!counting) return ["Downloads are not counted here, so it is not known who uses it."];
  return [
    `Downloads since ${from}: ${downloads}, of which ${anonymous} had no token.`,
    ...callers.map(({ caller, downloads, last }) => `  ${caller}: ${downloads}, the last at ${last}`),
  ];
}

function describeDeletion(deletion: Deletion): string[] {
  const { dry_run, already_deleted, removed, shared, usage } = deletion;
  const state = already_deleted ? "was deleted before" : dry_run ? "would be deleted" : "is deleted";
  return [
    `${deletion.package} ${deletion.version} ${state}. Its number can never be used again.`,
    ...removed.map((file) => `${dry_run ? "Would remove" : "Removed"} ${describeFile(file)}.`),
    ...shared.map((file) => `Stays: ${describeFile(file)}, shared with ${describeSharers(file)}.`),
    ...(removed.length + shared.length === 0 ? ["No file of it is stored here."] : []),
    ...describeUsage(usage),
    "Backups, exports, bundles, the code host and clients may still have it. Revoke any secret that it holds.",
  ];
}

async function deleteVersion(address: string, version: string, flags: DeleteFlags): Promise<void> {
  const { reason, dryRun = false, yes } = flags;
  if (!dryRun && !yes && !canAsk())
    throw new RegistryError("invalid-input", "A deletion cannot be undone. See it with --dry-run, and then add --yes.");
  async function run(admin: Administration, dry_run: boolean): Promise<void> {
    const deletion = await admin.deleteVersion({ address, version, reason, dry_run });
    output.result(deletion, () => describeDeletion(deletion));
  }
  await administer(flags, async (admin) => {
    if (!dryRun && !yes) {
      await run(admin, true);
      if (!(await confirm("This cannot be undone."))) throw new RegistryError("conflict", "Nothing was deleted.");
    }
    await run(admin, dryRun);
  });
}

async function cleanUp(flags: AdminFlags & { dryRun?: boolean; grace?: number }): Promise<void> {
  const { dryRun: dry_run, grace, reason } = flags;
  const verb = dry_run ? "Would remove" : "Removed";
  const totals = { files: 0, bytes: 0, waiting_files: 0, waiting_bytes: 0, abandoned: 0 };
  const grace_seconds = grace === undefined ? undefined : Math.ceil(grace / SECOND);
  await administer(flags, async (admin) => {
    for (let cursor: string | undefined = ""; cursor !== undefined; ) {
      const step: OutputOf<"cleanUp"> = await admin.cleanUp({ dry_run, grace_seconds, cursor, reason });
      for (const file of step.removed) {
        const what = `sha256:${file.sha256} (${describeBytes(file.size)}, ${file.store})`;
        output.info(`${verb} ${what}${file.deleted ? `, of the deleted ${file.deleted}` : ""}.`, { removed: file });
        totals.files++;
        totals.bytes += file.size;
      }
      for (const problem of step.problems) output.error(problem);
      if (step.problems.length > 0) process.exitCode = 1;
      totals.waiting_files += step.waiting.files;
      totals.waiting_bytes += step.waiting.bytes;
      totals.abandoned += step.abandoned;
      cursor = step.cursor;
    }
  });
  const { files, bytes, waiting_files, waiting_bytes, abandoned } = totals;
  const others = abandoned > 0 ? `, and ${abandoned} abandoned uploads and downloads` : "";
  const waiting = `${waiting_files} more (${describeBytes(waiting_bytes)}) are within their grace period.`;
  output.info(`${verb} ${files} files (${describeBytes(bytes)})${others}. ${waiting}`, totals);
}

export function deleteCommands(program: Command): void {
  decisionCommand(program, "delete <address> <version>", "remove a version's files and docs for good")
    .option("--dry-run", "only show what would go, and who uses it")
    .option("--yes", "do not ask")
    .action(deleteVersion);
  changeCommand(program, "clean-up", "remove the stored files that nothing refers to, as a server does every hour")
    .option("--dry-run", "only report")
    .option("--grace <duration>", "how long a file must have been unused (default: 24h)", duration)
    .action(cleanUp);
}
