import { LRUCache } from "lru-cache";
import { withDeadline } from "../domain/deadline.ts";
import { describeBytes } from "../domain/limits.ts";
import { DAY, HOUR, MINUTE } from "../domain/time.ts";
import type { BackgroundJob } from "../ports/background-job.ts";
import type { Ports } from "../ports/ports.ts";
import { type CacheSource, collectGarbage } from "./collect-garbage.ts";
/** Keeps the caches under their cap. Asking again about files that must stay is not worth doing often. */
export function cacheJob(
  { hasher, clock, log }: Ports,
  caches: () => Promise<CacheSource[]>,
  cap: number,
): BackgroundJob {
  const verdicts = new LRUCache<string, string>({ max: 10_000, ttl: DAY });
  return {
    failure: "The cache could not be tidied",
    restAfterFailure: HOUR,
    async step(stop) {
      const { removed, spared, after } = await withDeadline(
        { what: "It", milliseconds: HOUR, signal: stop },
        async (signal) =>
          collectGarbage(hasher, await caches(), { cap, signal, verdicts, usedBefore: clock.now() - MINUTE }),
      );
      if (removed.length > 0) log.info(`Removed ${removed.length} cached files, leaving ${describeBytes(after)}.`);
      if (after <= cap || spared.length === 0) return MINUTE;
      log.warn(`The cache stays over its cap: ${spared.length} files may be the only copies. \`gc\` names them.`);
      return HOUR;
    },
  };
}
