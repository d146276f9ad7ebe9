import { chunk } from "es-toolkit";
import type { Address } from "../../registry/domain/address.ts";
import type { CrawlRecord } from "../../registry/ports/crawl-store.ts";
import { crawlPackage, emptyOutcome, noteFailure, type PackageOutcome } from "../crawl-package.ts";
import { logPackageHealth } from "../lasting-failure.ts";
import type { Consumer } from "./consumer.ts";
import type { LongVisits } from "./long-visits.ts";
import { recordIfUpToDate } from "./matches-probe.ts";
import { probeSubjects } from "./probe-subjects.ts";
import { probeWithGit } from "./probe-with-git.ts";
import type { Batch } from "./sweep-plan.ts";
import { inputsOf, type Subject, subjectsOf } from "./sweep-subject.ts";
import type { Tally } from "./tally.ts";

/** A first sweep writes an id into every file, and would otherwise wait for the disk one file at a time. */
const COMPARED_AT_ONCE = 5;

/**
 * Probes a batch of packages, and visits those that have changed or are due. `onDone` is called for each package that
 * was reached, with an outcome if it was visited and not left to `longVisits`.
 */
export async function sweepBatch(
  consumer: Consumer,
  { kind, packages }: Batch,
  tally: Tally,
  onDone: (address: Address, outcome?: PackageOutcome) => void,
  longVisits?: LongVisits,
): Promise<void> {
  const { run } = consumer;
  const { crawlStore, clock } = run.ports;
  const unchanged: string[] = [];
  const upToDate: CrawlRecord[] = [];
  const isStopped = ({ origin }: Subject): boolean => (origin?.session ?? run).signal.aborted;

  async function save(): Promise<void> {
    await crawlStore.put(upToDate.splice(0));
    await crawlStore.markChecked(unchanged.splice(0), clock.now());
  }

  /** Returns whether the package is done without a visit. */
  async function skip(subject: Subject): Promise<boolean> {
    const { address, record, stamp, rotate, probe } = subject;
    if (!probe || rotate || (record.retryAt ?? Infinity) <= clock.now()) return false;
    const inputs = inputsOf(run, subject);
    const hasNewInputs = inputs && record.fingerprint?.startsWith(inputs) === false;
    if (inputs && record.fingerprint === `${inputs} ${stamp}`) unchanged.push(record.address);
    else if (probe === "missing" || probe.isDisplaced || record.problem || hasNewInputs) return false;
    else {
      const checked = await recordIfUpToDate(run, subject, probe, inputs).catch(() => undefined);
      if (!checked) return false;
      upToDate.push(checked);
    }
    onDone(address);
    return true;
  }

  async function visit(subject: Subject): Promise<PackageOutcome | undefined> {
    const { address, record, origin } = subject;
    if (origin && !subject.probe && !isStopped(subject)) {
      try {
        subject.probe = await probeWithGit(run, kind, origin);
      } catch (error) {
        if (noteFailure(run, origin.session, record, error)) return undefined;
        await logPackageHealth(run.ports, record, false);
        await crawlStore.put([record]);
        return { ...emptyOutcome(address), error };
      }
      if (await skip(subject)) return undefined;
    }
    if (isStopped(subject)) return undefined;
    return crawlPackage(run, address, { probe: subject.probe, inputs: inputsOf(run, subject) });
  }

  async function visitAndReport(subject: Subject): Promise<void> {
    const visiting = visit(subject).then((outcome) => {
      // An outage is logged once, for the whole sweep.
      const metOutage = run.sessions.some(({ outage }) => outage && outage === outcome?.error);
      return outcome && metOutage ? { ...outcome, isInterrupted: true } : outcome;
    });
    if (await longVisits?.adoptIfLong(subject.address, visiting)) return onDone(subject.address);
    const outcome = await visiting;
    if (outcome) onDone(subject.address, outcome);
  }

  await consumer.process(async () => {
    const subjects = await subjectsOf(run, packages);
    await probeSubjects(run, kind, subjects, tally);
    const left: Subject[] = [];
    for (const group of chunk(subjects, COMPARED_AT_ONCE)) {
      const areDone = await Promise.all(group.map((subject) => isStopped(subject) || skip(subject)));
      left.push(...group.filter((_, at) => !areDone[at]));
    }
    await save();
    return left.map((subject) => () => visitAndReport(subject));
  });
  await save();
}
