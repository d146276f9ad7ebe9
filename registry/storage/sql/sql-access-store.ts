import type { Block } from "../../domain/access/people.ts";
import { letsGroupPublish, type RuleFields } from "../../domain/access/trust-rules.ts";
import type { AccessStore, CredentialContent, PackagePin, StoredCredential } from "../../ports/access-store.ts";
import type { AuditEvent } from "../../ports/audit-log.ts";
import { execute, type SqlDriver, type Statement, selectRecords, selectRows, selectValue, sql } from "./driver.ts";
import type { Migration } from "./migrations.ts";
import { changesRowsLogged, insertedIdLogged, logIfChanged } from "./sql-audit-log.ts";
import { createSqlMirrorRuleStore, createSqlRefusalStore } from "./sql-mirror-stores.ts";
import { createSqlReceiverStore } from "./sql-notification-stores.ts";
import { createSqlPrivacyStore } from "./sql-privacy-store.ts";

export const ACCESS_MIGRATIONS: Migration[] = [
  {
    name: "access-1",
    statements: [
      `CREATE TABLE credentials (hash TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,
        content TEXT NOT NULL, created_at INTEGER NOT NULL, expires_at INTEGER, used_at INTEGER)`,
      "CREATE TABLE trust_rules (id INTEGER PRIMARY KEY AUTOINCREMENT, rule TEXT NOT NULL, subject_id TEXT)",
      "CREATE TABLE private_namespaces (namespace TEXT PRIMARY KEY)",
      "CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ],
  },
  {
    name: "access-2",
    statements: [
      "CREATE TABLE longest_lifetime (id INTEGER PRIMARY KEY, lifetime INTEGER NOT NULL)",
      "CREATE TABLE blocks (name TEXT PRIMARY KEY, aliases TEXT NOT NULL, blocked_at INTEGER NOT NULL)",
      `CREATE TABLE package_pins (address TEXT PRIMARY KEY, rule_id INTEGER NOT NULL, issuer TEXT NOT NULL,
        project TEXT NOT NULL)`,
    ],
  },
];

/** Earlier releases stored a token's only grant as `grant`. */
function contentIn(json: string): CredentialContent {
  const { grant, ...content } = JSON.parse(json);
  return grant ? { ...content, grants: [grant] } : content;
}

/** Earlier releases stored one grant among a rule's fields, and let a group's projects publish any package. */
function ruleIn(json: string): RuleFields {
  const { scope, targets, ...rest } = JSON.parse(json);
  if (!scope) return rest;
  const rule: RuleFields = { ...rest, grants: [{ scope, targets }] };
  return letsGroupPublish(rule) ? { ...rule, any_package: true } : rule;
}

function insertCredential(credential: StoredCredential, condition: Statement = sql`true`): Statement {
  const { hash, name, content, createdAt, expiresAt, usedAt } = credential;
  return sql`INSERT INTO credentials (hash, name, kind, content, created_at, expires_at, used_at)
    SELECT ${hash}, ${name}, ${content.kind}, ${JSON.stringify(content)}, ${createdAt}, ${expiresAt}, ${usedAt}
    WHERE ${condition} ON CONFLICT DO NOTHING`;
}

const logged = (event: AuditEvent | undefined): Statement[] => (event ? [logIfChanged(event)] : []);

export function createSqlAccessStore(driver: SqlDriver): AccessStore {
  async function credentials(which: Statement): Promise<StoredCredential[]> {
    const fields = ["hash", "name", "content", "createdAt", "expiresAt", "usedAt"] as const;
    const rows = await selectRecords<StoredCredential>(driver, fields, sql`FROM credentials ${which}`);
    return rows.map((row) => ({ ...row, content: contentIn(String(row.content)) }));
  }
  const credential = async (hash: string): Promise<StoredCredential | undefined> =>
    (await credentials(sql`WHERE hash = ${hash}`))[0];
  const secretNamed = (name: string): Promise<string | undefined> =>
    selectValue(driver, sql`SELECT value FROM secrets WHERE name = ${name}`);

  return {
    addCredential: (credential, event) => changesRowsLogged(driver, insertCredential(credential), event),
    credential,
    credentials: () => credentials(sql`ORDER BY created_at`),
    markUsed: (hash, usedAt) => execute(driver, sql`UPDATE credentials SET used_at = ${usedAt} WHERE hash = ${hash}`),
    async takeCredential(hash, event) {
      const found = await credential(hash);
      return found && (await changesRowsLogged(driver, sql`DELETE FROM credentials WHERE hash = ${hash}`, event))
        ? found
        : undefined;
    },
    async rotateCredential({ hash, name, expiresAt }, successor, event) {
      const added = await driver.batchWithAnswer([
        sql`UPDATE credentials SET name = ${name}, expires_at = ${expiresAt}
          WHERE hash = ${hash} AND name = ${successor.name}`,
        insertCredential(successor, sql`changes() > 0`),
        ...logged(event),
        sql`SELECT changes()`,
      ]);
      return Number(added) > 0;
    },
    pruneCredentials: (kind, before) =>
      execute(driver, sql`DELETE FROM credentials WHERE kind = ${kind} AND expires_at < ${before}`),
    longestLifetime: () => selectValue(driver, sql`SELECT lifetime FROM longest_lifetime`),
    async setLongestLifetime(lifetime, now, event) {
      if (lifetime === undefined) return driver.batch([sql`DELETE FROM longest_lifetime`, ...logged(event)]);
      const latest = now + lifetime;
      await driver.batch([
        sql`INSERT INTO longest_lifetime VALUES (1, ${lifetime}) ON CONFLICT (id) DO UPDATE SET lifetime = ${lifetime}`,
        ...logged(event),
        sql`UPDATE credentials SET expires_at = ${latest} WHERE expires_at IS NULL OR expires_at > ${latest}`,
      ]);
    },

    async addRule({ subject_id, ...rule }, eventFor) {
      const insert = sql`INSERT INTO trust_rules (rule, subject_id) VALUES (${JSON.stringify(rule)}, ${subject_id})`;
      return { id: (await insertedIdLogged(driver, "trust_rules", insert, eventFor)) as number, ...rule, subject_id };
    },
    async rules() {
      const rows = await selectRows<[number, string, string | null]>(
        driver,
        sql`SELECT id, rule, subject_id FROM trust_rules ORDER BY id`,
      );
      return rows.map(([id, rule, subjectId]) => ({ id, ...ruleIn(rule), subject_id: subjectId ?? undefined }));
    },
    async pinRule(id, subjectId, event) {
      const pinned = await driver.batchWithAnswer([
        sql`UPDATE trust_rules SET subject_id = ${subjectId} WHERE id = ${id} AND subject_id IS NULL`,
        ...logged(event),
        sql`SELECT subject_id FROM trust_rules WHERE id = ${id}`,
      ]);
      return pinned === null ? undefined : String(pinned);
    },
    async removeRule(id, event) {
      await driver.batch([
        sql`DELETE FROM trust_rules WHERE id = ${id}`,
        ...logged(event),
        sql`DELETE FROM package_pins WHERE rule_id = ${id}`,
      ]);
    },
    async pinPackage({ address, ruleId, issuer, project }, event) {
      const insert = sql`INSERT INTO package_pins SELECT ${address}, id, ${issuer}, ${project} FROM trust_rules
        WHERE id = ${ruleId} ON CONFLICT DO NOTHING`;
      await driver.batch([insert, ...logged(event)]);
      const fields = ["address", "ruleId", "issuer", "project"] as const;
      return (await selectRecords<PackagePin>(driver, fields, sql`FROM package_pins WHERE address = ${address}`))[0];
    },

    async blocks() {
      const rows = await selectRecords<Block>(driver, ["name", "aliases", "blockedAt"], sql`FROM blocks ORDER BY name`);
      return rows.map((row) => ({ ...row, aliases: JSON.parse(String(row.aliases)) }));
    },
    async addBlock({ name, aliases, blockedAt }, event) {
      const upsert = sql`INSERT INTO blocks VALUES (${name}, ${JSON.stringify(aliases)}, ${blockedAt})
        ON CONFLICT (name) DO UPDATE SET aliases = excluded.aliases`;
      await driver.batch([upsert, ...logged(event)]);
    },
    async removeBlock(name, event) {
      await driver.batch([sql`DELETE FROM blocks WHERE name = ${name}`, ...logged(event)]);
    },

    ...createSqlPrivacyStore(driver),
    ...createSqlReceiverStore(driver),
    ...createSqlMirrorRuleStore(driver),
    refusedPulls: createSqlRefusalStore(driver),

    async secret(name, value) {
      const stored = await secretNamed(name);
      if (stored !== undefined) return stored;
      await execute(driver, sql`INSERT INTO secrets VALUES (${name}, ${value}) ON CONFLICT DO NOTHING`);
      return (await secretNamed(name)) as string;
    },
  };
}
