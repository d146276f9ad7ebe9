// @module-tag quick
import fc from "fast-check";
import { expect, test } from "vitest";
import { isoTime } from "../../registry/domain/time.ts";
import { type LogPorts, readAuditLog } from "../../registry/status/read-audit-log.ts";
import { openSqlite } from "../../registry/storage/node/sqlite.ts";
import { migrate } from "../../registry/storage/sql/migrations.ts";
import { AUDIT_LOG_MIGRATIONS, createSqlAuditLog } from "../../registry/storage/sql/sql-audit-log.ts";

// Few times, in any order: they tie, and clocks go back.
const events = fc.array(fc.record({ time: fc.nat(5).map(isoTime), subject: fc.constantFrom("a", "a/x", "b") }));

test("pages of both logs together neither skip nor repeat an event, and keep each log's order", async () => {
  const queries = fc.record({ subject: fc.constantFrom(undefined, "a"), limit: fc.integer({ min: 1, max: 4 }) });
  const holds = fc.asyncProperty(fc.tuple(events, events), queries, async (stored, query) => {
    const databases = stored.map(() => openSqlite(":memory:", { durable: false }));
    const logs = [] as LogPorts[];
    for (const [position, database] of databases.entries()) {
      await migrate(database, AUDIT_LOG_MIGRATIONS);
      const auditLog = createSqlAuditLog(database);
      await auditLog.append(stored[position].map((event) => ({ ...event, actor: "test", action: "tested" })));
      logs.push({ auditLog, outbox: { pending: async () => [] }, isPrivate: position === 1 } as LogPorts);
    }
    const all = await readAuditLog(logs, { ...query, limit: 100 });
    for (const [position, written] of stored.entries()) {
      const wanted = written.filter(({ subject }) => subject.startsWith(query.subject ?? ""));
      expect(all.filter((event) => event.private === (position === 1))).toMatchObject(wanted.toReversed());
    }
    expect(await readAuditLog(logs, query)).toEqual(all.slice(0, query.limit));
    for (const [position, { id }] of all.entries())
      expect(await readAuditLog(logs, { ...query, before: id })).toEqual(all.slice(position + 1).slice(0, query.limit));
    for (const database of databases) database.close();
  });
  await fc.assert(holds, { seed: 1, numRuns: 200 });
});
