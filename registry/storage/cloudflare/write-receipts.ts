import { HOUR } from "../../domain/time.ts";
import { type Statement, sql } from "../sql/driver.ts";
import type { Migration } from "../sql/migrations.ts";

/** Every D1 database has this table, the index too, so its migrations are recorded apart from the state's. */
export const RECEIPT_MIGRATIONS_TABLE = "driver_migrations";
export const NO_RECEIPTS_TABLE = /no such table: write_receipts/;

export const RECEIPT_MIGRATIONS: Migration[] = [
  {
    name: "write-receipts-1",
    statements: [
      `CREATE TABLE write_receipts (made_at INTEGER NOT NULL, id TEXT NOT NULL, answer, PRIMARY KEY (made_at, id))
        WITHOUT ROWID`,
      // No invocation lasts an hour. A trigger, unlike a statement, does not count towards D1's limit on queries.
      `CREATE TRIGGER write_receipts_expire AFTER INSERT ON write_receipts
        BEGIN DELETE FROM write_receipts WHERE made_at < NEW.made_at - ${HOUR}; END`,
    ],
  },
];

/** A row that is committed with a write. It shows that the write was made, and its key refuses a second try. */
export interface Receipt {
  /** Stores the value that `answer` selects, and returns it. */
  insert(answer?: Statement): Statement;
  /** Selects the stored value, or no row if the write was not made. */
  lookUp: Statement;
}

export function newReceipt(): Receipt {
  const [madeAt, id] = [Date.now(), crypto.randomUUID()];
  return {
    insert: (answer = sql`NULL`) =>
      sql`INSERT INTO write_receipts VALUES (${madeAt}, ${id}, (${answer})) RETURNING answer`,
    lookUp: sql`SELECT answer FROM write_receipts WHERE made_at = ${madeAt} AND id = ${id}`,
  };
}
