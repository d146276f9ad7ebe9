import type { SqlDriver } from "./driver.ts";

/** Raise this when the tables change, or what is derived for them does. They are then rebuilt. */
const SEARCH_FORMAT = 2;

// A package's id falls as its weight rises. FTS5 yields matches in id order, so the highest ranked few of ten
// thousand matches cost no more than a few.
const SEARCH_TABLES = [
  "DROP TABLE IF EXISTS search_packages",
  "DROP TABLE IF EXISTS search_words",
  "DROP TABLE IF EXISTS search_meta",
  `CREATE TABLE search_packages (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, address TEXT NOT NULL UNIQUE,
    stamp TEXT NOT NULL, released TEXT, docs_due INTEGER, summary TEXT NOT NULL, resources TEXT NOT NULL)`,
  "CREATE INDEX search_packages_released ON search_packages (released) WHERE released IS NOT NULL",
  "CREATE INDEX search_packages_docs ON search_packages (id, docs_due) WHERE docs_due IS NOT NULL",
  "CREATE VIRTUAL TABLE search_words USING fts5(name, other, facets, tokenize = 'ascii', prefix = '1 2 3 4 5 6 7 8', detail = column, columnsize = 0)",
  "CREATE TABLE search_meta (format INTEGER NOT NULL, progress TEXT NOT NULL)",
  `INSERT INTO search_meta VALUES (${SEARCH_FORMAT}, '{"revision":"","complete":false}')`,
];

/** Creates the search tables, or empties them if they are of another format. */
export async function prepareSearch(driver: SqlDriver): Promise<void> {
  const query = async (sql: string): Promise<unknown[][]> => driver.query({ sql, params: [] });
  const exists = (await query("SELECT 1 FROM sqlite_master WHERE name = 'search_meta'")).length > 0;
  if (exists && (await query("SELECT format FROM search_meta"))[0]?.[0] === SEARCH_FORMAT) return;
  await driver.batch(SEARCH_TABLES.map((sql) => ({ sql, params: [] })));
}
