// @module-tag quick
import Database from "better-sqlite3";
import { sql } from "drizzle-orm";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { HOUR } from "../../registry/domain/time.ts";
import { createD1Driver } from "../../registry/storage/cloudflare/d1-driver.ts";
import { changesRows } from "../../registry/storage/sql/driver.ts";
import { OVERLOADED, TEMPORARY } from "../../testkit/worker/d1-failures.ts";

type Commit = () => unknown;

const statement = sql.raw;
const INSERT = statement("INSERT INTO events VALUES (NULL)");

beforeEach(() => {
  vi.useFakeTimers();
  vi.setTimerTickMode("nextTimerAsync");
  return () => void vi.useRealTimers();
});

/** D1's calls over SQLite. Each of `script` decides what becomes of one batch, in turn. */
async function scriptedD1() {
  const sqlite = new Database(":memory:");
  onTestFinished(() => void sqlite.close());
  const script: ((commit: Commit) => unknown)[] = [];
  const spent = { queries: 0 };
  function rows({ sql, values }) {
    const prepared = sqlite.prepare(sql);
    if (prepared.reader) return prepared.all(values);
    prepared.run(values);
    return [];
  }
  const transaction = sqlite.transaction((statements) => statements.map((each) => ({ results: rows(each) })));
  const database = {
    prepare: (sql: string) => ({
      bind: (...values: unknown[]) => ({ sql, values, raw: async () => rows({ sql, values }).map(Object.values) }),
    }),
    batch: async (statements) => (script.shift() ?? ((commit) => commit()))(() => transaction(statements)),
  };
  const driver = createD1Driver(database, (count) => {
    spent.queries += count;
  });
  await driver.query(statement("CREATE TABLE events (id INTEGER PRIMARY KEY)"));
  spent.queries = 0;
  const count = (table: string) => sqlite.prepare(`SELECT count(*) FROM ${table}`).pluck().get();
  return { driver, script, spent, count };
}

const failing = (message: string, before?: (commit: Commit) => unknown) => (commit: Commit) => {
  before?.(commit);
  throw new Error(message);
};

test.each(TEMPORARY)("a write is applied once, whether %j comes before its commit or after", async (message) => {
  const { driver, script, count } = await scriptedD1();
  script.push(
    failing(message),
    failing(message, (commit) => commit()),
  );
  expect([await changesRows(driver, INSERT), count("events")]).toEqual([true, 1]);
});

test.each([
  ["that could be repeated", INSERT],
  ["that breaks a key of its own when repeated", statement("INSERT INTO events VALUES (1)")],
])("a write %s succeeds once if it commits just before its retry arrives", async (_, write) => {
  const { driver, script, count } = await scriptedD1();
  let delayed: Commit;
  script.push(
    failing(TEMPORARY[0], (commit) => {
      delayed = commit;
    }),
    (commit) => delayed() && commit(),
  );
  expect([await changesRows(driver, write), count("events")]).toEqual([true, 1]);
});

test("a write is given up after five attempts, and each is charged", async () => {
  const { driver, script, spent, count } = await scriptedD1();
  script.push(...Array(6).fill(failing(TEMPORARY[0])));
  await expect(driver.query(INSERT)).rejects.toThrow(TEMPORARY[0]);
  // Each attempt is the write, its receipt, and a look for the receipt.
  expect([script.length, spent.queries, count("events")]).toEqual([1, 15, 0]);
});

test("an overloaded database is not asked again", async () => {
  const { driver, script, count } = await scriptedD1();
  script.push(failing(OVERLOADED));
  await expect(driver.query(INSERT)).rejects.toThrow(OVERLOADED);
  expect(count("events")).toBe(0);
});

test("a write whose answer could not be had again is refused", async () => {
  const { driver, count } = await scriptedD1();
  await expect(driver.query(sql`${INSERT} RETURNING id`)).rejects.toThrow("batchWithAnswer");
  expect(count("events")).toBe(0);
});

test("receipts are kept for an hour", async () => {
  const { driver, count } = await scriptedD1();
  vi.setSystemTime(Date.now() + HOUR - 1);
  await driver.query(INSERT);
  expect(count("write_receipts")).toBe(2);
  vi.setSystemTime(Date.now() + HOUR + 1);
  await driver.query(INSERT);
  expect(count("write_receipts")).toBe(1);
});
