import type { CrawlProblem, CrawlRequest, CrawlSchedule, CrawlStore, SweepSummary } from "../../ports/crawl-store.ts";
import { execute, type SqlDriver, type Statement, selectRecords, selectRows, setOf, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";
import { CRAWL_TASK_MIGRATIONS, createSqlCrawlTasks } from "./sql-crawl-tasks.ts";
// `crawl_records.record` is the whole record as JSON, and the other columns repeat the parts that queries need.
// `crawl_requests.tag` holds tags separated by spaces. `crawl_problems.address` is empty for the crawl as a whole.
export const CRAWL_MIGRATIONS: Migration[] = [
  {
    name: "crawl-1",
    statements: [
      `CREATE TABLE crawl_records (address TEXT PRIMARY KEY, checked_at INTEGER, visited_at INTEGER, audited_at INTEGER,
        active_at INTEGER, repository_id INTEGER, problem TEXT, record TEXT NOT NULL)`,
      "CREATE INDEX crawl_records_repository ON crawl_records (repository_id)",
      `CREATE TABLE crawl_requests (address TEXT PRIMARY KEY, due_at INTEGER NOT NULL, serial INTEGER NOT NULL,
        tag TEXT, await_until INTEGER)`,
      "CREATE TABLE sweeps (id INTEGER PRIMARY KEY AUTOINCREMENT, summary TEXT NOT NULL)",
    ],
  },
  {
    name: "crawl-2",
    statements: [
      `CREATE TABLE crawl_problems (address TEXT NOT NULL, task TEXT NOT NULL, is_private INTEGER NOT NULL, version TEXT,
        cause TEXT NOT NULL, problem TEXT NOT NULL, since INTEGER NOT NULL, PRIMARY KEY (address, task, is_private))`,
    ],
  },
  ...CRAWL_TASK_MIGRATIONS,
];

const SWEEPS_KEPT = 500;
const AWAITED_TAGS_LENGTH = 2000;
const SCHEDULE = ["address", "checkedAt", "visitedAt", "auditedAt", "activeAt"] as const;
const COLUMNS = ["checked_at", "visited_at", "audited_at", "active_at", "repository_id", "problem", "record"];
const LAST_GOOD_SWEEP = sql`(SELECT id FROM sweeps WHERE json(summary) ->> 'problem' IS NULL ORDER BY id DESC LIMIT 1)`;

function isProblem(
  task: string,
  { address = "", isPrivate }: Pick<CrawlProblem, "address" | "isPrivate"> = {},
): Statement {
  return sql`address = ${address} AND task = ${task} AND is_private = ${isPrivate ? 1 : 0}`;
}

export function createSqlCrawlStore(driver: SqlDriver): CrawlStore {
  async function sweeps(which: Statement): Promise<SweepSummary[]> {
    return (await selectRows<[string]>(driver, sql`SELECT summary FROM sweeps ${which}`)).map(([summary]) =>
      JSON.parse(summary),
    );
  }

  async function problems(which: Statement): Promise<CrawlProblem[]> {
    const fields = ["address", "task", "isPrivate", "version", "cause", "problem", "since"] as const;
    const rows = await selectRecords<CrawlProblem>(driver, fields, sql`FROM crawl_problems WHERE ${which}`);
    return rows.map(({ address, isPrivate, ...row }) => ({
      ...row,
      ...(address && { address }),
      ...(isPrivate && { isPrivate: true }),
    }));
  }

  return {
    async get(addresses) {
      const select = sql`SELECT address, checked_at, record FROM crawl_records WHERE address IN ${setOf(addresses)}`;
      const rows = await selectRows<[string, number | null, string]>(driver, select);
      return new Map(
        rows.map(([address, checkedAt, record]) => [
          address,
          { ...JSON.parse(record), checkedAt: checkedAt ?? undefined },
        ]),
      );
    },
    async put(records) {
      const rows = records.map((record) => [
        ...SCHEDULE.map((field) => record[field]),
        record.repositoryId,
        record.problem,
        JSON.stringify(record),
      ]);
      const onConflict = `(address) DO UPDATE SET ${COLUMNS.map((name) => `${name} = excluded.${name}`)}`;
      if (rows.length > 0) await driver.batch([{ into: `crawl_records (address, ${COLUMNS})`, rows, onConflict }]);
    },
    async markChecked(addresses, checkedAt) {
      if (addresses.length === 0) return;
      await execute(
        driver,
        sql`UPDATE crawl_records SET checked_at = ${checkedAt} WHERE address IN ${setOf(addresses)}`,
      );
    },
    async forget(addresses) {
      if (addresses.length === 0) return;
      await driver.batch([
        sql`DELETE FROM crawl_records WHERE address IN ${setOf(addresses)}`,
        sql`DELETE FROM crawl_problems WHERE address IN ${setOf(addresses)}`,
      ]);
    },
    schedule: () => selectRecords<CrawlSchedule>(driver, SCHEDULE, sql`FROM crawl_records`),
    ofRepositories: (ids) =>
      selectRecords(
        driver,
        ["address", "repositoryId"],
        sql`FROM crawl_records WHERE repository_id IN (SELECT CAST(key AS BIGINT) FROM ${setOf(ids.map(String))} AS ids)`,
      ),

    request: ({ address, dueAt, tag, awaitUntil }) =>
      execute(
        driver,
        sql`INSERT INTO crawl_requests AS old (address, due_at, serial, tag, await_until)
          VALUES (${address}, ${dueAt}, 1, ${tag}, ${awaitUntil})
          ON CONFLICT (address) DO UPDATE SET serial = old.serial + 1,
            due_at = CASE WHEN old.due_at < excluded.due_at THEN old.due_at ELSE excluded.due_at END,
            await_until = coalesce(excluded.await_until, old.await_until),
            tag = CASE WHEN excluded.tag IS NULL
                OR replace(' ' || old.tag || ' ', ' ' || excluded.tag || ' ', '') != ' ' || old.tag || ' ' THEN old.tag
              WHEN old.tag IS NULL OR length(old.tag) > ${AWAITED_TAGS_LENGTH} THEN excluded.tag
              ELSE old.tag || ' ' || excluded.tag END`,
      ),
    async dueRequests(now, limit) {
      const due = sql`FROM crawl_requests WHERE due_at <= ${now} ORDER BY due_at LIMIT ${limit}`;
      const rows = await selectRecords<CrawlRequest & { tag?: string }>(
        driver,
        ["address", "dueAt", "serial", "tag", "awaitUntil"],
        due,
      );
      return rows.map(({ tag, ...row }) => ({ ...row, tags: tag?.split(" ") }));
    },
    settle({ address, serial }, dueAt) {
      const change =
        dueAt === undefined ? sql`DELETE FROM crawl_requests` : sql`UPDATE crawl_requests SET due_at = ${dueAt}`;
      return execute(driver, sql`${change} WHERE address = ${address} AND serial = ${serial}`);
    },

    tasks: createSqlCrawlTasks(driver),

    recordSweep: async (summary) =>
      driver.batch([
        sql`INSERT INTO sweeps (summary) VALUES (${JSON.stringify(summary)})`,
        sql`DELETE FROM sweeps WHERE id <= (SELECT max(id) FROM sweeps) - ${SWEEPS_KEPT} AND id IS DISTINCT FROM ${LAST_GOOD_SWEEP}`,
      ]),
    recentSweeps: (limit) => sweeps(sql`ORDER BY id DESC LIMIT ${limit}`),
    lastSweep: async () => (await sweeps(sql`WHERE id = ${LAST_GOOD_SWEEP}`))[0],

    async reportProblem(reported) {
      const { address = "", task, isPrivate, version, cause, problem, since } = reported;
      const [earlier] = await problems(isProblem(task, reported));
      await execute(
        driver,
        sql`INSERT INTO crawl_problems VALUES (${address}, ${task}, ${isPrivate ? 1 : 0}, ${version}, ${cause}, ${problem}, ${since})
          ON CONFLICT (address, task, is_private)
          DO UPDATE SET version = excluded.version, cause = excluded.cause, problem = excluded.problem`,
      );
      return earlier?.problem !== problem;
    },
    clearProblem: (task, of) => execute(driver, sql`DELETE FROM crawl_problems WHERE ${isProblem(task, of)}`),
    problems: (address = "") => problems(sql`address IN ('', ${address}) ORDER BY since`),
    failingDocs: (limit) => problems(sql`address != '' ORDER BY since LIMIT ${limit}`),
    async failing(limit, prefixes = [""]) {
      const isWanted = sql`EXISTS (SELECT 1 FROM ${setOf(prefixes)} AS prefixes WHERE substr(address, 1, length(key)) = key)`;
      const select = sql`SELECT record FROM crawl_records WHERE problem IS NOT NULL AND ${isWanted} ORDER BY address LIMIT ${limit}`;
      const records = (await selectRows<[string]>(driver, select)).map(([record]) => JSON.parse(record));
      return records.map(({ address, problem, failingSince: since }) => ({ address, problem, since }));
    },
    async health() {
      const select = sql`SELECT count(problem), (SELECT count(*) FROM crawl_problems WHERE address != ''),
        (SELECT count(*) FROM crawl_requests), min(checked_at) FROM crawl_records`;
      const [[failing, failingDocs, queued, oldest] = [0, 0, 0, null]] = await selectRows<
        [number, number, number, number | null]
      >(driver, select);
      return { failing, failingDocs, queued, oldestCheckAt: oldest ?? undefined };
    },
  };
}
