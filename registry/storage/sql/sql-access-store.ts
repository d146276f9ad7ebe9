import type { AccessStore, StoredCredential } from "../../ports/access-store.ts";
import { execute, type SqlDriver, type Statement, selectRecords, selectRows, selectValue, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";
import { changesRowsLogged, insertedIdLogged, logIfChanged } from "./sql-audit-log.ts";
import { createSqlPrivacyStore } from "./sql-privacy-store.ts";
export const ACCESS_MIGRATIONS: Migration[] = [
  {
    name: "access-1",
    statements: [
      `CREATE TABLE credentials (hash TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,
        content TEXT NOT NULL, created_at INTEGER NOT NULL, expires_at INTEGER, used_at INTEGER)`,
      "CREATE TABLE trust_rules (id INTEGER PRIMARY KEY AUTOINCREMENT, rule TEXT NOT NULL, subject_id TEXT)",
      "CREATE TABLE private_namespaces (namespace TEXT PRIMARY KEY)",
      "CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ],
  },
];

export function createSqlAccessStore(driver: SqlDriver): AccessStore {
  async function credentials(which: Statement): Promise<StoredCredential[]> {
    const fields = ["hash", "name", "content", "createdAt", "expiresAt", "usedAt"] as const;
    const rows = await selectRecords<StoredCredential>(driver, fields, sql`FROM credentials ${which}`);
    return rows.map((row) => ({ ...row, content: JSON.parse(String(row.content)) }));
  }
  const credential = async (hash: string): Promise<StoredCredential | undefined> =>
    (await credentials(sql`WHERE hash = ${hash}`))[0];
  const secretNamed = (name: string): Promise<string | undefined> =>
    selectValue(driver, sql`SELECT value FROM secrets WHERE name = ${name}`);

  return {
    addCredential: ({ hash, name, content, createdAt, expiresAt, usedAt }, event) =>
      changesRowsLogged(
        driver,
        sql`INSERT INTO credentials (hash, name, kind, content, created_at, expires_at, used_at)
          VALUES (${hash}, ${name}, ${content.kind}, ${JSON.stringify(content)}, ${createdAt}, ${expiresAt}, ${usedAt})
          ON CONFLICT DO NOTHING`,
        event,
      ),
    credential,
    credentials: () => credentials(sql`ORDER BY created_at`),
    markUsed: (hash, usedAt) => execute(driver, sql`UPDATE credentials SET used_at = ${usedAt} WHERE hash = ${hash}`),
    async takeCredential(hash, event) {
      const found = await credential(hash);
      return found && (await changesRowsLogged(driver, sql`DELETE FROM credentials WHERE hash = ${hash}`, event))
        ? found
        : undefined;
    },
    pruneCredentials: (kind, before) =>
      execute(driver, sql`DELETE FROM credentials WHERE kind = ${kind} AND expires_at < ${before}`),

    async addRule({ subject_id, ...rule }, eventFor) {
      const insert = sql`INSERT INTO trust_rules (rule, subject_id) VALUES (${JSON.stringify(rule)}, ${subject_id})`;
      return { id: (await insertedIdLogged(driver, "trust_rules", insert, eventFor)) as number, ...rule, subject_id };
    },
    async rules() {
      const rows = await selectRows<[number, string, string | null]>(
        driver,
        sql`SELECT id, rule, subject_id FROM trust_rules ORDER BY id`,
      );
      return rows.map(([id, rule, subjectId]) => ({ id, ...JSON.parse(rule), subject_id: subjectId ?? undefined }));
    },
    async pinRule(id, subjectId, event) {
      const pinned = await driver.batchWithAnswer([
        sql`UPDATE trust_rules SET subject_id = ${subjectId} WHERE id = ${id} AND subject_id IS NULL`,
        ...(event ? [logIfChanged(event)] : []),
        sql`SELECT subject_id FROM trust_rules WHERE id = ${id}`,
      ]);
      return pinned === null ? undefined : String(pinned);
    },
    async removeRule(id, event) {
      await changesRowsLogged(driver, sql`DELETE FROM trust_rules WHERE id = ${id}`, event);
    },

    ...createSqlPrivacyStore(driver),

    async secret(name, value) {
      const stored = await secretNamed(name);
      if (stored !== undefined) return stored;
      await execute(driver, sql`INSERT INTO secrets VALUES (${name}, ${value}) ON CONFLICT DO NOTHING`);
      return (await secretNamed(name)) as string;
    },
  };
}
