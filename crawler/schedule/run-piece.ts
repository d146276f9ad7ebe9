import PQueue from "p-queue";
import { type Address, formatAddress, type Name } from "../../registry/domain/address.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { addressAt } from "../../registry/domain/tree-paths.ts";
import type { Tree } from "../../registry/ports/tree.ts";
import { requestCrawl } from "../../registry/tree/request-crawl.ts";
import type { PackageOutcome } from "../crawl-package.ts";
import { discover } from "../discover.ts";
import { reportOutcome } from "../report.ts";
import { QUOTA_SHARE, type Run } from "../run.ts";
import { auditSome } from "./background-audit.ts";
import { LEASE_TIME, type QueuedCrawler, type Work } from "./jobs.ts";
import { sweepBatch } from "./sweep-batch.ts";
import { mergeNotes, noteEndOf, noteError, type SweepNotes, startSweepRun } from "./sweep-outcome.ts";
import type { Batch } from "./sweep-plan.ts";
import { countOutcome, countSpending, emptyTally, type Tally } from "./tally.ts";
import { closeIfDone, sendOverdue, sendPieces } from "./tick.ts";

/** Each visit holds a parsed file and a part of a download, and has up to two of a Worker's six connections. */
const VISITS_AT_ONCE = 2;

// Each kind of work returns what is left of it when the invocation's share ran out.

async function runBatch(run: Run, batch: Batch, tally: Tally, notes: SweepNotes): Promise<Work | undefined> {
  const { crawlStore, clock, log } = run.ports;
  const startedAt = clock.now();
  const finished = new Set<string>();
  let hasProgress = false;
  function onDone(outcome?: PackageOutcome): void {
    const isCutShort = outcome?.error !== undefined && run.signal.aborted;
    hasProgress ||= !isCutShort || outcome.changes.length > 0;
    if (!outcome) return;
    const reported = isCutShort ? { ...outcome, error: undefined } : outcome;
    reportOutcome(log, reported);
    countOutcome(tally, reported);
    noteError(notes, run, reported.error);
    if (!isCutShort) finished.add(formatAddress(outcome.address));
  }
  const queue = new PQueue({ concurrency: VISITS_AT_ONCE });
  function onProbed(fallbacks: number): void {
    tally.fallbacks = (tally.fallbacks ?? 0) + fallbacks;
  }
  await sweepBatch(run, batch, { queue, onDone, onProbed }).catch((error: unknown) => {
    if (run.signal.aborted) return;
    noteError(notes, run, error);
    tally.failed++;
    log.error(messageOf(error));
  });
  await queue.onIdle();

  const records = await crawlStore.get(batch.packages.map(({ address }) => formatAddress(address)));
  const isLeft = (key: string): boolean => !finished.has(key) && (records.get(key)?.checkedAt ?? 0) < startedAt;
  const packages = batch.packages.filter(({ address }) => isLeft(formatAddress(address)));
  // Without progress, as while GitHub's quota is spent, the rest waits for the next sweep.
  const goesOn = packages.length > 0 && run.signal.aborted && hasProgress;
  tally.packages += batch.packages.length - (goesOn ? packages.length : 0);
  if (goesOn) return { work: "batch", batch: { ...batch, packages } };
  tally.skipped += packages.length;
  return undefined;
}

async function runDiscovery(run: Run, namespaces: Name[], tally: Tally): Promise<Work | undefined> {
  const { ports } = run;
  let hasProgress = false;
  const tree: Tree = {
    ...ports.tree,
    async write(path, bytes, expectedStamp) {
      // Creating packages asks GitHub nothing, so nothing else would stop it.
      run.signal.throwIfAborted();
      const written = await ports.tree.write(path, bytes, expectedStamp);
      const address: Address | undefined = written ? addressAt(path) : undefined;
      // The sweep was planned without it.
      if (address) await requestCrawl(ports, address);
      hasProgress ||= written;
      return written;
    },
  };
  for (const [position, namespace] of namespaces.entries()) {
    try {
      run.signal.throwIfAborted();
      await discover({ ...run, ports: { ...ports, tree } }, namespace);
      hasProgress = true;
    } catch (error) {
      if (run.signal.aborted)
        return hasProgress ? { work: "discover", namespaces: namespaces.slice(position) } : undefined;
      tally.failed++;
      ports.log.error(`${namespace}: ${messageOf(error)}`);
    }
  }
  return undefined;
}

async function runAudit(crawler: QueuedCrawler, allowance: number, tally: Tally): Promise<undefined> {
  const now = crawler.ports.clock.now();
  if (!(await crawler.ledger.lease("audit", now, now + LEASE_TIME))) return;
  const { spent, pause } = await auditSome(crawler, crawler.auditBudget, allowance, crawler.signal);
  countSpending(tally, spent);
  await crawler.ledger.endLease("audit", now + pause);
}

async function runWork(crawler: QueuedCrawler, work: Work, tally: Tally): Promise<Work | undefined> {
  if (work.work === "audit") return runAudit(crawler, work.allowance, tally);
  const notes: SweepNotes = {};
  const run = await startSweepRun(crawler, crawler.signal, QUOTA_SHARE);
  const left = await (work.work === "batch"
    ? runBatch(run, work.batch, tally, notes)
    : runDiscovery(run, work.namespaces, tally));
  noteEndOf(notes, run);
  // Work that goes on in another invocation may yet succeed.
  tally.notes = mergeNotes([tally.notes ?? {}, left ? { answered: notes.answered } : notes]);
  countSpending(tally, run.github.spent);
  tally.quota = { ...run.github.quota.state };
  return left;
}

/** Work that killed its consumer is tried again a package at a time, so that only the culprit is given up. */
async function breakUp(crawler: QueuedCrawler, work: Work, tally: Tally): Promise<undefined> {
  const parts: Work[] =
    work.work === "batch"
      ? work.batch.packages.map((planned) => ({ ...work, batch: { ...work.batch, packages: [planned] } }))
      : work.work === "discover"
        ? work.namespaces.map((namespace) => ({ ...work, namespaces: [namespace] }))
        : [];
  if (parts.length > 1) {
    await crawler.ledger.add(parts, emptyTally(tally.startedAt));
    await sendOverdue(crawler, crawler.ports.clock.now());
    return;
  }
  tally.failed++;
  if (work.work === "batch") tally.packages++;
  crawler.ports.log.error("A piece of the sweep ended its invocation, and waits for the next sweep.", { work });
}

/** Does one piece of the open sweep, unless it is done or under way. Whoever finishes the last one ends the sweep. */
export async function runPiece(crawler: QueuedCrawler, id: number): Promise<void> {
  const { ledger, ports } = crawler;
  const now = ports.clock.now();
  const piece = await ledger.claim(id, now, now + LEASE_TIME);
  if (!piece) return;
  const { work, tally, claims } = piece;
  const left = await (claims > 1 ? breakUp : runWork)(crawler, work, tally).catch((error: unknown) => {
    tally.failed++;
    return void ports.log.error(`A piece of the sweep failed: ${messageOf(error)}`);
  });
  await ledger.release(id, tally, left);
  await (left ? sendPieces(crawler, [id]) : closeIfDone(crawler));
}
