import { groupBy } from "../../domain/lists.ts";
import type { RememberedVersion } from "../../domain/remembered.ts";
import type { AuditEvent } from "../../ports/audit-log.ts";
import type { Outbox, PendingChange } from "../../ports/outbox.ts";
import { execute, type SqlDriver, type SqlValue, type Statement, setOf, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";
import { EVENT_COLUMNS } from "./sql-audit-log.ts";
import { REMEMBERED_COLUMNS, rememberedIn, rememberedRow, replaceRemembered } from "./sql-remembered-versions.ts";

// A row is one event, which has an `action`, or one version to remember. One row for a whole change could pass D1's 2 MB.
// The table is nearly always empty, so it needs no index.
export const OUTBOX_MIGRATIONS: Migration[] = [
  {
    name: "outbox-1",
    statements: [
      `CREATE TABLE outbox (id INTEGER PRIMARY KEY, change TEXT NOT NULL, tree TEXT NOT NULL, sha256 TEXT NOT NULL,
        started_at INTEGER NOT NULL, time TEXT, actor TEXT, action TEXT, subject TEXT, detail TEXT,
        path TEXT NOT NULL, version TEXT, content TEXT, is_withdrawn INTEGER, is_dismissed INTEGER, entry TEXT)`,
    ],
  },
];

const COLUMNS = `change, tree, sha256, started_at, time, actor, action, subject, detail, ${REMEMBERED_COLUMNS}`;

function rowsOf({ id, tree, path, sha256, startedAt, events, remembered }: PendingChange): SqlValue[][] {
  const head = [id, tree, sha256, startedAt];
  return [
    ...events.map(({ time, actor, action, subject, detail, version }) => {
      return [...head, time, actor, action, subject, detail, path, version, null, null, null, null];
    }),
    ...remembered.map((one) => [...head, null, null, null, null, null, ...rememberedRow(one)]),
  ];
}

function changeIn(rows: unknown[][]): PendingChange {
  const [id, tree, sha256, startedAt, , , , , , path] = rows[0] as unknown[];
  const events: AuditEvent[] = [];
  const remembered: RememberedVersion[] = [];
  for (const [, , , , time, actor, action, subject, detail, ...ofVersion] of rows) {
    const version = ofVersion[1] ?? undefined;
    if (action === null) remembered.push(rememberedIn(ofVersion));
    else events.push({ time, actor, action, subject, version, detail: detail ?? undefined } as AuditEvent);
  }
  return { id, tree, path, sha256, startedAt, events, remembered } as PendingChange;
}

const among = (changes: readonly PendingChange[]): Statement => sql`change IN ${setOf(changes.map(({ id }) => id))}`;

export function createSqlOutbox(driver: SqlDriver): Outbox {
  return {
    add: async (changes) => driver.batch([{ into: `outbox (${COLUMNS})`, rows: changes.flatMap(rowsOf) }]),
    async commit(changes) {
      const [ofEvent, ofVersion] = [sql.raw(EVENT_COLUMNS), sql.raw(REMEMBERED_COLUMNS)];
      const remember = sql`INSERT INTO remembered_versions (${ofVersion})
        SELECT ${ofVersion} FROM outbox WHERE action IS NULL AND ${among(changes)} ORDER BY id
        ON CONFLICT ${sql.raw(replaceRemembered("coalesce(excluded.entry, remembered_versions.entry)"))}`;
      await driver.batch([
        sql`INSERT INTO audit_events (${ofEvent})
          SELECT ${ofEvent} FROM outbox WHERE action IS NOT NULL AND ${among(changes)} ORDER BY id`,
        ...(changes.some(({ remembered }) => remembered.length > 0) ? [remember] : []),
        // An earlier attempt at the same change, which was killed before its write, would otherwise pass for made.
        sql`DELETE FROM outbox
          WHERE (tree, path, sha256) IN (SELECT tree, path, sha256 FROM outbox WHERE ${among(changes)})`,
      ]);
    },
    discard: (changes) => execute(driver, sql`DELETE FROM outbox WHERE ${among(changes)}`),
    async pending(paths) {
      const where = paths ? sql`path IN ${setOf(paths)}` : sql`true`;
      const rows = await driver.query(sql`SELECT ${sql.raw(COLUMNS)} FROM outbox WHERE ${where} ORDER BY id`);
      return [...groupBy(rows, ([id]) => id).values()].map(changeIn);
    },
  };
}
