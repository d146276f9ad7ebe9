import { chunk } from "es-toolkit";
import { formatAddress } from "../../registry/domain/address.ts";
import type { RepositoryName } from "../../registry/domain/repository.ts";
import { DAY, MINUTE } from "../../registry/domain/time.ts";
import type { ProbeLimit } from "../../registry/ports/crawl-store.ts";
import type { Run } from "../run.ts";
import type { PackageKind, ProbeResult } from "../sources/model.ts";
import type { Prober } from "../sources/source.ts";
import type { Subject } from "./sweep-subject.ts";

/** A query that times out costs extra points, so it is tried again after ever longer pauses. */
const PAUSE = { first: 15 * MINUTE, longest: 7 * DAY };

/** How many repositories may share a query with this one. When a limit ends, the next size up is tried. */
function querySizeOf(limit: ProbeLimit | undefined, now: number): number {
  if (!limit) return Infinity;
  return now < limit.until ? limit.size : Math.max(1, 2 * limit.size);
}

function limitAfterTimeout(earlier: ProbeLimit | undefined, size: number, now: number): ProbeLimit {
  const timeouts = (earlier?.timeouts ?? 0) + 1;
  return { size, timeouts, until: now + Math.min(PAUSE.first * 2 ** (timeouts - 1), PAUSE.longest) };
}

async function saveLimits({ ports }: Run, limits: ReadonlyMap<Subject, ProbeLimit | undefined>): Promise<void> {
  // Read again: a webhook may have brought a visit while the queries ran.
  const records = await ports.crawlStore.get([...limits.keys()].map(({ address }) => formatAddress(address)));
  for (const [subject, probeLimit] of limits) {
    const address = formatAddress(subject.address);
    subject.record = { ...records.get(address), address, probeLimit };
  }
  await ports.crawlStore.put([...limits.keys()].flatMap(({ record }) => record ?? []));
}

/** Probes a batch in as few queries as earlier timeouts allow, and remembers new ones in the subjects' records. */
export async function probeSubjects(
  run: Run,
  prober: Prober,
  kind: PackageKind,
  subjects: readonly Subject[],
): Promise<Map<Subject, ProbeResult>> {
  const now = run.ports.clock.now();
  const bySize = new Map<number, RepositoryName[]>();
  const subjectOf = new Map<RepositoryName, Subject>();
  for (const subject of subjects) {
    const size = querySizeOf(subject.record?.probeLimit, now);
    const name = subject.origin?.name;
    if (!name) continue;
    subjectOf.set(name, subject);
    if (size > 0) bySize.set(size, [...(bySize.get(size) ?? []), name]);
  }

  const probes = new Map<Subject, ProbeResult>();
  const limits = new Map<Subject, ProbeLimit | undefined>();
  function onTooHeavy(names: readonly RepositoryName[], size: number): void {
    for (const subject of names.flatMap((name) => subjectOf.get(name) ?? []))
      limits.set(subject, limitAfterTimeout(subject.record?.probeLimit, size, now));
  }
  try {
    for (const names of [...bySize].flatMap(([size, all]) => chunk(all, Math.min(size, all.length)))) {
      const results = await prober.probe(kind, names, onTooHeavy);
      for (const [at, subject] of names.flatMap((name) => subjectOf.get(name) ?? []).entries()) {
        probes.set(subject, results[at]);
        const hasEnded = (subject.record?.probeLimit?.until ?? Infinity) <= now;
        if (hasEnded && results[at] && !limits.has(subject)) limits.set(subject, undefined);
      }
    }
  } finally {
    await saveLimits(run, limits);
  }
  return probes;
}
