import { DEFAULT_ALIASES } from "../../domain/aliases.ts";
import type { KeyFacts, KeyFile, OwnerKeys } from "../../domain/keyring.ts";
import type { NamespaceFile } from "../../domain/namespace-file.ts";
import {
  ALIASES_PATH,
  BLACKLIST_PATH,
  keyFolder,
  namespacePath,
  packagePath,
  treeFileAt,
} from "../../domain/tree-paths.ts";
import type { IndexTotals, TreeIndex } from "../../ports/tree-index.ts";
import { type SqlDriver, type SqlValue, type Statement, selectRows, selectValue, setOf, sql } from "./driver.ts";
import { prepareDerivedTables } from "./migrations.ts";
import { packRelease, unpackRelease } from "./packed-release.ts";
import { selectReferences } from "./sql-reference-store.ts";

/** Raise this when the tables change, or what is derived from a file does. The index is then rebuilt. */
export const INDEX_FORMAT = 7;

// `index_files` has a row for each file of the tree that the registry reads. `index_releases` has one for each
// provider version, so that a download never parses a whole provider. `index_references` has one for each stored file
// that a version names.
const TABLES = [
  "DROP TABLE IF EXISTS index_files",
  "DROP TABLE IF EXISTS index_releases",
  "DROP TABLE IF EXISTS index_references",
  "DROP TABLE IF EXISTS index_meta",
  "CREATE TABLE index_files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, versions INTEGER NOT NULL, problem TEXT, losses TEXT, states TEXT, content TEXT)",
  "CREATE INDEX index_files_stamps ON index_files (path, stamp, versions)",
  "CREATE INDEX index_files_problems ON index_files (path) WHERE problem IS NOT NULL",
  "CREATE INDEX index_files_losses ON index_files (path) WHERE losses IS NOT NULL",
  "CREATE INDEX index_files_states ON index_files (path, states) WHERE states IS NOT NULL",
  "CREATE TABLE index_releases (path TEXT NOT NULL, version TEXT NOT NULL, packed TEXT NOT NULL, PRIMARY KEY (path, version))",
  "CREATE TABLE index_references (path TEXT NOT NULL, sha256 TEXT NOT NULL, version TEXT NOT NULL, usage TEXT NOT NULL, PRIMARY KEY (path, sha256, version, usage)) WITHOUT ROWID",
  "CREATE INDEX index_references_hashes ON index_references (sha256)",
  "CREATE TABLE index_meta (format INTEGER NOT NULL, generation INTEGER NOT NULL, files_epoch TEXT NOT NULL)",
  `INSERT INTO index_meta VALUES (${INDEX_FORMAT}, 0, hex(randomblob(8)))`,
];

/** Of one file, so that its row stays within D1's limit. */
const LOSSES_KEPT = 1000;

const NEXT_GENERATION = sql`UPDATE index_meta SET generation = generation + 1`;

/** For when a stored file may no longer be served to everyone. Unlike a count, it cannot come back after a rebuild. */
const nextFilesEpoch = (): Statement => sql`UPDATE index_meta SET files_epoch = ${crypto.randomUUID()}`;

export function prepareIndex(driver: SqlDriver): Promise<void> {
  return prepareDerivedTables(driver, { metaTable: "index_meta", format: INDEX_FORMAT, statements: TABLES });
}

/** A tilde sorts after every character that a path may have. */
function under(folder: string): Statement {
  return sql`(path > ${folder} AND path < ${`${folder}~`})`;
}

/** A folder has a row only while it cannot be listed. That counts as an unreadable file of every owner below it. */
function atOrAbove(root: string, path: string): Statement {
  return sql`path IN (${`${root}/`}, ${path.slice(0, `${root}/a/`.length)}, ${path})`;
}

