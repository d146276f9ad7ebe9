import type { Command } from "commander";
import { parseOwnerOrRepository } from "../../crawler/locate.ts";
import { inWorkspaceForAdding } from "../../node/adding.ts";
import { output } from "../../node/output.ts";
import { sourcesOf } from "../../node/sources.ts";
import type { GitHubOptions } from "../../node/workspace.ts";
import { commandActor } from "../../node/workspace.ts";
import { formatAddress } from "../../registry/domain/address.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { gitHubCommand } from "../options.ts";

async function add(target: string, flags: GitHubOptions & { acceptReplacement?: boolean }): Promise<void> {
  const subject = parseOwnerOrRepository(sourcesOf(), target);
  const { createCrawler, startRun, visitEach, watchOwner, watchRepository } = await import("../../node/crawling.ts");
  await inWorkspaceForAdding(flags, subject, async ({ ports }) => {
    const run = await startRun(createCrawler(ports, { ...flags, actor: commandActor() }));
    const addresses =
      typeof subject === "string"
        ? await watchOwner(run, subject)
        : [(await watchRepository(run, subject, flags)).address];
    const outcomes = await output.withProgress("Crawling", (progress) => visitEach(run, addresses, {}, progress));
    for (const { address } of outcomes) {
      const file = await readPackage(ports.tree, address).catch(() => undefined);
      const [listed, refused] = [
        file?.versions.filter(({ withdrawn }) => !withdrawn).length ?? 0,
        file?.versions_errors.length ?? 0,
      ];
      const name = formatAddress(address);
      output.info(
        `${name} is watched${ports.isPrivate ? ", in private" : ""}: ${listed} versions listed, ${refused} refused.`,
        {
          package: name,
          listed,
          refused,
        },
      );
    }
    if (typeof subject === "string")
      output.info(`New provider and module repositories of ${subject} will be watched as they appear.`);
    if (outcomes.some(({ error }) => error !== undefined)) process.exitCode = 1;
  });
}

export function addCommand(program: Command): void {
  gitHubCommand(program, "add <repository>", "watch OWNER/REPO, or every repository of OWNER, and crawl it now")
    .option("--accept-replacement", "take releases from a repository that has replaced the recorded one")
    .action(add);
}
