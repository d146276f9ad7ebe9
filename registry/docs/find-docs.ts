import { isEqual } from "es-toolkit";
import { type Address, formatAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { keptHash } from "../domain/kept-files.ts";
import { isUploaded } from "../domain/package-entry.ts";
import type { PackageVersion } from "../domain/package-schema.ts";
import { HOUR, MINUTE, SECOND, sleep } from "../domain/time.ts";
import { distinctVersions } from "../domain/version.ts";
import { type DocsRecord, type DocsRequest, UNKNOWN_VISITOR } from "../ports/docs-store.ts";
import type { Partition } from "../ports/partition.ts";
import { attemptDocs, isDue, isUnderWay, problemOf, type StoredDocs, storedDocs } from "./attempt-docs.ts";
import { askForDocs, type DocsLimit } from "./docs-budget.ts";
import { keptSourceOf, NO_LONGER_STORED, storeKeptDocs } from "./kept-docs.ts";
import type { DocsManifest } from "./model.ts";

const READER_WAITS = MINUTE;
/** The pauses grow, since a Worker may make only so many queries. */
const LOOK_AGAIN = { first: 50, longest: SECOND / 2, factor: 1.25 };

export type MissingDocs =
  | { state: "failed"; problem: string; retryAt?: number }
  | ({ state: "limited" } & DocsLimit)
  /** They are being fetched. `outage` is why the last fetch failed, if its host could not be reached. */
  | { state: "waiting"; outage?: string }
  /** A mirrored version that has nothing to read them from. */
  | { state: "none"; reason: string }
  /** An `uploaded` provider came without any. `absent` ones are fetched only by `crawl --docs`. */
  | { state: "uploaded" | "absent" };

export type FoundDocs =
  /** `renewal` is set while they are of an earlier format, and says how reading them again is going. */
  { state: "stored"; manifest: DocsManifest; renewal?: MissingDocs } | (MissingDocs & { manifest?: undefined });

async function entryOf(partition: Partition, address: Address, version: string): Promise<PackageVersion | undefined> {
  const { index } = partition.catalog();
  if (address.kind === "provider") return (await index.release(address, version))?.record;
  return distinctVersions((await index.module(address))?.versions ?? []).get(version);
}

/** `missing` is why no current docs are stored. */
export function foundDocs(stored: StoredDocs | undefined, missing: MissingDocs): FoundDocs {
  if (!stored) return missing;
  return { state: "stored", manifest: stored.manifest, renewal: stored.isCurrent ? undefined : missing };
}

/** Why a record that is not due for another attempt has no current docs. */
export function outcomeOf(record: DocsRecord, now: number): MissingDocs {
  if (isUnderWay(record, now)) return { state: "waiting" };
  return { state: "failed", problem: problemOf(record), retryAt: record.retryAt };
}

/** Calls `find` until the docs are no longer being fetched, or the time is up. `mayBeOver` is a cheaper look. */
export async function whileFetching(
  find: () => Promise<FoundDocs>,
  milliseconds: number,
  mayBeOver = async (): Promise<boolean> => true,
): Promise<FoundDocs> {
  const end = performance.now() + milliseconds;
  for (let pause = LOOK_AGAIN.first; ; ) {
    const found = await find();
    if ((found.state === "stored" ? found.renewal : found)?.state !== "waiting" || performance.now() >= end)
      return found;
    do {
      await sleep(Math.min(pause, LOOK_AGAIN.longest, end - performance.now()));
      pause *= LOOK_AGAIN.factor;
    } while (performance.now() < end && !(await mayBeOver()));
  }
}

async function askFor(partition: Partition, request: DocsRequest): Promise<MissingDocs> {
  const limit = await askForDocs(partition, request);
  if (partition.docsBudget === 0) return { state: "absent" };
  return limit ? { state: "limited", ...limit } : { state: "waiting" };
}

function cameWithoutDocs({ hasNoSource }: DocsRecord, entry: PackageVersion | undefined): boolean {
  return Boolean(hasNoSource && entry && "targets" in entry && isUploaded(entry) && !entry.kept_docs);
}

/** The docs of a listed version. Kept files are read at once, since that asks no other host. The rest are queued. */
export async function findDocs(
  partition: Partition,
  address: Address,
  version: string,
  visitor = UNKNOWN_VISITOR,
): Promise<FoundDocs> {
  const { blobs, clock } = partition.ports;
  const key = { address: formatAddress(address), version };
  let record = await partition.docs.get(key);
  let stored = await storedDocs(blobs, record);
  // Only an uploaded provider's source can change, when docs are added to it.
  if (stored?.isCurrent && (address.kind === "module" || !record?.kept))
    return { state: "stored", manifest: stored.manifest };

  const entry = await entryOf(partition, address, version);
  const named = entry && keptSourceOf(entry);
  // A copy of the tree may name a file that this state never had. Only an upload has no other source.
  const kept = named && (isUploaded(entry) || (await blobs.sizeOf(keptHash(named))) !== undefined) ? named : undefined;
  let missing: MissingDocs | undefined;
  if (isDue(record, stored, kept, clock.now())) {
    if (entry && kept) {
      const read = async (signal: AbortSignal): Promise<string> => {
        const hash = await storeKeptDocs(blobs, address, entry, signal);
        if (hash === undefined) throw new RegistryError("not-found", NO_LONGER_STORED);
        return hash;
      };
      record = await attemptDocs(partition, { key, earlier: record, kept, milliseconds: READER_WAITS, read });
      stored = await storedDocs(blobs, record);
    } else missing = await askFor(partition, { ...key, visitor });
  }
  const last = record as DocsRecord;
  missing ??= cameWithoutDocs(last, entry) ? { state: "uploaded" } : outcomeOf(last, clock.now());
  if (missing.state === "waiting" && !kept) {
    const fetch = await partition.docs.lastFetch(clock.now() - HOUR);
    if (fetch?.isOutage) missing.outage = fetch.problem;
  }
  return foundDocs(stored, missing);
}

/** As `findDocs`, but waits while they are being fetched. */
export async function waitForDocs(
  partition: Partition,
  address: Address,
  version: string,
  milliseconds: number,
  visitor?: string,
): Promise<FoundDocs> {
  const { docs, ports } = partition;
  const key = { address: formatAddress(address), version };
  const earlier = await docs.get(key);
  async function hasEnded(): Promise<boolean> {
    const record = await docs.get(key);
    return record !== undefined && !isUnderWay(record, ports.clock.now()) && !isEqual(record, earlier);
  }
  return whileFetching(() => findDocs(partition, address, version, visitor), milliseconds, hasEnded);
}
