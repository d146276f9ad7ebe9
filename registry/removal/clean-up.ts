import { sumBy } from "es-toolkit";
import type { Partitions } from "../auth/partitions.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { describeBytes } from "../domain/limits.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../domain/time.ts";
import type { Mirror } from "../mirror/mirror.ts";
import type { BackgroundJob } from "../ports/background-job.ts";
import type { Uploads } from "../ports/uploads.ts";
import { finishDeletions } from "./finish-deletions.ts";
import { type Holding, holdingsIn } from "./holding.ts";
import { emptyReport, type StepOptions, type StepReport } from "./report.ts";
import { removeUnused } from "./unused-files.ts";

/** Stated in docs/operating/deleting.md. */
export const GRACE = DAY;
const REST_BETWEEN_STEPS = SECOND / 10;
const CLEAN_UP_ACTOR = "clean-up";

export interface CleanUpOptions extends StepOptions {
  deletionsOnly?: boolean;
  /** From the step before. */
  cursor?: string;
}

interface Task {
  name: string;
  /** Returns where to go on from, or nothing when it is done. */
  step(after: string, report: StepReport): Promise<string | undefined>;
}

function tasksOf(holdings: readonly Holding[], uploads: Uploads, options: CleanUpOptions): Task[] {
  const deletions = holdings.map(
    (holding): Task => ({
      name: `deletions:${holding.name}`,
      step: (after, report) => finishDeletions(holding, after, options, report),
    }),
  );
  if (options.deletionsOnly) return deletions;
  const stores = holdings.flatMap((holding) =>
    Array.from(
      holding.stores,
      ([name, blobs]): Task => ({
        name: `files:${name}`,
        step: (after, report) => removeUnused(holding, { name, blobs }, after, options, report),
      }),
    ),
  );
  const staging = holdings.flatMap(({ stores, partition }) => [...stores.values(), partition.parts]);
  async function removeAbandoned(_: string, report: StepReport): Promise<undefined> {
    for (const place of new Set([uploads, ...staging])) report.abandoned += (await place.removeAbandoned?.()) ?? 0;
    for (const parts of new Set(holdings.map(({ partition }) => partition.parts))) {
      for await (const { sha256, usedAt } of parts.list()) {
        if (usedAt > Date.now() - GRACE) continue;
        await parts.remove(sha256);
        report.abandoned++;
      }
    }
  }
  return [...deletions, ...stores, ...(options.dryRun ? [] : [{ name: "abandoned", step: removeAbandoned }])];
}

/** One step, within a Worker's limits. A store that cannot be cleaned is reported, and stops no other. */
export async function cleanUpStep(
  holdings: readonly Holding[],
  uploads: Uploads,
  options: CleanUpOptions,
): Promise<StepReport & { cursor?: string }> {
  const tasks = tasksOf(holdings, uploads, options);
  const [name = "", after = ""] = options.cursor?.split(" ") ?? [];
  const position = name === "" ? 0 : tasks.findIndex((task) => task.name === name);
  const [task, following] = [tasks[position], tasks[position + 1]];
  if (!task) throw new RegistryError("invalid-input", "The cursor is not one of this clean-up's. Start without one.");
  const report = emptyReport();
  const next = await task.step(after, report).catch((error: unknown) => {
    report.problems.push(`${task.name.replace(/^\w+:/, "")}: Nothing more is removed. ${messageOf(error)}`);
  });
  return { ...report, cursor: typeof next === "string" ? `${task.name} ${next}` : following?.name };
}

/** A step of the scheduled clean-up, which logs what it did. Returns the cursor of the next, if there is one. */
export async function scheduledStep(
  holdings: readonly Holding[],
  uploads: Uploads,
  cursor?: string,
): Promise<string | undefined> {
  const { log } = (holdings[0] as Holding).partition.ports;
  const report = await cleanUpStep(holdings, uploads, { actor: CLEAN_UP_ACTOR, grace: GRACE, cursor });
  const { removed, abandoned, problems } = report;
  if (removed.length > 0) {
    const size = describeBytes(sumBy(removed, ({ size }) => size));
    log.info(`The clean-up removed ${removed.length} files (${size}) that nothing refers to.`, { removed });
  }
  if (abandoned > 0) log.info(`The clean-up removed ${abandoned} abandoned uploads and downloads.`, { abandoned });
  for (const problem of problems) log.warn(`The clean-up is held up. ${problem}`);
  return report.cursor;
}

/** Cleans up when a server starts, and then every hour. */
export function cleanUpJob(partitions: Partitions, mirror: () => Mirror, uploads: Uploads): BackgroundJob {
  let cursor: string | undefined;
  return {
    failure: "The stored files could not be cleaned up",
    restAfterFailure: 10 * MINUTE,
    isLowPriority: true,
    async step() {
      // Trouble with the private partition is logged elsewhere, and never stops the public one.
      const own = await partitions.private().catch(() => undefined);
      const from = cursor;
      // After a failure it starts over.
      cursor = undefined;
      cursor = await scheduledStep(await holdingsIn([partitions.public, own], mirror()), uploads, from);
      return cursor === undefined ? HOUR : REST_BETWEEN_STEPS;
    },
  };
}
