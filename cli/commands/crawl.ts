import type { Command } from "commander";
import type { PackageOutcome } from "../../crawler/crawl-package.ts";
import { parseOwnerOrRepository } from "../../crawler/locate.ts";
import type { AddOptions } from "../../node/crawl/add.ts";
import type { CrawlFlags } from "../../node/crawl/crawl.ts";
import { output } from "../../node/output.ts";
import { sourcesOf } from "../../node/sources.ts";
import type { GitHubOptions } from "../../node/workspace.ts";
import { formatAddress, parseAddress } from "../../registry/domain/address.ts";
import { duration, gitHubCommand, integerFrom } from "../options.ts";

export async function runCrawl(flags: CrawlFlags): Promise<void> {
  const { crawlOnce } = await import("../../node/crawl/crawl.ts");
  if (!(await crawlOnce(flags))) process.exitCode = 1;
}

async function add(target: string, flags: AddOptions): Promise<void> {
  const subject = parseOwnerOrRepository(sourcesOf(), target);
  const { addSubject } = await import("../../node/crawl/add.ts");
  for (const { address, isPrivate, listed, refused, waiting, hasFailed } of await addSubject(subject, flags)) {
    const name = formatAddress(address);
    const message = `${name} is watched${isPrivate ? ", in private" : ""}: ${listed} versions listed, ${refused} refused.`;
    const rest = waiting > 0 ? ` ${waiting} wait for their check, and the next crawls go on with them.` : "";
    output.info(message + rest, { package: name, listed, refused, waiting });
    if (hasFailed) process.exitCode = 1;
  }
  if (typeof subject === "string")
    output.info(`New provider and module repositories of ${subject} will be watched as they appear.`);
}

function reportAudit(outcomes: PackageOutcome[], total: number): void {
  for (const { address, drift, foreign } of outcomes) {
    const name = formatAddress(address);
    for (const { version, reason, withdrawn } of drift)
      output.warn(`${name} ${version} has drifted. ${reason}`, { package: name, version, withdrawn });
    if (foreign > 0)
      output.warn(`${name}: ${foreign} versions are on another host, and were not checked.`, { package: name });
  }
  const [packages, drifted] = [outcomes.length, outcomes.flatMap(({ drift }) => drift).length];
  const failed = total - outcomes.filter(({ error }) => error === undefined).length;
  const message = `Audited ${packages} packages: ${drifted} versions have drifted, ${failed} packages could not be checked.`;
  output.info(message, { packages, drifted, failed });
  if (drifted > 0 || failed > 0) process.exitCode = 1;
}

async function audit(addressText: string | undefined, flags: GitHubOptions): Promise<void> {
  const address = addressText === undefined ? undefined : parseAddress(addressText);
  const { auditPackages } = await import("../../node/crawl/crawl.ts");
  const { outcomes, total } = await auditPackages(address, flags);
  reportAudit(outcomes, total);
}

export function crawlCommands(program: Command): void {
  gitHubCommand(program, "crawl", "check every watched repository once")
    .option("--provider-namespace <prefix>", "only providers whose namespace starts with this")
    .option("--module-namespace <prefix>", "only modules whose namespace starts with this")
    .option("--target-duration <duration>", "stop after this long; the next crawl goes on from there", duration)
    .option("--concurrency <n>", "repositories read at once (default: 8)", integerFrom(1, 64))
    .option("--docs", "afterwards, fetch the docs that the website lacks")
    .option("--dry-run", "show what would change, and write nothing")
    .action(runCrawl);
  gitHubCommand(program, "add <repository>", "watch OWNER/REPO, or every repository of OWNER, and crawl it now")
    .option("--accept-replacement", "take releases from a repository that has replaced the recorded one")
    .action(add);
  const description = "check listed versions against GitHub now, and complete imported ones";
  gitHubCommand(program, "audit [address]", description).action(audit);
}
