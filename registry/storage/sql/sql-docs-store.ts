import { type DocsKey, type DocsRecord, type DocsStore, MAX_DOCS_REQUESTS } from "../../ports/docs-store.ts";
import { execute, type SqlDriver, type Statement, selectRows, selectValue, setOf, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";

/** `record` is the whole record as JSON. The other columns repeat the parts that queries need. */
export const DOCS_MIGRATIONS: Migration[] = [
  {
    name: "docs-1",
    statements: [
      `CREATE TABLE docs_records (address TEXT NOT NULL, version TEXT NOT NULL, attempted_at INTEGER NOT NULL,
        bytes INTEGER NOT NULL, manifest TEXT, record TEXT NOT NULL, PRIMARY KEY (address, version))`,
      "CREATE INDEX docs_records_attempts ON docs_records (attempted_at, bytes)",
      "CREATE TABLE docs_requests (address TEXT NOT NULL, version TEXT NOT NULL, PRIMARY KEY (address, version))",
    ],
  },
];

function hasKey({ address, version }: DocsKey): Statement {
  return sql`address = ${address} AND version = ${version}`;
}

export function createSqlDocsStore(driver: SqlDriver): DocsStore {
  const number = async (select: Statement): Promise<number> => (await selectValue<number>(driver, select)) ?? 0;

  return {
    async get(key) {
      const record = await selectValue<string>(driver, sql`SELECT record FROM docs_records WHERE ${hasKey(key)}`);
      return record === undefined ? undefined : (JSON.parse(record) as DocsRecord);
    },
    async put(record) {
      const { address, version, attemptedAt, bytes, manifest } = record;
      await driver.batch([
        sql`INSERT INTO docs_records VALUES (${address}, ${version}, ${attemptedAt}, ${bytes}, ${manifest}, ${JSON.stringify(record)})
          ON CONFLICT (address, version) DO UPDATE SET attempted_at = excluded.attempted_at, bytes = excluded.bytes,
            manifest = excluded.manifest, record = excluded.record`,
        sql`DELETE FROM docs_requests WHERE ${hasKey(record)}`,
      ]);
    },
    remove: (key) => execute(driver, sql`DELETE FROM docs_records WHERE ${hasKey(key)}`),
    forget: (address) => execute(driver, sql`DELETE FROM docs_records WHERE address = ${address}`),
    async storedVersions(address) {
      const select = sql`SELECT version FROM docs_records WHERE address = ${address} AND manifest IS NOT NULL`;
      return (await selectRows<[string]>(driver, select)).flat();
    },
    async storedAddresses() {
      const select = sql`SELECT DISTINCT address FROM docs_records WHERE manifest IS NOT NULL ORDER BY address`;
      return (await selectRows<[string]>(driver, select)).flat();
    },
    async lastAttempts(addresses) {
      const select = sql`SELECT address, max(attempted_at) FROM docs_records WHERE address IN ${setOf(addresses)} GROUP BY address`;
      return new Map(await selectRows<[string, number]>(driver, select));
    },
    lastAttempt: () => number(sql`SELECT max(attempted_at) FROM docs_records`),
    bytesSince: (time) => number(sql`SELECT sum(bytes) FROM docs_records WHERE attempted_at > ${time}`),

    async request(key) {
      // Asking first keeps a repeated page view from taking the write lock.
      if (await number(sql`SELECT 1 FROM docs_requests WHERE ${hasKey(key)}`)) return;
      await execute(
        driver,
        sql`INSERT INTO docs_requests (address, version) SELECT ${key.address}, ${key.version}
        WHERE (SELECT count(*) FROM docs_requests) < ${MAX_DOCS_REQUESTS} ON CONFLICT DO NOTHING`,
      );
    },
    async requests(limit) {
      const select = sql`SELECT address, version FROM docs_requests ORDER BY rowid LIMIT ${limit}`;
      return (await selectRows<[string, string]>(driver, select)).map(([address, version]) => ({ address, version }));
    },
    dropRequest: (key) => execute(driver, sql`DELETE FROM docs_requests WHERE ${hasKey(key)}`),
  };
}
