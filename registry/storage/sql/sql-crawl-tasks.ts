import type { CrawlTasks } from "../../ports/crawl-tasks.ts";
import { execute, type SqlDriver, selectRecords, selectRows, selectValue, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";
import { EVENT_COLUMNS } from "./sql-audit-log.ts";

// `task` is the whole task as JSON, and the other columns repeat the parts that queries need.
export const CRAWL_TASK_MIGRATIONS: Migration[] = [
  {
    name: "crawl-tasks-1",
    statements: [
      `CREATE TABLE crawl_tasks (id TEXT PRIMARY KEY, actor TEXT NOT NULL, kind TEXT NOT NULL, asked_at INTEGER NOT NULL,
        is_done INTEGER NOT NULL, task TEXT NOT NULL)`,
      "CREATE INDEX crawl_tasks_open ON crawl_tasks (is_done, asked_at)",
      `CREATE TABLE crawl_reports (id INTEGER PRIMARY KEY AUTOINCREMENT, task_id TEXT NOT NULL, address TEXT NOT NULL,
        report TEXT NOT NULL, UNIQUE (task_id, address))`,
    ],
  },
];

export function createSqlCrawlTasks(driver: SqlDriver): CrawlTasks {
  return {
    async add(task, events = []) {
      const { id, actor, work, askedAt } = task;
      const rows = events.map((it) => [it.time, it.actor, it.action, it.subject, it.version, it.detail]);
      await driver.batch([
        sql`INSERT INTO crawl_tasks VALUES (${id}, ${actor}, ${work.kind}, ${askedAt}, 0, ${JSON.stringify(task)})`,
        ...(rows.length > 0 ? [{ into: `audit_events (${EVENT_COLUMNS})`, rows }] : []),
      ]);
    },
    async get(id) {
      const task = await selectValue<string>(driver, sql`SELECT task FROM crawl_tasks WHERE id = ${id}`);
      return task && JSON.parse(task);
    },
    open: () =>
      selectRecords(driver, ["id", "actor", "kind"], sql`FROM crawl_tasks WHERE is_done = 0 ORDER BY asked_at`),
    save: (task) =>
      execute(
        driver,
        sql`UPDATE crawl_tasks SET is_done = ${task.state === "done" ? 1 : 0}, task = ${JSON.stringify(task)}
          WHERE id = ${task.id} AND is_done = 0`,
      ),
    addReport: (id, report) =>
      execute(
        driver,
        sql`INSERT INTO crawl_reports (task_id, address, report) VALUES (${id}, ${report.package}, ${JSON.stringify(report)})
          ON CONFLICT DO NOTHING`,
      ),
    async reports(id, skipped, limit) {
      const select = sql`SELECT report FROM crawl_reports WHERE task_id = ${id} ORDER BY id LIMIT ${limit} OFFSET ${skipped}`;
      return (await selectRows<[string]>(driver, select)).map(([report]) => JSON.parse(report));
    },
    reportedPackages: async (id) =>
      (await selectRows<[string]>(driver, sql`SELECT address FROM crawl_reports WHERE task_id = ${id}`)).flat(),
    async forget(before) {
      const old = sql`FROM crawl_tasks WHERE is_done = 1 AND asked_at < ${before}`;
      await driver.batch([sql`DELETE FROM crawl_reports WHERE task_id IN (SELECT id ${old})`, sql`DELETE ${old}`]);
    },
  };
}
