import { hasAuthorKey, type PackageSummary, type SearchFilters } from "../../domain/package-summary.ts";
import type { SearchEntry, SearchIndex, SearchMatch, SearchProgress } from "../../ports/search-index.ts";
import { wordsOf } from "../../search/ranking.ts";
import type { SqlDriver, Statement } from "./driver.ts";

const IDS_PER_WEIGHT = 2 ** 24;
const HEAVIEST = 100;
const IN_LIST = "IN (SELECT value FROM json_each(?))";

// A filter is a word of its own, which starts with a sign that no query's term can hold.
const EVERYTHING = "§all";
const facet = (name: string, value: string): string =>
  `§${name}§${value.replace(/[^a-z0-9]/g, (sign) => `§${sign.charCodeAt(0)}§`)}`;

function facetsOf({ kind, namespace, system, signed }: SearchFilters): string[] {
  return Object.entries({ kind, namespace, system, signed }).flatMap(([name, value]) =>
    value ? [facet(name, String(value))] : [],
  );
}

/** Terms hold only letters and digits, and are quoted besides, so no text is ever FTS5 syntax. */
function expressionOf(match: SearchMatch): string {
  const quote = (word: string): string => `"${word.replaceAll('"', '""')}"`;
  const parts = [...match.terms.map((term) => `${quote(term)}*`), ...facetsOf(match).map(quote)];
  if (match.inName) parts.unshift(`name:(${match.terms.map(quote).join(" OR ")})`);
  return parts.join(" AND ") || quote(EVERYTHING);
}

/** The condition on `search_words`, and its parameters. */
function conditionOf(match: SearchMatch): [string, unknown[]] {
  const narrowings = [
    [match.except, `+rowid NOT IN (SELECT id FROM search_packages WHERE address ${IN_LIST})`],
    [
      match.within,
      `+rowid IN (SELECT id FROM search_packages WHERE EXISTS (
        SELECT 1 FROM json_each(?) WHERE value IN (address, substr(address, 1, instr(address, '/') - 1))))`,
    ],
  ] as const;
  const used = narrowings.filter(([names]) => names !== undefined);
  return [
    ["search_words MATCH ?", ...used.map(([, sql]) => sql)].join(" AND "),
    [expressionOf(match), ...used.map(([names]) => JSON.stringify(names))],
  ];
}

/** Two statements for any number of paths, since D1 limits their number. */
function removal(paths: readonly string[]): Statement[] {
  const params = [JSON.stringify(paths)];
  return [
    { sql: `DELETE FROM search_words WHERE rowid IN (SELECT id FROM search_packages WHERE path ${IN_LIST})`, params },
    { sql: `DELETE FROM search_packages WHERE path ${IN_LIST}`, params },
  ];
}

function insertion({ path, stamp, summary, resources, docsDueAt }: SearchEntry): Statement[] {
  const { address, kind, weight, description = "", lastRelease } = summary;
  const [namespace, name = "", system] = address.split("/");
  const firstId = Math.round((HEAVIEST - Math.min(weight, HEAVIEST)) * 100) * IDS_PER_WEIGHT;
  const resourceNames = resources.replace(/^.*\t/gm, "");
  const words = new Set(wordsOf([namespace, system ?? "", kind, description, resourceNames].join(" ")));
  const facets = [EVERYTHING, ...facetsOf({ kind, namespace, system, signed: hasAuthorKey(summary) })];
  const row = [path, address, stamp, lastRelease?.time ?? null, docsDueAt ?? null, JSON.stringify(summary), resources];
  return [
    {
      sql: `INSERT INTO search_packages VALUES (
        coalesce((SELECT max(id) + 1 FROM search_packages WHERE id >= ? AND id < ?), ?), ?, ?, ?, ?, ?, ?, ?)`,
      params: [firstId, firstId + IDS_PER_WEIGHT, firstId, ...row],
    },
    {
      sql: "INSERT INTO search_words (rowid, name, other, facets) VALUES ((SELECT id FROM search_packages WHERE path = ?), ?, ?, ?)",
      params: [path, wordsOf(name).join(" "), [...words].join(" "), facets.join(" ")],
    },
  ];
}

/** Call `prepareSearch` on the driver first. */
export function createSqlSearch(driver: SqlDriver): SearchIndex {
  const rows = async (sql: string, ...params: unknown[]): Promise<unknown[][]> => driver.query({ sql, params });
  const parse = (json: unknown): PackageSummary => JSON.parse(String(json)) as PackageSummary;
  const list = async (sql: string, ...params: unknown[]): Promise<PackageSummary[]> =>
    (await rows(sql, ...params)).map(([summary]) => parse(summary));
  const map = async <T>(read: (value: unknown) => T, sql: string, ...params: unknown[]): Promise<Map<string, T>> =>
    new Map((await rows(sql, ...params)).map(([key, value]) => [String(key), read(value)]));

  return {
    find(match, limit, offset = 0) {
      const [condition, params] = conditionOf(match);
      const ids = `SELECT rowid FROM search_words WHERE ${condition} ORDER BY rowid LIMIT ? OFFSET ?`;
      return list(`SELECT summary FROM search_packages WHERE id IN (${ids}) ORDER BY id`, ...params, limit, offset);
    },
    async count(match) {
      const [condition, params] = conditionOf(match);
      return Number((await rows(`SELECT count(*) FROM search_words WHERE ${condition}`, ...params))[0]?.[0]);
    },
    summaries: (paths) =>
      map(parse, `SELECT path, summary FROM search_packages WHERE path ${IN_LIST}`, JSON.stringify(paths)),
    resources: (addresses) =>
      map(
        String,
        `SELECT address, resources FROM search_packages WHERE address ${IN_LIST} AND resources != ''`,
        JSON.stringify(addresses),
      ),
    recentlyReleased: (limit) =>
      list("SELECT summary FROM search_packages WHERE released IS NOT NULL ORDER BY released DESC LIMIT ?", limit),
    needingDocs: (now, limit) =>
      list(
        "SELECT summary FROM search_packages INDEXED BY search_packages_docs WHERE docs_due <= ? ORDER BY id LIMIT ?",
        now,
        limit,
      ),

    progress: async () =>
      JSON.parse(String((await rows("SELECT progress FROM search_meta"))[0]?.[0])) as SearchProgress,
    stampsBetween: (after, last, limit) =>
      map(
        String,
        "SELECT path, stamp FROM search_packages WHERE path > ? AND path <= ? ORDER BY path LIMIT ?",
        after,
        last,
        limit,
      ),
    update: async ({ put = [], remove = [], progress }) =>
      driver.batch([
        // Removals first, and rising ids after them: FTS5 writes a segment whenever the id falls.
        ...removal([...remove, ...put.map(({ path }) => path)]),
        ...put.toSorted((a, b) => b.summary.weight - a.summary.weight).flatMap(insertion),
        ...(progress ? [{ sql: "UPDATE search_meta SET progress = ?", params: [JSON.stringify(progress)] }] : []),
      ]),
  };
}
