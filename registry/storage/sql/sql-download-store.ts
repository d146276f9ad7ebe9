import { datesBetween } from "../../domain/time.ts";
import type {
  CallerCount,
  CountedPackage,
  DayCount,
  DownloadCount,
  DownloadStore,
  MovingCount,
} from "../../ports/download-store.ts";
import {
  changesRows,
  execute,
  type SqlDriver,
  type Statement,
  selectRecords,
  selectRows,
  selectValue,
  setOf,
  sql,
} from "./driver.ts";
import type { Migration } from "./migrations.ts";

export const DOWNLOAD_MIGRATIONS: Migration[] = [
  {
    name: "downloads-1",
    statements: [
      // With the day first, a batch touches only today's pages, and removing old days needs no second index.
      `CREATE TABLE downloads (day TEXT NOT NULL, host TEXT NOT NULL, address TEXT NOT NULL, version TEXT NOT NULL,
        caller TEXT NOT NULL, moves INTEGER NOT NULL, downloads INTEGER NOT NULL, last_at INTEGER NOT NULL,
        PRIMARY KEY (day, host, address, version, caller, moves)) WITHOUT ROWID`,
      "CREATE TABLE download_period (since TEXT)",
      "INSERT INTO download_period VALUES (date('now'))",
    ],
  },
];

const KEY = "day, host, address, version, caller, moves";
const KEY_COLUMNS = sql.raw(KEY);

const greater = (column: string): string =>
  `${column} = CASE WHEN excluded.${column} > downloads.${column} THEN excluded.${column} ELSE downloads.${column} END`;

function isOf({ host, address }: CountedPackage, days: readonly string[]): Statement {
  return sql`day IN ${setOf(days)} AND host = ${host} AND address = ${address}`;
}

export function createSqlDownloadStore(driver: SqlDriver): DownloadStore {
  async function insert(counts: readonly (DownloadCount & { moves?: number })[], update: string): Promise<void> {
    const rows = counts.map(({ day, host, address, version, caller, moves, downloads, lastAt }) => {
      return [day, host, address, version, caller, moves === undefined ? 0 : moves + 1, downloads, lastAt];
    });
    const onConflict = `(${KEY}) DO UPDATE SET ${update}, ${greater("last_at")}`;
    if (rows.length > 0) await driver.batch([{ into: `downloads (${KEY}, downloads, last_at)`, rows, onConflict }]);
  }

  /** Naming each day lets the key find the rows. */
  async function isIn(namespace: string): Promise<Statement> {
    const select = sql`SELECT (SELECT min(day) FROM downloads), (SELECT max(day) FROM downloads)`;
    const [[first, last] = []] = await selectRows<(string | null)[]>(driver, select);
    const days = first && last ? datesBetween(first, last) : [];
    return sql`day IN ${setOf(days)} AND host = '' AND address > ${`${namespace}/`} AND address < ${`${namespace}0`}`;
  }

  return {
    add: (counts) => insert(counts, "downloads = downloads.downloads + excluded.downloads"),
    byDay: (of, days) =>
      selectRecords<DayCount>(
        driver,
        ["day", "version", "downloads", "anonymous", "lastAt"],
        sql`FROM (SELECT day, version, sum(downloads) AS downloads, max(last_at) AS last_at,
          sum(CASE WHEN caller = '' THEN downloads ELSE 0 END) AS anonymous
          FROM downloads WHERE ${isOf(of, days)} GROUP BY day, version) AS summed`,
      ),
    byCaller: (of, days, versions) =>
      selectRecords<CallerCount>(
        driver,
        ["caller", "version", "downloads", "lastAt"],
        sql`FROM (SELECT caller, version, sum(downloads) AS downloads, max(last_at) AS last_at FROM downloads
          WHERE ${isOf(of, days)} AND caller <> '' AND version IN ${setOf(versions)} GROUP BY caller, version) AS summed`,
      ),
    countedSince: () => selectValue(driver, sql`SELECT since FROM download_period`),
    keepFrom: (day, today) =>
      execute(
        driver,
        day === undefined
          ? sql`UPDATE download_period SET since = NULL WHERE since IS NOT NULL`
          : sql`UPDATE download_period SET since = CASE WHEN since < ${day} THEN ${day} ELSE ${today} END
            WHERE since IS NULL OR since < ${day} OR since > ${today}`,
      ),
    removeBefore: (day, limit) =>
      changesRows(
        driver,
        sql`DELETE FROM downloads WHERE (${KEY_COLUMNS}) IN
          (SELECT ${KEY_COLUMNS} FROM downloads WHERE day < ${day} LIMIT ${limit})`,
      ),
    ofNamespace: async (namespace, limit) =>
      selectRecords<MovingCount>(
        driver,
        ["day", "host", "address", "version", "caller", "moves", "downloads", "lastAt"],
        sql`FROM downloads WHERE ${await isIn(namespace)} ORDER BY ${KEY_COLUMNS} LIMIT ${limit}`,
      ),
    receive: (counts) => insert(counts, greater("downloads")),
    removeThrough: async (namespace, { day, address, version, caller, moves }) =>
      execute(
        driver,
        sql`DELETE FROM downloads WHERE ${await isIn(namespace)}
          AND (day, address, version, caller, moves) <= (${day}, ${address}, ${version}, ${caller}, ${moves})`,
      ),
  };
}
