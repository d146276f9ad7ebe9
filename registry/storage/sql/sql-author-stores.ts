import { and, desc, eq, lte, sql } from "drizzle-orm";
import type { SqliteRemoteDatabase } from "drizzle-orm/sqlite-proxy";
import type { AuthorStores, RateCounters, Submission, SubmissionStore } from "../../ports/author-stores.ts";
import { rateCounters, submissions } from "./author-schema.ts";
import { changesRows, insertedId, ormOver, type SqlDriver } from "./driver.ts";

function counters(driver: SqlDriver, orm: SqliteRemoteDatabase): RateCounters {
  return {
    async count(name, windowEnd, now) {
      const increment = orm
        .insert(rateCounters)
        .values({ name, windowEnd, uses: 1 })
        .onConflictDoUpdate({ target: [rateCounters.windowEnd, rateCounters.name], set: { uses: sql`uses + 1` } });
      const total = orm
        .select({ uses: rateCounters.uses })
        .from(rateCounters)
        .where(and(eq(rateCounters.windowEnd, windowEnd), eq(rateCounters.name, name)));
      const uses = Number(await driver.batchWithAnswer([increment.toSQL(), total.toSQL()]));
      if (uses === 1) await orm.delete(rateCounters).where(lte(rateCounters.windowEnd, now));
      return uses;
    },
  };
}

const submissionOf = (row: typeof submissions.$inferSelect): Submission => ({
  ...row,
  reason: row.reason ?? undefined,
});

function submissionStore(driver: SqlDriver, orm: SqliteRemoteDatabase): SubmissionStore {
  return {
    async add(submission) {
      const id = await insertedId(driver, orm.insert(submissions).values(submission).onConflictDoNothing().toSQL());
      return id === undefined ? undefined : { ...submission, id };
    },
    async find(filter, limit) {
      const conditions = Object.entries(filter).map(([field, value]) =>
        value === undefined ? undefined : eq(submissions[field as keyof typeof filter], value),
      );
      const rows = await orm
        .select()
        .from(submissions)
        .where(and(...conditions))
        .orderBy(desc(submissions.id))
        .limit(limit);
      return rows.map(submissionOf);
    },
    async decide(id, state, reason) {
      const isPending = and(eq(submissions.id, id), eq(submissions.state, "pending"));
      return changesRows(driver, orm.update(submissions).set({ state, reason }).where(isPending).toSQL());
    },
  };
}

export function createSqlAuthorStores(driver: SqlDriver): AuthorStores {
  const orm = ormOver(driver);
  return { rates: counters(driver, orm), submissions: submissionStore(driver, orm) };
}
