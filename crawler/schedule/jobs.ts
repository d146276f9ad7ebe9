import type { Name } from "../../registry/domain/address.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import type { SweepLedger } from "../../registry/ports/sweep-ledger.ts";
import type { Crawler } from "../run.ts";
import type { Batch } from "./sweep-plan.ts";
import type { Tally } from "./tally.ts";

// Crawling for a runtime that has no long-lived process, only short invocations and a queue. A message
// merely says where to look: what is left to do is in the ledger and the crawl store.

export type CrawlJob = { job: "piece"; id: number } | { job: "request"; address: string };

export type Work =
  | { work: "discover"; namespaces: Name[] }
  | { work: "batch"; batch: Batch }
  /** `allowance` is in bytes. */
  | { work: "audit"; allowance: number };

/** Longer than any invocation, so that a hold ends by itself only when its holder has died. */
export const LEASE_TIME = 15 * MINUTE;

export interface QueuedCrawler extends Crawler {
  ledger: SweepLedger<Work, Tally>;
  send(jobs: readonly CrawlJob[], delay?: number): Promise<void>;
  /** Aborts when the invocation has spent its share of time, queries or requests. */
  signal: AbortSignal;
  /** The least time from the start of one sweep to the start of the next. Zero turns sweeps off. */
  interval: number;
  /** Bytes a day for the background audit. Zero turns it off. */
  auditBudget: number;
}
