import { flatMapAsync } from "es-toolkit";
import { hasAuthorKey, type PackageSummary, type SearchFilters } from "../../domain/package-summary.ts";
import { countWords, indexedWords, type Spelling } from "../../domain/search-words.ts";
import type { SearchEntry, SearchIndex, SearchMatch, SearchProgress } from "../../ports/search-index.ts";
import { type SqlDriver, type Statement, selectRows, selectValue, setOf, sql } from "./driver.ts";
import { prepareDerivedTables } from "./migrations.ts";

/** Raise this when the tables change, or what is derived for them does. They are then rebuilt. */
const SEARCH_FORMAT = 5;

// A package's id falls as its weight rises. FTS5 yields matches in id order, so the highest ranked few of ten
// thousand matches cost no more than a few.
const TABLES = [
  "DROP TABLE IF EXISTS search_packages",
  "DROP TABLE IF EXISTS search_vocabulary",
  "DROP TABLE IF EXISTS search_words",
  "DROP TABLE IF EXISTS search_census",
  "DROP TABLE IF EXISTS search_meta",
  `CREATE TABLE search_packages (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, address TEXT NOT NULL UNIQUE,
    stamp TEXT NOT NULL, released TEXT, docs_due INTEGER, summary TEXT NOT NULL, parts TEXT NOT NULL)`,
  "CREATE INDEX search_packages_released ON search_packages (released) WHERE released IS NOT NULL",
  "CREATE INDEX search_packages_docs ON search_packages (id, docs_due) WHERE docs_due IS NOT NULL",
  "CREATE VIRTUAL TABLE search_words USING fts5(name, other, facets, tokenize = 'ascii', prefix = '1 2 3 4 5 6 7 8', detail = column, columnsize = 0)",
  "CREATE VIRTUAL TABLE search_vocabulary USING fts5vocab(search_words, row)",
  "CREATE TABLE search_census (census TEXT NOT NULL)",
  "CREATE TABLE search_meta (format INTEGER NOT NULL, progress TEXT NOT NULL)",
  `INSERT INTO search_meta VALUES (${SEARCH_FORMAT}, '{"revision":"","complete":false}')`,
];

export function prepareSearch(driver: SqlDriver): Promise<void> {
  return prepareDerivedTables(driver, { metaTable: "search_meta", format: SEARCH_FORMAT, statements: TABLES });
}

const IDS_PER_WEIGHT = 2 ** 24;
const MAX_WEIGHT = 100;

// A filter or a label is a word of its own, which starts with a character that no query's term can have.
const EVERYTHING = "§all";
const SECOND_ADDRESS = "§second";
const LABEL = "¶";
const facet = (name: string, value: string): string =>
  `§${name}§${value.replace(/[^a-z0-9]/g, (sign) => `§${sign.charCodeAt(0)}§`)}`;

function facetsOf({ kind, namespace, system, signed }: SearchFilters): string[] {
  return Object.entries({ kind, namespace, system, signed }).flatMap(([name, value]) =>
    value ? [facet(name, String(value))] : [],
  );
}

/** Words have only letters and digits, and are quoted besides, so no text is ever FTS5 syntax. */
const quote = (word: string): string => `"${word.replaceAll('"', '""')}"`;
const all = (parts: readonly string[]): string => `(${parts.join(" AND ")})`;
const any = (parts: readonly string[]): string => `(${[...new Set(parts)].join(" OR ")})`;

/** The label's name is one letter, since the index also holds the first eight characters of each word. */
const label = (form: string, text: string): string => `${LABEL}${form[0]}${text}`;

function spelled({ words, form }: Spelling): string {
  if (form === "start") return all(words.map((word) => `${quote(word)}*`));
  return all(words.map((word) => quote(form === "whole" ? word : label(form, word))));
}

function expressionOf(match: SearchMatch): string {
  const terms = match.terms.map((term) => any(term.map(spelled)));
  const allButOne = (): string => any(terms.map((_, left) => all(terms.filter((_, at) => at !== left))));
  const needed = match.needs === undefined ? terms : [match.needs === "any" ? any(terms) : allButOne()];
  const parts = [...needed, ...facetsOf(match).map(quote)];
  if (match.inName) {
    const words = match.terms.flat().filter(({ form }) => form === "start" || form === "whole");
    parts.unshift(`name:${any(words.map((spelling) => spelled({ ...spelling, form: "whole" })))}`);
  }
  const wanted = parts.join(" AND ") || quote(EVERYTHING);
  return match.once ? `(${wanted}) NOT ${quote(SECOND_ADDRESS)}` : wanted;
}

/** The condition on `search_words`. The plus signs keep SQLite from repeating the match for each id. */
function conditionOf(match: SearchMatch): Statement {
  const { except, within } = match;
  let condition = sql`search_words MATCH ${expressionOf(match)}`;
  if (except)
    condition = sql`${condition} AND +rowid NOT IN (SELECT id FROM search_packages WHERE address IN ${setOf(except)})`;
  if (!within) return condition;
  return sql`${condition} AND +rowid IN (SELECT id FROM search_packages WHERE address IN ${setOf(within)})`;
}

