import { and, eq, lt, sql } from "drizzle-orm";
import type { TrustRule } from "../../domain/access/trust-rules.ts";
import type { AccessStore, StoredCredential } from "../../ports/access-store.ts";
import { credentials, privateNamespaces, secrets, trustRules } from "./access-schema.ts";
import { changesRows, insertedId, ormOver, type SqlDriver } from "./driver.ts";

function credentialOf({ kind: _, expiresAt, usedAt, ...row }: typeof credentials.$inferSelect): StoredCredential {
  return { ...row, expiresAt: expiresAt ?? undefined, usedAt: usedAt ?? undefined };
}

function ruleOf({ id, rule, subjectId }: typeof trustRules.$inferSelect): TrustRule {
  return { id, ...rule, subject_id: subjectId ?? undefined };
}

export function createSqlAccessStore(driver: SqlDriver): AccessStore {
  const orm = ormOver(driver);
  const byHash = orm
    .select()
    .from(credentials)
    .where(eq(credentials.hash, sql.placeholder("hash")))
    .prepare();
  const allRules = orm.select().from(trustRules).orderBy(trustRules.id).prepare();
  const allNamespaces = orm.select().from(privateNamespaces).orderBy(privateNamespaces.namespace).prepare();
  const credential = async (hash: string): Promise<StoredCredential | undefined> =>
    (await byHash.all({ hash })).map(credentialOf)[0];
  const secretNamed = async (name: string): Promise<string | undefined> =>
    (await orm.select().from(secrets).where(eq(secrets.name, name)))[0]?.value;

  return {
    async addCredential(added) {
      const row = { ...added, kind: added.content.kind };
      return changesRows(driver, orm.insert(credentials).values(row).onConflictDoNothing().toSQL());
    },
    credential,
    credentials: async () => (await orm.select().from(credentials).orderBy(credentials.createdAt)).map(credentialOf),
    async markUsed(hash, usedAt) {
      await orm.update(credentials).set({ usedAt }).where(eq(credentials.hash, hash));
    },
    async takeCredential(hash) {
      const found = await credential(hash);
      const removal = orm.delete(credentials).where(eq(credentials.hash, hash)).toSQL();
      return found && (await changesRows(driver, removal)) ? found : undefined;
    },
    async pruneCredentials(kind, before) {
      await orm.delete(credentials).where(and(eq(credentials.kind, kind), lt(credentials.expiresAt, before)));
    },

    async addRule({ subject_id: subjectId, ...rule }) {
      const id = await insertedId(driver, orm.insert(trustRules).values({ rule, subjectId }).toSQL());
      return ruleOf({ id: id as number, rule, subjectId: subjectId ?? null });
    },
    rules: async () => (await allRules.all()).map(ruleOf),
    async pinRule(id, subjectId) {
      const pinned = { subjectId: sql`coalesce(${trustRules.subjectId}, ${subjectId})` };
      const subjectNow = await driver.batchWithAnswer([
        orm.update(trustRules).set(pinned).where(eq(trustRules.id, id)).toSQL(),
        orm.select({ subjectId: trustRules.subjectId }).from(trustRules).where(eq(trustRules.id, id)).toSQL(),
      ]);
      return subjectNow === null ? undefined : String(subjectNow);
    },
    async removeRule(id) {
      await orm.delete(trustRules).where(eq(trustRules.id, id));
    },

    privateNamespaces: async () => (await allNamespaces.all()).map(({ namespace }) => namespace),
    async setPrivate(namespace, isPrivate) {
      if (isPrivate) await orm.insert(privateNamespaces).values({ namespace }).onConflictDoNothing();
      else await orm.delete(privateNamespaces).where(eq(privateNamespaces.namespace, namespace));
    },

    async secret(name, value) {
      const stored = await secretNamed(name);
      if (stored !== undefined) return stored;
      await orm.insert(secrets).values({ name, value }).onConflictDoNothing();
      return (await secretNamed(name)) as string;
    },
  };
}
