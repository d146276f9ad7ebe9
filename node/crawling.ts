import { createCodeHost } from "../crawler/code-host.ts";
import { type Crawler, type CrawlOptions, type Run, startRun } from "../crawler/run.ts";
import type { Ledger } from "../crawler/schedule/scheduler.ts";
import type { CodeHost } from "../registry/ports/code-host.ts";
import type { Ports } from "../registry/ports/ports.ts";
import { openSqlite } from "../registry/storage/node/sqlite.ts";
import { migrate } from "../registry/storage/sql/migrations.ts";
import { createSqlSweepLedger, SWEEP_LEDGER_MIGRATIONS } from "../registry/storage/sql/sql-sweep-ledger.ts";
import { sourcesOf } from "./sources.ts";
import { commandActor } from "./workspace.ts";

// Commands import this file on demand, so that the others start without loading the crawler.

export { docsJob } from "../crawler/docs/fetch-next-docs.ts";
export { wishesJob } from "../crawler/keeping/fulfil-wishes.ts";
export { crawlJobs } from "../crawler/schedule/jobs.ts";

type CrawlerOptions = CrawlOptions & { githubTimeout?: number };

export function createCrawler(ports: Ports, options: CrawlerOptions): Crawler {
  return { ports, options, sources: sourcesOf(options) };
}

/**
 * A ledger that ends with this process, so a killed one leaves no lease to wait for, and `crawl` can run beside a
 * server. The next sweep goes on from what the crawl store shows.
 */
export async function openLedger(): Promise<Ledger> {
  const database = openSqlite(":memory:", { durable: false });
  await migrate(database, SWEEP_LEDGER_MIGRATIONS);
  return createSqlSweepLedger(database);
}

/** A run that the audit log puts down to the user of this command. */
export function startCommandRun(ports: Ports, options: CrawlerOptions, signal?: AbortSignal): Promise<Run> {
  return startRun(createCrawler(ports, { ...options, actor: commandActor() }), signal);
}

export function openCodeHost(ports: Ports, options: CrawlerOptions): CodeHost {
  return createCodeHost(createCrawler(ports, options));
}
