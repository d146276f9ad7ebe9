import { withDeadline } from "../../registry/domain/deadline.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { LONGEST_TIMER } from "../../registry/domain/time.ts";
import type { SweepSummary } from "../../registry/ports/crawl-store.ts";
import type { FailureKind } from "../sources/errors.ts";
import type { PieceOptions } from "./run-piece.ts";
import { PieceRunner } from "./run-piece.ts";
import type { Scheduler } from "./scheduler.ts";
import { closeSweep, openSweep, recordingFailure } from "./scheduler.ts";

export interface SweepOptions extends Partial<Omit<PieceOptions, "send" | "isResumed" | "auditBudget">> {
  /** In milliseconds. What is not reached by then comes first in the next sweep. */
  targetDuration?: number;
}

export interface SweepResult extends SweepSummary {
  /** Why the sweep gave up on a source, if it did. `label` is the source's. */
  outage?: { label: string; kind: FailureKind; message: string };
}

/** Checks every watched package once, running all the pieces in this process. */
export function sweep(scheduler: Scheduler, options: SweepOptions = {}): Promise<SweepResult> {
  async function runAll(signal: AbortSignal): Promise<SweepResult> {
    const send = async (ids: readonly number[]): Promise<void> =>
      void (await Promise.all(ids.map((id) => runner.runPiece(id))));
    const runner = await PieceRunner.start(scheduler, { ...options, signal, send });
    await send((await openSweep(scheduler, options)) ?? []);
    const summary = await closeSweep(scheduler, options.signal?.aborted);
    if (!summary) throw new RegistryError("conflict", "Another sweep is under way. Try again when it has ended.");
    const { source, outage } = runner.run.sessions.find((session) => session.outage) ?? {};
    return {
      ...summary,
      outage: source && outage && { label: source.label, kind: outage.kind, message: outage.message },
    };
  }

  const milliseconds = options.targetDuration || Infinity;
  // Every visit has a deadline of its own, so the sweep is always waited for.
  const deadline = { what: "The sweep", milliseconds, signal: options.signal, grace: LONGEST_TIMER };
  return withDeadline(deadline, (signal) => recordingFailure(scheduler.ports, () => runAll(signal)));
}
