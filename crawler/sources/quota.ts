import { HOUR, isoTime, MINUTE, SECOND, sleep } from "../../registry/domain/time.ts";
import { retryAfterIn } from "../../registry/net/retries.ts";
import type { SweepSummary } from "../../registry/ports/crawl-store.ts";
import type { Log } from "../../registry/ports/runtime.ts";

/**
 * Requests that a host limits together. `web` is git and downloads, which have no quota but can still be told to slow
 * down. Any other name is an API's.
 */
export type Resource = "web" | (string & {});

/** When a limit names no time, hosts ask for a minute, and then for exponentially longer pauses. */
const PAUSE = { first: MINUTE, longest: HOUR };

export interface QuotaTerms {
  /** The host, for messages. */
  label: string;
  /** What stands before `limit`, `remaining` and `reset` in the names of the headers that state a quota. */
  headerPrefix?: string;
  /** For messages. Default: "quota". */
  name?: string;
  /** What to do about a limit of this size. */
  advice?(limit: number): string | undefined;
}

export interface WaitOptions {
  signal: AbortSignal;
  /** The share of the quota that the work may use. Default: all of it. */
  share?: number;
  /** Told why, when the request must wait for more than our own pacing. */
  onLimit(reason: string): Promise<void>;
}

/** What a host has said about its limits, shared by everything that uses one set of credentials. */
export class Quota {
  readonly state: SweepSummary["quota"] = {};
  readonly #pausedUntil = new Map<Resource, number>();
  /** The last pause of our own choosing, until a request is let through again. */
  readonly #lastPause = new Map<Resource, number>();
  #announcedUntil = 0;

  constructor(
    private readonly terms: QuotaTerms,
    private readonly log: Log,
  ) {}

  observe(resource: Resource, headers: Headers): void {
    const [limit, remaining, reset] = ["limit", "remaining", "reset"].map((name) => this.#stated(headers, name));
    if (resource === "web" || !limit || !remaining || !reset) return;
    // The reset is by the host's clock, which ours may differ from.
    const hostsNow = Date.parse(headers.get("date") ?? "") || Date.now();
    const resetAt = Date.now() + Number(reset) * SECOND - hostsNow;
    if (!Number.isFinite(resetAt)) return;
    this.state[resource] = { limit: Number(limit), remaining: Number(remaining), resetAt };
    if (Number(remaining) === 0) this.#pause(resource, resetAt);
  }

  /** Takes note of an answer that says a limit was passed. */
  limited(resource: Resource, headers: Headers): void {
    const exhausted = this.#stated(headers, "remaining") === "0" ? this.state[resource] : undefined;
    // One answer must not silence a host until the next restart.
    const retryAfter = Math.min((retryAfterIn(headers) ?? 0) * SECOND, PAUSE.longest);
    const stated = headers.has("retry-after") ? retryAfter : exhausted && exhausted.resetAt - Date.now();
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
      const wait = Math.max(limitedUntil, this.pacedUntil(resource)) - Date.now();
      if (wait <= 0) return this.startTurn(resource);
      if (limitedUntil > Date.now()) await onLimit(this.#announce(resource, limitedUntil));
      // A request that ends sooner than it might have shortens the wait.
      await sleep(Math.min(wait, SECOND / 4), signal);
    }
  }

  /** For a host with limits that it does not state in its answers: when the next request may start. */
  protected pacedUntil(_resource: Resource): number {
    return 0;
  }

  protected startTurn(_resource: Resource): () => void {
    return () => undefined;
  }

  #stated(headers: Headers, name: string): string | null {
    const { headerPrefix } = this.terms;
    return headerPrefix === undefined ? null : headers.get(headerPrefix + name);
  }

  #announce(resource: Resource, until: number): string {
    const { label, name = "quota", advice } = this.terms;
    const { limit = Infinity, remaining } = this.state[resource] ?? {};
    const why =
      remaining === 0
        ? `The ${name} is spent.`
        : this.#pausedFor(resource) > 0
          ? `${label} asks for fewer requests.`
          : `What is left of the ${name} is kept for webhooks.`;
    const reason =
      `Waiting for ${label}'s rate limit until ${isoTime(until)}. ${why} ${advice?.(limit) ?? ""}`.trimEnd();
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
}
