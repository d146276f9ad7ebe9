import type { Migration } from "./migrations.ts";
import { ACCESS_MIGRATIONS } from "./sql-access-store.ts";
import { AUDIT_LOG_MIGRATIONS } from "./sql-audit-log.ts";
import { AUTHOR_MIGRATIONS } from "./sql-author-stores.ts";
import { CRAWL_MIGRATIONS } from "./sql-crawl-store.ts";
import { DAMAGE_MIGRATIONS } from "./sql-damage-store.ts";
import { DOCS_MIGRATIONS } from "./sql-docs-store.ts";
import { DOWNLOAD_MIGRATIONS } from "./sql-download-store.ts";
import { KEEP_MIGRATIONS } from "./sql-keep-store.ts";
import { MIRROR_MIGRATIONS } from "./sql-mirror-stores.ts";
import { NOTIFICATION_MIGRATIONS } from "./sql-notification-stores.ts";
import { OUTBOX_MIGRATIONS } from "./sql-outbox.ts";
import { PRIVACY_MIGRATIONS } from "./sql-privacy-store.ts";
import { REFERENCE_MIGRATIONS } from "./sql-reference-store.ts";
import { REMEMBERED_MIGRATIONS } from "./sql-remembered-versions.ts";
import { SWEEP_LEDGER_MIGRATIONS } from "./sql-sweep-ledger.ts";

/** Each group of tables keeps its migrations beside its schema. */
export const STATE_MIGRATIONS: readonly Migration[] = [
  ...AUDIT_LOG_MIGRATIONS,
  ...CRAWL_MIGRATIONS,
  ...AUTHOR_MIGRATIONS,
  ...DOCS_MIGRATIONS,
  ...DAMAGE_MIGRATIONS,
  ...ACCESS_MIGRATIONS,
  ...PRIVACY_MIGRATIONS,
  ...SWEEP_LEDGER_MIGRATIONS,
  ...OUTBOX_MIGRATIONS,
  ...REMEMBERED_MIGRATIONS,
  ...KEEP_MIGRATIONS,
  ...REFERENCE_MIGRATIONS,
  ...DOWNLOAD_MIGRATIONS,
  ...NOTIFICATION_MIGRATIONS,
  ...MIRROR_MIGRATIONS,
];
