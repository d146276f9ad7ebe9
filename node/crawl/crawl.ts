import type { PackageOutcome } from "../../crawler/crawl-package.ts";
import { fetchAllDocs } from "../../crawler/docs/fetch-all-docs.ts";
import { fulfilWishes } from "../../crawler/keeping/fulfil-wishes.ts";
import type { CrawlOptions } from "../../crawler/run.ts";
import { visitEach } from "../../crawler/schedule/consumer.ts";
import { type SweepOptions, sweep } from "../../crawler/schedule/sweep.ts";
import type { Address } from "../../registry/domain/address.ts";
import { LONGEST_TIMER } from "../../registry/domain/time.ts";
import { createSqlDocsStore } from "../../registry/storage/sql/sql-docs-store.ts";
import { listPackages } from "../../registry/tree/read-tree.ts";
import { createCrawler, openLedger, startCommandRun } from "../crawling.ts";
import { currentIndex } from "../current-index.ts";
import { output } from "../output.ts";
import { hasPrivateWorkspace, inWorkspaceOf, inWorkspacesOf } from "../private-workspace.ts";
import { interruptSignal } from "../signals.ts";
import type { GitHubOptions, WorkspaceOptions } from "../workspace.ts";
import { dryRunPorts } from "./dry-run.ts";

export type CrawlFlags = GitHubOptions &
  WorkspaceOptions &
  SweepOptions &
  CrawlOptions & { dryRun?: boolean; docs?: boolean };

/** One sweep of the public tree, and then of the private one. Returns whether nothing failed. */
export async function crawlOnce(flags: CrawlFlags): Promise<boolean> {
  let isClean = true;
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
    if (summary.problem || failed > 0 || signal.aborted) isClean = false;
  });
  return isClean;
}

/** Reports on each tree in turn. `total` includes the packages that an interrupted audit did not reach. */
export function auditPackages(
  address: Address | undefined,
  flags: GitHubOptions,
  report: (outcomes: PackageOutcome[], total: number) => void,
): Promise<void> {
  return inWorkspacesOf(flags, address, async ({ ports }) => {
    const run = await startCommandRun(ports, flags, interruptSignal());
    const addresses = address ? [address] : await listPackages(ports.tree, "");
    const outcomes = await output.withProgress("Auditing", (progress) =>
      visitEach(run, addresses, { audit: true }, progress),
    );
    report(outcomes, addresses.length);
  });
}

/** Returns whether the visit succeeded. */
export function reindexVersion(
  address: Address,
  version: string,
  flags: GitHubOptions & { reason: string },
): Promise<boolean> {
  return inWorkspaceOf(flags, address, async ({ ports }) => {
    const reindex = { version, reason: flags.reason };
    const [outcome] = await visitEach(await startCommandRun(ports, flags), [address], { reindex });
    return outcome?.error === undefined;
  });
}
