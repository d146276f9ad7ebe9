import { clamp } from "es-toolkit";
import { LRUCache } from "lru-cache";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { KIB, MIB } from "../domain/limits.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../domain/time.ts";
import type { BackgroundJob } from "../ports/background-job.ts";
import type { Log } from "../ports/runtime.ts";
import type { Collection } from "./collection.ts";
import type { Suspects } from "./inspect.ts";
import type { SizeWatch } from "./size-watch.ts";
import { examineAll, forgetTraced, hashFiles, logDamage, storesOf, untracedFiles } from "./verify.ts";

// Stated in docs/operating/monitoring.md.
const WORK_AT_ONCE = 5;
const REST_PER_WORK = 4;
const REST_WHEN_BUSY = SECOND / 5;
const LEAST_REST = 10 * SECOND;
const LEAST_RECHECK_REST = SECOND;
const FETCH_AGAIN_AFTER = 10 * MINUTE;
const TICK = SECOND / 4;

export interface RepairContext {
  /** Asked for at each step. */
  collections(): Promise<Collection[]>;
  sizeWatch: SizeWatch;
  log: Log;
  /** Sleeps, and goes on while requests keep the process busy, up to `longest` in all. */
  rest(milliseconds: number, longest: number, signal: AbortSignal): Promise<void>;
}

/** Returns a function to call often, which rests in proportion to the work since it last did. */
function restsOf({ rest }: RepairContext, signal: AbortSignal, longest = REST_WHEN_BUSY): () => Promise<void> {
  let restedAt = Date.now();
  return async () => {
    const worked = Date.now() - restedAt;
    if (worked < WORK_AT_ONCE) return signal.throwIfAborted();
    await rest(Math.min(worked * REST_PER_WORK, SECOND), longest, signal);
    restedAt = Date.now();
  };
}

/** Hashes every stored file. It then rests a second for each MiB, so a large store is read about once a week. */
function hashingJob(context: RepairContext): BackgroundJob {
  return {
    failure: "The stored files could not be verified",
    restAfterFailure: MINUTE,
    isLowPriority: true,
    async step(signal) {
      const pace = restsOf(context, signal);
      let [bytes, leastRest] = [0, LEAST_REST];
      for (const store of storesOf(await context.collections())) {
        for await (const { size, isUnmovable } of hashFiles(store, { setAside: true, onRead: pace })) {
          bytes += Math.max(size, 64 * KIB);
          // Every pass finds it again, and each find is followed by a look at all packages.
          if (isUnmovable) leastRest = HOUR;
          await pace();
        }
      }
      return clamp((bytes / MIB) * SECOND, leastRest, 7 * DAY);
    },
  };
}

/** Looks at every package now and then, and at once when a file is suspected. Known damage is looked at more often. */
function examiningJob(context: RepairContext): BackgroundJob {
  const { collections, sizeWatch, log } = context;
  const due = { all: 0, known: 0 };
  const fetched = new LRUCache<string, true>({ max: 100_000, ttl: FETCH_AGAIN_AFTER });
  const failures = new LRUCache<string, string>({ max: 10_000 });

  /** Returns how many packages it looked at, and how many bytes it hashed. */
  async function look(
    all: Collection[],
    suspects: Suspects,
    onlyKnown: boolean,
    signal: AbortSignal,
  ): Promise<{ count: number; bytes: number }> {
    // Clients are failing on a suspect, so a busy server does not delay that look.
    const pace = restsOf(context, signal, suspects.size > 0 ? 0 : undefined);
    let [count, bytes] = [0, 0];
    const onRead = (length: number): Promise<void> => {
      bytes += length;
      return pace();
    };
    for (const collection of all) {
      const keyOf = (subject: string): string => `${collection.name} ${subject}`;
      const mayFetch = (subject: string): boolean => {
        if (suspects.size === 0 && fetched.has(keyOf(subject))) return false;
        fetched.set(keyOf(subject), true);
        return true;
      };
      const examination = { suspects, repairs: true, mayFetch, onRead };
      for await (const { subject, damage, news, error } of examineAll(collection, examination, { onlyKnown })) {
        await pace();
        count++;
        for (const one of news) logDamage(log, one);
        if (damage.length === 0) fetched.delete(keyOf(subject));
        // An invalid file is reported by the index.
        const isInvalid = error instanceof RegistryError && ["invalid-file", "too-large"].includes(error.code);
        const failure = error === undefined || isInvalid ? undefined : messageOf(error);
        if (failure && failure !== failures.get(keyOf(subject)))
          log.error(`${subject} could not be verified: ${failure}`);
        failures.set(keyOf(subject), failure);
      }
    }
    return { count, bytes };
  }

  return {
    failure: "The versions' files could not be looked at",
    restAfterFailure: MINUTE,
    async step(signal) {
      const all = await collections();
      const suspects = new Map([...sizeWatch.take(), ...(await untracedFiles(all))]);
      if (suspects.size > 0 || Date.now() >= due.all) {
        const { count } = await look(all, suspects, false, signal);
        await forgetTraced(all, suspects);
        due.all = Date.now() + clamp(count * SECOND, LEAST_REST, DAY);
      } else if (Date.now() >= due.known) {
        const { count, bytes } = await look(all, suspects, true, signal);
        // A damaged file that could not be set aside is hashed at each look.
        const forHashing = Math.min((bytes / MIB) * SECOND, MINUTE);
        due.known = Date.now() + Math.max(LEAST_RECHECK_REST, (count * SECOND) / 4, forHashing);
      }
      return TICK;
    },
  };
}

/** `verify --repair`, for as long as a server runs. */
export function repairJobs(context: RepairContext): BackgroundJob[] {
  return [examiningJob(context), hashingJob(context)];
}
