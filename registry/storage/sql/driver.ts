import { drizzle, type SqliteRemoteDatabase } from "drizzle-orm/sqlite-proxy";

export interface Statement {
  sql: string;
  params: unknown[];
}

export type SqlValue = string | number | null | undefined;

/** Any number of rows, inserted in order. Each driver sends them in the way that suits its database. */
export interface BulkInsert {
  /** A table and its columns, such as `leases (name, held_until)`. */
  into: string;
  rows: readonly SqlValue[][];
  /** What follows `ON CONFLICT`. */
  onConflict?: string;
}

export type Batch = readonly (Statement | BulkInsert)[];

/** D1 has no interactive transaction, so neither has this. docs/developing/storage.md has the rules for queries. */
export interface SqlDriver {
  /** Rows as arrays of column values. A write has none: RETURNING is refused on D1, which may lose an answer. */
  query(statement: Statement): Promise<unknown[][]> | unknown[][];
  /** All or nothing. */
  batch(statements: Batch): Promise<void> | void;
  /** A batch with one SELECT of one value, anywhere among its writes. Returns that value, or null for no row. */
  batchWithAnswer(statements: Batch): Promise<unknown> | unknown;
}

/** Binds each value as a parameter, and inlines each nested statement. */
export function sql(texts: TemplateStringsArray, ...values: (SqlValue | Statement)[]): Statement {
  const statement: Statement = { sql: texts[0] ?? "", params: [] };
  for (const [position, value] of values.entries()) {
    const part = typeof value === "object" && value ? value : { sql: "?", params: [value ?? null] };
    statement.sql += part.sql + texts[position + 1];
    statement.params.push(...part.params);
  }
  return statement;
}

/** The right side of `IN`, in one parameter. The values are an object's keys, since PostgreSQL's `json_each` takes no array. */
export function setOf(values: readonly string[]): Statement {
  return sql`(SELECT key FROM json_each(${JSON.stringify(Object.fromEntries(values.map((value) => [value, 0])))}))`;
}

/** The text of a bulk insert that reads from `source`, or else one row of parameters. */
export function insertText({ into, rows, onConflict }: BulkInsert, source?: string): string {
  const values = source ?? `VALUES (${rows[0]?.map(() => "?")})`;
  return `INSERT INTO ${into} ${values}${onConflict ? ` ON CONFLICT ${onConflict}` : ""}`;
}

export async function selectRows<Row extends unknown[]>(driver: SqlDriver, select: Statement): Promise<Row[]> {
  return (await driver.query(select)) as Row[];
}

/** The first value of the first row. Undefined for no row, and for NULL. */
export async function selectValue<T>(driver: SqlDriver, select: Statement): Promise<T | undefined> {
  return ((await driver.query(select))[0]?.[0] ?? undefined) as T | undefined;
}

/** Runs a write, and returns whether it changed any row. */
export async function changesRows(driver: SqlDriver, write: Statement): Promise<boolean> {
  return Number(await driver.batchWithAnswer([write, sql`SELECT changes()`])) > 0;
}

/** Runs an insert, and returns the id of its row unless it added none. */
export async function insertedId(driver: SqlDriver, insert: Statement): Promise<number | undefined> {
  const id = await driver.batchWithAnswer([insert, sql`SELECT last_insert_rowid() WHERE changes() > 0`]);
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
