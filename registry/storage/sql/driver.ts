import { is, Param, Placeholder, type Query } from "drizzle-orm";
import { drizzle, type SqliteRemoteDatabase } from "drizzle-orm/sqlite-proxy";

export interface Statement {
  sql: string;
  params: unknown[];
}

/** The little that SQLite and D1 must each provide. D1 has no interactive transaction, so neither has this. */
export interface SqlDriver {
  /** Rows as arrays of column values. A write has none: RETURNING is refused on D1, which may lose an answer. */
  query(statement: Statement): Promise<unknown[][]> | unknown[][];
  /** All or nothing. */
  batch(statements: readonly Statement[]): Promise<void> | void;
  /** A batch with one SELECT of one value, anywhere among its writes. Returns that value, or null for no row. */
  batchWithAnswer(statements: readonly Statement[]): Promise<unknown> | unknown;
}

export function isSelect({ sql }: Statement): boolean {
  return /^\s*select\b/i.test(sql);
}

/** Runs a write, and returns whether it changed any row. */
export async function changesRows(driver: SqlDriver, write: Statement): Promise<boolean> {
  return Number(await driver.batchWithAnswer([write, { sql: "SELECT changes()", params: [] }])) > 0;
}

/** Runs an insert, and returns the id of its row unless it added none. */
export async function insertedId(driver: SqlDriver, insert: Statement): Promise<number | undefined> {
  const id = await driver.batchWithAnswer([
    insert,
    { sql: "SELECT last_insert_rowid() WHERE changes() > 0", params: [] },
  ]);
  return id === null ? undefined : Number(id);
}

/** D1 takes at most 100 parameters in a statement. */
export const MAX_PARAMETERS = 100;

export function ormOver(driver: SqlDriver): SqliteRemoteDatabase {
  return drizzle(async (sql, params, method) => {
    const rows = await driver.query({ sql, params });
    return { rows: (method === "get" ? rows[0] : rows) as unknown[] };
  });
}

export type Template = (values?: Record<string, unknown>) => Statement;

function fillerOf(param: unknown): (values: Record<string, unknown>) => unknown {
  if (is(param, Placeholder)) return (values) => values[param.name];
  if (!is(param, Param) || !is(param.value, Placeholder)) return () => param;
  const { encoder, value } = param;
  return (values) => encoder.mapToDriverValue(values[value.name]);
}

/** Compiles a query with placeholders once, for use in batches. */
export function template(query: { toSQL(): Query }): Template {
  const { sql, params } = query.toSQL();
  const fillers = params.map(fillerOf);
  return (values = {}) => ({ sql, params: fillers.map((fill) => fill(values)) });
}
