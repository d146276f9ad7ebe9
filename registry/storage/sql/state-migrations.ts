import { ACCESS_MIGRATIONS } from "./access-schema.ts";
import { AUTHOR_MIGRATIONS } from "./author-schema.ts";
import { CRAWL_MIGRATIONS } from "./crawl-schema.ts";
import type { Migration } from "./migrations.ts";
import { AUDIT_LOG_MIGRATIONS } from "./sql-audit-log.ts";
import { DOCS_MIGRATIONS } from "./sql-docs-store.ts";
import { SWEEP_LEDGER_MIGRATIONS } from "./sweep-ledger-schema.ts";

/** Each group of tables keeps its migrations beside its schema. */
export const STATE_MIGRATIONS: readonly Migration[] = [
  ...AUDIT_LOG_MIGRATIONS,
  ...CRAWL_MIGRATIONS,
  ...AUTHOR_MIGRATIONS,
  ...DOCS_MIGRATIONS,
  ...ACCESS_MIGRATIONS,
  ...SWEEP_LEDGER_MIGRATIONS,
];
