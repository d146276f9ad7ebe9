import type { D1Database } from "@cloudflare/workers-types";
import { chunk } from "es-toolkit";
import { announcingRequests } from "../crawler/schedule/queue.ts";
import type { Work } from "../crawler/schedule/scheduler.ts";
import type { Tally } from "../crawler/schedule/tally.ts";
import { Privacy } from "../registry/auth/privacy.ts";
import { publicFilesView, publicTreeView } from "../registry/auth/public-tree.ts";
import { privatePorts } from "../registry/auth/views.ts";
import { SECOND } from "../registry/domain/time.ts";
import type { ObjectStore } from "../registry/ports/object-store.ts";
import type { Ports } from "../registry/ports/ports.ts";
import type { SweepLedger } from "../registry/ports/sweep-ledger.ts";
import type { Tree } from "../registry/ports/tree.ts";
import { createD1Driver } from "../registry/storage/cloudflare/d1-driver.ts";
import { workerHasher } from "../registry/storage/cloudflare/hasher.ts";
import { createR2Store } from "../registry/storage/cloudflare/r2-store.ts";
import { PRIVATE_ROOT } from "../registry/storage/object/layout.ts";
import { createObjectBlobs } from "../registry/storage/object/object-blobs.ts";
import { createObjectTree } from "../registry/storage/object/object-tree.ts";
import type { SqlDriver } from "../registry/storage/sql/driver.ts";
import { createSqlAuditLog, watchingAuditLog } from "../registry/storage/sql/sql-audit-log.ts";
import { createSqlCrawlStore } from "../registry/storage/sql/sql-crawl-store.ts";
import { createSqlDamageStore } from "../registry/storage/sql/sql-damage-store.ts";
import { createSqlDownloadStore } from "../registry/storage/sql/sql-download-store.ts";
import { createSqlKeepStore } from "../registry/storage/sql/sql-keep-store.ts";
import { createSqlOutbox } from "../registry/storage/sql/sql-outbox.ts";
import { createSqlPrivacyStore } from "../registry/storage/sql/sql-privacy-store.ts";
import { createSqlReferenceStore } from "../registry/storage/sql/sql-reference-store.ts";
import { createSqlRememberedVersions } from "../registry/storage/sql/sql-remembered-versions.ts";
import { createSqlSweepLedger } from "../registry/storage/sql/sql-sweep-ledger.ts";
import type { Spending } from "./budget.ts";
import type { Env, Job, NotifyJob } from "./env.ts";
import { type IndexedTree, indexedTree } from "./indexed-tree.ts";
import { log } from "./log.ts";

const MESSAGES_PER_SEND = 100;
const REFRESH_AFTER = 2 * SECOND;

/** The Cloudflare adapters over a Worker's bindings. */
export interface Storage {
  bucket: ObjectStore;
  database: SqlDriver;
  ports: Ports;
  data: IndexedTree;
  /** With any files under a private namespace's name. */
  storedTree: Tree;
  ledger: SweepLedger<Work, Tally>;
  send(jobs: readonly (Job | NotifyJob)[], delay?: number): Promise<void>;
}

/** What is called after a write through these adapters. */
export interface Listeners {
  /** A file has been indexed. */
  onChange(): void;
  /** An event has reached the audit log. */
  onLogged(isPrivate: boolean): void;
}

export function openStorage(env: Env, { onChange, onLogged }: Listeners, budget?: Spending, isPrivate?: true): Storage {
  const root = isPrivate && PRIVATE_ROOT;
  const bucket = createR2Store(env.BUCKET, () => budget?.spend({ calls: 1 }));
  const driverOf = (binding: D1Database): SqlDriver => createD1Driver(binding, (queries) => budget?.spend({ queries }));
  const database = watchingAuditLog(driverOf(env.STATE), () => onLogged(isPrivate === true));
  const state = {
    outbox: createSqlOutbox(database),
    remembered: createSqlRememberedVersions(database),
    hasher: workerHasher,
  };
  const storedTree = createObjectTree(bucket, workerHasher, root);
  const privacy = new Privacy({ store: createSqlPrivacyStore(database), clock: Date });
  const shown = { ...publicTreeView(storedTree, privacy), files: publicFilesView(storedTree.files, privacy) };
  const data = indexedTree(isPrivate ? storedTree : shown, state, driverOf(env.INDEX), onChange, (paths) =>
    send(
      paths.map((path) => ({ job: "refresh", path })),
      REFRESH_AFTER,
    ),
  );

  async function send(jobs: readonly (Job | NotifyJob)[], delay = 0): Promise<void> {
    for (const batch of chunk(jobs, MESSAGES_PER_SEND)) {
      budget?.spend({ calls: 1 });
      const messages = batch.map((job) => ({ body: { ...job, isPrivate } }));
      await env.JOBS.sendBatch(messages, { delaySeconds: Math.ceil(delay / SECOND) });
    }
  }

  return {
    bucket,
    database,
    data,
    storedTree,
    send,
    ledger: createSqlSweepLedger(database),
    ports: {
      tree: data.tree,
      blobs: createObjectBlobs(bucket, workerHasher, root),
      auditLog: createSqlAuditLog(database),
      ...state,
      crawlStore: announcingRequests(createSqlCrawlStore(database), send),
      references: createSqlReferenceStore(database),
      damage: createSqlDamageStore(database),
      keepStore: createSqlKeepStore(database),
      downloads: createSqlDownloadStore(database),
      clock: Date,
      log,
    },
  };
}

/** Private packages have a database and a part of the bucket of their own, and may use the public tree's keys. */
export function openPrivateStorage(
  env: Env,
  database: D1Database,
  privacy: Privacy,
  listeners: Listeners,
  budget?: Spending,
): Storage {
  const own = openStorage({ ...env, STATE: database, INDEX: database }, listeners, budget, true);
  const shared = openStorage(env, listeners, budget).ports;
  return { ...own, ports: privatePorts(own.ports, shared, privacy) };
}
