import type { FileReference } from "../../domain/file-references.ts";
import type { DocsKey } from "../../ports/docs-store.ts";
import type { ReferenceStore } from "../../ports/reference-store.ts";
import { changesRows, execute, type SqlDriver, selectRecords, selectRows, setOf, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";
import { isHeldBy } from "./sql-docs-store.ts";

/** Adds the files that rows of `remembered_versions` name. It is part of a migration, so it never changes. */
const addFilesOf = (row: string, from = ""): string => `INSERT INTO remembered_files (sha256, path, version, usage)
  SELECT DISTINCT lower(substr(field.atom, 8)), ${row}.path, ${row}.version,
    CASE WHEN ${row}.content LIKE '%+deleted%' THEN 'deleted'
      WHEN json_extract(${row}.entry, '$.approval.state') IN ('pending', 'rejected') THEN 'held' ELSE 'open' END
  FROM ${from} json_tree(CASE WHEN ${row}.entry LIKE '%sha256:%' THEN ${row}.entry ELSE '[]' END) AS field
  WHERE field.atom LIKE 'sha256:%' AND field.key <> 'uploaded_content'`;
const REMOVE_OLD_FILES = "DELETE FROM remembered_files WHERE path = old.path AND version = old.version";

export const REFERENCE_MIGRATIONS: Migration[] = [
  {
    name: "references-1",
    statements: [
      `CREATE TABLE remembered_files (path TEXT NOT NULL, version TEXT NOT NULL, sha256 TEXT NOT NULL,
        usage TEXT NOT NULL, PRIMARY KEY (path, version, sha256)) WITHOUT ROWID`,
      "CREATE INDEX remembered_files_hashes ON remembered_files (sha256)",
      addFilesOf("known", "remembered_versions AS known,"),
      `CREATE TRIGGER remembered_files_insert AFTER INSERT ON remembered_versions BEGIN ${addFilesOf("new")}; END`,
      `CREATE TRIGGER remembered_files_update AFTER UPDATE ON remembered_versions
        BEGIN ${REMOVE_OLD_FILES}; ${addFilesOf("new")}; END`,
      `CREATE TRIGGER remembered_files_delete AFTER DELETE ON remembered_versions BEGIN ${REMOVE_OLD_FILES}; END`,
      "CREATE INDEX remembered_deletions ON remembered_versions (path) WHERE content LIKE '%+deleted%'",
      "CREATE INDEX docs_records_manifests ON docs_records (manifest)",
      "CREATE TABLE docs_manifests (manifest TEXT PRIMARY KEY, bundle TEXT) WITHOUT ROWID",
      "CREATE INDEX docs_manifests_bundles ON docs_manifests (bundle)",
      // A manifest that was gone is back once a record names it anew.
      ...["INSERT", "UPDATE"].map(
        (change) => `CREATE TRIGGER docs_manifests_${change.toLowerCase()} AFTER ${change} ON docs_records
          BEGIN DELETE FROM docs_manifests WHERE manifest = new.manifest AND bundle IS NULL; END`,
      ),
      `CREATE TABLE seen_files (sha256 TEXT NOT NULL, path TEXT NOT NULL, version TEXT NOT NULL, usage TEXT NOT NULL,
        PRIMARY KEY (sha256, path, version)) WITHOUT ROWID`,
      `CREATE TABLE unused_files (sha256 TEXT NOT NULL, store TEXT NOT NULL, since INTEGER NOT NULL,
        PRIMARY KEY (sha256, store)) WITHOUT ROWID`,
    ],
  },
];

const SEEN_ONLY = `(SELECT * FROM seen_files WHERE NOT EXISTS
  (SELECT 1 FROM remembered_versions WHERE path = seen_files.path AND version = seen_files.version)) AS seen`;

export async function selectReferences(
  driver: SqlDriver,
  table: string,
  hashes: readonly string[],
): Promise<FileReference[]> {
  const select = sql`SELECT sha256, path, version, usage FROM ${sql.raw(table)} WHERE sha256 IN ${setOf(hashes)}`;
  const rows = await selectRows<[string, string, string, FileReference["use"]]>(driver, select);
  return rows.map(([sha256, path, version, use]) => ({ sha256, path, version, use }));
}

export function createSqlReferenceStore(driver: SqlDriver): ReferenceStore {
  return {
    remembered: (hashes) => selectReferences(driver, "remembered_files", hashes),
    async deletedPaths(after, limit) {
      const select = sql`SELECT DISTINCT path FROM remembered_versions WHERE content LIKE '%+deleted%' AND path > ${after}
        ORDER BY path LIMIT ${limit}`;
      return (await selectRows<[string]>(driver, select)).flat();
    },

    async addSeen(references) {
      const rows = references.map(({ sha256, path, version, use }) => [sha256, path, version, use]);
      await driver.batch([{ into: "seen_files (sha256, path, version, usage)", rows, onConflict: "DO NOTHING" }]);
    },
    seen: (hashes) => selectReferences(driver, SEEN_ONLY, hashes),

    // The empty bundle is every version's that has no text. Its first users are enough to show that it is needed.
    docs: (hashes, upstream) =>
      selectRecords<DocsKey & { sha256: string }>(
        driver,
        ["sha256", "address", "version"],
        sql`FROM (SELECT *, row_number() OVER (PARTITION BY sha256 ORDER BY address, version) AS position FROM (
          SELECT manifest AS sha256, address, version FROM docs_records WHERE manifest IN ${setOf(hashes)}
          UNION ALL SELECT bundle, address, version FROM docs_manifests JOIN docs_records USING (manifest)
            WHERE bundle IN ${setOf(hashes)}) AS named WHERE ${isHeldBy(upstream)}) AS numbered WHERE position <= 20`,
      ),
    async unreadManifests(limit, upstream) {
      const select = sql`SELECT DISTINCT manifest FROM docs_records WHERE manifest IS NOT NULL AND ${isHeldBy(upstream)}
        AND NOT EXISTS (SELECT 1 FROM docs_manifests WHERE manifest = docs_records.manifest) LIMIT ${limit}`;
      return (await selectRows<[string]>(driver, select)).flat();
    },
    async addManifests(manifests) {
      const rows = manifests.map(({ manifest, bundle }) => [manifest, bundle]);
      await driver.batch([{ into: "docs_manifests (manifest, bundle)", rows, onConflict: "DO NOTHING" }]);
    },
    pruneManifests: () =>
      execute(
        driver,
        sql`DELETE FROM docs_manifests WHERE NOT EXISTS (SELECT 1 FROM docs_records WHERE manifest = docs_manifests.manifest)`,
      ),

    async unusedSince(store, hashes) {
      const select = sql`SELECT sha256, since FROM unused_files WHERE store = ${store} AND sha256 IN ${setOf(hashes)}`;
      return new Map(await selectRows<[string, number]>(driver, select));
    },
    markUnused: async (store, { after, last }, hashes, now) =>
      driver.batch([
        sql`DELETE FROM unused_files WHERE store = ${store} AND sha256 > ${after} AND sha256 <= ${last}
          AND sha256 NOT IN ${setOf(hashes)}`,
        {
          into: "unused_files (sha256, store, since)",
          rows: hashes.map((sha256) => [sha256, store, now]),
          onConflict: "DO NOTHING",
        },
      ]),
    takeUnused: (store, sha256, time) =>
      changesRows(
        driver,
        sql`DELETE FROM unused_files WHERE sha256 = ${sha256} AND store = ${store} AND since <= ${time}`,
      ),
    reserve: (hashes) => execute(driver, sql`DELETE FROM unused_files WHERE sha256 IN ${setOf(hashes)}`),
  };
}
