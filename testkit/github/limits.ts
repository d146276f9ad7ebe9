import { setTimeout as sleep } from "node:timers/promises";
import { type Seconds, secondsOf } from "../git/time.ts";
import { json } from "../replies.ts";
import { apiError, type Exchange } from "./context.ts";

export type QuotaName = "core" | "graphql" | "anonymous";

export interface QuotaSettings {
  limit?: number;
  remaining?: number;
  resetInSeconds?: number;
}

const HOUR = 3600;
const LONGEST_QUERY = 10;
const QUERY_SECONDS_A_MINUTE = 60;
/** GitHub does not say how many. */
const TIMEOUT_POINTS = 10;
const DEFAULT_LIMITS = { core: 5000, graphql: 5000, anonymous: 60 };

/** Rounded up, so that a client which waits until the advertised reset finds the quota refilled. */
const secondsFromNow = (seconds: number): Seconds => Math.ceil(Date.now() / 1000 + seconds);

export class Quota {
  readonly #resource: string;
  readonly #limit: number;
  #remaining: number;
  #reset: Seconds;

  constructor(name: QuotaName, settings: QuotaSettings = {}) {
    this.#resource = name === "graphql" ? "graphql" : "core";
    this.#limit = settings.limit ?? Math.max(DEFAULT_LIMITS[name], settings.remaining ?? 0);
    this.#remaining = settings.remaining ?? this.#limit;
    this.#reset = secondsFromNow(settings.resetInSeconds ?? HOUR);
  }

  status() {
    if (secondsOf() >= this.#reset) {
      this.#remaining = this.#limit;
      this.#reset = secondsFromNow(HOUR);
    }
    return { limit: this.#limit, remaining: this.#remaining, reset: this.#reset, used: this.#limit - this.#remaining };
  }

  /** False when nothing is left. The last request may cost more than there is. */
  spend(points: number): boolean {
    if (this.status().remaining <= 0) return false;
    this.#remaining = Math.max(0, this.#remaining - points);
    return true;
  }

  refund(points: number): void {
    this.#remaining = Math.min(this.#limit, this.#remaining + points);
  }

  headers(): Record<string, string> {
    const fields = Object.entries({ ...this.status(), resource: this.#resource });
    return Object.fromEntries(fields.map(([name, value]) => [`x-ratelimit-${name}`, String(value)]));
  }
}

/** All tokens share one quota of each kind. */
export class Limits {
  readonly quotas = { core: new Quota("core"), graphql: new Quota("graphql"), anonymous: new Quota("anonymous") };

  /** Lets a query's time go by. A test with a clock of its own moves that instead. */
  passTime = (milliseconds: number): unknown => sleep(milliseconds);
  #queries: { endedAt: number; seconds: number }[] = [];

  /** Counts a query's time. Returns the answer to send if the minute's time, or the query's own, is used up. */
  async runQuery(exchange: Exchange, wanted: number): Promise<Response | undefined> {
    if (wanted === 0) return undefined;
    const seconds = Math.min(wanted, LONGEST_QUERY);
    this.#queries = this.#queries.filter(({ endedAt }) => Date.now() - endedAt < 60_000);
    if (this.#queries.reduce((total, query) => total + query.seconds, seconds) > QUERY_SECONDS_A_MINUTE) {
      return secondaryLimitExceeded();
    }
    await this.passTime(1000 * seconds);
    this.#queries.push({ endedAt: Date.now(), seconds });
    if (wanted <= LONGEST_QUERY) return undefined;
    this.quotaFor(exchange).spend(TIMEOUT_POINTS);
    exchange.logged.points += TIMEOUT_POINTS;
    return queryTimedOut();
  }

  set(name: QuotaName, settings: QuotaSettings): void {
    this.quotas[name] = new Quota(name, settings);
  }

  quotaFor(exchange: Exchange): Quota {
    return this.quotas[quotaNameOf(exchange)];
  }
}

export function quotaNameOf({ caller, logged }: Exchange): QuotaName {
  if (caller !== "token") return "anonymous";
  return logged.kind === "graphql" ? "graphql" : "core";
}

export const restLimitExceeded = (quota: Quota): Response => apiError(403, "API rate limit exceeded.", quota.headers());

export const secondaryLimitExceeded = (headers?: Record<string, string>): Response =>
  apiError(403, "You have exceeded a secondary rate limit.", headers);

const TIMEOUT_MESSAGE =
  "Something went wrong while executing your query. This may be the result of a timeout, or it could be a GitHub bug.";

export const queryTimedOut = (): Response => json({ data: null, errors: [{ message: TIMEOUT_MESSAGE }] }, 502);

export const graphqlLimitExceeded = (quota: Quota): Response =>
  json({ errors: [{ type: "RATE_LIMITED", message: "API rate limit exceeded." }] }, 200, quota.headers());
