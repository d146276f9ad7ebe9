import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { SUBMISSION_STATES } from "../../ports/author-stores.ts";
import type { Migration } from "./migrations.ts";

export const rateCounters = sqliteTable(
  "rate_counters",
  { windowEnd: integer("window_end").notNull(), name: text().notNull(), uses: integer().notNull() },
  (table) => [primaryKey({ columns: [table.windowEnd, table.name] })],
);

export const submissions = sqliteTable("submissions", {
  id: integer().primaryKey({ autoIncrement: true }),
  repository: text().notNull(),
  repositoryId: integer("repository_id").notNull(),
  address: text().notNull(),
  submitter: text().notNull(),
  submitterId: text("submitter_id").notNull(),
  state: text({ enum: SUBMISSION_STATES }).notNull(),
  reason: text(),
  submittedAt: integer("submitted_at").notNull(),
});

export const AUTHOR_MIGRATIONS: Migration[] = [
  {
    name: "authors-1",
    statements: [
      "CREATE TABLE sessions (id TEXT PRIMARY KEY, sealed TEXT NOT NULL, expires_at INTEGER NOT NULL)",
      "CREATE INDEX sessions_expiry ON sessions (expires_at)",
      `CREATE TABLE rate_counters (window_end INTEGER NOT NULL, name TEXT NOT NULL, uses INTEGER NOT NULL,
        PRIMARY KEY (window_end, name))`,
      `CREATE TABLE submissions (id INTEGER PRIMARY KEY AUTOINCREMENT, repository TEXT NOT NULL,
        repository_id INTEGER NOT NULL, address TEXT NOT NULL, submitter TEXT NOT NULL, submitter_id TEXT NOT NULL,
        state TEXT NOT NULL, reason TEXT, submitted_at INTEGER NOT NULL)`,
      "CREATE UNIQUE INDEX submissions_pending ON submissions (repository_id) WHERE state = 'pending'",
      "CREATE INDEX submissions_submitter ON submissions (submitter_id)",
    ],
  },
  // Authors sign in as everyone else does, with a row in `credentials`.
  { name: "authors-2", statements: ["DROP TABLE sessions"] },
];
