import type { Resource } from "./quota.ts";

export interface Spending {
  requests: number;
  /** Those that count against the REST quota. */
  restRequests: number;
  points: number;
  bytes: number;
}

export type Answered = Partial<Record<Resource, boolean>>;

export interface QuotaUse {
  /** The share of the hourly quota after which requests wait for the next hour. Default: all of it. */
  quotaShare?: number;
  /** Told why requests wait for a rate limit, and told nothing once they pass again. */
  onLimit?(reason: string | undefined): Promise<unknown>;
}

/** What the requests of one piece of work share. */
export class Usage {
  readonly spent: Spending = { requests: 0, restRequests: 0, points: 0, bytes: 0 };
  /** Requests that have failed since the last one that got an answer. */
  failuresInARow = 0;
  /** Whether each kind of request that was sent has had a usable answer. */
  readonly answered: Answered = {};
  readonly quotaShare?: number;
  readonly #onLimit: QuotaUse["onLimit"];
  readonly #limits = new Map<Resource, string>();

  constructor({ quotaShare, onLimit }: QuotaUse) {
    [this.quotaShare, this.#onLimit] = [quotaShare, onLimit];
  }

  /** The limit that a request has met, if none has passed since. */
  get awaitedLimit(): string | undefined {
    return [...this.#limits.values()][0];
  }

  async noteLimit(resource: Resource, reason: string | undefined): Promise<void> {
    const before = this.awaitedLimit;
    if (reason === undefined) this.#limits.delete(resource);
    else this.#limits.set(resource, reason);
    if (this.awaitedLimit !== before) await this.#onLimit?.(this.awaitedLimit);
  }
}
