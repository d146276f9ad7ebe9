import type { AuditLog } from "./audit-log.ts";
import type { Blobs } from "./blobs.ts";
import type { CrawlStore } from "./crawl-store.ts";
import type { DamageStore } from "./damage-store.ts";
import type { DownloadStore } from "./download-store.ts";
import type { KeepStore } from "./keep-store.ts";
import type { Outbox } from "./outbox.ts";
import type { ReferenceStore } from "./reference-store.ts";
import type { RememberedVersions } from "./remembered-versions.ts";
import type { Clock, Hasher, Log } from "./runtime.ts";
import type { Tree } from "./tree.ts";

/** What an entry point provides. A service asks for the part that it uses. */
export interface Ports {
  tree: Tree;
  blobs: Blobs;
  auditLog: AuditLog;
  outbox: Outbox;
  remembered: RememberedVersions;
  references: ReferenceStore;
  crawlStore: CrawlStore;
  damage: DamageStore;
  keepStore: KeepStore;
  downloads: DownloadStore;
  hasher: Hasher;
  clock: Clock;
  log: Log;
  /** Set on the registry of private packages, whose every reader needs permission. */
  isPrivate?: boolean;
}
