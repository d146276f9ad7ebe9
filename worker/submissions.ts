import type { Crawler } from "../crawler/run.ts";
import { gitHubAccess } from "../crawler/sources/github/access.ts";
import { gitHubSettingsOf } from "../crawler/sources/github/settings.ts";
import { createSources, SOURCE_SETTINGS } from "../crawler/sources/index.ts";
import type { Access } from "../registry/auth/access.ts";
import { readSettings } from "../registry/domain/settings.ts";
import type { Ports } from "../registry/ports/ports.ts";
import { createSqlAuthorStores } from "../registry/storage/sql/sql-author-stores.ts";
import { packagesOfNamespace } from "../registry/submissions/ownership.ts";
import { createSelfService, type SelfService } from "../registry/submissions/self-service.ts";
import { submissionSettingsFrom } from "../registry/submissions/settings.ts";
import type { WorkerSettings } from "./env.ts";
import type { Storage } from "./storage.ts";

/** Undefined until sign-in is configured. */
export function openSelfService(
  { ports, database }: Storage,
  access: Access,
  worker: WorkerSettings,
): SelfService | undefined {
  const { variables, keepArchives } = worker;
  const settings = submissionSettingsFrom(variables, worker.baseUrl);
  if (!settings) return undefined;
  const values = readSettings(SOURCE_SETTINGS, variables);
  const crawler: Crawler = {
    sources: createSources(values, ports.log),
    options: { keepArchives },
    // Visits over the same ports take turns, and a request must not wait for one that ended with another request.
    get ports(): Ports {
      return { ...ports };
    },
  };
  const github = gitHubAccess(crawler, gitHubSettingsOf(values), settings.client);
  return createSelfService({ ...ports, ...createSqlAuthorStores(database) }, github, settings, {
    hasNamespace: async (namespace) => (await access.namespaces.read()).has(namespace),
    async packagesIn(namespace) {
      const registry = await access.privateRegistry({ create: false });
      return registry ? packagesOfNamespace(registry.context.ports.tree, namespace) : [];
    },
  });
}