function indexWriter(driver: SqlDriver): Pick<TreeIndex, "put" | "remove"> {
  return {
    async put(indexed) {
      const files: SqlValue[][] = [];
      const releases = new Map<string, string[][]>();
      const references = new Map<string, string[][]>();
      for await (const { path, stamp, problem, losses, content, releases: ofFile, files: named } of indexed) {
        const versions = content && "versions" in content && Array.isArray(content.versions) ? content.versions : [];
        const lost = losses?.length ? JSON.stringify(losses.slice(0, LOSSES_KEPT)) : undefined;
        const states = content && "states" in content && Array.isArray(content.states) ? content.states.join() : null;
        files.push([path, stamp, problem, lost, versions.length, states, content && JSON.stringify(content)]);
        const rows = ofFile?.map((release) => [path, release.record.version, packRelease(release)]);
        if (content && rows) releases.set(path, rows);
        if (content && named)
          references.set(
            path,
            named.map(({ sha256, version, use }) => [path, sha256, version, use]),
          );
      }
      if (files.length === 0) return;
      const referenceRows = [...references.values()].flat();
      await driver.batch([
        {
          into: "index_files (path, stamp, problem, losses, versions, states, content)",
          rows: files,
          // An invalid file has no content, and keeps what was indexed before.
          onConflict: `(path) DO UPDATE SET stamp = excluded.stamp, problem = excluded.problem, losses = excluded.losses,
            versions = CASE WHEN excluded.content IS NULL THEN index_files.versions ELSE excluded.versions END,
            states = CASE WHEN excluded.content IS NULL THEN index_files.states ELSE excluded.states END,
            content = coalesce(excluded.content, index_files.content)`,
        },
        sql`DELETE FROM index_releases WHERE path IN ${setOf([...releases.keys()])}`,
        { into: "index_releases (path, version, packed)", rows: [...releases.values()].flat() },
        sql`DELETE FROM index_references WHERE path IN ${setOf([...references.keys()])}`,
        { into: "index_references (path, sha256, version, usage)", rows: referenceRows, onConflict: "DO NOTHING" },
        ...(referenceRows.some(([, , , use]) => use !== "open") ? [nextFilesEpoch()] : []),
        NEXT_GENERATION,
      ]);
    },
    remove: async (paths) =>
      driver.batch([
        sql`DELETE FROM index_files WHERE path IN ${setOf(paths)}`,
        sql`DELETE FROM index_releases WHERE path IN ${setOf(paths)}`,
        sql`DELETE FROM index_references WHERE path IN ${setOf(paths)}`,
        nextFilesEpoch(),
        NEXT_GENERATION,
      ]),
  };
}

