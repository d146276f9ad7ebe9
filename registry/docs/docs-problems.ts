import { isUnlisted, stateOf } from "../catalog/version-state.ts";
import { addressOf } from "../domain/address.ts";
import { bannedVersions } from "../domain/blacklist.ts";
import { distinctVersions, latestOf } from "../domain/version.ts";
import type { DocsRecord } from "../ports/docs-store.ts";
import type { Ports } from "../ports/ports.ts";
import type { Tree } from "../ports/tree.ts";
import { readPackage, readSettings } from "../tree/read-tree.ts";

// Only a latest version's docs are tried again by themselves, so only their failure counts against the health.

const LOOKED_AT_PER_SWEEP = 100;

/** The version whose docs are fetched without anyone asking. Undefined for an invalid file, which a sweep reports. */
export async function latestVersionOf(tree: Tree, name: string): Promise<string | undefined> {
  const address = addressOf(name);
  if (!address) return undefined;
  const file = await readPackage(tree, address).catch(() => undefined);
  const settings = await readSettings(tree).catch(() => undefined);
  const bans = bannedVersions(settings?.blacklist ?? {}, address);
  const entries = Array.from(distinctVersions(file?.versions ?? []), ([version, entry]) => ({ ...entry, version }));
  return latestOf(entries.filter((entry) => !isUnlisted(stateOf(entry, bans))))?.version;
}

export async function noteDocsOutcome({ tree, crawlStore }: Ports, record: DocsRecord): Promise<void> {
  const { address, version, problem, attemptedAt: since } = record;
  if (version !== (await latestVersionOf(tree, address))) return;
  if (problem === undefined) await crawlStore.clearProblem("docs", { address });
  else await crawlStore.reportProblem({ task: "docs", cause: "unreadable", address, version, problem, since });
}

/** Drops the problems of versions that were withdrawn or succeeded by another. */
export async function clearOutdatedDocsProblems({ tree, crawlStore }: Ports): Promise<void> {
  for (const { address = "", version } of await crawlStore.failingDocs(LOOKED_AT_PER_SWEEP)) {
    if (version !== (await latestVersionOf(tree, address))) await crawlStore.clearProblem("docs", { address });
  }
}
