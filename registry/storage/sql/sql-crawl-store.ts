import { and, asc, desc, eq, inArray, isNotNull, lte, ne, type SQL, sql } from "drizzle-orm";
import { chunksOf } from "../../domain/lists.ts";
import type { CrawlProblem, CrawlRecord, CrawlStore, SweepSummary } from "../../ports/crawl-store.ts";
import { crawlProblems, crawlRecords, crawlRequests, sweeps } from "./crawl-schema.ts";
import { MAX_PARAMETERS, ormOver, type SqlDriver } from "./driver.ts";

const SWEEPS_KEPT = 500;
const AWAITED_TAGS_LENGTH = 2000;
const REPEATED = ["checkedAt", "visitedAt", "auditedAt", "activeAt", "repositoryId", "problem"] as const;

type WithoutNulls<T> = { [K in keyof T]: null extends T[K] ? Exclude<T[K], null> | undefined : T[K] };

function withoutNulls<T extends object>(row: T): WithoutNulls<T> {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)) as WithoutNulls<T>;
}

function problemOf({ address, isPrivate, ...row }: typeof crawlProblems.$inferSelect): CrawlProblem {
  return { ...withoutNulls(row), ...(address && { address }), ...(isPrivate && { isPrivate }) };
}

function isProblem({
  task,
  address = "",
  isPrivate = false,
}: Pick<CrawlProblem, "task" | "address" | "isPrivate">): SQL | undefined {
  return and(eq(crawlProblems.address, address), eq(crawlProblems.task, task), eq(crawlProblems.isPrivate, isPrivate));
}

const LAST_GOOD_SWEEP = sql`(SELECT id FROM sweeps WHERE json_extract(summary, '$.problem') IS NULL ORDER BY id DESC LIMIT 1)`;

