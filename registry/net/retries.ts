import pRetry from "p-retry";
import { SECOND, sleep } from "../domain/time.ts";

const RETRIES = 2;
const FIRST_PAUSE = SECOND / 4;

/** A proxy turned the request down, and would again. Repeating a wrong password may lock its account. */
export class ProxyRefusal extends Error {}

/** The seconds that a Retry-After header asks for. It holds a number or a date. */
export function retryAfterIn(headers: Headers): number | undefined {
  const text = headers.get("retry-after")?.trim() ?? "";
  const seconds = /^\d+$/.test(text) ? Number(text) : Math.ceil((Date.parse(text) - Date.now()) / SECOND);
  return seconds > 0 ? seconds : undefined;
}

export function isTemporaryStatus(status: number): boolean {
  return status === 408 || status === 429 || (status >= 500 && status !== 501);
}

/**
 * Repeats a request after a temporary failure. `pauseFor` gives the seconds that the other end asked for, or 0, and
 * undefined for a failure that would come again. The pauses that are asked for add up to at most `patience`.
 * `stopping` ends a pause, and the failure then stands.
 */
export function withRetries<T>(
  request: () => Promise<T>,
  pauseFor: (error: Error) => number | undefined,
  patience: number,
  stopping?: AbortSignal,
): Promise<T> {
  let paused = 0;
  return pRetry(request, {
    retries: RETRIES,
    minTimeout: FIRST_PAUSE,
    async shouldRetry({ error }) {
      const seconds = pauseFor(error);
      if (seconds === undefined) return false;
      paused += seconds * SECOND;
      if (paused > patience) return false;
      await sleep(seconds * SECOND, stopping).catch(() => undefined);
      return !stopping?.aborted;
    },
  });
}
