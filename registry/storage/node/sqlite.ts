import Database from "better-sqlite3";
import type { Query } from "drizzle-orm";
import { limitAsync } from "es-toolkit";
import { LRUCache } from "lru-cache";
import { RegistryError } from "../../domain/errors.ts";
import { formatDuration, SECOND, sleep } from "../../domain/time.ts";
import { type Batch, compileForSqlite, insertText, type SqlDriver, type Statement } from "../sql/driver.ts";

export interface SqliteDriver extends SqlDriver {
  /** Moves the write-ahead log into the file and empties it, unless another process is in the way. */
  checkpoint(): void;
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
  /** Called after each write is committed. */
  onCommit?(): void;
}

/** Stated in docs/reference/limits.md. */
const LOCK_WAIT = 30 * SECOND;
const LONGEST_PAUSE = 50;

const isLocked = (error: unknown): boolean => String((error as { code?: unknown }).code).startsWith("SQLITE_BUSY");

/**
 * Repeats work that meets another process's lock. SQLite's own busy timeout would block the event loop, and it does
 * not apply when two processes switch a new database to WAL at once.
 */
export async function whenUnlocked<T>(
  work: () => T,
  deadline = Date.now() + LOCK_WAIT,
  onWait?: () => void,
): Promise<T> {
  for (let pause = 1; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    try {
      return work();
    } catch (error) {
      if (!isLocked(error)) throw error;
      if (Date.now() >= deadline) {
        const message = `Another process has kept the registry's database locked for ${formatDuration(LOCK_WAIT)}. Try again once it has ended.`;
        throw new RegistryError("not-ready", message, { cause: error });
      }
    }
    onWait?.();
    await sleep(pause);
  }
}

/** The file is first read by the first statement, which is therefore the one to report a damaged file. */
export function openSqlite(file: string, { durable, isDraft, rethrow, onCommit }: SqliteOptions): SqliteDriver {
  const database = new Database(file, { timeout: 0 });
  let isConfigured = false;
  function configure(): void {
    // The index is written in bulk, which larger pages make cheaper.
    if (!durable) database.pragma("page_size = 16384");
    database.pragma(`journal_mode = ${isDraft ? "MEMORY" : "WAL"}`);
    database.pragma(`synchronous = ${durable ? "FULL" : isDraft ? "OFF" : "NORMAL"}`);
    database.pragma("journal_size_limit = 8000000");
    isConfigured = true;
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
    if (!database.inTransaction) onCommit?.();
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

  function commit(statements: Batch): unknown {
    const answer = transaction.immediate(statements);
    onCommit?.();
    return answer;
  }

  function attempt<T>(work: () => T): T {
    try {
      if (!isConfigured) configure();
      return work();
    } catch (error) {
      if (rethrow) return rethrow(error);
      throw error;
    }
  }

  // Only the first of the statements that wait asks for the lock, so a long queue costs no more than a short one.
  const inTurn = limitAsync((wait: () => Promise<unknown>) => wait(), 1);

  /** Answers at once unless the database is locked. In WAL mode a writer's lock holds up no read. */
  function perform<T>(work: () => T): T | Promise<T> {
    try {
      return attempt(work);
    } catch (error) {
      if (!isLocked(error)) throw error;
      const deadline = Date.now() + LOCK_WAIT;
      return inTurn(() => whenUnlocked(() => attempt(work), deadline)) as Promise<T>;
    }
  }

  return {
    query: (statement) => perform(() => query(statement)),
    batch: (statements) => perform(() => void commit(statements)),
    batchWithAnswer: (statements) => perform(() => commit(statements)),
    checkpoint: () => void database.pragma("wal_checkpoint(TRUNCATE)"),
    close: () => void database.close(),
  };
}
