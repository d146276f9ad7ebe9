import type { Damage, DamageStore } from "../../ports/damage-store.ts";
import { execute, type SqlDriver, type Statement, selectRows, selectValue, setOf, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";

export const DAMAGE_MIGRATIONS: Migration[] = [
  {
    name: "damage-1",
    statements: [
      `CREATE TABLE damage (subject TEXT NOT NULL, collection TEXT NOT NULL, version TEXT NOT NULL, record TEXT NOT NULL,
        PRIMARY KEY (subject, collection, version))`,
      "CREATE TABLE damage_untraced (sha256 TEXT PRIMARY KEY)",
    ],
  },
];

export function createSqlDamageStore(driver: SqlDriver): DamageStore {
  const texts = async (select: Statement): Promise<string[]> => (await selectRows<[string]>(driver, select)).flat();
  const records = async (rest: Statement): Promise<Damage[]> =>
    (await texts(sql`SELECT record FROM damage ${rest}`)).map((record) => JSON.parse(record) as Damage);
  const about = (collection: string, subject: string): Statement =>
    sql`WHERE subject = ${subject} AND collection = ${collection}`;
  return {
    subjects: (collection) => texts(sql`SELECT DISTINCT subject FROM damage WHERE collection = ${collection}`),
    of: (collection, subject) => records(sql`${about(collection, subject)} ORDER BY version`),
    async replace(collection, subject, damage) {
      const rows = damage.map((one) => [subject, collection, one.version, JSON.stringify(one)]);
      await driver.batch([
        sql`DELETE FROM damage ${about(collection, subject)}`,
        { into: "damage (subject, collection, version, record)", rows, onConflict: "DO NOTHING" },
      ]);
    },
    list: (limit) => records(sql`ORDER BY subject, collection, version LIMIT ${limit}`),
    count: async () => (await selectValue<number>(driver, sql`SELECT count(*) FROM damage`)) ?? 0,
    untraced: () => texts(sql`SELECT sha256 FROM damage_untraced`),
    addUntraced: (sha256) =>
      execute(driver, sql`INSERT INTO damage_untraced VALUES (${sha256}) ON CONFLICT DO NOTHING`),
    removeUntraced: (hashes) => execute(driver, sql`DELETE FROM damage_untraced WHERE sha256 IN ${setOf(hashes)}`),
  };
}
