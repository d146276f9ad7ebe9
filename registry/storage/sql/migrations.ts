import { RegistryError } from "../../domain/errors.ts";
import { type SqlDriver, selectValue, sql } from "./driver.ts";

/** Once released, a migration never changes: add another. */
export interface Migration {
  name: string;
  statements: string[];
}

type MigratedDriver = Pick<SqlDriver, "query" | "batch">;

async function appliedMigrations(driver: MigratedDriver, table: string): Promise<string[]> {
  const rows = await driver.query(sql.raw(`SELECT name FROM ${table}`));
  return rows.map(([name]) => String(name));
}

/** Applies the migrations that are due, each atomically, and records them in `table`. Several processes may at once. */
export async function migrate(
  driver: MigratedDriver,
  migrations: readonly Migration[],
  table = "migrations",
): Promise<void> {
  await driver.query(sql.raw(`CREATE TABLE IF NOT EXISTS ${table} (name TEXT PRIMARY KEY)`));
  const applied = await appliedMigrations(driver, table);
  const unknown = applied.find((name) => !migrations.some((migration) => migration.name === name));
  if (unknown) {
    throw new RegistryError(
      "conflict",
      `The state was written by a newer tofu-registry (migration "${unknown}"). Upgrade, or restore a backup.`,
    );
  }
  for (const { name, statements } of migrations.filter(({ name }) => !applied.includes(name))) {
    try {
      await driver.batch([sql`INSERT INTO ${sql.raw(table)} (name) VALUES (${name})`, ...statements.map(sql.raw)]);
    } catch (error) {
      if (!(await appliedMigrations(driver, table)).includes(name)) throw error;
    }
  }
}

/** Tables that can be derived again have no migrations: when their format changes they are dropped and created anew. */
export async function prepareDerivedTables(
  driver: SqlDriver,
  { metaTable, format, statements }: { metaTable: string; format: number; statements: string[] },
): Promise<void> {
  // A query that merely fails, as one to D1 may, must not be taken for a missing table.
  const exists = await selectValue(driver, sql`SELECT 1 FROM sqlite_master WHERE name = ${metaTable}`);
  if (exists && (await selectValue(driver, sql.raw(`SELECT format FROM ${metaTable}`))) === format) return;
  await driver.batch(statements.map(sql.raw));
}
