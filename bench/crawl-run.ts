import type { SweepSummary } from "../registry/ports/crawl-store.ts";
import type { GitHub } from "../testkit/github/index.ts";
import { PROGRAM, REPORTING_USAGE, timed } from "./pinned.ts";

export interface CrawlRun {
  summary: SweepSummary;
  seconds: number;
  cpuSeconds: number;
  megabytes: number;
}

/** For `env`, so that the program sees the stand-in and none of the user's settings. */
export function environmentFor(github: GitHub): string[] {
  const variables = { PATH: process.env.PATH, GH_TOKEN: "benchmark", ...github.env };
  return ["env", "-i", ...Object.entries(variables).map(([name, value]) => `${name}=${value}`)];
}

/** Runs `crawl` to its end. The stand-in's log then holds its requests alone. */
export async function runCrawl(github: GitHub, data: string, ...flags: string[]): Promise<CrawlRun> {
  github.resetRequests();
  const node = [process.execPath, ...REPORTING_USAGE];
  const { seconds, output } = await timed([
    ...environmentFor(github),
    ...node,
    PROGRAM,
    "crawl",
    "--data",
    data,
    ...flags,
  ]);
  const [summary, usage] = output
    .trim()
    .split("\n")
    .slice(-2)
    .map((line) => JSON.parse(line));
  return { summary, seconds, ...usage };
}
