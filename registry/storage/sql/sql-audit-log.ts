import type { AuditLog } from "../../ports/audit-log.ts";
import { type SqlDriver, selectRows, sql } from "./driver.ts";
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

export function createSqlAuditLog(driver: SqlDriver): AuditLog {
  return {
    async append(events) {
      if (events.length === 0) return;
      const rows = events.map((it) => [it.time, it.actor, it.action, it.subject, it.version, it.detail]);
      await driver.batch([{ into: "audit_events (time, actor, action, subject, version, detail)", rows }]);
    },
    async read({ subject, before, limit }) {
      const about = sql`(subject = ${subject} OR (subject > ${`${subject}/`} AND subject < ${`${subject}/~`}))`;
      const rows = await selectRows<[number, string, string, string, string, string | null, string | null]>(
        driver,
        sql`SELECT id, time, actor, action, subject, version, detail FROM audit_events
          WHERE ${subject ? about : sql`true`} AND ${before === undefined ? sql`true` : sql`id < ${before}`}
          ORDER BY id DESC LIMIT ${limit}`,
      );
      return rows.map(([id, time, actor, action, subject, version, detail]) => {
        return { id, time, actor, action, subject, version: version ?? undefined, detail: detail ?? undefined };
      });
    },
  };
}
