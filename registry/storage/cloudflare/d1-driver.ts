import type { D1Database, D1PreparedStatement } from "@cloudflare/workers-types";
import type { Query } from "drizzle-orm";
import pRetry, { type Options } from "p-retry";
import { messageOf } from "../../domain/errors.ts";
import type { SqlValue } from "../sql/driver.ts";
import {
  type Batch,
  type BulkInsert,
  compileForSqlite,
  insertText,
  type SqlDriver,
  type Statement,
} from "../sql/driver.ts";
import { migrate } from "../sql/migrations.ts";
import { NO_RECEIPTS_TABLE, newReceipt, RECEIPT_MIGRATIONS, RECEIPT_MIGRATIONS_TABLE } from "./write-receipts.ts";

/** The errors whose remedy in D1's documentation is to retry. For an overloaded database it is to send less. */
const TEMPORARY_FAILURES = [
  "Network connection lost",
  "storage caused object to be reset",
  "reset because its code was updated",
  "transient issue on remote node",
  "request stream because client disconnected",
];
const isTemporary = (error: unknown): boolean => TEMPORARY_FAILURES.some((text) => messageOf(error).includes(text));
const RETRIES: Options = {
  retries: 4,
  minTimeout: 70,
  randomize: true,
  shouldRetry: ({ error }) => isTemporary(error),
};

/** A value in D1 may have 2 MB, and a character takes up to three bytes. */
const CHARACTERS_PER_STATEMENT = 600_000;

const SELECT = /^\s*select\b/i;
const isSelect = (statement: Statement | BulkInsert): statement is Statement =>
  !("rows" in statement) && SELECT.test(compileForSqlite(statement).sql);

/** Sends many rows as one JSON parameter, since an invocation has only 1,000 queries of 100 parameters. */
function queriesOf(statement: Statement | BulkInsert): Query[] {
  if (!("rows" in statement)) return [compileForSqlite(statement)];
  const chunks: SqlValue[][][] = [];
  let room = 0;
  for (const row of statement.rows) {
    const { length } = JSON.stringify(row);
    if (length > room) {
      chunks.push([]);
      room = CHARACTERS_PER_STATEMENT;
    }
    chunks.at(-1)?.push(row);
    room -= length;
  }
  const columns = statement.rows[0]?.map((_, position) => `value ->> ${position}`);
  // Without a WHERE, SQLite would read the ON of an upsert as a join.
  const sql = insertText(statement, `SELECT ${columns} FROM json_each(?) WHERE true ORDER BY key`);
  // A lone row may be too large to fit once it is escaped as JSON.
  return chunks.map((rows) =>
    rows.length > 1 ? { sql, params: [JSON.stringify(rows)] } : { sql: insertText(statement), params: rows.flat() },
  );
}

/**
 * Retries what D1 asks to have retried. A write may have been committed although its answer was lost, so each
 * carries a receipt, and is applied at most once.
 *
 * `onQueries` is told of every statement, for those who must stay within D1's limit.
 */
export function createD1Driver(database: D1Database, onQueries?: (count: number) => void): SqlDriver {
  function prepared({ sql, params }: Query): D1PreparedStatement {
    onQueries?.(1);
    return database.prepare(sql).bind(...params.map((value) => value ?? null));
  }

  const retriedQuery = (query: Query): Promise<unknown[][]> => pRetry(() => prepared(query).raw(), RETRIES);

  /** A migration is safe to repeat without a receipt: its name is a key. */
  function createReceiptsTable(): Promise<void> {
    const batch: SqlDriver["batch"] = async (statements) =>
      void (await pRetry(() => database.batch(statements.flatMap(queriesOf).map(prepared)), RETRIES));
    const query: SqlDriver["query"] = (statement) => retriedQuery(compileForSqlite(statement));
    return migrate({ query, batch }, RECEIPT_MIGRATIONS, RECEIPT_MIGRATIONS_TABLE);
  }

  async function writeOnce(statements: Batch): Promise<unknown> {
    const receipt = newReceipt();
    const select = statements.find(isSelect);
    const split = select ? statements.indexOf(select) : statements.length;
    const before = statements.slice(0, split).flatMap(queriesOf);
    const position = before.length;
    const batch = [...before, ...[receipt.insert(select), ...statements.slice(split + 1)].flatMap(queriesOf)];
    let mayBeCommitted = false;

    async function attempt(): Promise<unknown> {
      try {
        return (await database.batch<{ answer: unknown }>(batch.map(prepared)))[position]?.results[0]?.answer;
      } catch (error) {
        // An earlier attempt may commit late, and then fails this one with any of the write's own constraints.
        mayBeCommitted ||= isTemporary(error);
        const [found] = mayBeCommitted ? await prepared(compileForSqlite(receipt.lookUp)).raw() : [];
        if (found) return found[0];
        throw error;
      }
    }

    try {
      return await pRetry(attempt, RETRIES);
    } catch (error) {
      if (!NO_RECEIPTS_TABLE.test(messageOf(error))) throw error;
      await createReceiptsTable();
      return pRetry(attempt, RETRIES);
    }
  }

  return {
    async query(statement) {
      const query = compileForSqlite(statement);
      if (SELECT.test(query.sql)) return retriedQuery(query);
      if (/\breturning\b/i.test(query.sql))
        throw new Error("The rows of RETURNING cannot be had again if D1's answer is lost. Use batchWithAnswer.");
      await writeOnce([statement]);
      return [];
    },
    async batch(statements) {
      if (statements.length > 0) await writeOnce(statements);
    },
    batchWithAnswer: writeOnce,
  };
}
