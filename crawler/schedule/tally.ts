import { pickBy } from "es-toolkit";
import { groupBy } from "../../registry/domain/lists.ts";
import type { Failure, HostSweep, SweepSummary } from "../../registry/ports/crawl-store.ts";
import type { PackageOutcome } from "../crawl-package.ts";
import type { Run } from "../run.ts";
import type { SourceError } from "../sources/errors.ts";
import { type Source, sourceHost } from "../sources/source.ts";

const COUNTS = [
  "packages",
  "skipped",
  "visited",
  "added",
  "held",
  "refused",
  "withdrawn",
  "failed",
  "fallbacks",
  "requests",
  "restRequests",
  "points",
] as const;

/** How the requests to one host have fared. */
export interface HostTally extends Omit<HostSweep, keyof Failure> {
  /** Whether each kind of request that was sent has had a usable answer. */
  answered: Record<string, boolean>;
  /** What stopped it. */
  outage?: Failure;
  /** Why the first package failed that did so because of this host. */
  firstFailure?: Failure;
}

/** How the requests of a sweep, or of a piece of one, have fared. */
export interface SweepNotes {
  hosts?: HostTally[];
  /** Why a prober gave no answer. */
  fallbackReason?: string;
  /** It was to check only some namespaces. */
  isFiltered?: boolean;
  /** The id of the task that asked for it. */
  task?: string;
}

/** One piece's share of a sweep's summary. */
export type Tally = Omit<SweepSummary, "milliseconds" | "hosts"> & { notes?: SweepNotes };

export function emptyTally(startedAt: number): Tally {
  const counts = Object.fromEntries(COUNTS.map((name) => [name, 0])) as Record<(typeof COUNTS)[number], number>;
  return { ...counts, startedAt, quota: {} };
}

function lowestQuota(a: Tally["quota"], b: Tally["quota"] = {}): Tally["quota"] {
  return {
    ...a,
    ...pickBy(b, ({ remaining }, resource) => remaining < (a[resource]?.remaining ?? Infinity)),
  } as Tally["quota"];
}

/** Of each failure the first is kept, but one usable answer is enough. */
function hostSum(a: HostTally, b: HostTally): HostTally {
  return {
    ...a,
    requests: a.requests + b.requests,
    restRequests: a.restRequests + b.restRequests,
    points: a.points + b.points,
    quota: lowestQuota(a.quota, b.quota),
    answered: { ...a.answered, ...b.answered, ...pickBy(a.answered, Boolean) } as HostTally["answered"],
    outage: a.outage ?? b.outage,
    firstFailure: a.firstFailure ?? b.firstFailure,
  };
}

export function addTo(tally: Tally, part: Partial<Tally>): void {
  for (const name of COUNTS) tally[name] = (tally[name] ?? 0) + (part[name] ?? 0);
  if (part.lagMilliseconds !== undefined)
    tally.lagMilliseconds = Math.max(tally.lagMilliseconds ?? 0, part.lagMilliseconds);
  tally.quota = lowestQuota(tally.quota, part.quota);
  const byHost = groupBy([...(tally.notes?.hosts ?? []), ...(part.notes?.hosts ?? [])], ({ host }) => host);
  const hosts = Array.from(byHost.values(), (same) => same.reduce(hostSum));
  tally.notes = { ...part.notes, ...pickBy(tally.notes ?? {}, Boolean), hosts };
}

export function countOutcome(tally: Tally, { changes, error, lost, lag }: PackageOutcome): void {
  const countOf = (action: string): number => changes.filter((change) => change.action === action).length;
  addTo(tally, {
    visited: 1,
    added: countOf("version-added"),
    held: countOf("version-held"),
    refused: countOf("version-refused"),
    withdrawn: countOf("version-withdrawn"),
    failed: error !== undefined && !lost ? 1 : 0,
    lagMilliseconds: lag,
  });
}

/** Every package's status shows a sweep's failure, so the message names no repository. */
function sourceFailure({ label }: Source, { kind: cause, message }: SourceError): Failure {
  if (["bad-credentials", "rate-limited", "unreachable"].includes(cause)) return { cause, problem: message };
  const what = cause === "timeout" ? "does not answer in time" : "gives no usable answers";
  return { cause, problem: `${label} ${what}. The status of a failing package has the details.` };
}

/** Adds what a run has cost and met. Work that another consumer goes on with may yet succeed, so its failures do not count. */
export function countRun(tally: Tally, { sessions }: Run, goesOn = false): void {
  for (const [at, { source, client, spent, outage, firstError, awaitedLimit, answered }] of sessions.entries()) {
    const { requests, restRequests, points } = spent;
    const [isDefault, quota] = [at === 0, { ...source.quota?.state }];
    const limit = awaitedLimit === undefined ? undefined : { cause: "rate-limited", problem: awaitedLimit };
    const failures = {
      outage: outage ? sourceFailure(source, outage) : limit,
      firstFailure: firstError && sourceFailure(source, firstError),
    };
    const counts = { requests, restRequests, points, quota, answered };
    const host = { host: sourceHost(source), kind: source.kind, isDefault, ...counts, ...(goesOn ? {} : failures) };
    const notes = { hosts: [host], fallbackReason: goesOn ? undefined : client.prober?.lastFailure };
    addTo(tally, { ...spent, quota: isDefault ? quota : undefined, notes });
  }
}
