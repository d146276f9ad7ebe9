import { uniq } from "es-toolkit";
import type {
  LogName,
  NotificationQueue,
  ReceiverHealth,
  ReceiverStore,
  WaitingNotification,
} from "../../ports/notification-stores.ts";
import {
  changesRows,
  execute,
  type SqlDriver,
  type Statement,
  selectRecords,
  selectRows,
  selectValue,
  setOf,
  sql,
} from "./driver.ts";
import type { Migration } from "./migrations.ts";
import { changesRowsLogged } from "./sql-audit-log.ts";

// `receivers.record` is the receiver as JSON, and the other columns are its health.
export const NOTIFICATION_MIGRATIONS: Migration[] = [
  {
    name: "notifications-1",
    statements: [
      `CREATE TABLE receivers (id TEXT PRIMARY KEY, record TEXT NOT NULL, created_at INTEGER NOT NULL,
        paused_until INTEGER NOT NULL DEFAULT 0, held_until INTEGER NOT NULL DEFAULT 0,
        failures INTEGER NOT NULL DEFAULT 0, dropped INTEGER NOT NULL DEFAULT 0,
        succeeded_at INTEGER, failed_at INTEGER, failure TEXT)`,
      `CREATE TABLE notifications (serial INTEGER PRIMARY KEY, receiver TEXT NOT NULL, id TEXT NOT NULL,
        content TEXT NOT NULL, stored_at INTEGER NOT NULL, due_at INTEGER NOT NULL DEFAULT 0,
        refusals INTEGER NOT NULL DEFAULT 0, UNIQUE (receiver, id))`,
      "CREATE INDEX notifications_order ON notifications (receiver, serial)",
      "CREATE INDEX notifications_due ON notifications (receiver, due_at)",
      "CREATE TABLE notification_positions (log TEXT PRIMARY KEY, mark TEXT NOT NULL)",
      `CREATE TRIGGER receivers_remove_notifications AFTER DELETE ON receivers
        BEGIN DELETE FROM notifications WHERE receiver = old.id; END`,
    ],
  },
];

export function createSqlReceiverStore(driver: SqlDriver): ReceiverStore {
  return {
    async addReceiver(receiver, event) {
      const insert = sql`INSERT INTO receivers (id, record, created_at)
        VALUES (${receiver.id}, ${JSON.stringify(receiver)}, ${receiver.createdAt})`;
      await changesRowsLogged(driver, insert, event);
    },
    receivers: async () =>
      (await selectRows<[string]>(driver, sql`SELECT record FROM receivers ORDER BY created_at, id`)).map(([record]) =>
        JSON.parse(record),
      ),
    async removeReceiver(id, event) {
      await changesRowsLogged(driver, sql`DELETE FROM receivers WHERE id = ${id}`, event);
    },
  };
}

const ofReceiver = (value: string): Statement =>
  sql.raw(`(SELECT ${value} FROM notifications WHERE receiver = receivers.id)`);

const HEALTH = ["pausedUntil", "failures", "dropped", "succeededAt", "failedAt", "failure"] as const;

export function createSqlNotificationQueue(driver: SqlDriver): NotificationQueue {
  const position = (log: LogName): Promise<string | undefined> =>
    selectValue(driver, sql`SELECT mark FROM notification_positions WHERE log = ${log}`);

  return {
    position,

    async add({ log, from, to }, notifications, most) {
      // If the position has moved, the mark becomes NULL, which fails the whole batch.
      const move = sql`INSERT INTO notification_positions AS old (log, mark) VALUES (${log}, ${to})
        ON CONFLICT (log) DO UPDATE SET mark = CASE WHEN old.mark = ${from} THEN excluded.mark END`;
      const rows = notifications.map(({ receiver, id, content, storedAt }) => [receiver, id, content, storedAt]);
      const [theirs, count] = [setOf(uniq(notifications.map(({ receiver }) => receiver))), ofReceiver("count(*)")];
      const store = [
        { into: "notifications (receiver, id, content, stored_at)", rows, onConflict: "DO NOTHING" },
        sql`UPDATE receivers SET dropped = dropped + ${count} - ${most} WHERE id IN ${theirs} AND ${count} > ${most}`,
        // A receiver may have been removed since it was read.
        sql`DELETE FROM notifications WHERE serial IN (SELECT serial FROM (
            SELECT serial, receiver, row_number() OVER (PARTITION BY receiver ORDER BY serial DESC) AS place
            FROM notifications WHERE receiver IN ${theirs}
          ) AS ranked WHERE place > ${most} OR receiver NOT IN (SELECT id FROM receivers))`,
      ];
      try {
        await driver.batch([move, ...(rows.length > 0 ? store : [])]);
      } catch (error) {
        if ((await position(log)) === from) throw error;
      }
    },

    async schedule() {
      const select = sql`SELECT id, paused_until, held_until, ${ofReceiver("min(due_at)")} FROM receivers ORDER BY failures`;
      const rows = await selectRows<[string, number, number, number | null]>(driver, select);
      return rows.flatMap(([receiver, pausedUntil, heldUntil, dueAt]) =>
        dueAt === null ? [] : { receiver, heldUntil, dueAt: Math.max(dueAt, pausedUntil) },
      );
    },

    health: (receiver) =>
      selectRecords<ReceiverHealth>(
        driver,
        ["receiver", "waiting", "oldestAt", ...HEALTH],
        sql`FROM (SELECT *, id AS receiver, ${ofReceiver("count(*)")} AS waiting, ${ofReceiver("min(stored_at)")} AS oldest_at
          FROM receivers WHERE ${receiver === undefined ? sql`true` : sql`id = ${receiver}`}) AS health`,
      ),

    hold: (receiver, now, until) =>
      changesRows(
        driver,
        sql`UPDATE receivers SET held_until = ${until}
          WHERE id = ${receiver} AND held_until <= ${now} AND paused_until <= ${now}`,
      ),
    release: (receiver, until) =>
      execute(driver, sql`UPDATE receivers SET held_until = 0 WHERE id = ${receiver} AND held_until = ${until}`),

    due: (receiver, now, limit) =>
      selectRecords<WaitingNotification>(
        driver,
        ["receiver", "id", "content", "storedAt", "refusals"],
        sql`FROM notifications WHERE receiver = ${receiver} AND due_at <= ${now} ORDER BY serial LIMIT ${limit}`,
      ),

    async record(receiver, { time, ids, failure, pausedUntil, retryAt }) {
      const carried = sql`receiver = ${receiver} AND id IN ${setOf(ids)}`;
      const outcome =
        failure === undefined
          ? sql`failures = 0, succeeded_at = ${time}`
          : sql`failures = failures + 1, failed_at = ${time}, failure = ${failure}`;
      await driver.batch([
        sql`UPDATE receivers SET ${outcome}, paused_until = coalesce(${pausedUntil}, paused_until) WHERE id = ${receiver}`,
        ...(failure === undefined ? [sql`DELETE FROM notifications WHERE ${carried}`] : []),
        ...(retryAt === undefined
          ? []
          : [sql`UPDATE notifications SET refusals = refusals + 1, due_at = ${retryAt} WHERE ${carried}`]),
      ]);
    },

    async dropStoredBefore(receiver, time) {
      const old = sql`FROM notifications WHERE receiver = ${receiver} AND stored_at < ${time}`;
      const dropped = await driver.batchWithAnswer([
        sql`SELECT count(*) ${old}`,
        sql`UPDATE receivers SET dropped = dropped + (SELECT count(*) ${old}) WHERE id = ${receiver}`,
        sql`DELETE ${old}`,
      ]);
      return Number(dropped);
    },
  };
}
