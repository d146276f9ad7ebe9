import PQueue from "p-queue";
import { messageOf } from "../../registry/domain/errors.ts";
import { LONGEST_TIMER } from "../../registry/domain/time.ts";
import type { SweepSummary } from "../../registry/ports/crawl-store.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import type { PackageOutcome } from "../crawl-package.ts";
import { discoverAll } from "../discover.ts";
import { countOf, reportOutcome } from "../report.ts";
import type { Crawler } from "../run.ts";
import type { GitHubError } from "../sources/github/errors.ts";
import { sweepBatch } from "./sweep-batch.ts";
import {
  failureOf,
  isOutage,
  noteEndOf,
  noteError,
  recordSweep,
  type SweepNotes,
  startSweepRun,
} from "./sweep-outcome.ts";
import { planSweep, type SweepFilter } from "./sweep-plan.ts";

export const DEFAULT_CONCURRENCY = 8;
const PROBES_AT_ONCE = 2;
/** Probing pauses while this many visits wait, which bounds memory and keeps probes fresh. */
const MOST_WAITING_VISITS = 100;

export interface SweepOptions extends SweepFilter {
  /** In milliseconds. What is not reached by then comes first in the next sweep. */
  targetDuration?: number;
  concurrency?: number;
  /** The sweep waits for the next hour once this share of the quota is used. Default: all of it. */
  quotaShare?: number;
  signal?: AbortSignal;
  onProgress?: Progress;
}

export interface SweepResult extends SweepSummary {
  /** Why the sweep gave up on GitHub as a whole, if it did. */
  outage?: GitHubError;
}

/** Checks every watched package once. */
export async function sweep(crawler: Crawler, options: SweepOptions = {}): Promise<SweepResult> {
  const { ports } = crawler;
  const startedAt = ports.clock.now();
  const stop = new AbortController();
  const halt = (): void => stop.abort();
  const timer = options.targetDuration ? setTimeout(halt, Math.min(options.targetDuration, LONGEST_TIMER)) : undefined;
  options.signal?.addEventListener("abort", halt, { once: true });
  if (options.signal?.aborted) halt();
  try {
    const run = await startSweepRun(crawler, stop.signal, options.quotaShare);
    const counts = { visited: 0, added: 0, refused: 0, withdrawn: 0, failed: 0, fallbacks: 0 };
    const notes: SweepNotes = {
      isFiltered: options.providerNamespace !== undefined || options.moduleNamespace !== undefined,
    };
    let [done, total] = [0, 0];
    let lag: number | undefined;
    let outage: GitHubError | undefined;

    /** Returns whether the error ends the sweep, so that it is said once and not for every package. */
    function endsSweep(error: unknown): boolean {
      if (stop.signal.aborted) return true;
      noteError(notes, run, error);
      if (isOutage(run, error)) {
        outage = error;
        halt();
      }
      return stop.signal.aborted;
    }

    function onDone(outcome?: PackageOutcome): void {
      const cutShort = outcome?.error !== undefined && !outcome.lost && endsSweep(outcome.error);
      if (!cutShort) done++;
      options.onProgress?.(done, total);
      if (!outcome) return;
      reportOutcome(ports.log, cutShort ? { ...outcome, error: undefined } : outcome);
      counts.visited++;
      counts.added += countOf(outcome.changes, "version-added");
      counts.refused += countOf(outcome.changes, "version-refused");
      counts.withdrawn += countOf(outcome.changes, "version-withdrawn");
      if (outcome.error !== undefined && !cutShort && !outcome.lost) counts.failed++;
      if (outcome.lag !== undefined) lag = Math.max(lag ?? 0, outcome.lag);
    }

    function onError(error: unknown): void {
      if (endsSweep(error)) return;
      counts.failed++;
      ports.log.error(messageOf(error));
    }

    await discoverAll(run, options, onError);
    const batches = await planSweep(ports, options, run.github.hasCredentials);
    total = batches.reduce((sum, { packages }) => sum + packages.length, 0);
    const queue = new PQueue({ concurrency: options.concurrency ?? DEFAULT_CONCURRENCY });
    const probes = new PQueue({ concurrency: PROBES_AT_ONCE });
    const running: Promise<void>[] = [];
    const start = async (batch: (typeof batches)[number]): Promise<void> => {
      await queue.onSizeLessThan(MOST_WAITING_VISITS);
      if (stop.signal.aborted) return;
      // The next batch is probed as soon as this one's visits are queued: a hung one holds up nothing.
      await new Promise<void>((probed) => {
        const onProbed = (fallbacks: number): void => {
          counts.fallbacks += fallbacks;
          probed();
        };
        running.push(sweepBatch(run, batch, { queue, onDone, onProbed }).catch(onError).finally(probed));
      });
    };
    await probes.addAll(batches.map((batch) => () => start(batch)));
    await Promise.all(running);
    await queue.onIdle();

    const { requests, restRequests, points } = run.github.spent;
    const summary: SweepSummary = {
      startedAt,
      milliseconds: ports.clock.now() - startedAt,
      packages: total,
      skipped: total - done,
      ...counts,
      requests,
      restRequests,
      points,
      lagMilliseconds: lag,
      quota: { ...run.github.quota.state },
    };
    // A sweep that is interrupted, as by a restart, does not show that the crawl works.
    if (options.signal?.aborted && !outage && !run.github.awaitedLimit) return summary;
    noteEndOf(notes, run);
    return { ...(await recordSweep(ports, summary, notes)), outage };
  } catch (error) {
    await ports.crawlStore.reportProblem({ task: "sweep", ...failureOf(error), since: startedAt });
    throw error;
  } finally {
    clearTimeout(timer);
    options.signal?.removeEventListener("abort", halt);
  }
}
