import { minBy } from "es-toolkit";
import type { View } from "../auth/partitions.ts";
import { formatAddress } from "../domain/address.ts";
import { isoTime } from "../domain/time.ts";
import { treeFileAt } from "../domain/tree-paths.ts";
import { withoutMirroredNames } from "../mirror/unnamed-damage.ts";
import type { SweepSummary } from "../ports/crawl-store.ts";
import { shows, visiblePackages } from "../search/visible-packages.ts";
import { crawlProblems, problemStatusOf } from "../status/crawl-problems.ts";
import { damageStatusOf } from "../status/damage-status.ts";
import { type RegistryStatus, registryStatus } from "../status/registry-status.ts";

export const SWEEPS_CHARTED = 48;

export const ROWS_SHOWN = 100;
const ALL = Number.MAX_SAFE_INTEGER;

/** What the health page shows of one view. */
export interface ViewHealth
  extends Pick<
    RegistryStatus,
    "crawl_problems" | "failing" | "failing_docs" | "invalid_files" | "damage" | "missing" | "keys"
  > {
  counts: Record<"packages" | "failing" | "failingDocs" | "invalidFiles" | "damagedVersions", number>;
  oldestCheckAt?: number;
  /** Only for those who see the whole partition, since these figures cover all of its packages. */
  whole?: Pick<RegistryStatus, "last_sweep" | "hosts" | "queued" | "kept"> & { sweeps: SweepSummary[] };
}

async function wholeHealth({ partition }: View, showsAllPrivate: boolean): Promise<ViewHealth> {
  const { crawlStore } = partition.ports;
  const damage = withoutMirroredNames(partition.ports.damage);
  const status = await registryStatus({ ...partition.ports, damage }, await partition.index());
  const { failing, failingDocs, oldestCheckAt } = await crawlStore.health();
  const { providers, modules, invalidFiles } = status.totals;
  // The public partition's one notice of private damage gives way to the details.
  const notices = showsAllPrivate ? await partition.ports.damage.subjects("private") : [];
  return {
    ...status,
    damage: status.damage.filter(({ address }) => !notices.includes(address)),
    counts: {
      packages: providers + modules,
      failing,
      failingDocs,
      invalidFiles,
      damagedVersions: status.damaged_versions - notices.length,
    },
    oldestCheckAt,
    whole: { ...status, sweeps: await crawlStore.recentSweeps(SWEEPS_CHARTED) },
  };
}

async function limitedHealth(view: View): Promise<ViewHealth> {
  const [{ ports }, index] = [view.partition, await view.partition.index()];
  const packages = await visiblePackages(view);
  const addresses = new Set(packages.map(({ address }) => address));
  const showsFile = (path: string): boolean => {
    const file = treeFileAt(path);
    if (file?.kind === "package") return shows(view, formatAddress(file.address));
    if (file?.kind === "key") return shows(view, file.provider ? `${file.owner}/${file.provider}` : file.owner);
    return file?.kind === "namespace" && shows(view, file.namespace);
  };

  const status = await registryStatus(ports, index);
  const records = [...(await ports.crawlStore.get([...addresses])).values()];
  const failing = records.flatMap(({ address, problem, failingSince }) =>
    problem ? [{ address, problem, since: failingSince === undefined ? undefined : isoTime(failingSince) }] : [],
  );
  const failingDocs = (await ports.crawlStore.failingDocs(ALL)).filter(({ address = "" }) => addresses.has(address));
  const damage = (await ports.damage.list(ALL)).filter(({ subject }) => addresses.has(subject));
  const invalidFiles = status.invalid_files.filter(({ path }) => showsFile(path));
  // The status page of any crawled package shows these too.
  const problems = records[0] ? await crawlProblems(ports, records[0].address) : [];
  return {
    crawl_problems: problems.filter(({ address }) => address === undefined),
    failing: failing.slice(0, ROWS_SHOWN),
    failing_docs: failingDocs.slice(0, ROWS_SHOWN).map(problemStatusOf),
    invalid_files: invalidFiles,
    damage: damage.slice(0, ROWS_SHOWN).map(damageStatusOf),
    missing: status.missing.filter(({ address }) => (treeFileAt(address) ? showsFile(address) : shows(view, address))),
    keys: status.keys.filter(({ path }) => showsFile(path)),
    counts: {
      packages: packages.length,
      failing: failing.length,
      failingDocs: failingDocs.length,
      invalidFiles: invalidFiles.length,
      damagedVersions: damage.length,
    },
    oldestCheckAt: minBy(records, ({ checkedAt }) => checkedAt ?? ALL)?.checkedAt,
  };
}

/** One for each view. */
export function healthOfViews(views: readonly View[]): Promise<ViewHealth[]> {
  const showsAllPrivate = views.some(({ partition, within }) => partition.ports.isPrivate && !within);
  return Promise.all(views.map((view) => (view.within ? limitedHealth(view) : wholeHealth(view, showsAllPrivate))));
}
