import { createCodeHost } from "../crawler/code-host.ts";
import { type Crawler, type CrawlOptions, type Run, startRun } from "../crawler/run.ts";
import type { Ledger } from "../crawler/schedule/scheduler.ts";
import { keepSettingsOf } from "../crawler/settings.ts";
import { type CodeHostFlags, createSources } from "../crawler/sources/index.ts";
import { runTask } from "../crawler/tasks/run-task.ts";
import type { TaskOptions } from "../crawler/tasks/run-visits.ts";
import type { CodeHost } from "../registry/ports/code-host.ts";
import type { CrawlTask, CrawlTasks } from "../registry/ports/crawl-tasks.ts";
import type { Ports } from "../registry/ports/ports.ts";
import type { RegistrySettings } from "../registry/settings.ts";
import { openSqlite } from "../registry/storage/node/sqlite.ts";
import { migrate } from "../registry/storage/sql/migrations.ts";
import { CRAWL_TASK_MIGRATIONS, createSqlCrawlTasks } from "../registry/storage/sql/sql-crawl-tasks.ts";
import { createSqlSweepLedger, SWEEP_LEDGER_MIGRATIONS } from "../registry/storage/sql/sql-sweep-ledger.ts";
import { sourcesOf } from "./sources.ts";
import { commandActor } from "./workspace.ts";

// Commands import this file on demand, so that the others start without loading the crawler.

export { wishesJob } from "../crawler/keeping/fulfil-wishes.ts";
export { crawlJobs } from "../crawler/schedule/jobs.ts";
export { runTask };

type CrawlerOptions = CrawlOptions & CodeHostFlags;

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

/** Does a command's task, which is kept in memory so that no server takes it up. */
export async function crawlHere(
  ports: Ports,
  task: CrawlTask,
  settings: RegistrySettings,
  { signal = new AbortController().signal, onProgress }: Partial<Pick<TaskOptions, "signal" | "onProgress">>,
): Promise<CrawlTasks> {
  const database = openSqlite(":memory:", { durable: false });
  await migrate(database, CRAWL_TASK_MIGRATIONS);
  const tasks = createSqlCrawlTasks(database);
  await tasks.add(task);
  const crawler = { ports, sources: createSources(settings, ports.log), options: keepSettingsOf(settings) };
  await runTask({ ...crawler, ledger: await openLedger() }, task, { tasks, signal, onProgress, fulfilsWishes: true });
  return tasks;
}

/** A run that the audit log puts down to the user of this command. */
export function startCommandRun(ports: Ports, options: CrawlerOptions, signal?: AbortSignal): Promise<Run> {
  return startRun(createCrawler(ports, { ...options, actor: commandActor() }), signal);
}

export function openCodeHost(ports: Ports, options: CrawlerOptions): CodeHost {
  return createCodeHost(createCrawler(ports, options));
}
