import type { PackageHeader } from "../domain/package-schema.ts";
import { isoTime } from "../domain/time.ts";
import { addressAt, packagePrefix } from "../domain/tree-paths.ts";
import type { CrawlProblem } from "../ports/crawl-store.ts";
import type { Ports } from "../ports/ports.ts";
import type { Tree } from "../ports/tree.ts";
import { readPackage } from "../tree/read-tree.ts";
import type { ProblemStatus } from "./status-schema.ts";

const PACKAGES_LOOKED_AT = 200;

const NEVER_SWEPT: ProblemStatus = {
  task: "sweep",
  cause: "never-run",
  problem: "No sweep has run yet, so new releases are not noticed. Run `crawl`, or serve with --poll.",
  since: null,
};

const HEADINGS: Record<CrawlProblem["task"], string> = {
  sweep: "The crawl is failing",
  "rate-limit": "The crawl is failing",
  graphql: "The crawl has fallen back to git",
  keep: "No more copies are being kept",
  docs: "Reading the docs is failing",
};

export function headingOf({ task, since }: ProblemStatus): string {
  return since === null ? "The crawl is not running" : HEADINGS[task];
}

/** Whether new releases go unnoticed because of it. */
export function stopsTheCrawl({ task }: Pick<ProblemStatus, "task">): boolean {
  return task === "sweep" || task === "rate-limit";
}

export function problemStatusOf({ task, cause, problem, since, address, version }: CrawlProblem): ProblemStatus {
  return { task, cause, problem, since: isoTime(since), address, version };
}

/** A registry of uploads, or a mirror, needs no sweep. A large tree is judged by its first packages. */
async function hasCrawledPackage(tree: Tree): Promise<boolean> {
  let left = PACKAGES_LOOKED_AT;
  for (const kind of ["module", "provider"] as const) {
    for await (const batch of tree.list(packagePrefix(kind))) {
      for (const address of batch.flatMap(({ path }) => addressAt(path) ?? [])) {
        const file = await readPackage(tree, address).catch(() => undefined);
        if (file && !file.published) return true;
        if (--left === 0) return false;
      }
    }
  }
  return false;
}

/** A host's failure concerns only its own packages, each of which is told its own host's. */
async function concerning(
  store: Ports["crawlStore"],
  stored: CrawlProblem[],
  { repository_host }: Pick<PackageHeader, "repository_host">,
): Promise<CrawlProblem[]> {
  const isOfHost = ({ task, cause }: CrawlProblem): boolean => task === "sweep" && cause !== "internal";
  const [{ hosts = [] } = {}] = stored.some(isOfHost) ? await store.recentSweeps(1) : [];
  const own = hosts.find(({ host, isDefault }) => (repository_host ? host === repository_host : isDefault));
  return stored.flatMap((one) => {
    if (one.task === "graphql" && repository_host) return [];
    if (!isOfHost(one) || !hosts.some(({ problem }) => problem)) return one;
    return own?.cause && own.problem ? { ...one, cause: own.cause, problem: own.problem } : [];
  });
}

/** What is wrong with the crawl as a whole, each cause once. With an address: what of that concerns the package. */
export async function crawlProblems(
  { crawlStore: store, tree }: Pick<Ports, "crawlStore" | "tree">,
  address?: string,
  header?: PackageHeader,
): Promise<ProblemStatus[]> {
  const all = (await store.problems(address)).filter(({ isPrivate }) => !isPrivate || address === undefined);
  const stored = header ? await concerning(store, all, header) : all;
  const problems = stored
    .filter((one) => one === stored.find(({ task, cause }) => task === one.task && cause === one.cause))
    .map(problemStatusOf)
    .sort((a, b) => Number(stopsTheCrawl(b)) - Number(stopsTheCrawl(a)));
  if (all.some(stopsTheCrawl) || (await store.lastSweep())) return problems;
  return address !== undefined || (await hasCrawledPackage(tree)) ? [NEVER_SWEPT, ...problems] : problems;
}
