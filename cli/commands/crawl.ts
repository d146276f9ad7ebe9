import type { Command } from "commander";
import type { CrawlOptions } from "../../crawler/run.ts";
import type { SweepOptions } from "../../crawler/schedule/sweep.ts";
import { dryRunPorts } from "../../node/dry-run.ts";
import { output } from "../../node/output.ts";
import { hasPrivateWorkspace, inWorkspacesOf } from "../../node/private-workspace.ts";
import { interruptSignal } from "../../node/signals.ts";
import type { GitHubOptions, WorkspaceOptions } from "../../node/workspace.ts";
import { duration, gitHubCommand, integerFrom } from "../options.ts";

export type CrawlFlags = GitHubOptions &
  WorkspaceOptions &
  SweepOptions &
  CrawlOptions & { dryRun?: boolean; docs?: boolean };

export async function runCrawl(flags: CrawlFlags): Promise<void> {
  const { createCrawler, openLedger, sweep } = await import("../../node/crawling.ts");
  const signal = interruptSignal();
  await inWorkspacesOf(flags, undefined, async (workspace) => {
    // The public registry's tools know only the public tree.
    if (workspace.ports.isPrivate && (flags.addOnly || signal.aborted)) return;
    const ports = flags.dryRun ? dryRunPorts(workspace.ports) : workspace.ports;
    const crawler = { ...createCrawler(ports, flags), ledger: await openLedger() };
    const { outage, ...summary } = await output.withProgress("Crawling", (onProgress) =>
      sweep(crawler, { ...flags, signal, onProgress }),
    );
    const { packages, skipped, added, refused, withdrawn, failed, fallbacks, requests } = summary;
    if (outage) output.error(`The sweep was given up: ${outage.message}`);
    else if (summary.problem) output.error(`The sweep failed: ${summary.problem}`);
    if (packages === 0 && !ports.isPrivate && !hasPrivateWorkspace(workspace))
      output.warn("No package is watched here. Check --data and the namespace flags, or start with: add OWNER/REPO");
    const left = skipped > 0 ? ` ${skipped} were not reached, and come first next time.` : "";
    const asked = fallbacks ? ` GraphQL gave no answer for ${fallbacks}, so git was asked.` : "";
    ports.log.info(
      `Checked ${packages - skipped} ${ports.isPrivate ? "private " : ""}packages in ${requests} requests: ${added} versions listed, ${refused} refused, ${withdrawn} withdrawn, ${failed} failures.${left}${asked}`,
      { ...summary, quota: undefined },
    );
    if (flags.docs && !flags.dryRun && !outage && !signal.aborted) {
      await (await import("../../node/docs.ts")).fetchDocsOnce(workspace, crawler.sources, { ...flags, signal });
    }
    if (summary.problem || failed > 0 || signal.aborted) process.exitCode = 1;
  });
}

export function crawlCommand(program: Command): void {
  gitHubCommand(program, "crawl", "check every watched repository once")
    .option("--provider-namespace <prefix>", "only providers whose namespace starts with this")
    .option("--module-namespace <prefix>", "only modules whose namespace starts with this")
    .option("--target-duration <duration>", "stop after this long; the next crawl goes on from there", duration)
    .option("--concurrency <n>", "repositories read at once (default: 8)", integerFrom(1, 64))
    .option("--docs", "afterwards, fetch the docs that the website lacks")
    .option("--dry-run", "show what would change, and write nothing")
    .action(runCrawl);
}