export function createSqlIndex(driver: SqlDriver): TreeIndex {
  async function contentAt<T>(path: string): Promise<T | undefined> {
    const content = await selectValue<string>(driver, sql`SELECT content FROM index_files WHERE path = ${path}`);
    return content === undefined ? undefined : (JSON.parse(content) as T);
  }

  async function keyFilesIn(folder: string): Promise<KeyFile[]> {
    const select = sql`SELECT path, content, problem FROM index_files WHERE ${under(folder)} OR ${atOrAbove("keys", folder)}`;
    return (await selectRows<[string, string | null, string | null]>(driver, select)).map(
      ([path, content, problem]) => {
        const file = treeFileAt(path);
        const keys = JSON.parse(content ?? "[]") as KeyFacts[];
        return {
          path,
          provider: file?.kind === "key" ? file.provider : undefined,
          keys,
          problem: problem ?? undefined,
        };
      },
    );
  }

  async function count(where: Statement): Promise<[files: number, versions: number]> {
    const select = sql`SELECT count(*), coalesce(sum(versions), 0) FROM index_files WHERE ${where}`;
    return (await selectRows<[number, number]>(driver, select))[0] ?? [0, 0];
  }

  return {
    ...indexWriter(driver),
    provider: (address) => contentAt(packagePath(address)),
    module: (address) => contentAt(packagePath(address)),
    problem: (address) =>
      selectValue(driver, sql`SELECT problem FROM index_files WHERE path = ${packagePath(address)}`),
    async release(address, version) {
      const select = sql`SELECT packed FROM index_releases WHERE path = ${packagePath(address)} AND version = ${version}`;
      const packed = await selectValue<string>(driver, select);
      return packed === undefined ? undefined : unpackRelease(packed);
    },
    settings: async () => ({
      aliases: (await contentAt(ALIASES_PATH)) ?? DEFAULT_ALIASES,
      blacklist: (await contentAt(BLACKLIST_PATH)) ?? {},
    }),
    async ownerKeys(owner): Promise<OwnerKeys> {
      const files = await keyFilesIn(keyFolder(owner));
      const where = atOrAbove("namespaces", namespacePath(owner));
      const select = sql`SELECT path, content, problem FROM index_files WHERE ${where} ORDER BY path DESC`;
      const [row] = files.length > 0 ? await selectRows<[string, string | null, string]>(driver, select) : [];
      if (row === undefined) return { files, decisions: [] };
      const [path, content, problem] = row;
      if (content === null) return { files, decisions: undefined, problem: `${path}: ${problem}` };
      return { files, decisions: (JSON.parse(content) as NamespaceFile).keys ?? [] };
    },
    allKeys: () => keyFilesIn("keys/"),
    async stampsAfter(after, limit) {
      const select = sql`SELECT path, stamp FROM index_files WHERE path > ${after} ORDER BY path LIMIT ${limit}`;
      return (await selectRows<[string, string]>(driver, select)).map(([path, stamp]) => ({ path, stamp }));
    },
    async pathsUnder(prefix, { after = "", state, limit }) {
      const isInState = state ? sql`states IS NOT NULL AND states LIKE ${`%${state}%`}` : sql`true`;
      const select = sql`SELECT path FROM index_files
        WHERE path > ${after > prefix ? after : prefix} AND path < ${`${prefix}~`} AND ${isInState} ORDER BY path LIMIT ${limit}`;
      return (await selectRows<[string]>(driver, select)).flat();
    },
    async filesUnder(prefixes) {
      const select = sql`SELECT DISTINCT path, versions FROM ${setOf(prefixes)} AS wanted
        CROSS JOIN index_files WHERE path > wanted.key AND path < wanted.key || '~' ORDER BY path`;
      return (await selectRows<[string, number]>(driver, select)).map(([path, versions]) => ({ path, versions }));
    },
    generation: async () => (await selectValue<number>(driver, sql`SELECT generation FROM index_meta`)) ?? 0,
    async problems() {
      const select = sql`SELECT path, problem FROM index_files WHERE problem IS NOT NULL ORDER BY path`;
      return (await selectRows<[string, string]>(driver, select)).map(([path, problem]) => ({ path, problem }));
    },
    async losses(limit) {
      const select = sql`SELECT path, losses FROM index_files WHERE losses IS NOT NULL ORDER BY path LIMIT ${limit}`;
      const rows = await selectRows<[string, string]>(driver, select);
      return rows.map(([path, losses]) => ({ path, losses: JSON.parse(losses) }));
    },
    async absent(paths) {
      const select = sql`SELECT key FROM ${setOf(paths)} AS wanted
        WHERE NOT EXISTS (SELECT 1 FROM index_files WHERE path = wanted.key)`;
      return (await selectRows<[string]>(driver, select)).flat();
    },
    references: (hashes) => selectReferences(driver, "index_references", hashes),
    async totals(): Promise<IndexTotals> {
      const [providers, providerVersions] = await count(under("providers/"));
      const [modules, moduleVersions] = await count(under("modules/"));
      const [keyFiles] = await count(under("keys/"));
      const [invalidFiles] = await count(sql`problem IS NOT NULL`);
      return { providers, modules, providerVersions, moduleVersions, keyFiles, invalidFiles };
    },
  };
}
