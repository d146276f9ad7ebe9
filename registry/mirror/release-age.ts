import * as z from "zod";
import type { Address } from "../domain/address.ts";
import { isoTime } from "../domain/time.ts";
import { newestFirst } from "../domain/version.ts";
import { type RemoteVersion, timeOf } from "../net/documents.ts";
import type { Upstream } from "./upstream.ts";
import { editMirroredPackage, PULL_ACTOR, readMirroredJson } from "./upstream-tree.ts";

const MOST_LOOKUPS = 10;
const seenSchema = z.record(z.string(), z.string()).optional().catch(undefined);

/** Asks for the dates that the list lacks, newest first, until one is old enough or the upstream gives none. */
async function lookUpDates(upstream: Upstream, address: Address, sorted: RemoteVersion[]): Promise<void> {
  for (const entry of sorted.slice(0, MOST_LOOKUPS)) {
    entry.time ??= await upstream.client?.publishedAt(address, entry.version).catch(() => undefined);
    if (entry.time === undefined || upstream.isOldEnough(entry)) return;
  }
}

/**
 * Gives every version a time: the upstream's date, or else when it was first listed here, which is recorded.
 * When a package is first seen, its undated history is as old as the dated versions above it.
 */
export async function dateVersions(upstream: Upstream, address: Address, versions: RemoteVersion[]): Promise<void> {
  const { ports, store } = upstream;
  const sorted = versions.toSorted(newestFirst);
  const undated = sorted.filter(({ time }) => time === undefined);
  const seen = seenSchema.parse((await readMirroredJson(store, address))?.first_seen);
  if (!seen) await lookUpDates(upstream, address, sorted);
  let oldest = ports.clock.now();
  for (const entry of sorted) {
    entry.time ??= timeOf(seen?.[entry.version]) ?? (seen ? ports.clock.now() : oldest);
    oldest = Math.min(oldest, entry.time);
  }
  const times = Object.fromEntries(undated.map(({ version, time = 0 }) => [version, isoTime(time)]));
  await editMirroredPackage(ports, store, address, PULL_ACTOR, (edit) => {
    edit.json.first_seen = { ...times, ...seenSchema.parse(edit.json.first_seen) };
  });
}
