import { MINUTE } from "../../../registry/domain/time.ts";
import type { Log } from "../../../registry/ports/runtime.ts";
import { Quota, type QuotaTerms, type Resource } from "../quota.ts";
import type { SourceQuota, SweepCost } from "../source.ts";

/** Every request counts, also one that finds nothing new. */
const SCARCE_SHARE = 0.25;

/** GitLab states its limit and when that starts anew, but not whether it is by the minute or by the hour. */
export class GitLabQuota extends Quota implements SourceQuota {
  /** The longest that a reset has been away. */
  #window = MINUTE;

  constructor(terms: QuotaTerms, log: Log) {
    super({ ...terms, headerPrefix: "ratelimit-" }, log);
  }

  override observe(resource: Resource, headers: Headers): void {
    // An archive's answer states the API's limit too, which is not the one that holds archives up.
    if (resource !== "api") return;
    super.observe(resource, headers);
    this.#window = Math.max(this.#window, (this.state.api?.resetAt ?? 0) - Date.now());
  }

  isScarce(): boolean {
    const { remaining = 1, limit = 1, resetAt = 0 } = this.state.api ?? {};
    return remaining <= SCARCE_SHARE * limit && Date.now() < resetAt;
  }

  periodFor({ restRequests, quota }: SweepCost, share: number): number {
    return (this.#window * restRequests) / (share * Math.max(quota.api?.limit ?? Infinity, 1));
  }
}
