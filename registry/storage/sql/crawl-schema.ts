import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { CrawlProblem } from "../../ports/crawl-store.ts";
import type { Migration } from "./migrations.ts";

/** `record` is the whole record as JSON. The other columns repeat the parts that queries need. */
export const crawlRecords = sqliteTable("crawl_records", {
  address: text().primaryKey(),
  checkedAt: integer("checked_at"),
  visitedAt: integer("visited_at"),
  auditedAt: integer("audited_at"),
  activeAt: integer("active_at"),
  repositoryId: integer("repository_id"),
  problem: text(),
  record: text().notNull(),
});

export const crawlRequests = sqliteTable("crawl_requests", {
  address: text().primaryKey(),
  dueAt: integer("due_at").notNull(),
  serial: integer().notNull(),
  /** Separated by spaces, which no tag holds. */
  tag: text(),
  awaitUntil: integer("await_until"),
});

export const sweeps = sqliteTable("sweeps", {
  id: integer().primaryKey({ autoIncrement: true }),
  summary: text().notNull(),
});

/** `address` is empty for the crawl as a whole. */
export const crawlProblems = sqliteTable("crawl_problems", {
  address: text().notNull(),
  task: text().$type<CrawlProblem["task"]>().notNull(),
  isPrivate: integer("is_private", { mode: "boolean" }).notNull(),
  version: text(),
  cause: text().notNull(),
  problem: text().notNull(),
  since: integer().notNull(),
});

export const CRAWL_MIGRATIONS: Migration[] = [
  {
    name: "crawl-1",
    statements: [
      `CREATE TABLE crawl_records (address TEXT PRIMARY KEY, checked_at INTEGER, visited_at INTEGER, audited_at INTEGER,
        active_at INTEGER, repository_id INTEGER, problem TEXT, record TEXT NOT NULL)`,
      "CREATE INDEX crawl_records_repository ON crawl_records (repository_id)",
      `CREATE TABLE crawl_requests (address TEXT PRIMARY KEY, due_at INTEGER NOT NULL, serial INTEGER NOT NULL,
        tag TEXT, await_until INTEGER)`,
      "CREATE TABLE sweeps (id INTEGER PRIMARY KEY AUTOINCREMENT, summary TEXT NOT NULL)",
    ],
  },
  {
    name: "crawl-2",
    statements: [
      `CREATE TABLE crawl_problems (address TEXT NOT NULL, task TEXT NOT NULL, is_private INTEGER NOT NULL, version TEXT,
        cause TEXT NOT NULL, problem TEXT NOT NULL, since INTEGER NOT NULL, PRIMARY KEY (address, task, is_private))`,
    ],
  },
];
