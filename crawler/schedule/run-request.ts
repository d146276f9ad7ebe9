import { SECOND } from "../../registry/domain/time.ts";
import type { CrawlRequest, CrawlStore } from "../../registry/ports/crawl-store.ts";
import { LEASE_TIME, type QueuedCrawler } from "./jobs.ts";
import { type LastLooks, serveRequest } from "./serve-requests.ts";

/** Every look is a message, and messages are paid for. */
const LEAST_PAUSE = 5 * SECOND;
const MOST_QUEUED = 5000;

async function requestFor(store: CrawlStore, address: string): Promise<CrawlRequest | undefined> {
  const queued = await store.dueRequests(Number.MAX_SAFE_INTEGER, MOST_QUEUED);
  return queued.find((request) => request.address === address);
}

/** A store that also sends a message for each request, so that a webhook is acted on at once. */
export function announcingRequests(store: CrawlStore, send: QueuedCrawler["send"]): CrawlStore {
  return {
    ...store,
    async request(request) {
      await store.request(request);
      await send([{ job: "request", address: request.address }], SECOND);
    },
  };
}

/** Serves a package's request if it is due. Of several messages about one package, only one is followed up. */
export async function runRequest(crawler: QueuedCrawler, address: string, lastLooks: LastLooks): Promise<void> {
  const { crawlStore, clock } = crawler.ports;
  const lease = `request ${address}`;
  if (!(await crawler.ledger.lease(lease, clock.now(), clock.now() + LEASE_TIME))) return;
  try {
    const request = await requestFor(crawlStore, address);
    if (!request || request.dueAt > clock.now()) return;
    await serveRequest(crawler, request, lastLooks, crawler.signal);
  } finally {
    await crawler.ledger.endLease(lease);
  }
  // Read after the lease has ended: the message of a request that came meanwhile was dropped.
  const next = await requestFor(crawlStore, address);
  if (!next) return;
  if (crawler.signal.aborted && clock.now() > (next.awaitUntil ?? 0)) return crawlStore.settle(next);
  const wait = next.dueAt - clock.now();
  await crawler.send([{ job: "request", address }], wait > SECOND ? Math.max(wait, LEAST_PAUSE) : SECOND);
}
