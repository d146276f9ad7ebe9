import { fetchAllDocs } from "../crawler/docs/fetch-all-docs.ts";
import type { SweepFilter } from "../crawler/schedule/sweep-plan.ts";
import type { Sources } from "../crawler/sources/source.ts";
import { createSqlDocsStore } from "../registry/storage/sql/sql-docs-store.ts";
import { currentIndex } from "./current-index.ts";
import type { Workspace } from "./workspace.ts";

/** Fetches the website's missing docs once. A package whose docs cannot be had is reported, and fails nothing. */
export async function fetchDocsOnce(
  workspace: Workspace,
  sources: Sources,
  options: SweepFilter & { signal: AbortSignal },
): Promise<void> {
  const { ports, database } = workspace;
  const file = await currentIndex(workspace, options.signal);
  try {
    const counts = await fetchAllDocs(
      { ports, docs: createSqlDocsStore(database), index: async () => file.index },
      sources,
      options,
    );
    ports.log.info(`Fetched the docs of ${counts.fetched} versions; ${counts.failed} could not be read.`, counts);
  } catch (error) {
    if (!options.signal.aborted) throw error;
  } finally {
    file.close();
  }
}
