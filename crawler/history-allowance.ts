import { GIB } from "../registry/domain/limits.ts";
import { HOUR } from "../registry/domain/time.ts";

/** Stated in docs/reference/limits.md. */
const HISTORY_BYTES_PER_VISIT = 2 * GIB;
const LEAST_VERSIONS_PER_VISIT = 3;

/** What one visit may download to check new versions. The older ones wait for the next visit. */
export class HistoryAllowance {
  #versions = 0;
  #bytes = 0;

  get isSpent(): boolean {
    return this.#versions >= LEAST_VERSIONS_PER_VISIT && this.#bytes >= HISTORY_BYTES_PER_VISIT;
  }

  /** The pause after these downloads that keeps a history to one allowance an hour. */
  get pause(): number {
    return Math.round((HOUR * this.#bytes) / HISTORY_BYTES_PER_VISIT);
  }

  countVersion(downloadedBytes: number): void {
    this.#versions++;
    this.#bytes += downloadedBytes;
  }
}
