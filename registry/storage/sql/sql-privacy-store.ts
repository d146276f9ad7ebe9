import type { Name } from "../../domain/address.ts";
import type { PrivacyStore } from "../../ports/privacy-store.ts";
import { type SqlDriver, selectRows, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";
import { changesRowsLogged } from "./sql-audit-log.ts";

/** `private_namespaces` is older, and is made with the access store's tables. */
export const PRIVACY_MIGRATIONS: Migration[] = [
  { name: "privacy-1", statements: ["CREATE TABLE closed (id INTEGER PRIMARY KEY)"] },
];

export function createSqlPrivacyStore(driver: SqlDriver): PrivacyStore {
  return {
    async privacy() {
      const rows = await selectRows<[Name | null]>(
        driver,
        sql`SELECT namespace FROM private_namespaces UNION ALL SELECT NULL FROM closed ORDER BY 1`,
      );
      const namespaces = rows.flatMap(([name]) => name ?? []);
      return { isClosed: namespaces.length < rows.length, namespaces };
    },
    async setPrivate(namespace, isPrivate, event) {
      const write = isPrivate
        ? sql`INSERT INTO private_namespaces VALUES (${namespace}) ON CONFLICT DO NOTHING`
        : sql`DELETE FROM private_namespaces WHERE namespace = ${namespace}`;
      await changesRowsLogged(driver, write, event);
    },
    async setClosed(isClosed, event) {
      const write = isClosed ? sql`INSERT INTO closed VALUES (1) ON CONFLICT DO NOTHING` : sql`DELETE FROM closed`;
      await changesRowsLogged(driver, write, event);
    },
  };
}
