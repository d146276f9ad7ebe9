import { withTimeout } from "es-toolkit";
import pTimeout from "p-timeout";
import { RegistryError } from "./errors.ts";
import { formatDuration, LONGEST_TIMER, SECOND } from "./time.ts";

export interface Deadline {
  /** The subject of the error's sentence, such as "Reading the docs". */
  what: string;
  milliseconds: number;
  /** Ends the work sooner. */
  signal?: AbortSignal;
  /** How long work that was told to stop may take to save what it has finished. */
  grace?: number;
}

const GRACE = 5 * SECOND;

/** Gives the work a signal that aborts at the deadline. Work that ignores its signal is no longer waited for. */
export async function withDeadline<T>(
  { what, milliseconds, signal: outer, grace = GRACE }: Deadline,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  outer?.throwIfAborted();
  const own = new AbortController();
  const signal = outer ? AbortSignal.any([outer, own.signal]) : own.signal;
  const expire = (): void =>
    own.abort(
      new RegistryError(
        "upstream-unavailable",
        `${what} took longer than ${formatDuration(milliseconds)}, and was stopped.`,
      ),
    );
  const timers = [setTimeout(expire, Math.min(milliseconds, LONGEST_TIMER))];
  let abandon = (): void => undefined;
  const abandoned = new Promise<never>((_, reject) => {
    abandon = () => void timers.push(setTimeout(() => reject(signal.reason), grace));
  });
  signal.addEventListener("abort", abandon);
  try {
    return await Promise.race([work(signal), abandoned]);
  } finally {
    signal.removeEventListener("abort", abandon);
    for (const timer of timers) clearTimeout(timer);
  }
}

const READER_WAITS = SECOND / 2;

/** For a write that only notes a read. A full disk or a locked database must not fail the reader, or hold it for long. */
export async function noteForReader<T>(write: Promise<T>): Promise<T | undefined> {
  return await withTimeout(() => write, READER_WAITS).catch(() => undefined);
}

/** The result, or undefined if it takes too long. The work goes on. */
export function within<T>(milliseconds: number, work: Promise<T>): Promise<T | undefined> {
  return pTimeout(work, { milliseconds, message: false });
}
