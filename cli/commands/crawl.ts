import type { Command } from "commander";
import { sumBy } from "es-toolkit";
import type { CrawlFlags } from "../../node/crawl/crawl.ts";
import { describeSweep } from "../../node/crawl/describe-sweep.ts";
import { output } from "../../node/output.ts";
import { interruptSignal } from "../../node/signals.ts";
import type { Crawl } from "../../registry/crawls/ask-crawl.ts";
import type { SweepReport } from "../../registry/ports/crawl-tasks.ts";
import { type CrawlingFlags, crawling, printCounts, withCrawlFlags } from "../follow-crawls.ts";
import { changeCommand, duration, integerFrom, refuseFlags } from "../options.ts";
import { addCommand } from "./add.ts";

const SWEEP_FLAGS = ["targetDuration", "concurrency", "docs", "dryRun"];
const SWEEP_COUNTS = [
  "packages",
  "skipped",
  "added",
  "held",
  "refused",
  "withdrawn",
  "failed",
  "fallbacks",
  "requests",
] as const;

export async function runCrawl(flags: CrawlFlags): Promise<void> {
  const { crawlOnce } = await import("../../node/crawl/crawl.ts");
  if (!(await crawlOnce(flags))) process.exitCode = 1;
}

function reportSweeps(sweeps: readonly SweepReport[]): void {
  const counts = SWEEP_COUNTS.map((name) => [name, sumBy(sweeps, (sweep) => sweep[name] ?? 0)]);
  const whole = Object.fromEntries(counts) as SweepReport;
  const problems = new Set(sweeps.flatMap(({ problem }) => problem ?? []));
  for (const problem of problems) output.error(`The sweep failed: ${problem}`);
  output.info(describeSweep(whole), whole);
  if (problems.size > 0 || whole.failed > 0) process.exitCode = 1;
}

function reportVisits(crawls: readonly Crawl[]): void {
  // As in a sweep, a repository that is gone is a result.
  for (const report of crawls.flatMap(({ reports }) => reports))
    printCounts(`${report.package} is crawled`, { ...report, error: report.lost ? undefined : report.error });
  const [total, left] = [sumBy(crawls, ({ total }) => total), sumBy(crawls, ({ total, done }) => total - done)];
  if (total === 0 && crawls.every(({ error }) => error === undefined))
    output.warn("No package that you administer is watched. Start with: add OWNER/REPO");
  if (left === 0) return;
  output.error(`${left} packages were not reached.`, { skipped: left });
  process.exitCode = 1;
}

async function crawl(address: string | undefined, flags: CrawlFlags & CrawlingFlags, command: Command): Promise<void> {
  // A sweep by cron is no news for the audit log.
  if (address === undefined && !flags.registry && flags.reason === undefined) return runCrawl(flags);
  refuseFlags(command, SWEEP_FLAGS, "is only for a sweep on this machine, without an address, --registry or --reason.");
  const { providerNamespace: provider_namespace, moduleNamespace: module_namespace, reason, wait } = flags;
  const { crawls, isQueued } = await crawling("Crawling", flags, (admin) =>
    admin.crawl({ address, provider_namespace, module_namespace, reason, wait }),
  );
  if (isQueued) return;
  const sweeps = crawls.flatMap(({ sweep }) => sweep ?? []);
  if (sweeps.length > 0) reportSweeps(sweeps);
  else reportVisits(crawls);
}

async function audit(address: string | undefined, flags: CrawlingFlags): Promise<void> {
  const signal = flags.registry ? undefined : interruptSignal();
  const { crawls, isQueued } = await crawling("Auditing", { ...flags, signal }, (admin) =>
    admin.audit({ address, reason: flags.reason, wait: flags.wait }),
  );
  if (isQueued) return;
  const reports = crawls.flatMap(({ reports }) => reports);
  for (const { package: name, drift, foreign } of reports) {
    for (const { version, reason, withdrawn } of drift)
      output.warn(`${name} ${version} has drifted. ${reason}`, { package: name, version, withdrawn });
    if (foreign > 0)
      output.warn(`${name}: ${foreign} versions are on another host, and were not checked.`, { package: name });
  }
  const [packages, drifted] = [reports.length, sumBy(reports, ({ drift }) => drift.length)];
  const failed = sumBy(crawls, ({ total }) => total) - reports.filter(({ error }) => error === undefined).length;
  const message = `Audited ${packages} packages: ${drifted} versions have drifted, ${failed} packages could not be checked.`;
  output.info(message, { packages, drifted, failed });
  if (drifted > 0 || failed > 0 || signal?.aborted) process.exitCode = 1;
}

export function crawlCommands(program: Command): void {
  const command = (usage: string, description: string): Command =>
    withCrawlFlags(changeCommand(program, usage, description));
  command("crawl [address]", "check one package's repository, or every watched one, once")
    .option("--provider-namespace <prefix>", "only providers whose namespace starts with this")
    .option("--module-namespace <prefix>", "only modules whose namespace starts with this")
    .option("--target-duration <duration>", "stop after this long; the next crawl goes on from there", duration)
    .option("--concurrency <n>", "repositories read at once (default: 8)", integerFrom(1, 64))
    .option("--docs", "afterwards, fetch the docs that the website lacks")
    .option("--dry-run", "show what would change, and write nothing")
    .action(crawl);
  addCommand(program);
  command("audit [address]", "check listed versions against their repositories now, and complete imported ones").action(
    audit,
  );
}
