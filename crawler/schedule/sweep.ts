import PQueue from "p-queue";
import { withDeadline } from "../../registry/domain/deadline.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { LONGEST_TIMER, SECOND } from "../../registry/domain/time.ts";
import type { SweepSummary } from "../../registry/ports/crawl-store.ts";
import type { Run } from "../run.ts";
import type { FailureKind } from "../sources/errors.ts";
import { type PieceOptions, PieceRunner } from "./run-piece.ts";
import { closeSweep, openSweep, type Scheduler } from "./scheduler.ts";
import { recordingFailure } from "./sweep-outcome.ts";

export interface SweepOptions extends Partial<Omit<PieceOptions, "send" | "isResumed" | "auditBudget">> {
  /** In milliseconds. What is not reached by then comes first in the next sweep. */
  targetDuration?: number;
}

export interface SweepResult extends SweepSummary {
  /** Why the sweep gave up on a source, if it did. `label` is the source's. */
  outage?: { label: string; kind: FailureKind; message: string };
}

/** Another sweep would get no further then, and only this one's end can tell the registry's health why. */
function isHeldUpByHost({ sessions }: Run): boolean {
  const hasAnswers = sessions.some(({ answered }) => Object.values(answered).includes(true));
  return !hasAnswers || sessions.some(({ awaitedLimit }) => awaitedLimit !== undefined);
}

/** Checks every watched package once, running all the pieces in this process. */
export function sweep(scheduler: Scheduler, options: SweepOptions = {}): Promise<SweepResult> {
  async function runAll(signal: AbortSignal): Promise<SweepResult> {
    const { longVisits, interval = Infinity } = options;
    const [startedAt, underWay] = [scheduler.ports.clock.now(), longVisits?.addresses];
    const runner = await PieceRunner.start(scheduler, { ...options, signal, send });
    // A claimed piece takes memory, so they are claimed only as there is room.
    const pieces = new PQueue({ concurrency: runner.consumer.capacity });
    const errors: unknown[] = [];
    async function send(ids: readonly number[]): Promise<void> {
      for (const id of ids) void pieces.add(() => runner.runPiece(id).catch((error: unknown) => errors.push(error)));
    }
    const { ids, packages } = await openSweep(scheduler, { ...options, underWay });
    runner.progress.total = packages;
    await send(ids);
    await pieces.onIdle();
    let patience = startedAt + interval - scheduler.ports.clock.now();
    while ((await longVisits?.wait(patience, underWay)) === false && isHeldUpByHost(runner.run)) patience = SECOND;
    if (errors.length > 0) throw errors[0];
    const summary = await closeSweep(scheduler, {
      sharedRun: runner.run,
      ended: longVisits?.takeTally(),
      isInterrupted: options.signal?.aborted,
    });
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
