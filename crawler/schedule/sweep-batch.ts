import { chunk } from "es-toolkit";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import type { CrawlRecord } from "../../registry/ports/crawl-store.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { applyEdits, crawlPackage, factsOf, type PackageOutcome, pinIdentity, visitFields } from "../crawl-package.ts";
import type { Origin } from "../locate.ts";
import type { Run } from "../run.ts";
import { isFailure } from "../sources/errors.ts";
import type { PackageKind, Probe, ProbeResult } from "../sources/model.ts";
import { Visit } from "../visit.ts";
import type { Consumer } from "./consumer.ts";
import { matchesProbe } from "./matches-probe.ts";
import { probeSubjects } from "./probe-subjects.ts";
import type { Batch } from "./sweep-plan.ts";
import { fingerprintOf, inputsDigest, type Subject, subjectOf } from "./sweep-subject.ts";
import type { Tally } from "./tally.ts";

/** A first sweep writes an id into every file, and would otherwise wait for the disk one file at a time. */
const COMPARED_AT_ONCE = 5;

/** Without a prober, or when it gives no answer, git's list of tags serves as the probe. */
async function probeWithGit({ session, name }: Origin): Promise<ProbeResult> {
  const tags = await session.client.git.tags(name).catch((error: unknown) => {
    if (!isFailure(error, "refused", "flaky")) throw error;
  });
  if (!Array.isArray(tags)) return undefined;
  return { tagCount: tags.length, tags, newestReleases: [], state: JSON.stringify(tags) };
}

/** Git sees less than the prober that it replaces, so what it shows is neither remembered nor compared with what is. */
function isFallback({ origin }: Subject, probe: NonNullable<ProbeResult>): boolean {
  return origin?.session.client.prober !== undefined && probe !== "missing" && !probe.repository;
}

/** The record to store if the package's file shows that it needs no visit, although no fingerprint does. */
async function recordIfUpToDate(
  run: Run,
  subject: Subject,
  probe: Probe,
  inputs: string,
): Promise<CrawlRecord | undefined> {
  const { address, record, origin } = subject;
  // Copies are made at a visit, which only an outage of the prober may put off.
  if (run.options.keepArchives && !isFallback(subject, probe)) return undefined;
  const file = await readPackage(run.ports.tree, address);
  if (!file || !origin) return undefined;
  const visit = new Visit(run, origin, address, file, record?.memory);
  if (!matchesProbe(visit, record, probe, subject.keys !== "")) return undefined;

  const checked = { ...record, address: formatAddress(address), checkedAt: run.ports.clock.now() };
  if (isFallback(subject, probe)) return checked;
  if (probe.repository) pinIdentity(visit, probe.repository);
  await applyEdits(visit);
  const fingerprint = await fingerprintOf(run, address, inputs);
  return { ...checked, ...(probe.repository && factsOf(probe.repository)), fingerprint, memory: visit.memory };
}

/** Asks each source that has a prober about its packages, and counts those that it gave no answer for. */
async function probeAll(
  run: Run,
  kind: PackageKind,
  subjects: readonly Subject[],
  tally: Tally,
): Promise<Map<Subject, ProbeResult>> {
  const probes = new Map<Subject, ProbeResult>();
  for (const session of run.sessions) {
    const { prober } = session.client;
    const own = subjects.filter(({ origin }) => origin?.session === session);
    if (!prober || own.length === 0) continue;
    try {
      for (const [subject, probe] of await probeSubjects(run, prober, kind, own)) probes.set(subject, probe);
      tally.fallbacks = (tally.fallbacks ?? 0) + own.filter((subject) => !probes.get(subject)).length;
    } catch (error) {
      session.noteError(error);
      if (!session.signal.aborted) throw error;
    }
  }
  return probes;
}

/**
 * Probes a batch of packages, and visits those that have changed or are due. `onDone` is called for each package that
 * was reached, with an outcome if it was visited.
 */
export async function sweepBatch(
  consumer: Consumer,
  { kind, packages }: Batch,
  tally: Tally,
  onDone: (address: Address, outcome?: PackageOutcome) => void,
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
  async function skip(subject: Subject, probe: ProbeResult): Promise<boolean> {
    const { record, stamp, rotate, address } = subject;
    if (!probe || rotate || (record?.retryAt ?? Infinity) <= clock.now()) return false;
    const inputs = inputsDigest(run, subject, probe);
    const remembered = isFallback(subject, probe) ? undefined : record?.fingerprint;
    if (remembered === `${inputs} ${stamp}`) unchanged.push(formatAddress(address));
    else if (probe === "missing" || record?.problem || !(remembered ?? inputs).startsWith(inputs)) return false;
    else {
      const checked = await recordIfUpToDate(run, subject, probe, inputs).catch(() => undefined);
      if (!checked) return false;
      upToDate.push(checked);
    }
    onDone(address);
    return true;
  }

  async function visit(subject: Subject, probe: ProbeResult): Promise<void> {
    const { address } = subject;
    const inputs = probe && !isFallback(subject, probe) ? inputsDigest(run, subject, probe) : undefined;
    const fingerprint = inputs === undefined ? undefined : () => fingerprintOf(run, address, inputs);
    if (!isStopped(subject)) onDone(address, await crawlPackage(run, address, { probe, fingerprint }));
  }

  async function askGit(subject: Subject, origin: Origin): Promise<void> {
    if (isStopped(subject)) return;
    const { address, record } = subject;
    let probe: ProbeResult;
    try {
      probe = await probeWithGit(origin);
    } catch (error) {
      if (isStopped(subject)) return;
      origin.session.noteError(error);
      const failure = { ...visitFields(record, error, clock.now()), retryAt: clock.now() };
      await crawlStore.put([{ ...record, address: formatAddress(address), ...failure }]);
      return onDone(address, { address, changes: [], drift: [], lost: false, foreign: 0, error });
    }
    if (!(await skip(subject, probe))) await visit(subject, probe);
  }

  async function tasksFor(subject: Subject, probe: ProbeResult): Promise<(() => Promise<void>)[]> {
    const { origin } = subject;
    if (isStopped(subject)) return [];
    if (origin && !probe) return [() => askGit(subject, origin)];
    return (await skip(subject, probe)) ? [] : [() => visit(subject, probe)];
  }

  await consumer.process(async () => {
    const records = await crawlStore.get(packages.map(({ address }) => formatAddress(address)));
    const subjects: Subject[] = [];
    for (const planned of packages)
      subjects.push(await subjectOf(run, planned, records.get(formatAddress(planned.address))));
    const probes = await probeAll(run, kind, subjects, tally);
    const tasks: (() => Promise<void>)[] = [];
    for (const group of chunk(subjects, COMPARED_AT_ONCE))
      tasks.push(...(await Promise.all(group.map((subject) => tasksFor(subject, probes.get(subject))))).flat());
    await save();
    return tasks;
  });
  await save();
}
