import { clearOutdatedDocsProblems } from "../../registry/docs/docs-problems.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import type { Failure, SweepSummary } from "../../registry/ports/crawl-store.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import { stopsTheCrawl } from "../../registry/status/crawl-problems.ts";
import { type Crawler, type Run, startRun } from "../run.ts";
import { GitHubError, isFailure, isOutOfReach } from "../sources/github/errors.ts";
import type { Answered } from "../sources/github/usage.ts";

const FAILURES_THAT_MEAN_AN_OUTAGE = 40;
/** Below this share of the packages, asking git about a few is routine. */
const FALLBACKS_THAT_ARE_A_PROBLEM = 0.1;

const NO_ANSWER: Failure = { cause: "timeout", problem: "GitHub had answered nothing when the sweep ended." };

/** How GitHub has treated a sweep, or a piece of one. */
export interface SweepNotes {
  answered?: Answered;
  /** What stopped it. */
  outage?: Failure;
  /** Why the first package failed that did so because of GitHub. */
  firstFailure?: Failure;
  /** Why GraphQL gave no answer. */
  fallbackReason?: string;
  /** It was to check only some namespaces. */
  isFiltered?: boolean;
}

export function mergeNotes(pieces: readonly SweepNotes[]): SweepNotes {
  const answered: Record<string, boolean> = {};
  for (const [resource, was] of pieces.flatMap((piece) => Object.entries(piece.answered ?? {})))
    answered[resource] ||= was;
  return Object.assign({}, ...pieces, { answered });
}

/** A run whose waits for a rate limit show in the registry's health while they last. */
export function startSweepRun(crawler: Crawler, signal: AbortSignal, quotaShare?: number): Promise<Run> {
  const { crawlStore, clock } = crawler.ports;
  const onLimit = (problem: string | undefined): Promise<unknown> =>
    problem === undefined
      ? crawlStore.clearProblem("rate-limit")
      : crawlStore.reportProblem({ task: "rate-limit", cause: "rate-limited", problem, since: clock.now() });
  return startRun(crawler, signal, { quotaShare, onLimit });
}

/** Whether other packages would only meet the same error. */
export function isOutage({ github }: Run, error: unknown): error is GitHubError {
  const keepsFailing = error instanceof GitHubError && github.failuresInARow >= FAILURES_THAT_MEAN_AN_OUTAGE;
  return keepsFailing || isOutOfReach(error, github.spent) || isFailure(error, "bad-credentials", "rate-limited");
}

/** Every package's status shows a sweep's failure, so its words name no repository and no local path. */
export function failureOf(error: unknown): Failure {
  if (isFailure(error, "bad-credentials", "rate-limited", "unreachable"))
    return { cause: error.kind, problem: error.message };
  if (error instanceof GitHubError) {
    const what = error.kind === "timeout" ? "does not answer in time" : "gives no usable answers";
    return { cause: error.kind, problem: `GitHub ${what}. The status of a failing package has the details.` };
  }
  const isFile = error instanceof RegistryError && error.code === "invalid-file";
  return {
    cause: "internal",
    problem: `${isFile ? "A file of the data tree is invalid" : "The sweep broke off"}. The log has the details.`,
  };
}

export function noteError(notes: SweepNotes, run: Run, error: unknown): void {
  if (isOutage(run, error)) notes.outage ??= failureOf(error);
  else if (error instanceof GitHubError) notes.firstFailure ??= failureOf(error);
}

/** Call it when the run has ended. */
export function noteEndOf(notes: SweepNotes, { github }: Run): void {
  if (github.awaitedLimit) notes.outage ??= { cause: "rate-limited", problem: github.awaitedLimit };
  notes.answered = github.answered;
  notes.fallbackReason ??= github.prober.lastFailure;
}

async function recordFallbacks({ crawlStore, log }: Ports, summary: SweepSummary, reason: string): Promise<void> {
  const { fallbacks = 0, packages, startedAt: since } = summary;
  if (fallbacks <= FALLBACKS_THAT_ARE_A_PROBLEM * packages) return crawlStore.clearProblem("graphql");
  const problem = `${reason} Repositories are asked about through git, which takes a request for each.`;
  if (await crawlStore.reportProblem({ task: "graphql", cause: "fallback", problem, since })) log.warn(problem);
}

/** One failing package does not fail a sweep, unless the kind of request that it needs was never answered. */
function failureIn({ outage, firstFailure, answered = {} }: SweepNotes): Failure | undefined {
  const answers = Object.values(answered);
  if (outage || !answers.includes(false)) return outage;
  return firstFailure ?? (answers.includes(true) ? undefined : NO_ANSWER);
}

/** Records a sweep, and whether it shows the crawl to be failing. Returns the summary with that verdict. */
export async function recordSweep(ports: Ports, counts: SweepSummary, notes: SweepNotes): Promise<SweepSummary> {
  const { crawlStore } = ports;
  const failure = failureIn(notes);
  // A sweep that asked GitHub nothing is no sign that the crawl of other namespaces, or of private packages, works.
  const standing =
    Object.keys(notes.answered ?? {}).length > 0 ? [] : (await crawlStore.problems()).filter(stopsTheCrawl);
  const others = standing.find(({ isPrivate }) => isPrivate || notes.isFiltered);
  await crawlStore.recordSweep({ ...counts, problem: (failure ?? others)?.problem });
  if (failure) await crawlStore.reportProblem({ task: "sweep", ...failure, since: counts.startedAt });
  else if (!others || !notes.isFiltered) await crawlStore.clearProblem("sweep");
  await crawlStore.clearProblem("rate-limit");
  await recordFallbacks(ports, counts, notes.fallbackReason ?? "GraphQL queries have timed out.");
  await clearOutdatedDocsProblems(ports);
  return { ...counts, problem: failure?.problem };
}
