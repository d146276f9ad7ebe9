import { delay } from "es-toolkit";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** A timer that is set further ahead fires at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;

const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d)/g;

/** Reads a Go-style duration such as `90s` or `1h30m`, and also days, into milliseconds. */
export function parseDuration(text: string): number | undefined {
  const duration = text.trim().toLowerCase();
  if (duration === "0") return 0;
  if (duration === "" || duration.length > 64 || duration.replace(PART, "") !== "") return undefined;
  return [...duration.matchAll(PART)].reduce(
    (sum, [, count, unit = ""]) => sum + Number(count) * (UNITS[unit] ?? 0),
    0,
  );
}

export function formatDuration(milliseconds: number): string {
  const units = [
    ["d", DAY],
    ["h", HOUR],
    ["min", MINUTE],
    ["s", SECOND],
  ] as const;
  const [unit, size] = units.find(([, least]) => milliseconds >= least) ?? ["ms", 1];
  return `${Number((milliseconds / size).toFixed(size === 1 ? 0 : 1))} ${unit}`;
}

export function isoTime(milliseconds: number): string {
  return new Date(milliseconds).toISOString();
}

export function isoDate(milliseconds: number): string {
  return isoTime(milliseconds).slice(0, 10);
}

/** With both ends, each as `isoDate` writes it. */
export function datesBetween(first: string, last: string): string[] {
  const [start, end] = [Date.parse(first), Date.parse(last)];
  return Array.from({ length: (end - start) / DAY + 1 }, (_, days) => isoDate(start + days * DAY));
}

/** Resolves after the delay, or rejects with the signal's reason as soon as it aborts. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return delay(milliseconds, { signal }).catch(() => signal?.throwIfAborted());
}
