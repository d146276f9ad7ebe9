import { HOUR, isoTime, MINUTE, SECOND, sleep } from "../../../registry/domain/time.ts";
import type { SweepSummary } from "../../../registry/ports/crawl-store.ts";
import type { Log } from "../../../registry/ports/runtime.ts";
import type { SourceQuota, SweepCost } from "../source.ts";
import { QueryTime } from "./query-time.ts";

/** `web` is git and downloads, which have no quota but can still be told to slow down. */
export type Resource = "core" | "graphql" | "web";

/** GitHub's secondary limit is 900 points a minute. */
const API_REQUESTS_PER_MINUTE = 800;
/** When a limit names no time, GitHub asks for a minute, and then for exponentially longer pauses. */
const PAUSE = { first: MINUTE, longest: HOUR };

/** Download counts change a list of releases, so asking for it again is not always a free 304. */
const SCARCE_SHARE = 0.1;

export interface WaitOptions {
  signal: AbortSignal;
  /** The share of the hourly quota that the work may use. Default: all of it. */
  share?: number;
  /** Told why, when the request must wait for more than our own pacing. */
  onLimit(reason: string): Promise<void>;
}

/** What GitHub has said about its limits, shared by everything that uses one set of credentials. */
export class Quota implements SourceQuota {
  readonly state: SweepSummary["quota"] = {};
  readonly #queryTime = new QueryTime();
  readonly #pausedUntil = new Map<Resource, number>();
  /** The last pause of our own choosing, until a request is let through again. */
  readonly #lastPause = new Map<Resource, number>();
  #announcedUntil = 0;
  #recentRequests: number[] = [];

  constructor(private readonly log: Log) {}

  isScarce(): boolean {
    const { remaining = 1, limit = 1 } = this.state.core ?? {};
    return remaining <= SCARCE_SHARE * limit;
  }

  periodFor({ points, restRequests, quota }: SweepCost, share: number): number {
    const needed = (spent: number, limit = Infinity): number => (HOUR * spent) / (share * Math.max(limit, 1));
    return Math.max(needed(points, quota.graphql?.limit), needed(restRequests, quota.core?.limit));
  }

  observe(resource: Resource, headers: Headers): void {
    const [limit, remaining, reset] = ["limit", "remaining", "reset"].map((name) => headers.get(`x-ratelimit-${name}`));
    if (resource === "web" || !limit || !remaining || !reset) return;
    // The reset is by GitHub's clock, which ours may differ from.
    const githubNow = Date.parse(headers.get("date") ?? "") || Date.now();
    const resetAt = Date.now() + Number(reset) * SECOND - githubNow;
    if (!Number.isFinite(resetAt)) return;
    this.state[resource] = { limit: Number(limit), remaining: Number(remaining), resetAt };
    if (Number(remaining) === 0) this.#pause(resource, resetAt);
  }

  /** Takes note of an answer that says a limit was passed. */
  limited(resource: Resource, headers: Headers): void {
    const retryAfter = Number(headers.get("retry-after") ?? Number.NaN) * SECOND;
    const exhausted = headers.get("x-ratelimit-remaining") === "0" ? this.state[resource] : undefined;
    const stated = Number.isFinite(retryAfter) ? retryAfter : exhausted && exhausted.resetAt - Date.now();
    // Requests that were under way together meet the same limit, and count once.
    if (stated === undefined && this.#pausedFor(resource) > 0) return;
    this.#pause(resource, Date.now() + Math.max(stated ?? this.#nextPause(resource), SECOND / 2));
  }

  /** Takes note of an answer that met no limit. */
  passed(resource: Resource): void {
    if (this.#pausedFor(resource) === 0) this.#lastPause.delete(resource);
  }

  /** Waits until a request may be sent. Returns what to call when its answer has been read. */
  async waitForTurn(resource: Resource, { signal, share = 1, onLimit }: WaitOptions): Promise<() => void> {
    for (;;) {
      const limitedUntil = Math.max(this.#pausedUntil.get(resource) ?? 0, this.#shareRefilledAt(resource, share));
      const wait = Math.max(limitedUntil, this.#pacedUntil(resource)) - Date.now();
      if (wait <= 0) break;
      if (limitedUntil > Date.now()) await onLimit(this.#announce(resource, limitedUntil));
      // A query that ends sooner than it might have shortens the wait.
      await sleep(Math.min(wait, SECOND / 4), signal);
    }
    if (resource !== "web") this.#recentRequests.push(Date.now());
    return resource === "graphql" ? this.#queryTime.start() : () => undefined;
  }

  #announce(resource: Resource, until: number): string {
    const { limit = Infinity, remaining } = this.state[resource] ?? {};
    const why =
      remaining === 0
        ? "The hourly quota is spent."
        : this.#pausedFor(resource) > 0
          ? "GitHub asks for fewer requests."
          : "What is left of the hourly quota is kept for webhooks.";
    const hint = limit <= 60 ? " Set GH_TOKEN for a far higher limit." : "";
    const reason = `Waiting for GitHub's rate limit until ${isoTime(until)}. ${why}${hint}`;
    if (until - Date.now() > 5 * SECOND && until > this.#announcedUntil + 5 * SECOND) {
      this.#announcedUntil = until;
      this.log.warn(reason);
    }
    return reason;
  }

  #nextPause(resource: Resource): number {
    // One repository's downloads can be turned away for good, and the pause holds up those of all the others.
    if (resource === "web") return PAUSE.first;
    const pause = Math.min(2 * (this.#lastPause.get(resource) ?? PAUSE.first / 2), PAUSE.longest);
    this.#lastPause.set(resource, pause);
    return pause;
  }

  #pause(resource: Resource, until: number): void {
    this.#pausedUntil.set(resource, Math.max(until, this.#pausedUntil.get(resource) ?? 0));
  }

  #pausedFor(resource: Resource): number {
    return Math.max(0, (this.#pausedUntil.get(resource) ?? 0) - Date.now());
  }

  #shareRefilledAt(resource: Resource, share: number): number {
    const { limit = 1, remaining = 1, resetAt = 0 } = this.state[resource] ?? {};
    return limit - remaining >= share * limit ? resetAt : 0;
  }

  #pacedUntil(resource: Resource): number {
    if (resource === "web") return 0;
    this.#recentRequests = this.#recentRequests.slice(-API_REQUESTS_PER_MINUTE);
    const oldest = this.#recentRequests.length < API_REQUESTS_PER_MINUTE ? 0 : (this.#recentRequests[0] ?? 0);
    return Math.max(oldest + MINUTE, resource === "graphql" ? this.#queryTime.freeAt() : 0);
  }
}
