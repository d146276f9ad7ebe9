import { HOUR, MINUTE } from "../../../registry/domain/time.ts";
import type { Log } from "../../../registry/ports/runtime.ts";
import { Quota, type Resource } from "../quota.ts";
import type { SourceQuota, SweepCost } from "../source.ts";
import { QueryTime } from "./query-time.ts";

/** GitHub's secondary limit is 900 points a minute. */
const API_REQUESTS_PER_MINUTE = 800;

/** Download counts change a list of releases, so asking for it again is not always a free 304. */
const SCARCE_SHARE = 0.1;

/** GitHub's two hourly quotas, `core` and `graphql`, and the limits by the minute that it does not state. */
export class GitHubQuota extends Quota implements SourceQuota {
  readonly #queryTime = new QueryTime();
  #recentRequests: number[] = [];

  constructor(log: Log) {
    const advice = (limit: number): string | undefined =>
      limit <= 60 ? "Set GH_TOKEN for a far higher limit." : undefined;
    super({ label: "GitHub", headerPrefix: "x-ratelimit-", name: "hourly quota", advice }, log);
  }

  isScarce(): boolean {
    const { remaining = 1, limit = 1 } = this.state.core ?? {};
    return remaining <= SCARCE_SHARE * limit;
  }

  periodFor({ points, restRequests, quota }: SweepCost, share: number): number {
    const needed = (spent: number, limit = Infinity): number => (HOUR * spent) / (share * Math.max(limit, 1));
    return Math.max(needed(points, quota.graphql?.limit), needed(restRequests, quota.core?.limit));
  }

  protected override pacedUntil(resource: Resource): number {
    if (resource === "web") return 0;
    this.#recentRequests = this.#recentRequests.slice(-API_REQUESTS_PER_MINUTE);
    const oldest = this.#recentRequests.length < API_REQUESTS_PER_MINUTE ? 0 : (this.#recentRequests[0] ?? 0);
    return Math.max(oldest + MINUTE, resource === "graphql" ? this.#queryTime.freeAt() : 0);
  }

  protected override startTurn(resource: Resource): () => void {
    if (resource !== "web") this.#recentRequests.push(Date.now());
    return resource === "graphql" ? this.#queryTime.start() : () => undefined;
  }
}
