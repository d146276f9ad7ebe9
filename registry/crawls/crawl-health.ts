import { flatMapAsync, mapAsync, orderBy, sumBy, uniq } from "es-toolkit";
import * as z from "zod";
import { EVERYTHING } from "../domain/access/grants.ts";
import { matchesAnyTarget, startsOf } from "../domain/access/patterns.ts";
import { addressOf, formatAddress, nameOf } from "../domain/address.ts";
import { isoTime } from "../domain/time.ts";
import { addressAt } from "../domain/tree-paths.ts";
import { sweepReportSchema } from "../ports/crawl-tasks.ts";
import type { Partition } from "../ports/partition.ts";
import { combinedProblems, combinedSweep } from "../status/combined-figures.ts";
import { crawlProblems, headingOf } from "../status/crawl-problems.ts";
import { hostStatuses, hostStatusSchema } from "../status/host-status.ts";
import { FAILING_SHOWN } from "../status/registry-status.ts";
import { problemStatusSchema } from "../status/status-schema.ts";
import { AT_ONCE } from "../tree/logged-change.ts";
import { packagePrefixesOf, readPackage } from "../tree/read-tree.ts";

/** Stated in docs/reference/limits.md. */
const REFUSALS_SHOWN = 50;
const MOST = { filesRead: 50, rowsLookedAt: 1000, targetsAsked: 50 };

const ofPackage = z.object({ package: z.string(), private: z.boolean() });

export const crawlHealthSchema = z.object({
  registry: z
    .object({
      last_sweep: sweepReportSchema.extend({ started: z.string(), milliseconds: z.number() }).optional(),
      hosts: z.array(hostStatusSchema).describe("In the newest sweep, also if that failed."),
      problems: z.array(problemStatusSchema.extend({ heading: z.string() })),
      queued: z.number().describe("Crawls that webhooks, authors and admins have asked for."),
    })
    .optional()
    .describe("Only for an admin of the whole registry."),
  failing: z.array(ofPackage.extend({ problem: z.string(), since: z.string().optional() })).describe("By address."),
  more_failing: z.boolean(),
  refused: z
    .array(ofPackage.extend({ version: z.string(), reason: z.string(), time: z.string().optional() }))
    .describe("Versions that are refused now, the latest refusal first."),
  more_refused: z.boolean(),
});
export type CrawlHealth = z.infer<typeof crawlHealthSchema>;

async function registryHealth(partitions: readonly Partition[]): Promise<CrawlHealth["registry"]> {
  const stores = partitions.map(({ ports }) => ports.crawlStore);
  const sweep = combinedSweep(await mapAsync(stores, (store) => store.lastSweep()));
  const problems = combinedProblems(await mapAsync(partitions, ({ ports }) => crawlProblems(ports)));
  const queued = await mapAsync(
    stores,
    async (store) => (await store.health()).queued + (await store.tasks.open()).length,
  );
  return {
    last_sweep: sweep && {
      ...sweepReportSchema.parse(sweep),
      started: isoTime(sweep.startedAt),
      milliseconds: sweep.milliseconds,
    },
    hosts: hostStatuses(await flatMapAsync(stores, (store) => store.recentSweeps(1))),
    problems: problems.map((problem) => ({ ...problem, heading: headingOf(problem) })),
    queued: sumBy(queued, Number),
  };
}

async function failingIn({ ports }: Partition, targets: readonly string[]): Promise<CrawlHealth["failing"]> {
  const found = await ports.crawlStore.failing(MOST.rowsLookedAt, startsOf(targets));
  return found
    .filter(({ address }) => matchesAnyTarget(targets, address))
    .map(({ address, problem, since }) => ({
      package: address,
      private: ports.isPrivate === true,
      problem,
      since: since === undefined ? undefined : isoTime(since),
    }));
}

/** The packages with a refusal. The log shows which had one last, and the index which have one that it never saw. */
async function packagesWithRefusals(partition: Partition, targets: readonly string[]): Promise<string[]> {
  const index = await partition.index();
  const subjects = targets.includes(EVERYTHING) ? [undefined] : targets.filter((target) => nameOf(target));
  const events = await flatMapAsync(subjects.slice(0, MOST.targetsAsked), (subject) =>
    partition.ports.auditLog.read({ subject, action: "version-refused", limit: 4 * REFUSALS_SHOWN }),
  );
  const paths = await flatMapAsync(packagePrefixesOf(targets).slice(0, 2 * MOST.targetsAsked), (prefix) =>
    index.pathsUnder(prefix, { state: "refused", limit: MOST.rowsLookedAt }),
  );
  const indexed = paths.flatMap((path) => addressAt(path) ?? []).map(formatAddress);
  const logged = orderBy(events, ["id"], ["desc"]).flatMap(({ subject }) => (addressOf(subject) ? subject : []));
  // Where the index has given all there are, it also shows which of the logged refusals have ended.
  const current = paths.length < MOST.rowsLookedAt ? logged.filter((name) => indexed.includes(name)) : logged;
  return uniq([...current, ...indexed]).filter((name) => matchesAnyTarget(targets, name));
}

async function refusedIn(
  partition: Partition,
  targets: readonly string[],
): Promise<{ refused: CrawlHealth["refused"]; hasMore: boolean }> {
  const { tree, isPrivate = false } = partition.ports;
  const names = await packagesWithRefusals(partition, targets);
  async function refusalsOf(name: string): Promise<CrawlHealth["refused"]> {
    const address = addressOf(name);
    const file = address && (await readPackage(tree, address).catch(() => undefined));
    return (file?.versions_errors ?? []).map(({ version, message: reason, utc_time: time }) => {
      return { package: name, private: isPrivate, version, reason, time };
    });
  }
  const refused = await flatMapAsync(names.slice(0, MOST.filesRead), refusalsOf, { concurrency: AT_ONCE });
  return { refused, hasMore: names.length > MOST.filesRead };
}

/** How the crawl fares for the packages that these grants' targets cover. The public partition comes first. */
export async function crawlHealth(partitions: readonly Partition[], targets: readonly string[]): Promise<CrawlHealth> {
  const failing = await flatMapAsync(partitions, (partition) => failingIn(partition, targets));
  const found = await mapAsync(partitions, (partition) => refusedIn(partition, targets));
  const refused = found.flatMap(({ refused }) => refused);
  return {
    registry: targets.includes(EVERYTHING) ? await registryHealth(partitions) : undefined,
    failing: orderBy(failing, ["package"], ["asc"]).slice(0, FAILING_SHOWN),
    more_failing: failing.length > FAILING_SHOWN,
    refused: orderBy(refused, [({ time = "" }) => Date.parse(time) || 0], ["desc"]).slice(0, REFUSALS_SHOWN),
    more_refused: refused.length > REFUSALS_SHOWN || found.some(({ hasMore }) => hasMore),
  };
}
