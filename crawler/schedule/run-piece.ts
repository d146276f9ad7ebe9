import type { Address, Name } from "../../registry/domain/address.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import type { PackageOutcome } from "../crawl-package.ts";
import { discover } from "../discover.ts";
import { reportOutcome } from "../report.ts";
import { hasStopped, type Run, startRun } from "../run.ts";
import { auditIfDue } from "./background-audit.ts";
import { Consumer } from "./consumer.ts";
import type { LongVisits } from "./long-visits.ts";
import { LEASE_TIME, type Scheduler, type Work } from "./scheduler.ts";
import { sweepBatch } from "./sweep-batch.ts";
import { type Batch, batchesOf, type SweepFilter } from "./sweep-plan.ts";
import { addTo, countOutcome, countRun, emptyTally, type Tally } from "./tally.ts";

export interface PieceOptions extends SweepFilter {
  signal: AbortSignal;
  concurrency?: number;
  /** The sweep waits for the next hour once this share of the quota is used. Default: all of it. */
  quotaShare?: number;
  /** Bytes a day, for the background audit. */
  auditBudget?: number;
  /** The runner does one piece, and another goes on with what the signal cuts short. */
  isResumed?: boolean;
  /** From the start of one sweep to when the next is due. The sweep does not wait longer for a long visit. */
  interval?: number;
  /** Where long visits go on, in a process that outlives the sweep. */
  longVisits?: LongVisits;
  /** Has these pieces run, here or elsewhere. */
  send(ids: readonly number[]): Promise<void>;
  onProgress?: Progress;
}

/** Runs pieces of the open sweep. Each kind of work returns what another consumer should go on with. */
export class PieceRunner {
  readonly consumer: Consumer;
  readonly progress = { done: 0, total: 0 };

  /** Its waits for a rate limit show in the registry's health while they last. */
  static async start(scheduler: Scheduler, options: PieceOptions): Promise<PieceRunner> {
    const { crawlStore, clock } = scheduler.ports;
    const onLimit = (problem: string | undefined): Promise<unknown> =>
      problem === undefined
        ? crawlStore.clearProblem("rate-limit")
        : crawlStore.reportProblem({ task: "rate-limit", cause: "rate-limited", problem, since: clock.now() });
    const run = await startRun(scheduler, options.signal, { quotaShare: options.quotaShare, onLimit });
    return new PieceRunner(scheduler, run, options);
  }

  constructor(
    private readonly scheduler: Scheduler,
    readonly run: Run,
    private readonly options: PieceOptions,
  ) {
    this.consumer = new Consumer(run, options.concurrency);
  }

