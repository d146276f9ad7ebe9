import type { RememberedVersion } from "../../domain/remembered.ts";
import { DELETED, SIGNED } from "../../domain/version-record.ts";
import type { RememberedVersions } from "../../ports/remembered-versions.ts";
import type { BulkInsert, SqlDriver, SqlValue, Statement } from "./driver.ts";
import { execute, selectRows, setOf, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";

export const REMEMBERED_MIGRATIONS: Migration[] = [
  {
    name: "remembered-versions-1",
    statements: [
      `CREATE TABLE remembered_versions (path TEXT NOT NULL, version TEXT NOT NULL, content TEXT NOT NULL,
        is_withdrawn INTEGER NOT NULL, is_dismissed INTEGER NOT NULL, entry TEXT, PRIMARY KEY (path, version))`,
      "CREATE INDEX remembered_paths ON remembered_versions (path) WHERE is_dismissed = 0",
      "CREATE TABLE earlier_subjects (subject TEXT PRIMARY KEY)",
      `INSERT INTO earlier_subjects SELECT DISTINCT subject FROM audit_events
        WHERE action IN ('version-added', 'version-updated', 'version-withdrawn')`,
      `INSERT INTO earlier_subjects SELECT DISTINCT 'keys:' || subject FROM audit_events
        WHERE action IN ('key-revoked', 'key-retired', 'key-updated')`,
    ],
  },
];

export const REMEMBERED_COLUMNS = "path, version, content, is_withdrawn, is_dismissed, entry";

const isTombstone = (row: string): string => `${row}.content LIKE '%${DELETED}%'`;
const KEEPS_TOMBSTONE = `${isTombstone("excluded")} OR NOT ${isTombstone("remembered_versions")}`;

/** What follows `ON CONFLICT` to replace a record, though never a tombstone with less. `entry` is the SQL for its new entry. */
export function replaceRemembered(entry: string, condition = KEEPS_TOMBSTONE): string {
  return `(path, version) DO UPDATE SET content = excluded.content, is_withdrawn = excluded.is_withdrawn,
    is_dismissed = excluded.is_dismissed, entry = ${entry} WHERE ${condition}`;
}

export function rememberedRow(one: RememberedVersion): SqlValue[] {
  const { path, version, content, isWithdrawn, isDismissed, entry } = one;
  return [path, version, content, Number(isWithdrawn), Number(isDismissed), entry && JSON.stringify(entry)];
}

export function rememberedIn([path, version, content, isWithdrawn, isDismissed, entry]: unknown[]): RememberedVersion {
  return {
    path: String(path),
    version: String(version),
    content: String(content),
    isWithdrawn: isWithdrawn === 1,
    isDismissed: isDismissed === 1,
    entry: typeof entry === "string" ? JSON.parse(entry) : undefined,
  };
}

export function createSqlRememberedVersions(driver: SqlDriver): RememberedVersions {
  async function select(where: Statement, withEntries: boolean): Promise<RememberedVersion[]> {
    const columns = sql.raw(withEntries ? REMEMBERED_COLUMNS : REMEMBERED_COLUMNS.replace(", entry", ""));
    return (await driver.query(sql`SELECT ${columns} FROM remembered_versions WHERE ${where}`)).map(rememberedIn);
  }

  const insert = (versions: readonly RememberedVersion[]): BulkInsert => ({
    into: `remembered_versions (${REMEMBERED_COLUMNS})`,
    rows: versions.map(rememberedRow),
    onConflict: replaceRemembered("excluded.entry", isTombstone("excluded")),
  });

  return {
    of: async (paths, { withEntries = false } = {}) =>
      paths.length === 0 ? [] : select(sql`path IN ${setOf(paths)}`, withEntries),
    under: (prefix) => select(sql`path > ${prefix} AND path < ${`${prefix}~`}`, true),
    async pathsAfter(after, limit) {
      const paths = sql`SELECT DISTINCT path FROM remembered_versions WHERE is_dismissed = 0 AND path > ${after}
        ORDER BY path LIMIT ${limit}`;
      return (await selectRows<[string]>(driver, paths)).flat();
    },
    add: async (versions) => driver.batch([insert(versions)]),
    withdrawals: () => select(sql`is_withdrawn = 1 OR content LIKE ${`%${SIGNED}`}`, true),
    put: async (versions) => driver.batch([{ ...insert(versions), onConflict: replaceRemembered("excluded.entry") }]),
    remove: (paths) => execute(driver, sql`DELETE FROM remembered_versions WHERE path IN ${setOf(paths)}`),
    earlierSubjects: async (limit) =>
      (await selectRows<[string]>(driver, sql`SELECT subject FROM earlier_subjects LIMIT ${limit}`)).flat(),
    adopt: async (subjects, versions) =>
      driver.batch([insert(versions), sql`DELETE FROM earlier_subjects WHERE subject IN ${setOf(subjects)}`]),
  };
}
