import { sumBy } from "es-toolkit";
import type { Ports } from "../ports/ports.ts";
import type { IndexTotals } from "../ports/tree-index.ts";
import { combinedDamage, combinedProblems, combinedSweep, combinedTotals } from "./combined-figures.ts";
import { damageStatusOf } from "./damage-status.ts";
import { combinedHosts } from "./host-status.ts";
import { FAILING_SHOWN, type RegistryStatus } from "./registry-status.ts";

export interface WholeStatus extends RegistryStatus {
  closed: boolean;
  /** The part of `totals` that is private. */
  private_totals: IndexTotals;
}

/** What an operator sees: the public and the private partition as one registry. */
export async function wholeStatus(
  partitions: readonly { ports: Ports; status: RegistryStatus }[],
  isClosed: boolean,
): Promise<WholeStatus> {
  const all = partitions.map(({ status }) => status);
  const damage = await combinedDamage(
    partitions.map(({ ports }) => ports),
    FAILING_SHOWN,
  );
  return {
    closed: isClosed,
    totals: combinedTotals(all.map(({ totals }) => totals)),
    private_totals: combinedTotals(partitions.flatMap(({ ports, status }) => (ports.isPrivate ? status.totals : []))),
    last_sweep: combinedSweep(all.map((one) => one.last_sweep)),
    hosts: combinedHosts(all.flatMap((one) => one.hosts)),
    crawl_problems: combinedProblems(all.map((one) => one.crawl_problems)),
    queued: sumBy(all, ({ queued }) => queued),
    kept: { bytes: sumBy(all, ({ kept }) => kept.bytes), wishes: sumBy(all, ({ kept }) => kept.wishes) },
    failing: all.flatMap((one) => one.failing),
    failing_docs: all.flatMap((one) => one.failing_docs),
    invalid_files: partitions.flatMap(({ ports, status }) =>
      status.invalid_files.map((file) => (ports.isPrivate ? { ...file, private: true } : file)),
    ),
    damaged_versions: damage.count,
    damage: damage.first.map(damageStatusOf),
    missing: all.flatMap((one) => one.missing),
    keys: all.flatMap((one) => one.keys),
  };
}
