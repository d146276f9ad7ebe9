import { RegistryError } from "../domain/errors.ts";
import { MINUTE, SECOND } from "../domain/time.ts";
import type { RateCounters } from "../ports/author-stores.ts";
import type { Clock } from "../ports/runtime.ts";

const WINDOW = 10 * MINUTE;

/** Uses in one window. Stated in docs/reference/limits.md. */
export const RATES = { changes: 30, "sign-ins": 60, "checks of your rights": 90 } as const;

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

/** Failures in a minute. Stated in docs/reference/limits.md. */
export const FAILURE_LIMITS = {
  signIns: { what: "sign-ins", each: 20, all: 300 },
  issuerRequests: { what: "requests to the issuer", each: 30, all: 60 },
} as const;

type Limits = (typeof FAILURE_LIMITS)[keyof typeof FAILURE_LIMITS];

/**
 * Bounds the requests to other hosts that a stranger can cause. An attempt counts until it succeeds.
 * The counts are in memory, since otherwise a stranger would cause writes instead.
 */
export class FailureLimit {
  #window = { end: 0, all: 0, each: new Map<string, number>() };

  constructor(
    private readonly limits: Limits,
    private readonly clock: Clock,
  ) {}

  async attempt<T>(who: string, work: () => Promise<T>): Promise<T> {
    const now = this.clock.now();
    if (now >= this.#window.end) this.#window = { end: now + MINUTE, all: 0, each: new Map() };
    const window = this.#window;
    const { what, each, all } = this.limits;
    if (window.all >= all || (window.each.get(who) ?? 0) >= each) {
      throw rateLimited(`Too many ${what} have failed.`, window.end - now);
    }
    const count = (change: number): void => {
      window.all += change;
      window.each.set(who, (window.each.get(who) ?? 0) + change);
    };
    count(1);
    const result = await work();
    count(-1);
    return result;
  }
}
