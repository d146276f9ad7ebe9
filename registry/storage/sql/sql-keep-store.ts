import { sumBy } from "es-toolkit";
import { isoDate } from "../../domain/time.ts";
import type { KeepStore, Wish } from "../../ports/keep-store.ts";
import {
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

export const KEEP_MIGRATIONS: Migration[] = [
  {
    name: "keep-1",
    statements: [
      `CREATE TABLE wishes (address TEXT NOT NULL, version TEXT NOT NULL, due_at INTEGER NOT NULL,
        attempts INTEGER NOT NULL, PRIMARY KEY (address, version))`,
      "CREATE INDEX wishes_due ON wishes (due_at)",
      "CREATE TABLE keep_usage (day TEXT PRIMARY KEY, kept_bytes INTEGER NOT NULL, fetched_bytes INTEGER NOT NULL)",
    ],
  },
  { name: "keep-2", statements: ["CREATE TABLE counted_files (sha256 TEXT PRIMARY KEY) WITHOUT ROWID"] },
];

function isAmong(address: string, versions: readonly string[]): Statement {
  return sql`address = ${address} AND version IN ${setOf(versions)}`;
}

function addToUsage(now: number, keptBytes: number, fetchedBytes: number): Statement {
  return sql`INSERT INTO keep_usage AS old VALUES (${isoDate(now)}, ${keptBytes}, ${fetchedBytes})
    ON CONFLICT (day) DO UPDATE SET kept_bytes = old.kept_bytes + excluded.kept_bytes,
      fetched_bytes = old.fetched_bytes + excluded.fetched_bytes`;
}

export function createSqlKeepStore(driver: SqlDriver): KeepStore {
  async function countedAmong(sizes: ReadonlyMap<string, number>): Promise<string[]> {
    const select = sql`SELECT sha256 FROM counted_files WHERE sha256 IN ${setOf([...sizes.keys()])}`;
    return (await selectRows<[string]>(driver, select)).flat();
  }

  return {
    async add(wishes, now) {
      const rows = wishes.map(({ address, version }) => [address, version, now, 0]);
      const into = "wishes (address, version, due_at, attempts)";
      if (rows.length > 0) await driver.batch([{ into, rows, onConflict: "DO NOTHING" }]);
    },
    next: (now, limit, apartFrom) =>
      selectRecords<Wish & { attempts: number }>(
        driver,
        ["address", "version", "attempts"],
        sql`FROM wishes WHERE due_at <= ${now} AND address = (SELECT address FROM wishes
          WHERE due_at <= ${now} AND address NOT IN ${setOf(apartFrom)} ORDER BY due_at LIMIT 1)
          ORDER BY due_at LIMIT ${limit}`,
      ),
    postpone: (address, versions, dueAt) =>
      execute(
        driver,
        sql`UPDATE wishes SET due_at = ${dueAt}, attempts = attempts + 1 WHERE ${isAmong(address, versions)}`,
      ),
    remove: (address, versions) => execute(driver, sql`DELETE FROM wishes WHERE ${isAmong(address, versions)}`),
    countWishes: async () => Number(await selectValue(driver, sql`SELECT count(*) FROM wishes`)),
    async addUsage({ kept = new Map<string, number>(), fetchedBytes = 0 }, now) {
      const counted = new Set(await countedAmong(kept));
      const fresh = [...kept].filter(([sha256]) => !counted.has(sha256));
      const keptBytes = sumBy(fresh, ([, size]) => size);
      const rows = fresh.map(([sha256]) => [sha256]);
      await driver.batch([
        ...(rows.length > 0 ? [{ into: "counted_files (sha256)", rows, onConflict: "DO NOTHING" }] : []),
        addToUsage(now, keptBytes, fetchedBytes),
      ]);
    },
    async release(removed, now) {
      const counted = await countedAmong(removed);
      if (counted.length === 0) return;
      const freed = sumBy(counted, (sha256) => removed.get(sha256) ?? 0);
      await driver.batch([
        sql`DELETE FROM counted_files WHERE sha256 IN ${setOf(counted)}`,
        addToUsage(now, -freed, 0),
      ]);
    },
    async usage(now) {
      const select = sql`SELECT sum(kept_bytes), (SELECT fetched_bytes FROM keep_usage WHERE day = ${isoDate(now)})
        FROM keep_usage`;
      const [[kept, fetched] = []] = await selectRows<(number | null)[]>(driver, select);
      return { keptBytes: Number(kept ?? 0), fetchedBytes: Number(fetched ?? 0) };
    },
  };
}
