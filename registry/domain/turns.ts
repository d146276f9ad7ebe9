import { sleep } from "./time.ts";

// Long computations take turns with requests. Work is counted and not timed, since a Worker's clock stands still
// while it computes.

/** A computation that yields whenever `isTurnOver` says so. */
export type Work<T> = Generator<void, T, void>;

/** A step takes about a microsecond. */
const STEPS_IN_A_TURN = 8000;

/** Shared, so that many short computations in a row pause as one long one does. */
let stepsTaken = 0;

/** For work that cannot pause where it is. */
export function countSteps(steps: number): void {
  stepsTaken += steps;
}

export function isTurnOver(steps = 1): boolean {
  stepsTaken += steps;
  if (stepsTaken < STEPS_IN_A_TURN) return false;
  stepsTaken = 0;
  return true;
}

/** For a loop whose awaits may all be settled already, and so let nothing else run. */
export async function pauseAfter(steps: number): Promise<void> {
  if (isTurnOver(steps)) await sleep(0);
}

export async function inTurns<T>(work: Work<T>): Promise<T> {
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    await sleep(0);
  }
}

/** For a command, which has no requests to answer. */
export function atOnce<T>(work: Work<T>): T {
  for (let step = work.next(); ; step = work.next()) if (step.done) return step.value;
}
