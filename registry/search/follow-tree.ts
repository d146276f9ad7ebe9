import type { Address } from "../domain/address.ts";
import { HOUR, SECOND } from "../domain/time.ts";
import { addressAt, packageFolder, packagePath } from "../domain/tree-paths.ts";
import { pauseAfter } from "../domain/turns.ts";
import type { BackgroundJob } from "../ports/background-job.ts";
import type { Partition } from "../ports/partition.ts";
import { COMPACTED_AT_ONCE, type SearchEntry, type SearchProgress } from "../ports/search-index.ts";
import type { TreeIndex } from "../ports/tree-index.ts";
import { takeCensus } from "./census.ts";
import { entryOf, type PackageInTree, stampPackages } from "./search-entries.ts";
import { LARGE_NAMESPACE } from "./weight.ts";

/**
 * Files compared, and entries rewritten, in one step. A Worker may have only 500 queries left for a step, and a
 * provider also costs those for its owner's keys.
 */
const STEP = { "providers/": { files: 100, rewrites: 40 }, "modules/": { files: 200, rewrites: 70 } };
/** The share of the entries that must have changed before the census is taken again. */
const CENSUS_AFTER = 0.01;
/** Providers come first: they are fewer, and what most searches are for. */
const ROOTS = ["providers/", "modules/"] as const;

const folderOf = (path: string): string => path.split("/", 3).join("/");

/** The next packages under a root, in whole namespaces so that each one's size is known. */
async function sliceAfter(
  index: TreeIndex,
  root: keyof typeof STEP,
  cursor: string,
): Promise<{ packages: PackageInTree[]; last?: string }> {
  const most = STEP[root].files;
  const files = (await index.stampsAfter(cursor, most)).filter(({ path }) => path.startsWith(root));
  const cutFolder = files.length === most ? folderOf(files.at(-1)?.path ?? "") : undefined;
  const whole = files.filter(({ path }) => folderOf(path) !== cutFolder);
  const slice = whole.length > 0 ? whole : files;
  // Only a namespace that fills a slice is ever continued in the next.
  const sizes = new Map([[folderOf(cursor), LARGE_NAMESPACE]]);
  for (const { path } of slice) sizes.set(folderOf(path), (sizes.get(folderOf(path)) ?? 0) + 1);
  const packages = slice.flatMap(({ path, stamp }) => {
    const address = addressAt(path);
    return address
      ? [{ address, path, stamp, namespaceSize: Math.min(sizes.get(folderOf(path)) ?? 1, LARGE_NAMESPACE) }]
      : [];
  });
  return { packages, last: cutFolder && slice.at(-1)?.path };
}

/** Descriptions and stars change with no change to the tree, so sweeps and the hour count too. */
async function revisionOf(partition: Partition, index: TreeIndex): Promise<string> {
  const [{ crawlStore, clock }, { policy }] = [partition.ports, partition.catalog()];
  const [sweep] = await crawlStore.recentSweeps(1);
  // A server that crawls refreshes each entry as its docs arrive.
  const docs = partition.fetchesLatestDocs ? 0 : await partition.docs.lastAttempt();
  return [await index.generation(), policy, sweep?.startedAt, docs, Math.floor(clock.now() / HOUR)].join();
}

async function finishWithCensus(partition: Partition, progress: SearchProgress): Promise<void> {
  const search = await partition.search();
  const { census, packages } = await takeCensus(search);
  const digest = partition.ports.hasher.sha256(JSON.stringify(census));
  await search.update({ census, progress: { ...progress, complete: true, changes: 0, census: { digest, packages } } });
  for (let done = 0; done < packages; done += COMPACTED_AT_ONCE) {
    await search.compact();
    await pauseAfter(8 * COMPACTED_AT_ONCE);
  }
}

/**
 * One small step towards a search index that matches the tree. Its place is stored with the index, so any process
 * can take the next. `finished` ends a pass over the tree, and `idle` means that none is needed.
 */
export async function followTree(partition: Partition): Promise<"idle" | "working" | "finished"> {
  const [search, index] = [await partition.search(), await partition.index()];
  const progress = await search.progress();
  const revision = progress.cursor === undefined ? await revisionOf(partition, index) : progress.revision;
  if (progress.cursor === undefined && revision === progress.revision) return "idle";

  const cursor = progress.cursor ?? ROOTS[0];
  const root = cursor.startsWith(ROOTS[0]) ? ROOTS[0] : ROOTS[1];
  const { files, rewrites } = STEP[root];
  const { packages, last } = await sliceAfter(index, root, cursor);
  const known = await search.stampsBetween(cursor, last ?? `${root}~`, 2 * files);
  const present = new Set(packages.map(({ path }) => path));
  const remove = [...known.keys()].filter((path) => !present.has(path));
  const put: SearchEntry[] = [];
  let isSliceDone = known.size < 2 * files;
  for (const found of await stampPackages(partition, packages)) {
    if (known.get(found.path) === found.stamp) continue;
    if (put.length === rewrites) {
      isSliceDone = false;
      break;
    }
    const entry = await entryOf(partition, found);
    if (entry) put.push(entry);
    else if (known.has(found.path)) remove.push(found.path);
  }
  const next = isSliceDone ? (last ?? ROOTS[ROOTS.indexOf(root) + 1]) : cursor;
  // A package that has left may have become private, and so must not count for long.
  const changes = (progress.changes ?? 0) + put.length + (remove.length > 0 ? (progress.census?.packages ?? 0) : 0);
  const reached = { ...progress, revision, cursor: next, changes };
  const isCensusDue = !next && (!progress.census || changes > CENSUS_AFTER * progress.census.packages);
  // The pass ends with the census, so that another process takes it if this one stops first.
  await search.update({ put, remove, progress: isCensusDue ? { ...reached, cursor } : reached });
  if (isCensusDue) await finishWithCensus(partition, reached);
  return next ? "working" : "finished";
}

/** Brings one package's entry up to date at once. */
export async function refreshEntry(partition: Partition, address: Address): Promise<void> {
  const [search, index] = [await partition.search(), await partition.index()];
  const [path, folder] = [packagePath(address), packageFolder(address.kind, address.namespace)];
  const siblings = (await index.stampsAfter(folder, LARGE_NAMESPACE)).filter((file) => file.path.startsWith(folder));
  const file = (await index.stampsAfter(path.slice(0, -1), 1)).filter((candidate) => candidate.path === path);
  const packages = file.map(({ stamp }) => ({ address, path, stamp, namespaceSize: siblings.length }));
  const [found] = await stampPackages(partition, packages);
  const entry = found && (await entryOf(partition, found));
  await search.update(entry ? { put: [entry] } : { remove: [path] });
}

export function searchJob(partition: Partition): BackgroundJob {
  let passCost = 0;
  return {
    failure: "The search index could not be updated",
    restAfterFailure: 2 * SECOND,
    isLowPriority: true,
    async step() {
      const start = performance.now();
      const state = await followTree(partition);
      if (state === "idle") return SECOND / 2;
      passCost += performance.now() - start;
      if (state === "working") return 8;
      // A tree that never stops changing gets a small share of the time.
      const rest = Math.min(10 * passCost, 10 * SECOND);
      passCost = 0;
      return rest;
    },
  };
}
