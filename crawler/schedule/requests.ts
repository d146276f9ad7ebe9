import { type Address, addressOf } from "../../registry/domain/address.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { MINUTE, SECOND } from "../../registry/domain/time.ts";
import { canonicalVersion } from "../../registry/domain/version.ts";
import type { CrawlRequest, CrawlStore } from "../../registry/ports/crawl-store.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { crawlPackage } from "../crawl-package.ts";
import { discover } from "../discover.ts";
import { originOf } from "../locate.ts";
import { reportOutcome } from "../report.ts";
import { type Crawler, digestOf, isBanned, type Run, startRun } from "../run.ts";
import { LEASE_TIME, type Scheduler } from "./scheduler.ts";

/** With a token, a check that finds nothing new is a 304 and costs no quota. */
const CHECK_AGAIN = { often: 2 * SECOND, seldom: 2 * MINUTE };
const AFTER_FAILURE = 10 * SECOND;
const MOST_QUEUED = 5000;

/** A digest of each awaited package's releases at its last visit. */
export type SeenReleases = Map<string, string>;

/** Returns how long to wait before checking again, or undefined when the request is done. */
async function visitFor(
  run: Run,
  address: Address,
  request: CrawlRequest,
  seen: SeenReleases,
): Promise<number | undefined> {
  const { tree, log } = run.ports;
  if (!(await readPackage(tree, address))) await discover(run, address.namespace);
  const file = await readPackage(tree, address);
  const origin = file && originOf(run, address, file);
  if (!origin) return undefined;
  const { source, client } = origin.session;

  const awaited = address.kind === "provider" ? (request.tags ?? []).flatMap((tag) => canonicalVersion(tag) ?? []) : [];
  const pause = source.hasCredentials && !source.quota?.isScarce() ? CHECK_AGAIN.often : CHECK_AGAIN.seldom;
  const newest = awaited.length > 0 && (await client.releases?.list(origin.name, 1).catch(() => undefined));
  const digest = digestOf(run, [request.serial, newest]);
  if (newest && seen.get(request.address) === digest) return pause;

  const outcome = await crawlPackage(run, address);
  run.signal.throwIfAborted();
  reportOutcome(log, outcome);
  if (outcome.error !== undefined) return outcome.lost ? undefined : AFTER_FAILURE;
  seen.set(request.address, digest);
  const { versions = [] } = (await readPackage(tree, address)) ?? {};
  const listed = new Set(
    versions.filter(({ withdrawn }) => withdrawn?.by !== "crawler").map(({ version }) => canonicalVersion(version)),
  );
  return awaited.every((version) => listed.has(version) || isBanned(run, address, version)) ? undefined : pause;
}

/** Serves one queued request. It stays in the queue until it is done, so a restart loses nothing. */
export async function serveRequest(
  crawler: Crawler,
  request: CrawlRequest,
  seen: SeenReleases,
  signal: AbortSignal,
): Promise<void> {
  const { crawlStore, clock, log } = crawler.ports;
  const address = addressOf(request.address);
  let pause: number | undefined;
  try {
    pause = address && (await visitFor(await startRun(crawler, signal), address, request, seen));
  } catch (error) {
    if (signal.aborted) return;
    log.error(`${request.address}: ${messageOf(error)}`, { package: request.address });
    pause = AFTER_FAILURE;
  }
  const nextAt = pause === undefined ? Infinity : clock.now() + pause;
  const goesOn = nextAt < (request.awaitUntil ?? 0);
  if (!goesOn) seen.delete(request.address);
  await crawlStore.settle(request, goesOn ? nextAt : undefined);
}

export async function requestFor(store: CrawlStore, address: string): Promise<CrawlRequest | undefined> {
  const queued = await store.dueRequests(Number.MAX_SAFE_INTEGER, MOST_QUEUED);
  return queued.find((request) => request.address === address);
}

/** Serves a package's request under a lease. Returns false if none is due, or another consumer is serving it. */
export async function serveIfDue(
  scheduler: Scheduler,
  address: string,
  seen: SeenReleases,
  signal: AbortSignal,
): Promise<boolean> {
  const { ledger, ports } = scheduler;
  const lease = `request ${address}`;
  if (!(await ledger.lease(lease, ports.clock.now(), ports.clock.now() + LEASE_TIME))) return false;
  try {
    const request = await requestFor(ports.crawlStore, address);
    if (!request || request.dueAt > ports.clock.now()) return false;
    await serveRequest(scheduler, request, seen, signal);
    return true;
  } finally {
    await ledger.endLease(lease);
  }
}
