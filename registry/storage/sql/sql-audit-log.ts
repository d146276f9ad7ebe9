import type { AuditEvent, AuditLog, EventFor } from "../../ports/audit-log.ts";
import {
  type Batch,
  changesRows,
  compileForSqlite,
  insertedId,
  insertText,
  type SqlDriver,
  type Statement,
  selectRows,
  sql,
} from "./driver.ts";
import type { Migration } from "./migrations.ts";

export const AUDIT_LOG_MIGRATIONS: Migration[] = [
  {
    name: "audit-log-1",
    statements: [
      `CREATE TABLE audit_events (id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, actor TEXT NOT NULL,
        action TEXT NOT NULL, subject TEXT NOT NULL, version TEXT, detail TEXT)`,
      "CREATE INDEX audit_events_subject ON audit_events (subject)",
      ...["UPDATE", "DELETE"].map(
        (change) => `CREATE TRIGGER audit_events_no_${change.toLowerCase()} BEFORE ${change} ON audit_events
          BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END`,
      ),
    ],
  },
];

export const EVENT_COLUMNS = "time, actor, action, subject, version, detail";

/** Follows a write in its batch, and logs the event if that changed a row. `changes()` then says whether it did. */
export function logIfChanged(event: AuditEvent, detail: Statement = sql`${event.detail}`): Statement {
  const { time, actor, action, subject, version } = event;
  return sql`INSERT INTO audit_events (${sql.raw(EVENT_COLUMNS)})
    SELECT ${time}, ${actor}, ${action}, ${subject}, ${version}, ${detail} WHERE changes() > 0`;
}

/** Runs a write together with its event, and returns whether it changed any row. */
export async function changesRowsLogged(driver: SqlDriver, write: Statement, event?: AuditEvent): Promise<boolean> {
  if (!event) return changesRows(driver, write);
  return Number(await driver.batchWithAnswer([write, logIfChanged(event), sql`SELECT changes()`])) > 0;
}

/** Runs an insert together with an event whose detail names the new row's id, and returns that unless it added none. */
export async function insertedIdLogged(
  driver: SqlDriver,
  table: string,
  insert: Statement,
  eventFor?: EventFor,
): Promise<number | undefined> {
  if (!eventFor) return insertedId(driver, insert);
  const placeholder = crypto.randomUUID();
  const [event, newest] = [eventFor(placeholder), sql.raw(`(SELECT max(id) FROM ${table})`)];
  const log = logIfChanged(event, sql`replace(${event.detail}, ${placeholder}, CAST(${newest} AS TEXT))`);
  const id = await driver.batchWithAnswer([insert, log, sql`SELECT ${newest} WHERE changes() > 0`]);
  return id === null ? undefined : Number(id);
}

function isAbout(subject: string | undefined): Statement {
  if (!subject) return sql`true`;
  return sql`(subject = ${subject} OR (subject > ${`${subject}/`} AND subject < ${`${subject}/~`}))`;
}

function logsEvents(statement: Batch[number]): boolean {
  const text = "rows" in statement ? insertText(statement) : compileForSqlite(statement).sql;
  return text.startsWith("INSERT INTO audit_events");
}

/** The same driver, which tells of each batch that may have logged an event, whichever store it came from. */
export function watchingAuditLog(driver: SqlDriver, onLogged: () => void): SqlDriver {
  const watched =
    <T>(write: (statements: Batch) => T | Promise<T>) =>
    async (statements: Batch): Promise<T> => {
      const answer = await write(statements);
      if (statements.some(logsEvents)) onLogged();
      return answer;
    };
  return { ...driver, batch: watched(driver.batch), batchWithAnswer: watched(driver.batchWithAnswer) };
}

export function createSqlAuditLog(driver: SqlDriver): AuditLog {
  async function events(which: Statement): ReturnType<AuditLog["read"]> {
    const rows = await selectRows<[number, string, string, string, string, string | null, string | null]>(
      driver,
      sql`SELECT id, time, actor, action, subject, version, detail FROM audit_events WHERE ${which}`,
    );
    return rows.map(([id, time, actor, action, subject, version, detail]) => {
      return { id, time, actor, action, subject, version: version ?? undefined, detail: detail ?? undefined };
    });
  }

  return {
    async append(events) {
      if (events.length === 0) return;
      const rows = events.map((it) => [it.time, it.actor, it.action, it.subject, it.version, it.detail]);
      await driver.batch([{ into: `audit_events (${EVENT_COLUMNS})`, rows }]);
    },
    async read({ subject, action, before, olderThan, limit }) {
      const start = sql`SELECT id FROM audit_events WHERE ${isAbout(subject)} AND time < ${olderThan} ORDER BY id DESC LIMIT 1`;
      return events(
        sql`${isAbout(subject)} AND ${before === undefined ? sql`true` : sql`id < ${before}`}
          AND ${action === undefined ? sql`true` : sql`action = ${action}`}
          AND ${olderThan === undefined ? sql`true` : sql`id <= (${start})`}
          ORDER BY id DESC LIMIT ${limit}`,
      );
    },
    readFrom: (id, limit) => events(sql`id >= ${id} ORDER BY id LIMIT ${limit}`),
    async earliestTimeFrom(id, subject) {
      const query = sql`SELECT min(time) FROM audit_events WHERE ${isAbout(subject)} AND id >= ${id}`;
      return (await selectRows<[string | null]>(driver, query))[0]?.[0] ?? undefined;
    },
  };
}
