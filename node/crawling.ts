import type { Crawler, CrawlOptions } from "../crawler/run.ts";
import type { Ledger } from "../crawler/schedule/scheduler.ts";
import type { Ports } from "../registry/ports/ports.ts";
import { openSqlite } from "../registry/storage/node/sqlite.ts";
import { migrate } from "../registry/storage/sql/migrations.ts";
import { createSqlSweepLedger } from "../registry/storage/sql/sql-sweep-ledger.ts";
import { SWEEP_LEDGER_MIGRATIONS } from "../registry/storage/sql/sweep-ledger-schema.ts";
import { sourcesOf } from "./sources.ts";

// Commands import this file on demand, so that the others start without loading the crawler.

export { watchRepository } from "../crawler/add-repository.ts";
export { watchOwner } from "../crawler/discover.ts";
export { startRun } from "../crawler/run.ts";
export { visitEach } from "../crawler/schedule/consumer.ts";
export { crawlJobs } from "../crawler/schedule/jobs.ts";
export { sweep } from "../crawler/schedule/sweep.ts";

export function createCrawler(ports: Ports, options: CrawlOptions & { githubTimeout?: number }): Crawler {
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
