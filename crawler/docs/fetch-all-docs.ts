import { latestVersionOf } from "../../registry/docs/docs-problems.ts";
import { formatAddress } from "../../registry/domain/address.ts";
import { addressAt, packagePrefix } from "../../registry/domain/tree-paths.ts";
import { type DocsKey, MAX_DOCS_REQUESTS } from "../../registry/ports/docs-store.ts";
import { stampsUnder } from "../../registry/tree/read-index.ts";
import type { SweepFilter } from "../schedule/sweep-plan.ts";
import type { Sources } from "../sources/source.ts";
import { type DocsSources, fetchDocs } from "./fetch-docs.ts";

/** Naming one kind of namespace leaves the other kind out. */
async function* wantedVersions(partition: DocsSources, scope: SweepFilter): AsyncIterable<DocsKey> {
  const prefixes = { provider: scope.providerNamespace, module: scope.moduleNamespace };
  const isWhole = prefixes.provider === undefined && prefixes.module === undefined;
  for (const kind of ["provider", "module"] as const) {
    if (!isWhole && prefixes[kind] === undefined) continue;
    for await (const { path } of stampsUnder(await partition.index(), packagePrefix(kind, prefixes[kind]))) {
      const address = addressAt(path);
      const name = address && formatAddress(address);
      const version = name && (await latestVersionOf(partition.ports.tree, name));
      if (name && version) yield { address: name, version };
    }
  }
  if (isWhole) yield* await partition.docs.requests(MAX_DOCS_REQUESTS);
}

/**
 * Fetches the missing docs of every package's newest version, then of the versions that readers have asked for. A
 * package whose docs cannot be had is reported, and fails nothing.
 */
export async function fetchAllDocs(
  partition: DocsSources,
  sources: Sources,
  scope: SweepFilter,
  signal: AbortSignal,
): Promise<void> {
  const { log } = partition.ports;
  const counts = { fetched: 0, failed: 0 };
  try {
    for await (const key of wantedVersions(partition, scope)) {
      signal.throwIfAborted();
      const record = await fetchDocs(partition, sources, key, signal);
      if (record) counts[record.problem ? "failed" : "fetched"]++;
      if (record?.problem)
        log.warn(`${key.address} ${key.version}: no docs. ${record.problem}`, { package: key.address });
    }
    log.info(`Fetched the docs of ${counts.fetched} versions; ${counts.failed} could not be read.`, counts);
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
