import { dropWhile, noop, sumBy, uniq } from "es-toolkit";
import * as z from "zod";
import type { Partitions } from "../auth/partitions.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { rangeTest } from "../domain/constraints.ts";
import { within } from "../domain/deadline.ts";
import { groupBy } from "../domain/lists.ts";
import { datesBetween, isoDate, isoTime, SECOND } from "../domain/time.ts";
import { newestFirst } from "../domain/version.ts";
import type { CallerCount, DayCount } from "../ports/download-store.ts";
import type { Partition } from "../ports/partition.ts";
import type { DownloadCounter } from "./download-counter.ts";
import { firstDayOf } from "./retention.ts";
import { USUAL_USAGE_DAYS } from "./settings.ts";

/** Stated in docs/operating/usage.md. */
export const MOST_CALLERS = 1000;
const SAVE_WAIT = 2 * SECOND;

const figures = { downloads: z.number(), last: z.string().describe("The time of the last download.") };
const anonymous = z.number().describe("The downloads without a credential.");

export const usageSchema = z.object({
  package: z.string(),
  range: z.string().optional().describe("The versions that were asked about. Without it, all."),
  counting: z.boolean().describe("False where --usage-days is 0, so that no download is counted."),
  from: z.string().describe("The first day, by UTC. It is later than was asked if the counts do not go back so far."),
  to: z.string().describe("Today."),
  downloads: z.number(),
  anonymous,
  days: z
    .array(z.object({ day: z.string(), downloads: z.number(), versions: z.record(z.string(), z.number()) }))
    .describe("Each day, oldest first, also those without a download."),
  versions: z
    .array(z.object({ version: z.string(), ...figures, anonymous }))
    .describe("Those that were downloaded, newest first."),
  callers: z
    .array(
      z.object({
        caller: z.string().describe("A token, a person or a CI project, as the audit log names them."),
        ...figures,
        versions: z.array(z.object({ version: z.string(), ...figures })),
      }),
    )
    .describe(`The ${MOST_CALLERS} that downloaded last, the latest first.`),
  caller_count: z.number(),
});
export type Usage = z.infer<typeof usageSchema>;

export interface UsageQuery {
  /** As `parseVersionRange` spells it. */
  range?: string;
  days?: number;
}

/** What this needs of a `ManagedPackage`. */
interface UsedPackage {
  name: string;
  address: Address;
  partition: Partition;
  upstream?: { host: string };
}

const downloadsIn = (counts: readonly { downloads: number }[]): number => sumBy(counts, ({ downloads }) => downloads);
const anonymousIn = (counts: readonly DayCount[]): number => sumBy(counts, (count) => count.anonymous);

function figuresOf(counts: readonly (DayCount | CallerCount)[]): { downloads: number; last: string } {
  const last = counts.reduce((latest, { lastAt }) => Math.max(latest, lastAt), 0);
  return { downloads: downloadsIn(counts), last: isoTime(last) };
}

function byVersion<Count extends { version: string }, T>(
  counts: readonly Count[],
  sum: (same: Count[]) => T,
): (T & { version: string })[] {
  const groups = groupBy(counts, ({ version }) => version);
  return Array.from(groups, ([version, same]) => ({ version, ...sum(same) })).sort(newestFirst);
}

function daysOf(counts: readonly DayCount[], days: readonly string[]): Usage["days"] {
  const groups = groupBy(counts, ({ day }) => day);
  return days.map((day) => {
    const versions = byVersion(groups.get(day) ?? [], (same) => ({ downloads: downloadsIn(same) }));
    const pairs = versions.map(({ version, downloads }) => [version, downloads]);
    return { day, downloads: downloadsIn(versions), versions: Object.fromEntries(pairs) };
  });
}

function callersOf(counts: readonly CallerCount[]): Usage["callers"] {
  return [...groupBy(counts, ({ caller }) => caller)]
    .map(([caller, own]) => ({ caller, ...figuresOf(own), versions: byVersion(own, figuresOf) }))
    .sort((a, b) => Date.parse(b.last) - Date.parse(a.last));
}

/** A package's downloads by day, version and caller, with those that this process has not saved. It checks no right. */
export async function packageUsage(
  { partitions, downloads: counter }: { partitions: Partitions; downloads: DownloadCounter },
  { name, address, partition, upstream }: UsedPackage,
  { range, days = USUAL_USAGE_DAYS }: UsageQuery = {},
): Promise<Usage> {
  // Otherwise a save between two reads would hide counts from both. What cannot be saved is read from memory.
  await within(SAVE_WAIT, counter.save().catch(noop));
  const { downloads: store, clock } = partition.ports;
  const [now, isWanted] = [clock.now(), rangeTest(range)];
  const [first, to] = [firstDayOf(days, now), isoDate(now)];
  const asked = datesBetween(first, to);
  const counted = { host: upstream?.host ?? "", address: formatAddress(address) };

  const stored = (await store.byDay(counted, asked)).filter(({ version }) => isWanted(version));
  const storedCallers = await store.byCaller(counted, asked, uniq(stored.map(({ version }) => version)));
  const unsaved = counter
    .unsavedOf(counted, partition)
    .filter(({ day, version }) => asked.includes(day) && isWanted(version));
  const counts = [...stored, ...unsaved.map((count) => ({ ...count, anonymous: count.caller ? 0 : count.downloads }))];
  const callers = callersOf([...storedCallers, ...unsaved.filter(({ caller }) => caller)]);

  // Not the private partition's, which may be younger than the counts that were moved there.
  const since = await partitions.public.ports.downloads.countedSince();
  const used = new Set(counts.map(({ day }) => day));
  const shown = dropWhile(asked, (day) => day < (since ?? to) && day < to && !used.has(day));
  return {
    package: name,
    range,
    counting: since !== undefined,
    from: shown[0] ?? to,
    to,
    downloads: downloadsIn(counts),
    anonymous: anonymousIn(counts),
    days: daysOf(counts, shown),
    versions: byVersion(counts, (same) => ({ ...figuresOf(same), anonymous: anonymousIn(same) })),
    callers: callers.slice(0, MOST_CALLERS),
    caller_count: callers.length,
  };
}
