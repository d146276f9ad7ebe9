import { chunksOf } from "../../registry/domain/lists.ts";
import { DAY, HOUR, MINUTE } from "../../registry/domain/time.ts";
import { treeFileAt } from "../../registry/domain/tree-paths.ts";
import { listAll } from "../../registry/ports/tree.ts";
import { LEASE_TIME, type QueuedCrawler, type Work } from "./jobs.ts";
import { sweepPeriod } from "./poller.ts";
import { mergeNotes, recordSweep } from "./sweep-outcome.ts";
import { planSweep } from "./sweep-plan.ts";
import { emptyTally, summaryOf } from "./tally.ts";

const NAMESPACES_PER_PIECE = 100;
const REQUESTS_PER_TICK = 100;
/** A sweep that is all but due starts now, and not a whole tick later. */
const NEARLY_DUE = MINUTE;

export async function sendPieces(crawler: QueuedCrawler, ids: readonly number[]): Promise<void> {
  await crawler.send(ids.map((id) => ({ job: "piece", id })));
}

/** Sends again the pieces whose message was lost, or whose consumer died. */
export async function sendOverdue(crawler: QueuedCrawler, now: number): Promise<void> {
  await sendPieces(crawler, await crawler.ledger.takeOverdue(now, now + LEASE_TIME));
}

export async function closeIfDone({ ledger, ports }: QueuedCrawler): Promise<void> {
  const tallies = await ledger.close();
  if (!tallies) return;
  const summary = await recordSweep(
    ports,
    summaryOf(tallies, ports.clock.now()),
    mergeNotes(tallies.map(({ notes = {} }) => notes)),
  );
  ports.log.info("Sweep finished", { ...summary, quota: undefined });
}

async function planWork(crawler: QueuedCrawler, sinceLastSweep: number): Promise<Work[]> {
  const { ports, github, auditBudget } = crawler;
  const namespaces = (await listAll(ports.tree, "namespaces/")).flatMap(({ path }) => {
    const file = treeFileAt(path);
    return file?.kind === "namespace" ? [file.namespace] : [];
  });
  const batches = await planSweep(ports, {}, github.session().hasCredentials);
  const allowance = (auditBudget * Math.min(sinceLastSweep, HOUR)) / DAY;
  return [
    ...chunksOf(namespaces, NAMESPACES_PER_PIECE).map((chunk): Work => ({ work: "discover", namespaces: chunk })),
    ...batches.map((batch): Work => ({ work: "batch", batch })),
    ...(allowance > 0 && batches.length > 0 ? [{ work: "audit", allowance } as const] : []),
  ];
}

/** What a timer does: it revives whatever was dropped, and begins a sweep if none is open and the quota allows. */
export async function tick(crawler: QueuedCrawler, now: number): Promise<void> {
  const { ledger, ports } = crawler;
  const due = await ports.crawlStore.dueRequests(now, REQUESTS_PER_TICK);
  await crawler.send(due.map(({ address }) => ({ job: "request", address })));
  await ledger.forgetLeases(now);
  await closeIfDone(crawler);
  if (await ledger.isOpen()) return sendOverdue(crawler, now);

  if (crawler.interval === 0) return;
  const [last] = await ports.crawlStore.recentSweeps(1);
  if (last && now + NEARLY_DUE < last.startedAt + sweepPeriod(crawler.interval, last)) return;
  const works = await planWork(crawler, last ? now - last.startedAt : 0);
  const ids = await ledger.open(works, emptyTally(ports.clock.now()), now + LEASE_TIME);
  await sendPieces(crawler, ids ?? []);
}
