import { difference } from "es-toolkit";
import { type Address, addressOf, formatAddress } from "../../registry/domain/address.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { DAY, MINUTE, SECOND } from "../../registry/domain/time.ts";
import { distinctVersions } from "../../registry/domain/version.ts";
import type { BackgroundJob } from "../../registry/ports/background-job.ts";
import type { Wish } from "../../registry/ports/keep-store.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { backOff } from "../back-off.ts";
import { crawlPackage } from "../crawl-package.ts";
import { reportOutcome } from "../report.ts";
import { type Crawler, isBanned, type Run, startRun } from "../run.ts";
import { spentBy } from "../sources/session.ts";
import { workThrough } from "../work-through.ts";
import { KeepBudget } from "./keep-budget.ts";
import { hasKeptCopy } from "./kept-copy.ts";

/** Anyone can cause wishes, so they get less of the quota than sweeps do. */
const QUOTA_SHARE = 0.5;
const PACKAGES_AT_ONCE = 3;
/** The budget is looked at between visits, and one version of a provider can take gigabytes. */
const VERSIONS_PER_VISIT = { provider: 1, module: 20 };
const LONGEST_BACK_OFF = 7 * DAY;
const CHECK_EVERY = SECOND / 4;

interface DueWishes {
  address: string;
  wishes: (Wish & { attempts: number })[];
}

/** Those of the versions that lack a copy and could have one, and are listed or unlisted only for that. */
async function unkeptOf(run: Run, address: Address, versions: readonly string[]): Promise<string[]> {
  const entries = distinctVersions((await readPackage(run.ports.tree, address))?.versions ?? []);
  const name = formatAddress(address);
  const { uncopyable = [] } = (await run.ports.crawlStore.get([name])).get(name)?.memory ?? {};
  const unkept: string[] = [];
  for (const version of versions) {
    const entry = entries.get(version);
    if (entry && "commit" in entry && !entry.kept && uncopyable.includes(entry.commit ?? "")) continue;
    const isWanted = entry && (!entry.withdrawn || entry.withdrawn.by === "verify") && !isBanned(run, address, version);
    if (isWanted && !(await hasKeptCopy(run.ports.blobs, entry))) unkept.push(version);
  }
  return unkept;
}

/** A wish that fails stays, with a back-off that further downloads do not reset. */
async function fulfil(crawler: Crawler, { address: name, wishes }: DueWishes, signal: AbortSignal): Promise<void> {
  const { keepStore, crawlStore, clock, log } = crawler.ports;
  const onLimit = (problem: string | undefined): Promise<unknown> =>
    problem === undefined
      ? crawlStore.clearProblem("keep")
      : crawlStore.reportProblem({ task: "keep", cause: "rate-limited", problem, since: clock.now() });
  const address = addressOf(name);
  const taken = wishes.slice(0, address && VERSIONS_PER_VISIT[address.kind]);
  const versions = taken.map(({ version }) => version);
  if (!address) return keepStore.remove(name, versions);
  // First, so that a version which ends the process does not do so again at once.
  const attempts = 1 + Math.min(...taken.map((wish) => wish.attempts));
  await keepStore.postpone(name, versions, clock.now() + backOff(attempts, LONGEST_BACK_OFF));
  try {
    const run = await startRun(crawler, signal, { quotaShare: QUOTA_SHARE, onLimit });
    let wished = await unkeptOf(run, address, versions);
    if (wished.length > 0) {
      const outcome = await crawlPackage(run, address, { wished });
      reportOutcome(log, outcome.lost ? { ...outcome, error: undefined } : outcome);
      await keepStore.addUsage({ fetchedBytes: spentBy(run.sessions).bytes }, clock.now());
      wished = await unkeptOf(run, address, wished);
    }
    await keepStore.remove(name, difference(versions, wished));
  } catch (error) {
    if (!signal.aborted) log.error(`${name}: ${messageOf(error)}`, { package: name });
  }
}

/**
 * Copies the versions that clients have asked for, until none is due or the signal aborts. Returns false if the budget
 * stopped it.
 */
export async function fulfilWishes(crawler: Crawler, signal: AbortSignal, atOnce = PACKAGES_AT_ONCE): Promise<boolean> {
  const { keepStore, clock } = crawler.ports;
  const budget = new KeepBudget(crawler.ports, crawler.options);
  let hasRoom = await budget.review();
  async function due(underWay: string[]): Promise<DueWishes[]> {
    if (!hasRoom || signal.aborted || crawler.options.keepArchives === false) return [];
    const wishes = await keepStore.next(clock.now(), VERSIONS_PER_VISIT.module, underWay);
    return wishes[0] ? [{ address: wishes[0].address, wishes }] : [];
  }
  await workThrough(atOnce, due, async (next) => {
    await fulfil(crawler, next, signal);
    hasRoom = await budget.review();
  });
  return hasRoom;
}

export function wishesJob(crawler: Crawler): BackgroundJob {
  const { keepStore, clock } = crawler.ports;
  let reviewedAt = 0;
  return {
    failure: "Copies could not be fetched",
    restAfterFailure: MINUTE,
    async step(signal) {
      const now = clock.now();
      const isDue = crawler.options.keepArchives !== false && (await keepStore.next(now, 1, [])).length > 0;
      if (!isDue && now - reviewedAt < MINUTE) return CHECK_EVERY;
      reviewedAt = now;
      return (await fulfilWishes(crawler, signal)) ? CHECK_EVERY : MINUTE;
    },
  };
}
