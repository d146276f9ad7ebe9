import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { type LocalOptions, openWorkspace } from "../../node/workspace.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { type RegistrySettings, settingsOf } from "../../registry/settings.ts";
import { localCommand, withSettings } from "../options.ts";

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

export function gcCommand(program: Command): void {
  const command = localCommand(program, "gc", "remove the least used archives that their upstreams still offer");
  withSettings(command, "upstream", "upstreamOrigin", "engine", "cacheSize")
    .option("--dry-run", "only report")
    .action(gc);
}
