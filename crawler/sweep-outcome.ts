import { RegistryError } from "../registry/domain/errors.ts";
import type { Failure, SweepSummary } from "../registry/ports/crawl-store.ts";
import type { Ports } from "../registry/ports/ports.ts";
import { clearOutdatedDocsProblems } from "../registry/services/docs/docs-problems.ts";
import { GitHubError, isFailure, isOutOfReach } from "./github/errors.ts";
import { type Crawler, type Run, startRun } from "./run.ts";

const FAILURES_THAT_MEAN_AN_OUTAGE = 40;
/** Below this share of the packages, asking git about a few is routine. */
const FALLBACKS_THAT_ARE_A_PROBLEM = 0.1;

const NONE_CHECKED: Failure = {
  cause: "none-checked",
  problem: "The last sweep checked no package: each failed, or was not reached in time.",
};

/** What a sweep, or a piece of one, has seen go wrong. */
export interface Setbacks {
  /** What stopped it. */
  outage?: Failure;
  /** The first failure of a request, which is the sweep's own if no package could be checked. */
  firstFailure?: Failure;
  /** Why GraphQL gave no answer. */
  fallbackReason?: string;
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

export function noteSetback(setbacks: Setbacks, run: Run, error: unknown): void {
  if (isOutage(run, error)) setbacks.outage ??= failureOf(error);
  else if (error instanceof GitHubError) setbacks.firstFailure ??= failureOf(error);
}

/** Call it when the run has ended. */
export function noteEndOf(setbacks: Setbacks, { github }: Run): void {
  if (github.awaitedLimit) setbacks.outage ??= { cause: "rate-limited", problem: github.awaitedLimit };
  setbacks.fallbackReason ??= github.prober.lastFailure;
}

async function recordFallbacks({ crawlStore, log }: Ports, summary: SweepSummary, reason: string): Promise<void> {
  const { fallbacks = 0, packages, startedAt: since } = summary;
  if (fallbacks <= FALLBACKS_THAT_ARE_A_PROBLEM * packages) return crawlStore.clearProblem("graphql");
  const problem = `${reason} Repositories are asked about through git, which takes a request for each.`;
  if (await crawlStore.reportProblem({ task: "graphql", cause: "fallback", problem, since })) log.warn(problem);
}

/** Records a sweep, and whether it shows the crawl to be failing. Returns the summary with that verdict. */
export async function recordSweep(ports: Ports, counts: SweepSummary, setbacks: Setbacks): Promise<SweepSummary> {
  const { crawlStore } = ports;
  const checkedNone = counts.packages > 0 && counts.skipped + counts.failed >= counts.packages;
  const failure = setbacks.outage ?? (checkedNone ? (setbacks.firstFailure ?? NONE_CHECKED) : undefined);
  const summary = { ...counts, problem: failure?.problem };
  await crawlStore.recordSweep(summary);
  await (failure
    ? crawlStore.reportProblem({ task: "sweep", ...failure, since: summary.startedAt })
    : crawlStore.clearProblem("sweep"));
  await crawlStore.clearProblem("rate-limit");
  await recordFallbacks(ports, summary, setbacks.fallbackReason ?? "GraphQL queries have timed out.");
  await clearOutdatedDocsProblems(ports);
  return summary;
}
