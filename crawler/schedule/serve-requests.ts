import { type Address, addressOf } from "../../registry/domain/address.ts";
import { bannedVersions } from "../../registry/domain/blacklist.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { MINUTE, SECOND } from "../../registry/domain/time.ts";
import { canonicalVersion } from "../../registry/domain/version.ts";
import type { CrawlRequest } from "../../registry/ports/crawl-store.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { crawlPackage } from "../crawl-package.ts";
import { discover } from "../discover.ts";
import { repositoryNameFor } from "../locate.ts";
import { digestOf } from "../providers/provider-visit.ts";
import { reportOutcome } from "../report.ts";
import { type Crawler, type Run, startRun } from "../run.ts";

/** With a token, a look that finds nothing new is a 304 and costs no quota. */
const LOOK_AGAIN = { often: 2 * SECOND, seldom: 2 * MINUTE };
const AFTER_FAILURE = 10 * SECOND;
/** Download counts change a list of releases, so looks are not always free. They slow down below this much quota. */
const SCARCE_QUOTA = 0.1;

/** What each awaited package's releases looked like at its last visit. */
export type LastLooks = Map<string, string>;

/** Returns how long to wait before looking again, or undefined when the request is fulfilled. */
async function fulfil(
  run: Run,
  address: Address,
  request: CrawlRequest,
  lastLooks: LastLooks,
): Promise<number | undefined> {
  const { tree, log } = run.ports;
  if (!(await readPackage(tree, address))) await discover(run, address.namespace);
  const file = await readPackage(tree, address);
  if (!file || file.published) return undefined;

  const awaited = address.kind === "provider" ? (request.tags ?? []).flatMap((tag) => canonicalVersion(tag) ?? []) : [];
  const { remaining = 1, limit = 1 } = run.github.quota.state.core ?? {};
  const pause = run.github.hasCredentials && remaining > SCARCE_QUOTA * limit ? LOOK_AGAIN.often : LOOK_AGAIN.seldom;
  const name = repositoryNameFor(run, address, file);
  const newest = awaited.length > 0 && (await run.github.rest.releases(name, 1).catch(() => undefined));
  const look = digestOf(run, [request.serial, newest]);
  if (newest && lastLooks.get(request.address) === look) return pause;

  const outcome = await crawlPackage(run, address);
  run.signal.throwIfAborted();
  reportOutcome(log, outcome);
  if (outcome.error !== undefined) return outcome.lost ? undefined : AFTER_FAILURE;
  lastLooks.set(request.address, look);
  const { versions = [] } = (await readPackage(tree, address)) ?? {};
  const settled = new Set(
    versions.filter(({ withdrawn }) => withdrawn?.by !== "crawler").map(({ version }) => canonicalVersion(version)),
  );
  const banned = bannedVersions(run.settings.blacklist, address) ?? {};
  return awaited.every((version) => settled.has(version) || version in banned) ? undefined : pause;
}

/** Serves one queued request. It stays in the queue until it is done, so a restart loses nothing. */
export async function serveRequest(
  crawler: Crawler,
  request: CrawlRequest,
  lastLooks: LastLooks,
  signal: AbortSignal,
): Promise<void> {
  const { crawlStore, clock, log } = crawler.ports;
  const address = addressOf(request.address);
  let pause: number | undefined;
  try {
    pause = address && (await fulfil(await startRun(crawler, signal), address, request, lastLooks));
  } catch (error) {
    if (signal.aborted) return;
    log.error(`${request.address}: ${messageOf(error)}`, { package: request.address });
    pause = AFTER_FAILURE;
  }
  const nextAt = pause === undefined ? Infinity : clock.now() + pause;
  const goesOn = nextAt < (request.awaitUntil ?? 0);
  if (!goesOn) lastLooks.delete(request.address);
  await crawlStore.settle(request, goesOn ? nextAt : undefined);
}
