import { sumBy } from "es-toolkit";
import { noteForReader } from "../domain/deadline.ts";
import { DAY, HOUR, MINUTE } from "../domain/time.ts";
import { type DocsRequest, type DocsSpending, THE_CRAWL } from "../ports/docs-store.ts";
import type { Partition } from "../ports/partition.ts";

// Stated in docs/reference/package-docs.md. The crawl and the readers each have a share that the other cannot touch.

const FETCHES_AN_HOUR = 100;
/** Of what the other readers have left, so that several greedy ones still leave some. */
const VISITORS_PART = 1 / 5;

/** Why a reader's request is not taken now. */
export interface DocsLimit {
  limit: "readers" | "visitor" | "queue";
  retryAt: number;
}

export const WHY_LIMITED: Record<DocsLimit["limit"], string> = {
  readers: "This registry has downloaded all that it may for readers in a day.",
  visitor: "You, or others on your network, have asked for as many versions' docs as one visitor may.",
  queue: "Too many other versions are waiting for theirs.",
};

function shareOf({ docsBudget, fetchesLatestDocs }: Partition): number {
  return fetchesLatestDocs ? docsBudget / 2 : docsBudget;
}

export async function hasCrawlSpentItsShare(partition: Partition): Promise<boolean> {
  const hours = await partition.docs.spending(THE_CRAWL, partition.ports.clock.now() - DAY);
  return sumBy(hours, ({ ownBytes }) => ownBytes) >= shareOf(partition);
}

function limitAfter(hours: readonly DocsSpending[], share: number): DocsLimit["limit"] | undefined {
  const [all, own] = [sumBy(hours, ({ readersBytes }) => readersBytes), sumBy(hours, ({ ownBytes }) => ownBytes)];
  if (all >= share) return "readers";
  return own >= (share - all + own) * VISITORS_PART ? "visitor" : undefined;
}

/** What keeps this visitor's requests from being fetched now, if anything does. */
export async function limitFor(partition: Partition, visitor: string): Promise<DocsLimit | undefined> {
  const [now, share] = [partition.ports.clock.now(), shareOf(partition)];
  const hours = await partition.docs.spending(visitor, now - DAY);
  const limit = limitAfter(hours, share);
  if (limit) {
    const lastToLapse = hours.find((_, at) => !limitAfter(hours.slice(at + 1), share));
    return { limit, retryAt: (lastToLapse?.hour ?? now) + DAY };
  }
  const busy = hours.find(({ hour, ownFetches }) => hour + HOUR > now && ownFetches >= FETCHES_AN_HOUR);
  return busy && { limit: "visitor", retryAt: busy.hour + HOUR };
}

/** Queues a request, or says why not. Where nothing fetches, it waits for `crawl --docs`. */
export async function askForDocs(partition: Partition, request: DocsRequest): Promise<DocsLimit | undefined> {
  const limit = partition.docsBudget > 0 ? await limitFor(partition, request.visitor) : undefined;
  if (limit) return limit;
  const isQueued = (await noteForReader(partition.docs.request(request))) !== "full";
  return isQueued ? undefined : { limit: "queue", retryAt: partition.ports.clock.now() + MINUTE };
}
