import type PQueue from "p-queue";
import { formatAddress } from "../../registry/domain/address.ts";
import { chunksOf } from "../../registry/domain/lists.ts";
import type { RepositoryName } from "../../registry/domain/repository.ts";
import type { CrawlRecord } from "../../registry/ports/crawl-store.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { applyEdits, crawlPackage, factsOf, type PackageOutcome, pinIdentity, visitFields } from "../crawl-package.ts";
import type { Run } from "../run.ts";
import { isFailure } from "../sources/github/errors.ts";
import type { ProbeResult } from "../sources/github/probe.ts";
import { Visit } from "../visit.ts";
import { presumeSettled } from "./presume-settled.ts";
import { probeSubjects } from "./probe-subjects.ts";
import type { Batch } from "./sweep-plan.ts";
import { circumstancesOf, fingerprintOf, type Subject, subjectOf } from "./sweep-subject.ts";

/** A first sweep writes an id into every file, and would otherwise wait for the disk one file at a time. */
const SETTLED_AT_ONCE = 5;

export interface BatchWork {
  /** Bounds how many repositories are read at once. */
  queue: PQueue;
  /** Called once for each package that was dealt with. It has an outcome if it was visited. */
  onDone(outcome?: PackageOutcome): void;
  /** Called when the batch has been probed and only its visits remain, with how many GraphQL did not answer for. */
  onProbed(fallbacks: number): void;
}

/** Without a token, git's list of tags stands in for a probe. */
async function probeWithGit(run: Run, name: RepositoryName): Promise<ProbeResult> {
  const tags = await run.github.gitTags(name).catch((error: unknown) => {
    if (!isFailure(error, "refused", "flaky")) throw error;
    return "denied" as const;
  });
  if (!Array.isArray(tags)) return undefined;
  return { tagCount: tags.length, tags, newestReleases: [], signal: JSON.stringify(tags) };
}

/** The record to store if the package needs no visit although nothing is remembered about its file. */
async function settleUnseen(
  run: Run,
  subject: Subject,
  probe: ProbeResult,
  circumstances: string,
): Promise<CrawlRecord | undefined> {
  const { address, record } = subject;
  const file = await readPackage(run.ports.tree, address);
  if (!file || !probe || probe === "missing") return undefined;
  const isMakeshift = !probe.repository && run.github.hasCredentials;
  // Copies are made at a visit, which only an outage of GraphQL may put off.
  if (run.options.keepArchives && !isMakeshift) return undefined;
  const visit = new Visit(run, address, file, { ...record?.memory }, {});
  if (!presumeSettled(visit, record, probe, subject.keys !== "")) return undefined;
  const checkedAt = run.ports.clock.now();
  if (isMakeshift) return { ...record, address: formatAddress(address), checkedAt };
  if (probe.repository) pinIdentity(visit, probe.repository);
  await applyEdits(visit);
  const fingerprint = await fingerprintOf(run, address, circumstances);
  return {
    ...record,
    address: formatAddress(address),
    ...(probe.repository && factsOf(probe.repository)),
    checkedAt,
    fingerprint,
    memory: visit.memory,
  };
}

/** Probes a batch of packages, and visits those that have changed or are due. */
export async function sweepBatch(run: Run, { kind, packages }: Batch, work: BatchWork): Promise<void> {
  const { crawlStore, clock } = run.ports;
  const records = await crawlStore.get(packages.map(({ address }) => formatAddress(address)));
  const subjects: Subject[] = [];
  for (const planned of packages)
    subjects.push(await subjectOf(run, planned, records.get(formatAddress(planned.address))));
  const probes = run.github.hasCredentials ? await probeSubjects(run, kind, subjects) : undefined;

  const unchanged: string[] = [];
  const settled: CrawlRecord[] = [];
  /** Git standing in for GraphQL sees less, so what it shows is neither remembered nor compared with what is. */
  const isMakeshift = (probe: ProbeResult): boolean =>
    probes !== undefined && probe !== "missing" && !probe?.repository;

  /** Returns whether the package was dealt with. */
  async function skip(subject: Subject, probe: ProbeResult): Promise<boolean> {
    const { record, stamp, rotate, address } = subject;
    if (!probe || rotate || (record?.retryAt ?? Infinity) <= clock.now()) return false;
    const circumstances = circumstancesOf(run, subject, probe);
    const remembered = isMakeshift(probe) ? undefined : record?.fingerprint;
    if (remembered === `${circumstances} ${stamp}`) unchanged.push(formatAddress(address));
    else if (record?.problem || !(remembered ?? circumstances).startsWith(circumstances)) return false;
    else {
      const presumed = await settleUnseen(run, subject, probe, circumstances).catch(() => undefined);
      if (!presumed) return false;
      settled.push(presumed);
    }
    work.onDone();
    return true;
  }

  async function visit(subject: Subject, probe: ProbeResult): Promise<void> {
    const { address } = subject;
    const fingerprint =
      probe && !isMakeshift(probe)
        ? () => fingerprintOf(run, address, circumstancesOf(run, subject, probe))
        : undefined;
    work.onDone(await crawlPackage(run, address, { probe, fingerprint }));
  }

  async function askGit(subject: Subject, name: RepositoryName): Promise<void> {
    let probe: ProbeResult;
    try {
      probe = await probeWithGit(run, name);
    } catch (error) {
      if (run.signal.aborted) return;
      const { address, record } = subject;
      const failure = { ...visitFields(record, error, clock.now()), retryAt: clock.now() };
      await crawlStore.put([{ ...record, address: formatAddress(address), ...failure }]);
      return work.onDone({ address, changes: [], drift: [], lost: false, foreign: 0, error });
    }
    if (!(await skip(subject, probe))) await visit(subject, probe);
  }

  const tasks: (() => Promise<void>)[] = [];
  async function taskFor(subject: Subject): Promise<(typeof tasks)[number] | undefined> {
    const { name } = subject;
    const probe = probes?.get(subject);
    if (name && !probe) return () => askGit(subject, name);
    return run.signal.aborted || (await skip(subject, probe)) ? undefined : () => visit(subject, probe);
  }
  for (const group of chunksOf(subjects, SETTLED_AT_ONCE)) {
    for (const task of await Promise.all(group.map(taskFor))) if (task) tasks.push(task);
  }
  const save = async (): Promise<void> => {
    await crawlStore.put(settled.splice(0));
    await crawlStore.markChecked(unchanged.splice(0), clock.now());
  };
  await save();
  const visits = tasks.map((task) => work.queue.add(async () => (run.signal.aborted ? undefined : task())));
  work.onProbed(probes ? subjects.filter((subject) => subject.name && !probes.get(subject)).length : 0);
  await Promise.all(visits);
  await save();
}
