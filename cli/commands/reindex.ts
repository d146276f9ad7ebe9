import type { Command } from "commander";
import { inWorkspaceOf } from "../../node/private-workspace.ts";
import type { GitHubOptions } from "../../node/workspace.ts";
import { commandActor } from "../../node/workspace.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import { gitHubCommand, reasonOption } from "../options.ts";

async function reindex(
  addressText: string,
  versionText: string,
  flags: GitHubOptions & { reason: string },
): Promise<void> {
  const [address, version] = [parseAddress(addressText), parseVersion(versionText)];
  const { createCrawler, startRun, visitEach } = await import("../../node/crawling.ts");
  await inWorkspaceOf(flags, address, async ({ ports }) => {
    const run = await startRun(createCrawler(ports, { ...flags, actor: commandActor() }));
    const [outcome] = await visitEach(run, [address], { reindex: { version, reason: flags.reason } });
    if (outcome?.error !== undefined) process.exitCode = 1;
  });
}

export function reindexCommand(program: Command): void {
  gitHubCommand(
    program,
    "reindex <address> <version>",
    "replace a version's record with what GitHub has now, if that passes the gate",
  )
    .addOption(reasonOption())
    .action(reindex);
}
