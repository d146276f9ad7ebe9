import type {
  AuthorStores,
  FormResults,
  RateCounters,
  Submission,
  SubmissionStore,
} from "../../ports/author-stores.ts";
import { execute, type SqlDriver, type Statement, selectRecords, setOf, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";
import { changesRowsLogged, insertedIdLogged } from "./sql-audit-log.ts";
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
  {
    name: "authors-3",
    statements: [
      "ALTER TABLE submissions ADD COLUMN owner_id INTEGER",
      "CREATE INDEX submissions_state ON submissions (state)",
    ],
  },
  {
    name: "authors-4",
    statements: [
      "CREATE TABLE form_results (id TEXT PRIMARY KEY, sender TEXT NOT NULL, expires_at INTEGER NOT NULL, sealed TEXT NOT NULL)",
      "CREATE INDEX form_results_sender ON form_results (sender, expires_at)",
    ],
  },
];

const FIELDS = [
  "id",
  "repository",
  "repositoryId",
  "ownerId",
  "address",
  "submitter",
  "submitterId",
  "state",
  "reason",
  "submittedAt",
] as const;

export function createSqlAuthorStores(driver: SqlDriver): AuthorStores {
  const rates: RateCounters = {
    async count(name, windowEnd, now) {
      const uses = await driver.batchWithAnswer([
        sql`INSERT INTO rate_counters VALUES (${windowEnd}, ${name}, 1)
          ON CONFLICT (window_end, name) DO UPDATE SET uses = rate_counters.uses + 1`,
        sql`SELECT uses FROM rate_counters WHERE window_end = ${windowEnd} AND name = ${name}`,
      ]);
      if (uses === 1) await execute(driver, sql`DELETE FROM rate_counters WHERE window_end <= ${now}`);
      return Number(uses);
    },
  };

  const formResults: FormResults = {
    async put({ id, sender, sealed, expiresAt }, kept, now) {
      const newest = sql`SELECT id FROM form_results WHERE sender = ${sender} ORDER BY expires_at DESC LIMIT ${kept - 1}`;
      await driver.batch([
        sql`DELETE FROM form_results WHERE expires_at <= ${now} OR (sender = ${sender} AND id NOT IN (${newest}))`,
        sql`INSERT INTO form_results VALUES (${id}, ${sender}, ${expiresAt}, ${sealed}) ON CONFLICT DO NOTHING`,
      ]);
    },
    async get(id, sender, now) {
      const [found] = await selectRecords<{ sealed: string }>(
        driver,
        ["sealed"],
        sql`FROM form_results WHERE id = ${id} AND sender = ${sender} AND expires_at > ${now}`,
      );
      return found?.sealed;
    },
  };

  const submissions: SubmissionStore = {
    async add(added, eventFor) {
      const { repository, repositoryId, address, submitter, submitterId, state, reason, submittedAt } = added;
      const id = await insertedIdLogged(
        driver,
        "submissions",
        sql`INSERT INTO submissions (repository, repository_id, address, submitter, submitter_id, state, reason, submitted_at, owner_id)
          VALUES (${repository}, ${repositoryId}, ${address}, ${submitter}, ${submitterId}, ${state}, ${reason}, ${submittedAt}, ${added.ownerId})
          ON CONFLICT DO NOTHING`,
        eventFor,
      );
      return id === undefined ? undefined : { ...added, id };
    },
    find({ id, repositoryId, submitterId, state }, limit) {
      const is = (column: string, value?: string | number): Statement =>
        value === undefined ? sql`true` : sql`${sql.raw(column)} = ${value}`;
      const where = sql`${is("id", id)} AND ${is("repository_id", repositoryId)} AND ${is("submitter_id", submitterId)} AND ${is("state", state)}`;
      return selectRecords<Submission>(
        driver,
        FIELDS,
        sql`FROM submissions WHERE ${where} ORDER BY id DESC LIMIT ${limit}`,
      );
    },
    ofOwners(owners, limit) {
      const ids = setOf(owners.map(({ id }) => String(id)));
      const starts = setOf(owners.map(({ login }) => `${login.toLowerCase()}/`));
      const byName = sql`EXISTS (SELECT 1 FROM ${starts} AS starts WHERE lower(substr(repository, 1, length(key))) = key)`;
      const where = sql`CAST(owner_id AS TEXT) IN ${ids} OR (owner_id IS NULL AND ${byName})`;
      return selectRecords<Submission>(
        driver,
        FIELDS,
        sql`FROM submissions WHERE ${where} ORDER BY id DESC LIMIT ${limit}`,
      );
    },
    accept: (id, address, event) =>
      changesRowsLogged(
        driver,
        sql`UPDATE submissions SET state = 'accepted', reason = NULL, address = ${address} WHERE id = ${id} AND state != 'accepted'`,
        event,
      ),
    reject: (id, reason, event) =>
      changesRowsLogged(
        driver,
        sql`UPDATE submissions SET state = 'rejected', reason = ${reason} WHERE id = ${id} AND state = 'pending'`,
        event,
      ),
  };
  return { formResults, rates, submissions };
}