export function createSqlCrawlStore(driver: SqlDriver): CrawlStore {
  const orm = ormOver(driver);
  const columns = ([...REPEATED, "record"] as const).map((column) => crawlRecords[column].name);

  return {
    async get(addresses) {
      const records = new Map<string, CrawlRecord>();
      for (const chunk of chunksOf(addresses, MAX_PARAMETERS)) {
        const rows = await orm
          .select({ address: crawlRecords.address, checkedAt: crawlRecords.checkedAt, record: crawlRecords.record })
          .from(crawlRecords)
          .where(inArray(crawlRecords.address, chunk));
        for (const { address, checkedAt, record } of rows) {
          records.set(address, { ...(JSON.parse(record) as CrawlRecord), checkedAt: checkedAt ?? undefined });
        }
      }
      return records;
    },
    async put(records) {
      if (records.length === 0) return;
      await driver.batch([
        {
          into: `crawl_records (address, ${columns})`,
          rows: records.map((record) => [
            record.address,
            ...REPEATED.map((name) => record[name]),
            JSON.stringify(record),
          ]),
          onConflict: `(address) DO UPDATE SET ${columns.map((name) => `${name} = excluded.${name}`)}`,
        },
      ]);
    },
    async markChecked(addresses, checkedAt) {
      for (const chunk of chunksOf(addresses, MAX_PARAMETERS - 1)) {
        await orm.update(crawlRecords).set({ checkedAt }).where(inArray(crawlRecords.address, chunk));
      }
    },
    async forget(addresses) {
      for (const chunk of chunksOf(addresses, MAX_PARAMETERS)) {
        await orm.delete(crawlRecords).where(inArray(crawlRecords.address, chunk));
        await orm.delete(crawlProblems).where(inArray(crawlProblems.address, chunk));
      }
    },
    async schedule() {
      const { address, checkedAt, visitedAt, auditedAt, activeAt } = crawlRecords;
      const rows = await orm.select({ address, checkedAt, visitedAt, auditedAt, activeAt }).from(crawlRecords);
      return rows.map(withoutNulls);
    },
    async addressesOfRepository(repositoryId) {
      const rows = await orm
        .select({ address: crawlRecords.address })
        .from(crawlRecords)
        .where(eq(crawlRecords.repositoryId, repositoryId));
      return rows.map(({ address }) => address);
    },

    async request(request) {
      await orm
        .insert(crawlRequests)
        .values({ ...request, serial: 1 })
        .onConflictDoUpdate({
          target: crawlRequests.address,
          set: {
            dueAt: sql`min(due_at, excluded.due_at)`,
            serial: sql`serial + 1`,
            tag: sql`CASE WHEN excluded.tag IS NULL OR instr(' ' || tag || ' ', ' ' || excluded.tag || ' ') THEN tag
              WHEN tag IS NULL OR length(tag) > ${AWAITED_TAGS_LENGTH} THEN excluded.tag
              ELSE tag || ' ' || excluded.tag END`,
            awaitUntil: sql`coalesce(excluded.await_until, await_until)`,
          },
        });
    },
    async dueRequests(now, limit) {
      const due = orm.select().from(crawlRequests).where(lte(crawlRequests.dueAt, now));
      const rows = await due.orderBy(asc(crawlRequests.dueAt)).limit(limit);
      return rows.map(({ tag, ...row }) => ({ ...withoutNulls(row), tags: tag?.split(" ") }));
    },
    async settle({ address, serial }, dueAt) {
      const same = and(eq(crawlRequests.address, address), eq(crawlRequests.serial, serial));
      await (dueAt === undefined
        ? orm.delete(crawlRequests).where(same)
        : orm.update(crawlRequests).set({ dueAt }).where(same));
    },

    async recordSweep(summary) {
      await driver.batch([
        orm
          .insert(sweeps)
          .values({ summary: JSON.stringify(summary) })
          .toSQL(),
        orm
          .delete(sweeps)
          .where(sql`id <= (SELECT max(id) FROM sweeps) - ${SWEEPS_KEPT} AND id IS NOT ${LAST_GOOD_SWEEP}`)
          .toSQL(),
      ]);
    },
    async recentSweeps(limit) {
      const rows = await orm.select().from(sweeps).orderBy(desc(sweeps.id)).limit(limit);
      return rows.map(({ summary }) => JSON.parse(summary) as SweepSummary);
    },
    async lastSweep() {
      const [row] = await orm.select().from(sweeps).where(eq(sweeps.id, LAST_GOOD_SWEEP));
      return row && (JSON.parse(row.summary) as SweepSummary);
    },

    async reportProblem(reported) {
      const { address = "", isPrivate = false, version = null, cause, problem } = reported;
      const [earlier] = await orm.select().from(crawlProblems).where(isProblem(reported));
      await orm
        .insert(crawlProblems)
        .values({ ...reported, address, isPrivate })
        .onConflictDoUpdate({
          target: [crawlProblems.address, crawlProblems.task, crawlProblems.isPrivate],
          set: { version, cause, problem },
        });
      return earlier?.problem !== problem;
    },
    async clearProblem(task, of) {
      await orm.delete(crawlProblems).where(isProblem({ ...of, task }));
    },
    async problems(address = "") {
      const rows = orm
        .select()
        .from(crawlProblems)
        .where(inArray(crawlProblems.address, ["", address]));
      return (await rows.orderBy(asc(crawlProblems.since))).map(problemOf);
    },
    async failingDocs(limit) {
      const rows = orm.select().from(crawlProblems).where(ne(crawlProblems.address, ""));
      return (await rows.orderBy(asc(crawlProblems.since)).limit(limit)).map(problemOf);
    },
    async failing(limit) {
      const rows = await orm
        .select({
          address: crawlRecords.address,
          problem: sql<string>`${crawlRecords.problem}`,
          since: sql<number | null>`json_extract(record, '$.failingSince')`,
        })
        .from(crawlRecords)
        .where(isNotNull(crawlRecords.problem))
        .orderBy(asc(crawlRecords.address))
        .limit(limit);
      return rows.map(withoutNulls);
    },
    async health() {
      const row = await orm
        .select({
          failing: sql<number>`count(${crawlRecords.problem})`,
          oldestCheckAt: sql<number | null>`min(${crawlRecords.checkedAt})`,
          failingDocs: sql<number>`(SELECT count(*) FROM ${crawlProblems} WHERE address != '')`,
          queued: sql<number>`(SELECT count(*) FROM ${crawlRequests})`,
        })
        .from(crawlRecords)
        .get();
      const { failing = 0, failingDocs = 0, queued = 0, oldestCheckAt } = row ?? {};
      return { failing, failingDocs, queued, oldestCheckAt: oldestCheckAt ?? undefined };
    },
  };
}