  /** Does nothing if the piece is done or under way. */
  async runPiece(id: number): Promise<void> {
    const { ledger, ports } = this.scheduler;
    const piece = await ledger.claim(id, ports.clock.now(), ports.clock.now() + LEASE_TIME);
    if (!piece) return;
    const { work, tally, claims } = piece;
    const left = await (claims > 1 ? this.#split(work, tally) : this.#runWork(work, tally)).catch((error: unknown) => {
      tally.failed++;
      return void ports.log.error(`A piece of the sweep failed: ${messageOf(error)}`);
    });
    // A run that several pieces share is counted when the sweep is closed.
    if (this.options.isResumed) countRun(tally, this.run, left !== undefined);
    await ledger.release(id, tally, left);
    if (left) await this.options.send([id]);
  }

  async #runWork(work: Work, tally: Tally): Promise<Work | undefined> {
    if (work.work === "batch") return this.#runBatch(work.batch, tally);
    if (work.work === "discover") return this.#runDiscovery(work.namespaces, tally);
    const { auditBudget, signal } = this.options;
    const spent = auditBudget && (await auditIfDue(this.scheduler, auditBudget, work.allowance, signal));
    if (spent) addTo(tally, spent);
    return undefined;
  }

  /** Without progress, as while a quota is spent, or once the next sweep is due, the rest waits for that sweep. */
  #goesOn(hasProgress: boolean, { startedAt }: Tally): boolean {
    const { isResumed = false, interval = Infinity } = this.options;
    return hasProgress && this.run.signal.aborted && isResumed && this.run.ports.clock.now() < startedAt + interval;
  }

  async #runBatch(batch: Batch, tally: Tally): Promise<Work | undefined> {
    const { run } = this;
    const unfinished = new Map(batch.packages.map((planned) => [planned.address, planned]));
    let hasProgress = false;

    const onDone = (address: Address, outcome?: PackageOutcome): void => {
      const isCutShort = outcome?.isInterrupted;
      if (outcome) {
        const counted = isCutShort ? { ...outcome, error: undefined } : outcome;
        reportOutcome(run.ports.log, counted);
        countOutcome(tally, counted);
      }
      hasProgress ||= !isCutShort || !!outcome?.changes.length;
      if (isCutShort) return;
      unfinished.delete(address);
      this.options.onProgress?.(++this.progress.done, this.progress.total);
    };

    await sweepBatch(this.consumer, batch, tally, onDone, this.options.longVisits).catch((error: unknown) => {
      if (run.signal.aborted) return;
      tally.failed++;
      run.ports.log.error(messageOf(error));
    });
    const packages = [...unfinished.values()];
    const goesOn = packages.length > 0 && this.#goesOn(hasProgress, tally);
    tally.packages += batch.packages.length - (goesOn ? packages.length : 0);
    if (goesOn) return { work: "batch", batch: { ...batch, packages } };
    tally.skipped += packages.length;
    return undefined;
  }

  async #runDiscovery(namespaces: readonly Name[], tally: Tally): Promise<Work | undefined> {
    const { sessions } = this.run;
    const left = [...namespaces];
    const found: Address[] = [];
    await this.consumer.process(async () => {
      for (const namespace of namespaces) {
        await discover(this.run, namespace, this.options, found).catch((error: unknown) => {
          // An outage is told once, for the sweep as a whole.
          if (sessions.some(({ outage, signal }) => error === outage || (signal.aborted && error === signal.reason)))
            return;
          if (hasStopped(this.run)) return;
          tally.failed++;
          this.run.ports.log.error(`${namespace}: ${messageOf(error)}`);
        });
        if (hasStopped(this.run)) break;
        left.shift();
      }
      return [];
    });
    // The sweep was planned without them.
    this.progress.total += found.length;
    const batches = batchesOf(found.map((address) => ({ address, rotate: false })));
    const works = batches.map((batch): Work => ({ work: "batch", batch }));
    await this.#add(works, tally);
    const hasProgress = found.length > 0 || left.length < namespaces.length;
    return left.length > 0 && this.#goesOn(hasProgress, tally) ? { work: "discover", namespaces: left } : undefined;
  }

  /** Work that killed its consumer is tried again a package at a time, so that only the package that caused it is skipped. */
  async #split(work: Work, tally: Tally): Promise<undefined> {
    const parts: Work[] =
      work.work === "batch"
        ? work.batch.packages.map((planned) => ({ ...work, batch: { ...work.batch, packages: [planned] } }))
        : work.work === "discover"
          ? work.namespaces.map((namespace) => ({ ...work, namespaces: [namespace] }))
          : [];
    if (parts.length > 1) return void (await this.#add(parts, tally));
    tally.failed++;
    if (work.work === "batch") tally.packages++;
    this.run.ports.log.error("A piece of the sweep ended its invocation, and waits for the next sweep.", { work });
  }

  async #add(works: readonly Work[], { startedAt }: Tally): Promise<void> {
    if (works.length === 0) return;
    const { ledger, ports } = this.scheduler;
    await ledger.add(works, emptyTally(startedAt));
    // Added pieces are overdue from time zero, and no others are.
    await this.options.send(await ledger.takeOverdue(0, ports.clock.now() + LEASE_TIME));
  }
}
