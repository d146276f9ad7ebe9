import type { SweepSummary } from "../registry/ports/crawl-store.ts";
import type { GitHub } from "../testkit/github/index.ts";
import { type Environment, jsonLines } from "../testkit/processes.ts";
import { PROGRAM } from "../testkit/program.ts";
import { REPORTING_USAGE } from "../testkit/usage.ts";
import { timed } from "./pinned.ts";

export interface CrawlRun {
  summary: SweepSummary;
  seconds: number;
  cpuSeconds: number;
  megabytes: number;
}

export function environmentFor(github: GitHub): Environment {
  return { ...github.env, GH_TOKEN: "benchmark" };
}

/** Runs `crawl` to its end. The stand-in's log then holds its requests alone. */
export async function runCrawl(github: GitHub, data: string, ...flags: string[]): Promise<CrawlRun> {
  github.resetRequests();
  const crawl = [process.execPath, ...REPORTING_USAGE, PROGRAM, "crawl", "--data", data, ...flags];
  const { seconds, output } = await timed(crawl, environmentFor(github));
  const [summary, usage] = jsonLines(output).slice(-2);
  return { summary, seconds, ...usage };
}
