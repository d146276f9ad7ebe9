import { omit } from "es-toolkit";
import { clearOutdatedDocsProblems } from "../../registry/docs/docs-problems.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import type { Failure, HostSweep, SweepSummary } from "../../registry/ports/crawl-store.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import { stopsTheCrawl } from "../../registry/status/crawl-problems.ts";
import { LASTING_AFTER, logHealth } from "../lasting-failure.ts";
import type { HostTally, SweepNotes } from "./tally.ts";

/** Below this share of the packages, asking git about a few is routine. */
const FALLBACKS_THAT_ARE_A_PROBLEM = 0.1;

const NO_ANSWER: Failure = { cause: "timeout", problem: "The code host had answered nothing when the sweep ended." };

/** No namespace can have this name. */
const SUBJECT = "(sweeps)";

/** Logs that the crawl has begun to fail, or works again, unless the log says so already. */
async function logSweepHealth(ports: Ports, problem: string | undefined): Promise<void> {
  const [last] = await ports.auditLog.read({ subject: SUBJECT, limit: 1 });
  if ((last?.action === "crawl-failing") === (problem !== undefined)) return;
  await logHealth(ports, SUBJECT, problem);
}

async function reportFailure(ports: Ports, failure: Failure, since: number): Promise<void> {
  await ports.crawlStore.reportProblem({ task: "sweep", ...failure, since });
  const first = (await ports.crawlStore.problems()).find(({ task, isPrivate }) => task === "sweep" && !isPrivate);
  if (first && since - first.since >= LASTING_AFTER) await logSweepHealth(ports, failure.problem);
}

async function clearFailure(ports: Ports): Promise<void> {
  await ports.crawlStore.clearProblem("sweep");
  await logSweepHealth(ports, undefined);
}

/** Makes a failure of the sweep as a whole show in the registry's health. Anyone reads that, so it names no path. */
export async function recordingFailure<T>(ports: Ports, work: () => Promise<T>): Promise<T> {
  const since = ports.clock.now();
  try {
    return await work();
  } catch (error) {
    const isFile = error instanceof RegistryError && error.code === "invalid-file";
    const problem = `${isFile ? "A file of the data tree is invalid" : "The sweep broke off"}. The log has the details.`;
    await reportFailure(ports, { cause: "internal", problem }, since);
    throw error;
  }
}

async function recordFallbacks({ crawlStore, log }: Ports, summary: SweepSummary, reason: string): Promise<void> {
  const { fallbacks = 0, packages, startedAt: since } = summary;
  if (fallbacks <= FALLBACKS_THAT_ARE_A_PROBLEM * packages) return crawlStore.clearProblem("graphql");
  const problem = `${reason} Repositories are asked about through git, which takes a request for each.`;
  if (await crawlStore.reportProblem({ task: "graphql", cause: "fallback", problem, since })) log.warn(problem);
}

/** One failing package does not fail a sweep, unless the kind of request that it needs was never answered. */
function failureIn({ outage, firstFailure, answered }: HostTally, hasAnyAnswer: boolean): Failure | undefined {
  if (outage || !Object.values(answered).includes(false)) return outage;
  return firstFailure ?? (hasAnyAnswer ? undefined : NO_ANSWER);
}

function hostSweeps(tallies: readonly HostTally[]): HostSweep[] {
  const hasAnyAnswer = tallies.some(({ answered }) => Object.values(answered).includes(true));
  return tallies
    .map((tally) => ({ ...omit(tally, ["answered", "outage", "firstFailure"]), ...failureIn(tally, hasAnyAnswer) }))
    .filter(({ requests, problem }) => requests > 0 || problem);
}

/** Records a sweep, and whether it shows the crawl to be failing. Returns the summary with its `problem`. */
export async function recordSweep(ports: Ports, counts: SweepSummary, notes: SweepNotes): Promise<SweepSummary> {
  const { crawlStore } = ports;
  const hosts = hostSweeps(notes.hosts ?? []);
  const [failure] = hosts.flatMap(({ cause, problem }) => (cause && problem ? { cause, problem } : []));
  // A sweep that made no request is no sign that the crawl of other namespaces, or of private packages, works.
  const hasAsked = notes.hosts?.some(({ answered }) => Object.keys(answered).length > 0);
  const current = hasAsked ? [] : (await crawlStore.problems()).filter(stopsTheCrawl);
  const others = current.find(({ isPrivate }) => isPrivate || notes.isFiltered);
  await crawlStore.recordSweep({ ...counts, hosts, problem: (failure ?? others)?.problem });
  if (failure) await reportFailure(ports, failure, counts.startedAt);
  else if (!others || !notes.isFiltered) await clearFailure(ports);
  await crawlStore.clearProblem("rate-limit");
  await recordFallbacks(ports, counts, notes.fallbackReason ?? "GraphQL queries have timed out.");
  await clearOutdatedDocsProblems(ports);
  return { ...counts, hosts, problem: failure?.problem };
}
