import type { SweepLedger } from "../../ports/sweep-ledger.ts";
import { type BulkInsert, changesRows, type SqlDriver, type Statement } from "./driver.ts";

const OVERDUE = "work IS NOT NULL AND expected_by <= ?";
const ALL_DONE = "NOT EXISTS (SELECT 1 FROM sweep_pieces WHERE work IS NOT NULL)";

/** A piece is done when its `work` is null. Each step is one statement or one batch, and so atomic. */
export function createSqlSweepLedger<Work, Tally>(driver: SqlDriver): SweepLedger<Work, Tally> {
  const query = async (sql: string, ...params: unknown[]): Promise<unknown[][]> => driver.query({ sql, params });
  const jsonAnswer = async <T>(...statements: Statement[]): Promise<T> =>
    JSON.parse(String(await driver.batchWithAnswer(statements))) as T;
  const insert = (works: readonly Work[], tally: Tally, expectedBy: number, isNumbered = false): BulkInsert => ({
    into: "sweep_pieces (id, work, tally, expected_by)",
    rows: works.map((work, id) => [isNumbered ? id : null, JSON.stringify(work), JSON.stringify(tally), expectedBy]),
  });
  const isOpen = async (): Promise<boolean> => (await query("SELECT 1 FROM sweep_pieces LIMIT 1")).length > 0;

  return {
    isOpen,
    async open(works, tally, expectedBy) {
      try {
        // Every sweep has a piece 0, so a second sweep breaks the primary key.
        await driver.batch([insert(works, tally, expectedBy, true)]);
        return [...works.keys()];
      } catch (error) {
        if (await isOpen()) return undefined;
        throw error;
      }
    },
    add: async (works, tally) => driver.batch([insert(works, tally, 0)]),
    async claim(id, now, until) {
      const claimed = await jsonAnswer<[Work, Tally, number] | null>(
        {
          sql: `UPDATE sweep_pieces SET held_until = ?, expected_by = ?, claims = claims + 1
            WHERE id = ? AND work IS NOT NULL AND held_until <= ?`,
          params: [until, until, id, now],
        },
        {
          sql: "SELECT json_array(json(work), json(tally), claims) FROM sweep_pieces WHERE id = ? AND changes() > 0",
          params: [id],
        },
      );
      if (!claimed) return undefined;
      const [work, tally, claims] = claimed;
      return { id, work, tally, claims };
    },
    async release(id, tally, left) {
      await query(
        "UPDATE sweep_pieces SET work = ?, tally = ?, held_until = 0, claims = 0 WHERE id = ?",
        ...[left === undefined ? null : JSON.stringify(left), JSON.stringify(tally), id],
      );
    },
    takeOverdue: (now, expectedBy) =>
      jsonAnswer<number[]>(
        { sql: `SELECT json_group_array(id) FROM sweep_pieces WHERE ${OVERDUE}`, params: [now] },
        { sql: `UPDATE sweep_pieces SET expected_by = ? WHERE ${OVERDUE}`, params: [expectedBy, now] },
      ),
    async close() {
      if ((await query("SELECT 1 FROM sweep_pieces WHERE work IS NOT NULL LIMIT 1")).length > 0) return undefined;
      // All the tallies may be too large for one value, so they are read first. They no longer change.
      const rows = await query(`SELECT tally FROM sweep_pieces WHERE ${ALL_DONE}`);
      const removal = { sql: `DELETE FROM sweep_pieces WHERE ${ALL_DONE}`, params: [] };
      if (rows.length === 0 || !(await changesRows(driver, removal))) return undefined;
      return rows.map(([tally]) => JSON.parse(String(tally)));
    },
    lease: (name, now, until) =>
      changesRows(driver, {
        sql: `INSERT INTO leases VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET held_until = excluded.held_until
          WHERE held_until <= ?`,
        params: [name, until, now],
      }),
    forgetLeases: async (time) => void (await query("DELETE FROM leases WHERE held_until < ?", time)),
    async endLease(name, at) {
      if (at === undefined) await query("DELETE FROM leases WHERE name = ?", name);
      else await query("UPDATE leases SET held_until = ? WHERE name = ?", Math.round(at), name);
    },
  };
}
