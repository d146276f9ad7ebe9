import { keyringFor } from "../domain/keyring.ts";
import { isoTime } from "../domain/time.ts";
import { treeFileAt } from "../domain/tree-paths.ts";
import type { SweepSummary } from "../ports/crawl-store.ts";
import type { Ports } from "../ports/ports.ts";
import type { FileProblem, IndexTotals, TreeIndex } from "../ports/tree-index.ts";
import { crawlProblems, problemStatusOf } from "./crawl-problems.ts";
import { type DamageStatus, damageStatusOf } from "./damage-status.ts";
import { type HostStatus, hostStatuses } from "./host-status.ts";
import { keyStatuses } from "./list-keys.ts";
import { type MissingVersions, missingVersions } from "./missing-versions.ts";
import { totalsOf } from "./registry-totals.ts";
import type { KeyStatus, ProblemStatus } from "./status-schema.ts";

export const FAILING_SHOWN = 100;

export interface RegistryStatus {
  totals: IndexTotals;
  /** The last that did not fail. */
  last_sweep?: SweepSummary;
  /** In the newest sweep, also if that failed. */
  hosts: HostStatus[];
  crawl_problems: ProblemStatus[];
  queued: number;
  /** What the crawler has stored, and how many versions that clients asked for still wait for a copy. */
  kept: { bytes: number; wishes: number };
  failing: { address: string; problem: string; since?: string }[];
  failing_docs: ProblemStatus[];
  invalid_files: (FileProblem & { private?: boolean })[];
  /** How many versions have damaged or missing files, and the first of them. */
  damaged_versions: number;
  damage: DamageStatus[];
  missing: MissingVersions[];
  /** Keys that have expired or soon will. */
  keys: KeyStatus[];
}

/** What an operator should know about one partition. */
export async function registryStatus(ports: Ports, index: TreeIndex): Promise<RegistryStatus> {
  const { crawlStore, damage, keepStore, tree, clock } = ports;
  const keys: KeyStatus[] = [];
  for (const { path, keys: facts } of await index.allKeys()) {
    const file = treeFileAt(path);
    if (file?.kind !== "key" || facts.every(({ expiresAt }) => expiresAt === undefined)) continue;
    const statuses = keyStatuses(keyringFor(await index.ownerKeys(file.owner), file.provider), clock.now());
    keys.push(...statuses.filter((key) => key.path === path && (key.state === "expiring" || key.state === "expired")));
  }
  return {
    totals: await totalsOf(index),
    last_sweep: await crawlStore.lastSweep(),
    hosts: hostStatuses(await crawlStore.recentSweeps(1)),
    crawl_problems: await crawlProblems({ crawlStore, tree }),
    queued: (await crawlStore.health()).queued,
    kept: { bytes: (await keepStore.usage(clock.now())).keptBytes, wishes: await keepStore.countWishes() },
    failing: (await crawlStore.failing(FAILING_SHOWN)).map(({ since, ...rest }) => ({
      ...rest,
      since: since === undefined ? undefined : isoTime(since),
    })),
    failing_docs: (await crawlStore.failingDocs(FAILING_SHOWN)).map(problemStatusOf),
    invalid_files: await index.problems(),
    damaged_versions: await damage.count(),
    damage: (await damage.list(FAILING_SHOWN)).map(damageStatusOf),
    missing: await missingVersions(ports, index),
    keys,
  };
}
