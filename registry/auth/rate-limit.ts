import { RegistryError } from "../domain/errors.ts";
import { MINUTE, SECOND } from "../domain/time.ts";
import type { RateCounters } from "../ports/author-stores.ts";
import type { Clock } from "../ports/runtime.ts";

const WINDOW = 10 * MINUTE;

/** Uses in one window. Stated in docs/reference/limits.md. */
export const RATES = { changes: 30, "sign-ins": 60 } as const;

export function rateLimited(limit: string, milliseconds: number): RegistryError {
  const retryAfter = Math.ceil(milliseconds / SECOND);
  return new RegistryError("rate-limited", `${limit} Try again in ${retryAfter} seconds.`, { retryAfter });
}

export async function spendRate(
  { rates, clock }: { rates: RateCounters; clock: Clock },
  kind: keyof typeof RATES,
  spender: string,
): Promise<void> {
  const now = clock.now();
  const windowEnd = (Math.floor(now / WINDOW) + 1) * WINDOW;
  if ((await rates.count(`${kind} ${spender}`, windowEnd, now)) <= RATES[kind]) return;
  const limit = `At most ${RATES[kind]} ${kind} are taken in ${WINDOW / MINUTE} minutes.`;
  throw rateLimited(limit, windowEnd - now);
}
