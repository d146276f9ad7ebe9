import { DOCS_LIMITS } from "../../docs/model.ts";
import type { DocsKey, DocsRecord, DocsStore } from "../../ports/docs-store.ts";
import type { SqlDriver, Statement } from "./driver.ts";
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

function deleteRequest({ address, version }: DocsKey): Statement {
  return { sql: "DELETE FROM docs_requests WHERE address = ? AND version = ?", params: [address, version] };
}

export function createSqlDocsStore(driver: SqlDriver): DocsStore {
  const rows = async (sql: string, ...params: unknown[]): Promise<unknown[][]> => driver.query({ sql, params });
  const number = async (sql: string, ...params: unknown[]): Promise<number> =>
    Number((await rows(sql, ...params))[0]?.[0] ?? 0);

  return {
    async get({ address, version }) {
      const [row] = await rows("SELECT record FROM docs_records WHERE address = ? AND version = ?", address, version);
      return row && (JSON.parse(String(row[0])) as DocsRecord);
    },
    async put(record) {
      const { address, version, attemptedAt, bytes, manifest = null } = record;
      const params = [address, version, attemptedAt, bytes, manifest, JSON.stringify(record)];
      await driver.batch([
        { sql: "INSERT OR REPLACE INTO docs_records VALUES (?, ?, ?, ?, ?, ?)", params },
        deleteRequest(record),
      ]);
    },
    async storedVersions(address) {
      const found = await rows("SELECT version FROM docs_records WHERE address = ? AND manifest IS NOT NULL", address);
      return found.map(([version]) => String(version));
    },
    async lastAttempts(addresses) {
      const found = await rows(
        "SELECT address, max(attempted_at) FROM docs_records WHERE address IN (SELECT value FROM json_each(?)) GROUP BY address",
        JSON.stringify(addresses),
      );
      return new Map(found.map(([address, time]) => [String(address), Number(time)]));
    },
    lastAttempt: () => number("SELECT max(attempted_at) FROM docs_records"),
    bytesSince: (time) => number("SELECT sum(bytes) FROM docs_records WHERE attempted_at > ?", time),

    async request({ address, version }) {
      // Asking first keeps a repeated page view from taking the write lock.
      if (await number("SELECT 1 FROM docs_requests WHERE address = ? AND version = ?", address, version)) return;
      await rows(
        "INSERT OR IGNORE INTO docs_requests SELECT ?, ? WHERE (SELECT count(*) FROM docs_requests) < ?",
        address,
        version,
        DOCS_LIMITS.waitingRequests,
      );
    },
    async requests(limit) {
      const found = await rows("SELECT address, version FROM docs_requests ORDER BY rowid LIMIT ?", limit);
      return found.map(([address, version]) => ({ address: String(address), version: String(version) }));
    },
    dropRequest: async (key) => driver.batch([deleteRequest(key)]),
  };
}
