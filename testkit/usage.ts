import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Started } from "./processes.ts";

/** Node's flags that make a program print its CPU time and peak memory as its last line. */
export const REPORTING_USAGE = ["--import", join(import.meta.dirname, "report-usage.mjs")];

/** The most memory that a running process has held. */
export function peakMegabytesOf({ child }: Started): number {
  return (Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1]) * 1024) / 1e6;
}
