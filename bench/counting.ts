import { join } from "node:path";
import { openSqlite } from "../registry/storage/node/sqlite.ts";
import { stateFolderAt } from "../registry/storage/node/state-folder.ts";
import { selectValue, sql } from "../registry/storage/sql/driver.ts";
import { type Figure, medianRatio, rounded } from "./figures.ts";
import { startSettledServer } from "./pinned.ts";
import type { Bench } from "./serving.ts";
import { popularPaths, uniformPaths, writePaths } from "./workloads.ts";
import { runWrk } from "./wrk.ts";

const WARM_UP_SECONDS = 10;
/** Longer than the longest rest between two saves, so that saving is part of it. */
const SECONDS = 40;

async function savedDownloads(state: string): Promise<number> {
  const database = openSqlite(stateFolderAt(state).database, { durable: true });
  try {
    return (await selectValue<number>(database, sql`SELECT sum(downloads) FROM downloads`)) ?? 0;
  } finally {
    database.close();
  }
}

/** The machine's speed drifts by more than the target allows, so the two servers share one core at the same time. */
export async function* measureCounting({ folder, data, samples }: Bench): AsyncGenerator<Figure> {
  const [countingState, plainState] = [join(folder, "counting"), join(folder, "not-counting")];
  const counting = await startSettledServer(data, countingState);
  const plain = await startSettledServer(data, plainState, ["--usage-days", "0"]);
  const workloads = {
    "200 popular packages": popularPaths(samples),
    "uniformly over the corpus": uniformPaths(samples),
  };
  let expected = 0;
  try {
    for (const [name, paths] of Object.entries(workloads)) {
      const file = writePaths(folder, "counting", paths);
      const share = paths.filter((path) => path.includes("/download")).length / paths.length;
      async function load(seconds: number): Promise<[number, number]> {
        const [a, b] = await Promise.all([
          runWrk(counting.url, file, { seconds }),
          runWrk(plain.url, file, { seconds }),
        ]);
        if (a.errors + b.errors > 0) throw new Error(`${a.errors + b.errors} requests failed.`);
        expected += a.requests * share;
        return [a.requestsPerSecond, b.requestsPerSecond];
      }
      await load(WARM_UP_SECONDS);
      const ratio = medianRatio([await load(SECONDS)], "a second");
      yield { measure: `Requests while counting downloads ÷ without, ${name}`, atLeast: 0.95, ...ratio };
    }
  } finally {
    await Promise.all([counting.stop(), plain.stop()]);
  }
  const [saved, unwanted] = [await savedDownloads(countingState), await savedDownloads(plainState)];
  if (saved < 0.99 * expected || unwanted > 0)
    throw new Error(
      `Of about ${rounded(expected)} downloads, ${saved} were counted, and ${unwanted} with counting off.`,
    );
}
