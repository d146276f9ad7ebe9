import Database from "better-sqlite3";
import type { Query } from "drizzle-orm";
import { LRUCache } from "lru-cache";
import { type Batch, compileForSqlite, insertText, type SqlDriver, type Statement } from "../sql/driver.ts";

export interface SqliteDriver extends SqlDriver {
  close(): void;
}

export function isCorruption(error: unknown): boolean {
  const { code, cause } = (error ?? {}) as { code?: unknown; cause?: unknown };
  return /^SQLITE_(CORRUPT|NOTADB|IOERR_SHORT_READ)/.test(String(code)) || (cause !== undefined && isCorruption(cause));
}

export interface SqliteOptions {
  /** Waits for the disk on every commit. Either way a killed process loses nothing. */
  durable: boolean;
  /** For a file that is thrown away unless it is finished. Each page is written once, with no log. */
  isDraft?: boolean;
  /** Sees the error of every failed statement or commit. */
  rethrow?(error: unknown): never;
}

export function openSqlite(file: string, { durable, isDraft, rethrow }: SqliteOptions): SqliteDriver {
  const database = new Database(file, { timeout: 30_000 });
  try {
    // The index is written in bulk, which larger pages make cheaper.
    if (!durable) database.pragma("page_size = 16384");
    database.pragma(`journal_mode = ${isDraft ? "MEMORY" : "WAL"}`);
    database.pragma(`synchronous = ${durable ? "FULL" : isDraft ? "OFF" : "NORMAL"}`);
    database.pragma("journal_size_limit = 8000000");
  } catch (error) {
    database.close();
    throw error;
  }
  const prepared = new LRUCache<string, Database.Statement>({ max: 300 });

  function run({ sql, params }: Query): unknown[][] {
    let statement = prepared.get(sql);
    if (!statement) {
      statement = database.prepare(sql);
      if (statement.reader) statement.raw();
      prepared.set(sql, statement);
    }
    if (statement.reader) return statement.all(params) as unknown[][];
    statement.run(params);
    return [];
  }

  const query = (statement: Statement): unknown[][] => run(compileForSqlite(statement));

  const transaction = database.transaction((statements: Batch): unknown => {
    let answer: unknown = null;
    for (const statement of statements) {
      if ("rows" in statement) {
        const sql = insertText(statement);
        for (const params of statement.rows) run({ sql, params });
      } else answer = query(statement)[0]?.[0] ?? answer;
    }
    return answer;
  });

  function observed<A, R>(call: (argument: A) => R): (argument: A) => R {
    if (!rethrow) return call;
    return (argument) => {
      try {
        return call(argument);
      } catch (error) {
        return rethrow(error);
      }
    };
  }

  const batch = observed((statements: Batch) => transaction.immediate(statements));
  return {
    query: observed(query),
    batch: (statements) => void batch(statements),
    batchWithAnswer: batch,
    close: () => void database.close(),
  };
}
