import { fetchAllDocs } from "../../crawler/docs/fetch-all-docs.ts";
import { fulfilWishes } from "../../crawler/keeping/fulfil-wishes.ts";
import type { CrawlOptions } from "../../crawler/run.ts";
import { type SweepOptions, sweep } from "../../crawler/schedule/sweep.ts";
import type { KeepOptions } from "../../crawler/settings.ts";
import type { CodeHostFlags } from "../../crawler/sources/index.ts";
import { LONGEST_TIMER } from "../../registry/domain/time.ts";
import type { SweepSummary } from "../../registry/ports/crawl-store.ts";
import { combinedSweep } from "../../registry/status/combined-figures.ts";
import { createSqlDocsStore } from "../../registry/storage/sql/sql-docs-store.ts";
import { createCrawler, openLedger } from "../crawling.ts";
import { currentIndex } from "../current-index.ts";
import { output } from "../output.ts";
import { inEachWorkspace } from "../private-workspace.ts";
import { interruptSignal } from "../signals.ts";
import type { WorkspaceOptions } from "../workspace.ts";
import { describeSweep } from "./describe-sweep.ts";
import { dryRunLog, dryRunPorts } from "./dry-run.ts";

export type CrawlFlags = KeepOptions &
  CodeHostFlags &
  WorkspaceOptions &
  SweepOptions &
  CrawlOptions & { dryRun?: boolean; docs?: boolean };

/** One sweep of the public tree, and then of the private one. Returns whether nothing failed. */
export async function crawlOnce(flags: CrawlFlags): Promise<boolean> {
  const summaries: SweepSummary[] = [];
  const signal = interruptSignal();
  await inEachWorkspace(flags, async (workspace) => {
    // The public registry's tools know only the public tree.
    if (workspace.ports.isPrivate && (flags.addOnly || signal.aborted)) return;
    const ports = flags.dryRun ? dryRunPorts(workspace.ports) : workspace.ports;
    const crawler = { ...createCrawler(ports, flags), ledger: await openLedger() };
    const { outage, ...summary } = await output.withProgress("Crawling", (onProgress) =>
      sweep(crawler, { ...flags, signal, onProgress }),
    );
    summaries.push(summary);
    if (outage) output.error(`The sweep was given up: ${outage.message}`);
    else if (summary.problem) output.error(`The sweep failed: ${summary.problem}`);
    if (!flags.dryRun && !outage) {
      const left = (flags.targetDuration || Infinity) - summary.milliseconds;
      await fulfilWishes(
        crawler,
        left < LONGEST_TIMER ? AbortSignal.any([signal, AbortSignal.timeout(Math.max(0, Math.ceil(left)))]) : signal,
      );
    }
    if (flags.docs && !flags.dryRun && !outage && !signal.aborted) {
      const file = await currentIndex(workspace, signal);
      const partition = { ports, docs: createSqlDocsStore(workspace.database), index: async () => file.index };
      await fetchAllDocs(partition, crawler.sources, flags, signal).finally(() => file.close());
    }
  });
  const whole = combinedSweep(summaries) as SweepSummary;
  if (whole.packages === 0)
    output.warn("No package is watched here. Check --data and the namespace flags, or start with: add OWNER/REPO");
  (flags.dryRun ? dryRunLog(output) : output).info(describeSweep(whole), { ...whole, quota: undefined });
  return !whole.problem && whole.failed === 0 && !signal.aborted;
}
