import { RegistryError } from "../../domain/errors.ts";
import type { SqlDriver } from "./driver.ts";

/** Once released, a migration never changes: add another. */
export interface Migration {
  name: string;
  statements: string[];
}

type MigratedDriver = Pick<SqlDriver, "query" | "batch">;

async function appliedMigrations(driver: MigratedDriver, table: string): Promise<string[]> {
  const rows = await driver.query({ sql: `SELECT name FROM ${table}`, params: [] });
  return rows.map(([name]) => String(name));
}

/** Applies the migrations that are due, each atomically, and records them in `table`. Several processes may at once. */
export async function migrate(
  driver: MigratedDriver,
  migrations: readonly Migration[],
  table = "migrations",
): Promise<void> {
  await driver.query({ sql: `CREATE TABLE IF NOT EXISTS ${table} (name TEXT PRIMARY KEY)`, params: [] });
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
      await driver.batch([
        { sql: `INSERT INTO ${table} (name) VALUES (?)`, params: [name] },
        ...statements.map((sql) => ({ sql, params: [] })),
      ]);
    } catch (error) {
      if (!(await appliedMigrations(driver, table)).includes(name)) throw error;
    }
  }
}
