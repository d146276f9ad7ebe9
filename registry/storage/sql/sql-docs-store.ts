import { DAY, HOUR } from "../../domain/time.ts";
import {
  type DocsKey,
  type DocsRecord,
  type DocsStore,
  MAX_DOCS_REQUESTS,
  MAX_VISITORS_REQUESTS,
  mirroredDocsPrefix,
  THE_CRAWL,
} from "../../ports/docs-store.ts";
import {
  changesRows,
  execute,
  type SqlDriver,
  type Statement,
  selectRecords,
  selectRows,
  selectValue,
  setOf,
  sql,
} from "./driver.ts";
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
  {
    name: "docs-2",
    statements: [
      "ALTER TABLE docs_requests ADD COLUMN visitor TEXT NOT NULL DEFAULT 'unknown'",
      `CREATE TABLE docs_spending (visitor TEXT NOT NULL, hour INTEGER NOT NULL, fetches INTEGER NOT NULL,
        bytes INTEGER NOT NULL, PRIMARY KEY (visitor, hour))`,
    ],
  },
];

function hasKey({ address, version }: DocsKey): Statement {
  return sql`address = ${address} AND version = ${version}`;
}

/** Selects an upstream's records, or without one the partition's own. */
export function isHeldBy(upstream: string | undefined): Statement {
  return upstream ? sql`instr(address, ${mirroredDocsPrefix(upstream)}) = 1` : sql`address NOT LIKE '@%'`;
}

export function createSqlDocsStore(driver: SqlDriver): DocsStore {
  const number = async (select: Statement): Promise<number> => (await selectValue<number>(driver, select)) ?? 0;
  async function recordWhere(condition: Statement): Promise<DocsRecord | undefined> {
    const record = await selectValue<string>(driver, sql`SELECT record FROM docs_records WHERE ${condition}`);
    return record === undefined ? undefined : (JSON.parse(record) as DocsRecord);
  }

  return {
    get: (key) => recordWhere(hasKey(key)),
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
    async storedAddresses(upstream) {
      const select = sql`SELECT DISTINCT address FROM docs_records WHERE manifest IS NOT NULL AND ${isHeldBy(upstream)}
        ORDER BY address`;
      return (await selectRows<[string]>(driver, select)).flat();
    },
    async lastAttempts(addresses) {
      const select = sql`SELECT address, max(attempted_at) FROM docs_records WHERE address IN ${setOf(addresses)} GROUP BY address`;
      return new Map(await selectRows<[string, number]>(driver, select));
    },
    lastAttempt: () => number(sql`SELECT max(attempted_at) FROM docs_records`),
    lastFetch: (after) =>
      recordWhere(sql`attempted_at > ${after} AND (bytes > 0 OR json(record) ->> 'isOutage' IS NOT NULL)
        AND ${isHeldBy(undefined)} ORDER BY attempted_at DESC LIMIT 1`),

    async spend(visitor, bytes, now) {
      await driver.batch([
        sql`DELETE FROM docs_spending WHERE hour <= ${now - DAY}`,
        sql`INSERT INTO docs_spending (visitor, hour, fetches, bytes) VALUES (${visitor}, ${now - (now % HOUR)}, 1, ${bytes})
          ON CONFLICT (visitor, hour) DO UPDATE SET fetches = docs_spending.fetches + 1,
            bytes = docs_spending.bytes + excluded.bytes`,
      ]);
    },
    spending: (visitor, after) =>
      selectRecords(
        driver,
        ["hour", "readersBytes", "ownBytes", "ownFetches"],
        sql`FROM (SELECT hour, sum(CASE WHEN visitor = ${THE_CRAWL} THEN 0 ELSE bytes END) AS readers_bytes,
            sum(CASE WHEN visitor = ${visitor} THEN bytes ELSE 0 END) AS own_bytes,
            sum(CASE WHEN visitor = ${visitor} THEN fetches ELSE 0 END) AS own_fetches
          FROM docs_spending WHERE hour > ${after} GROUP BY hour) AS hours ORDER BY hour`,
      ),

    async request({ visitor, ...key }) {
      const isKnown = (): Promise<number> => number(sql`SELECT 1 FROM docs_requests WHERE ${hasKey(key)}`);
      // Asking first keeps a repeated page view from taking the write lock.
      if (await isKnown()) return "known";
      const insert = sql`INSERT INTO docs_requests (address, version, visitor)
        SELECT ${key.address}, ${key.version}, ${visitor} WHERE (SELECT count(*) FROM docs_requests) < ${MAX_DOCS_REQUESTS}
          AND (SELECT count(*) FROM docs_requests WHERE visitor = ${visitor}) < ${MAX_VISITORS_REQUESTS}
        ON CONFLICT DO NOTHING`;
      if (await changesRows(driver, insert)) return "added";
      return (await isKnown()) ? "known" : "full";
    },
    requests: (limit) =>
      selectRecords(
        driver,
        ["address", "version", "visitor"],
        sql`FROM docs_requests ORDER BY (SELECT coalesce(sum(fetches), 0) FROM docs_spending
          WHERE docs_spending.visitor = docs_requests.visitor), rowid LIMIT ${limit}`,
      ),
    dropRequest: (key) => execute(driver, sql`DELETE FROM docs_requests WHERE ${hasKey(key)}`),
  };
}
