import type { SweepLedger } from "../../ports/sweep-ledger.ts";
import { changesRows, execute, type SqlDriver, type SqlValue, selectRows, selectValue, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";
export const SWEEP_LEDGER_MIGRATIONS: Migration[] = [
  {
    name: "sweep-ledger-1",
    statements: [
      `CREATE TABLE sweep_pieces (id INTEGER PRIMARY KEY, work TEXT, tally TEXT NOT NULL, expected_by INTEGER NOT NULL,
        held_until INTEGER NOT NULL DEFAULT 0, claims INTEGER NOT NULL DEFAULT 0)`,
      "CREATE INDEX sweep_pieces_unfinished ON sweep_pieces (id) WHERE work IS NOT NULL",
      "CREATE TABLE leases (name TEXT PRIMARY KEY, held_until INTEGER NOT NULL) WITHOUT ROWID",
    ],
  },
];

const ALL_DONE = sql`NOT EXISTS (SELECT 1 FROM sweep_pieces WHERE work IS NOT NULL)`;

/** A piece is done when its `work` is null. Each step is one statement or one batch, and so atomic. */
export function createSqlSweepLedger<Work, Tally>(driver: SqlDriver): SweepLedger<Work, Tally> {
  const rowsOf = (works: readonly Work[], tally: Tally, expectedBy: number): SqlValue[][] =>
    works.map((work) => [JSON.stringify(work), JSON.stringify(tally), expectedBy]);
  const isOpen = async (): Promise<boolean> =>
    (await selectValue(driver, sql`SELECT 1 FROM sweep_pieces LIMIT 1`)) !== undefined;

  return {
    isOpen,

    async open(works, tally, expectedBy) {
      // Every sweep has a piece 0, so a second sweep breaks the primary key.
      const rows = rowsOf(works, tally, expectedBy).map((row, id) => [id, ...row]);
      try {
        await driver.batch([{ into: "sweep_pieces (id, work, tally, expected_by)", rows }]);
        return [...works.keys()];
      } catch (error) {
        if (await isOpen()) return undefined;
        throw error;
      }
    },

    add: async (works, tally) =>
      driver.batch([{ into: "sweep_pieces (work, tally, expected_by)", rows: rowsOf(works, tally, 0) }]),

    async claim(id, now, until) {
      const isFree = sql`id = ${id} AND work IS NOT NULL AND held_until <= ${now}`;
      const claimed = await driver.batchWithAnswer([
        sql`SELECT '[' || work || ',' || tally || ',' || (claims + 1) || ']' FROM sweep_pieces WHERE ${isFree}`,
        sql`UPDATE sweep_pieces SET held_until = ${until}, expected_by = ${until}, claims = claims + 1 WHERE ${isFree}`,
      ]);
      if (claimed === null) return undefined;
      const [work, tally, claims] = JSON.parse(String(claimed));
      return { id, work, tally, claims };
    },

    release: (id, tally, left) =>
      execute(
        driver,
        sql`UPDATE sweep_pieces SET work = ${left === undefined ? null : JSON.stringify(left)},
          tally = ${JSON.stringify(tally)}, held_until = 0, claims = 0 WHERE id = ${id}`,
      ),

    async takeOverdue(now, expectedBy) {
      const isOverdue = sql`work IS NOT NULL AND expected_by <= ${now}`;
      const ids = await driver.batchWithAnswer([
        sql`SELECT string_agg(CAST(id AS TEXT), ',') FROM sweep_pieces WHERE ${isOverdue}`,
        sql`UPDATE sweep_pieces SET expected_by = ${expectedBy} WHERE ${isOverdue}`,
      ]);
      return JSON.parse(`[${ids ?? ""}]`);
    },

    async close() {
      if (await selectValue(driver, sql`SELECT 1 FROM sweep_pieces WHERE work IS NOT NULL LIMIT 1`)) return undefined;
      // All the tallies may be too large for one value, so they are read first. They no longer change.
      const rows = await selectRows<[string]>(driver, sql`SELECT tally FROM sweep_pieces WHERE ${ALL_DONE}`);
      if (rows.length === 0 || !(await changesRows(driver, sql`DELETE FROM sweep_pieces WHERE ${ALL_DONE}`)))
        return undefined;
      return rows.map(([tally]) => JSON.parse(tally));
    },

    lease: (name, now, until) =>
      changesRows(
        driver,
        sql`INSERT INTO leases VALUES (${name}, ${until})
          ON CONFLICT (name) DO UPDATE SET held_until = excluded.held_until WHERE leases.held_until <= ${now}`,
      ),
    forgetLeases: (time) => execute(driver, sql`DELETE FROM leases WHERE held_until < ${time}`),
    async endLease(name, at) {
      if (at === undefined) await execute(driver, sql`DELETE FROM leases WHERE name = ${name}`);
      else await execute(driver, sql`UPDATE leases SET held_until = ${Math.round(at)} WHERE name = ${name}`);
    },
  };
}
