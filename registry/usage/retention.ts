import { DAY, HOUR, isoDate, MINUTE } from "../domain/time.ts";
import type { BackgroundJob } from "../ports/background-job.ts";
import type { Ports } from "../ports/ports.ts";
import { COUNTS_PER_BATCH } from "./download-counter.ts";

type RetentionPorts = Pick<Ports, "downloads" | "clock">;

/** The first of the last `days` days, of which today is one. */
export function firstDayOf(days: number, now: number): string {
  return isoDate(now - (days - 1) * DAY);
}

/** Removes one batch of the counts that are too old, and returns whether there were any. */
export async function removeOldCounts({ downloads, clock }: RetentionPorts, days: number): Promise<boolean> {
  const now = clock.now();
  const first = firstDayOf(days, now);
  await downloads.keepFrom(days > 0 ? first : undefined, isoDate(now));
  return downloads.removeBefore(first, COUNTS_PER_BATCH);
}

export function retentionJob(ports: RetentionPorts, days: number): BackgroundJob {
  return {
    failure: "Old download counts could not be removed",
    restAfterFailure: MINUTE,
    step: async () => ((await removeOldCounts(ports, days)) ? 200 : HOUR),
  };
}
