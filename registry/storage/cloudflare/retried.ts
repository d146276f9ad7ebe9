import { messageOf } from "../../domain/errors.ts";
import { sleep } from "../../domain/time.ts";

const ATTEMPTS = 5;

export interface RetryPolicy {
  /** Matches the messages of the failures that Cloudflare says to try again. */
  temporary: RegExp;
  /** The average pause after the attempt of that number, which starts at 1. */
  pauseAfter(attempt: number): number;
}

export async function retried<T>({ temporary, pauseAfter }: RetryPolicy, call: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      if (attempt === ATTEMPTS || !temporary.test(messageOf(error))) throw error;
    }
    // Rival writers must not all come back at one moment.
    await sleep(pauseAfter(attempt) * (0.5 + Math.random()));
  }
}