function insertion({ path, stamp, summary, parts, docsDueAt }: SearchEntry): Statement[] {
  const { address, kind, weight, description = "", lastRelease } = summary;
  const [namespace, , system] = address.split("/");
  const firstId = Math.round((MAX_WEIGHT - Math.min(weight, MAX_WEIGHT)) * 100) * IDS_PER_WEIGHT;
  const { name, other, labels } = indexedWords(summary, `${description} ${parts.replace(/^.*\t/gm, "")}`);
  const facets = [
    EVERYTHING,
    ...(summary.sameAs ? [SECOND_ADDRESS] : []),
    ...facetsOf({ kind, namespace, system, signed: hasAuthorKey(summary) }),
    ...Object.entries<string[]>({ ...labels }).flatMap(([form, texts]) => texts.map((text) => label(form, text))),
  ];
  return [
    sql`INSERT INTO search_packages VALUES (
      coalesce((SELECT max(id) + 1 FROM search_packages WHERE id >= ${firstId} AND id < ${firstId + IDS_PER_WEIGHT}), ${firstId}),
      ${path}, ${address}, ${stamp}, ${lastRelease?.time}, ${docsDueAt}, ${JSON.stringify(summary)}, ${parts})`,
    sql`INSERT INTO search_words (rowid, name, other, facets) VALUES ((SELECT id FROM search_packages WHERE path = ${path}),
      ${name.join(" ")}, ${other.join(" ")}, ${facets.join(" ")})`,
  ];
}

/** Call `prepareSearch` on the driver first. */
export function createSqlSearch(driver: SqlDriver): SearchIndex {
  const pairs = (columns: Statement, where: Statement): Promise<[string, string][]> =>
    selectRows(driver, sql`SELECT ${columns} FROM search_packages WHERE ${where}`);
  async function summaries(clauses: Statement): Promise<PackageSummary[]> {
    const rows = await selectRows<[string]>(driver, sql`SELECT summary FROM search_packages ${clauses}`);
    return rows.map(([summary]) => JSON.parse(summary));
  }

  return {
    find(match, limit, offset = 0) {
      const ids = sql`SELECT rowid FROM search_words WHERE ${conditionOf(match)}`;
      const page = sql`LIMIT ${limit} OFFSET ${offset}`;
      return match.within
        ? summaries(sql`WHERE id IN (${ids}) ORDER BY summary ->> 'ownWeight' DESC, address ${page}`)
        : summaries(sql`WHERE id IN (${ids} ORDER BY rowid ${page}) ORDER BY id`);
    },
    count: async (match) =>
      Number(await selectValue(driver, sql`SELECT count(*) FROM search_words WHERE ${conditionOf(match)}`)),
    async summaries(paths) {
      const rows = await pairs(sql`path, summary`, sql`path IN ${setOf(paths)}`);
      return new Map(rows.map(([path, summary]) => [path, JSON.parse(summary)]));
    },
    parts: async (addresses) => new Map(await pairs(sql`address, parts`, sql`address IN ${setOf(addresses)}`)),
    async words(initials, within) {
      if (within) {
        const rows = await selectRows<[string, string]>(
          driver,
          sql`SELECT name, other FROM search_words WHERE rowid IN (SELECT id FROM search_packages WHERE address IN ${setOf(within)})`,
        );
        return countWords(
          rows.map((row) => row.join(" ").split(" ")),
          initials,
        );
      }
      return flatMapAsync(initials, (initial) =>
        selectRows<[string, number]>(
          driver,
          sql`SELECT term, doc FROM search_vocabulary WHERE term >= ${initial} AND term <= ${`${initial}\u{10FFFF}`}`,
        ),
      );
    },
    recentlyReleased(limit, within) {
      const only = within ? sql`AND address IN ${setOf(within)}` : sql``;
      return summaries(sql`WHERE released IS NOT NULL ${only} ORDER BY released DESC, address LIMIT ${limit}`);
    },
    needingDocs: (now, limit) =>
      summaries(sql`INDEXED BY search_packages_docs WHERE docs_due <= ${now} ORDER BY id LIMIT ${limit}`),

    progress: async () =>
      JSON.parse(String(await selectValue(driver, sql`SELECT progress FROM search_meta`))) as SearchProgress,
    async census() {
      const text = await selectValue<string>(driver, sql`SELECT census FROM search_census`);
      return text === undefined ? undefined : JSON.parse(text);
    },
    async censusRows(after, limit) {
      const rows = await selectRows<[string, number, string | null]>(
        driver,
        sql`SELECT address, summary ->> 'versions', summary ->> 'lineage' FROM search_packages
          WHERE address > ${after} ORDER BY address LIMIT ${limit}`,
      );
      return rows.map(([address, versions, lineage]) => ({ address, versions, lineage: lineage ?? undefined }));
    },
    stampsBetween: async (after, last, limit) =>
      new Map(await pairs(sql`path, stamp`, sql`path > ${after} AND path <= ${last} ORDER BY path LIMIT ${limit}`)),
    async compact() {
      // FTS5 looks each word up in every segment. A negative count of pages merges segments of any size.
      await driver.batch([sql`INSERT INTO search_words (search_words, rank) VALUES ('merge', -200)`]);
    },
    async update({ put = [], remove = [], progress, census }) {
      const outdated = setOf([...remove, ...put.map(({ path }) => path)]);
      await driver.batch([
        // Removals first, and rising ids after them: FTS5 writes a segment whenever the id falls.
        sql`DELETE FROM search_words WHERE rowid IN (SELECT id FROM search_packages WHERE path IN ${outdated})`,
        sql`DELETE FROM search_packages WHERE path IN ${outdated}`,
        ...put.toSorted((a, b) => b.summary.weight - a.summary.weight).flatMap(insertion),
        ...(census
          ? [sql`DELETE FROM search_census`, sql`INSERT INTO search_census VALUES (${JSON.stringify(census)})`]
          : []),
        ...(progress ? [sql`UPDATE search_meta SET progress = ${JSON.stringify(progress)}`] : []),
      ]);
    },
  };
}
