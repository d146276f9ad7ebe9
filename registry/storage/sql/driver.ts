import { sql as drizzleSql, type Query, type SQL } from "drizzle-orm";
import { SQLiteSyncDialect } from "drizzle-orm/sqlite-core";

/** It belongs to no dialect until a driver compiles it. */
export type Statement = SQL;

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

/** Binds each value as a parameter, and inlines each nested statement. Drizzle would leave `undefined` out. */
export function sql(texts: TemplateStringsArray, ...values: (SqlValue | Statement)[]): Statement {
  return drizzleSql(texts, ...values.map((value) => value ?? null));
}
sql.raw = drizzleSql.raw;

const SQLITE = new SQLiteSyncDialect();

export function compileForSqlite(statement: Statement): Query {
  return SQLITE.sqlToQuery(statement);
}

/** The right side of `IN`, in one parameter. The values are an object's keys, since PostgreSQL's `json_each` takes no array. */
export function setOf(values: readonly string[]): Statement {
  // Written as text, since an object with thousands of new keys is slow to make.
  const members = Array.from(new Set(values), (value) => `${JSON.stringify(value)}:0`);
  return sql`(SELECT key FROM json_each(${`{${members.join()}}`}))`;
}

/** The text of a bulk insert that reads from `source`, or else one row of parameters. */
export function insertText({ into, rows, onConflict }: BulkInsert, source?: string): string {
  const values = source ?? `VALUES (${rows[0]?.map(() => "?")})`;
  return `INSERT INTO ${into} ${values}${onConflict ? ` ON CONFLICT ${onConflict}` : ""}`;
}

export async function selectRows<Row extends unknown[]>(driver: SqlDriver, select: Statement): Promise<Row[]> {
  return (await driver.query(select)) as Row[];
}

/** Selects the column of each field, as `checked_at` for `checkedAt`. A NULL leaves its field out. */
export async function selectRecords<T>(
  driver: SqlDriver,
  fields: readonly (keyof T & string)[],
  from: Statement,
): Promise<T[]> {
  const columns = fields.map((field) => field.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`));
  const rows = await driver.query(sql`SELECT ${sql.raw(columns.join(", "))} ${from}`);
  return rows.map(
    (row) => Object.fromEntries(fields.flatMap((field, at) => (row[at] === null ? [] : [[field, row[at]]]))) as T,
  );
}

/** The first value of the first row. Undefined for no row, and for NULL. */
export async function selectValue<T>(driver: SqlDriver, select: Statement): Promise<T | undefined> {
  return ((await driver.query(select))[0]?.[0] ?? undefined) as T | undefined;
}

export async function execute(driver: SqlDriver, write: Statement): Promise<void> {
  await driver.query(write);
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
