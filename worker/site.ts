import { updateSite } from "../crawler/docs/fetch-next-docs.ts";
import type { Sources } from "../crawler/sources/source.ts";
import type { SiteSources } from "../registry/docs/site-sources.ts";
import { SECOND } from "../registry/domain/time.ts";
import type { AppContext } from "../registry/http/app-context.ts";
import type { SearchIndex } from "../registry/ports/search-index.ts";
import { createSqlDocsStore } from "../registry/storage/sql/sql-docs-store.ts";
import { createSqlSearch, prepareSearch } from "../registry/storage/sql/sql-search.ts";
import type { WorkerSettings } from "./env.ts";
import type { Storage } from "./storage.ts";

/** Readers must not be able to cause a message with every page. */
const ANNOUNCE_EVERY = 10 * SECOND;

/** The search tables live beside the index. `onRequest` is called when a reader waits for docs. */
export function siteSources(
  { ports, data, database }: Storage,
  app: AppContext,
  { docsBudget }: WorkerSettings,
  onRequest: () => void,
): SiteSources {
  const docs = createSqlDocsStore(database);
  let search: SearchIndex | undefined;
  let announcedAt = 0;
  function announce(): void {
    if (docsBudget === 0 || Date.now() - announcedAt < ANNOUNCE_EVERY) return;
    announcedAt = Date.now();
    onRequest();
  }
  return {
    ports,
    docsBudget,
    isPrivate: ports.isPrivate,
    catalog: () => app.catalog(),
    index: () => app.index().then(() => data.index),
    async search() {
      if (!search) await prepareSearch(data.driver);
      search ??= createSqlSearch(data.driver);
      return search;
    },
    docs: { ...docs, request: (key) => docs.request(key).then(announce) },
  };
}

/** Updates the search index and fetches docs until the signal aborts. Returns whether there is more to do. */
export async function tendUntil(signal: AbortSignal, site: SiteSources, sources: Sources): Promise<boolean> {
  try {
    while (await updateSite(site, { sources, signal })) if (signal.aborted) return true;
    return false;
  } catch (error) {
    if (signal.aborted) return true;
    throw error;
  }
}
