import type { Command } from "commander";
import type { SyncFlags } from "../../node/sync/sync-tree.ts";
import { baseUrl, localCommand } from "../options.ts";

const DIRECTIONS = [
  ["push", "send the data tree and its kept files to a registry"],
  ["pull", "bring a registry's data tree and kept files here"],
] as const;

export function syncCommand(program: Command): void {
  const sync = program.command("sync").description("copy the data tree to or from a running registry");
  for (const [direction, description] of DIRECTIONS) {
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
}
