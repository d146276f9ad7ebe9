import { clearOutdatedDocsProblems } from "../../registry/docs/docs-problems.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import type { Failure, SweepSummary } from "../../registry/ports/crawl-store.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import { stopsTheCrawl } from "../../registry/status/crawl-problems.ts";
import type { SourceError } from "../sources/errors.ts";
import type { SourceSession } from "../sources/session.ts";
import type { Source } from "../sources/source.ts";
import { sourceHost } from "../sources/source.ts";

/** Below this share of the packages, asking git about a few is routine. */
const FALLBACKS_THAT_ARE_A_PROBLEM = 0.1;

const NO_ANSWER: Failure = { cause: "timeout", problem: "The code host had answered nothing when the sweep ended." };

/** How the requests of a sweep, or of a piece of one, have fared. */
export interface SweepNotes {
  /** Whether each kind of request that was sent has had a usable answer. */
  answered?: Record<string, boolean>;
  /** What stopped it. */
  outage?: Failure;
  /** Why the first package failed that did so because of its source. */
  firstFailure?: Failure;
  /** Why a prober gave no answer. */
  fallbackReason?: string;
  /** It was to check only some namespaces. */
  isFiltered?: boolean;
}

export function mergeNotes(all: readonly SweepNotes[]): SweepNotes {
  const merged: SweepNotes = {};
  const answered: Record<string, boolean> = {};
  for (const notes of all) {
    merged.outage ??= notes.outage;
    merged.firstFailure ??= notes.firstFailure;
    merged.fallbackReason ??= notes.fallbackReason;
    merged.isFiltered ||= notes.isFiltered;
    for (const [resource, was] of Object.entries(notes.answered ?? {})) answered[resource] ||= was;
  }
  return { ...merged, answered };
}

// Every package's status shows a sweep's failure, so the message names no repository and no local path.

function sourceFailure({ label }: Source, { kind: cause, message }: SourceError): Failure {
  if (["bad-credentials", "rate-limited", "unreachable"].includes(cause)) return { cause, problem: message };
  const what = cause === "timeout" ? "does not answer in time" : "gives no usable answers";
  return { cause, problem: `${label} ${what}. The status of a failing package has the details.` };
}

export function internalFailure(error: unknown): Failure {
  const isFile = error instanceof RegistryError && error.code === "invalid-file";
  return {
    cause: "internal",
    problem: `${isFile ? "A file of the data tree is invalid" : "The sweep broke off"}. The log has the details.`,
  };
}

/** Call it when the session's work has ended. */
export function notesOf({ source, client, outage, firstError, awaitedLimit, answered }: SourceSession): SweepNotes {
  const limit = awaitedLimit === undefined ? undefined : { cause: "rate-limited", problem: awaitedLimit };
  return {
    answered: Object.fromEntries(Object.entries(answered).map(([kind, was]) => [`${sourceHost(source)} ${kind}`, was])),
    outage: outage ? sourceFailure(source, outage) : limit,
    firstFailure: firstError && sourceFailure(source, firstError),
    fallbackReason: client.prober?.lastFailure,
  };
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

/** Records a sweep, and whether it shows the crawl to be failing. Returns the summary with its `problem`. */
export async function recordSweep(ports: Ports, counts: SweepSummary, notes: SweepNotes): Promise<SweepSummary> {
  const { crawlStore } = ports;
  const failure = failureIn(notes);
  // A sweep that made no request is no sign that the crawl of other namespaces, or of private packages, works.
  const current =
    Object.keys(notes.answered ?? {}).length > 0 ? [] : (await crawlStore.problems()).filter(stopsTheCrawl);
  const others = current.find(({ isPrivate }) => isPrivate || notes.isFiltered);
  await crawlStore.recordSweep({ ...counts, problem: (failure ?? others)?.problem });
  if (failure) await crawlStore.reportProblem({ task: "sweep", ...failure, since: counts.startedAt });
  else if (!others || !notes.isFiltered) await crawlStore.clearProblem("sweep");
  await crawlStore.clearProblem("rate-limit");
  await recordFallbacks(ports, counts, notes.fallbackReason ?? "GraphQL queries have timed out.");
  await clearOutdatedDocsProblems(ports);
  return { ...counts, problem: failure?.problem };
}
