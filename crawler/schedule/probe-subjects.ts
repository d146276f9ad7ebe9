import { chunk } from "es-toolkit";
import { groupBy } from "../../registry/domain/lists.ts";
import { DAY } from "../../registry/domain/time.ts";
import type { ProbeLimit } from "../../registry/ports/crawl-store.ts";
import { backOff } from "../back-off.ts";
import type { Origin } from "../locate.ts";
import type { Run } from "../run.ts";
import type { PackageKind } from "../sources/model.ts";
import type { OnTooHeavy, Prober } from "../sources/source.ts";
import type { Subject } from "./sweep-subject.ts";
import { addTo, type Tally } from "./tally.ts";

/** How many repositories may share a query with this one. When a limit ends, the next size up is tried. */
function querySizeOf(limit: ProbeLimit | undefined, now: number): number {
  if (!limit) return Infinity;
  return now < limit.until ? limit.size : Math.max(1, 2 * limit.size);
}

/** A query that times out costs extra points, so it is tried again after ever longer pauses. */
function limitAfterTimeout(earlier: ProbeLimit | undefined, size: number, now: number): ProbeLimit {
  const timeouts = (earlier?.timeouts ?? 0) + 1;
  return { size, timeouts, until: now + backOff(timeouts, 7 * DAY) };
}

async function saveLimits({ ports }: Run, limits: ReadonlyMap<Subject, ProbeLimit | undefined>): Promise<void> {
  // Read again: a webhook may have brought a visit while the queries ran.
  const records = await ports.crawlStore.get([...limits.keys()].map(({ record }) => record.address));
  for (const [subject, probeLimit] of limits) {
    const { address } = subject.record;
    subject.record = { ...records.get(address), address, probeLimit };
  }
  await ports.crawlStore.put([...limits.keys()].map(({ record }) => record));
}

type Crawled = Subject & { origin: Origin };

/** Probes in as few queries as earlier timeouts allow, and remembers new ones in the subjects' records. */
async function askProber(run: Run, prober: Prober, kind: PackageKind, subjects: readonly Crawled[]): Promise<void> {
  const now = run.ports.clock.now();
  const bySize = groupBy(subjects, ({ record }) => querySizeOf(record.probeLimit, now));
  const groups = [...bySize].flatMap(([size, all]) => (size > 0 ? chunk(all, Math.min(size, all.length)) : []));
  const limits = new Map<Subject, ProbeLimit | undefined>();
  const onTooHeavy: OnTooHeavy = (names, size) => {
    for (const subject of subjects.filter(({ origin }) => names.includes(origin.name)))
      limits.set(subject, limitAfterTimeout(subject.record.probeLimit, size, now));
  };
  try {
    for (const group of groups) {
      const names = group.map(({ origin }) => origin.name);
      const results = await prober.probe(kind, names, onTooHeavy);
      for (const [at, subject] of group.entries()) {
        subject.probe = results[at];
        const hasEnded = (subject.record.probeLimit?.until ?? Infinity) <= now;
        if (hasEnded && subject.probe && !limits.has(subject)) limits.set(subject, undefined);
      }
    }
  } finally {
    await saveLimits(run, limits);
  }
}

/** Has each source's prober fill in its subjects' `probe`, and counts those that it gave no answer for. */
export async function probeSubjects(run: Run, kind: PackageKind, subjects: Subject[], tally: Tally): Promise<void> {
  for (const session of run.sessions) {
    const { prober } = session.client;
    // A prober shows only the newest tags, which in a monorepo may all be other modules'.
    const own = subjects.filter(
      (subject): subject is Crawled => subject.origin?.session === session && !subject.origin.isInMonorepo,
    );
    if (!prober || own.length === 0) continue;
    try {
      await askProber(run, prober, kind, own);
      addTo(tally, { fallbacks: own.filter(({ probe }) => !probe).length });
    } catch (error) {
      session.noteError(error);
      if (!session.signal.aborted) throw error;
    }
  }
}
