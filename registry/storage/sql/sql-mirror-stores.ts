import { DAY } from "../../domain/time.ts";
import type { MirrorRuleStore, StoredMirrorRule } from "../../ports/mirror-rule-store.ts";
import type { RefusalStore, RefusedPull } from "../../ports/refusal-store.ts";
import { execute, type SqlDriver, selectRecords, selectValue, setOf, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";
import { changesRowsLogged, logIfChanged } from "./sql-audit-log.ts";

export const MIRROR_MIGRATIONS: Migration[] = [
  {
    name: "mirror-1",
    statements: [
      `CREATE TABLE mirror_rules (effect TEXT NOT NULL, rule TEXT NOT NULL, reason TEXT, added_by TEXT NOT NULL,
        added_at INTEGER NOT NULL, PRIMARY KEY (effect, rule))`,
      "CREATE TABLE mirror_revision (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL)",
      `CREATE TABLE refused_pulls (day INTEGER NOT NULL, caller TEXT NOT NULL, cause TEXT NOT NULL,
        subject TEXT NOT NULL, version TEXT NOT NULL, reason TEXT NOT NULL, first_at INTEGER NOT NULL,
        last_at INTEGER NOT NULL, PRIMARY KEY (day, caller, cause, subject, version, reason))`,
    ],
  },
];

export function createSqlMirrorRuleStore(driver: SqlDriver): MirrorRuleStore {
  return {
    mirrorRules: () =>
      selectRecords<StoredMirrorRule>(
        driver,
        ["effect", "rule", "reason", "addedBy", "addedAt"],
        sql`FROM mirror_rules ORDER BY added_at, effect, rule`,
      ),
    putMirrorRule: ({ effect, rule, reason, addedBy, addedAt }, event) =>
      changesRowsLogged(
        driver,
        sql`INSERT INTO mirror_rules VALUES (${effect}, ${rule}, ${reason}, ${addedBy}, ${addedAt})
          ON CONFLICT (effect, rule) DO UPDATE SET reason = excluded.reason, added_by = excluded.added_by,
          added_at = excluded.added_at WHERE mirror_rules.reason IS DISTINCT FROM excluded.reason`,
        event,
      ),
    removeMirrorRule: ({ effect, rule }, event) =>
      changesRowsLogged(driver, sql`DELETE FROM mirror_rules WHERE effect = ${effect} AND rule = ${rule}`, event),
    mirrorRevision: async () => (await selectValue<number>(driver, sql`SELECT revision FROM mirror_revision`)) ?? 0,
    raiseMirrorRevision: () =>
      execute(
        driver,
        sql`INSERT INTO mirror_revision VALUES (1, 1)
          ON CONFLICT (id) DO UPDATE SET revision = mirror_revision.revision + 1`,
      ),
  };
}

export function createSqlRefusalStore(driver: SqlDriver): RefusalStore {
  const dayOf = (time: number): number => Math.floor(time / DAY);
  return {
    async note({ subject, version, caller, cause, reason, lastAt }, { each, all, keptSince }, event) {
      const day = dayOf(lastAt);
      const alike = sql`day = ${day} AND caller = ${caller} AND cause = ${cause}`;
      const added = await driver.batchWithAnswer([
        sql`DELETE FROM refused_pulls WHERE day < ${dayOf(keptSince)}`,
        sql`UPDATE refused_pulls SET last_at = ${lastAt}
          WHERE ${alike} AND subject = ${subject} AND version = ${version} AND reason = ${reason}`,
        sql`INSERT INTO refused_pulls
          SELECT ${day}, ${caller}, ${cause}, ${subject}, ${version}, ${reason}, ${lastAt}, ${lastAt}
          WHERE (SELECT count(*) FROM refused_pulls WHERE ${alike}) < ${each}
          AND (SELECT count(*) FROM refused_pulls WHERE day = ${day}) < ${all} ON CONFLICT DO NOTHING`,
        ...(event ? [logIfChanged(event)] : []),
        sql`SELECT changes()`,
      ]);
      return Number(added) > 0;
    },
    recent: (host, causes, since, limit) =>
      selectRecords<RefusedPull>(
        driver,
        ["subject", "version", "caller", "cause", "reason", "firstAt", "lastAt"],
        sql`FROM refused_pulls WHERE day >= ${dayOf(since)} AND cause IN ${setOf(causes)}
          AND subject > ${`${host}/`} AND subject < ${`${host}/~`} ORDER BY last_at DESC LIMIT ${limit}`,
      ),
  };
}
