// Measures every speed and memory target in one run: see docs/reference/performance.md.

import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { TREE_ROOTS } from "../registry/domain/tree-paths.ts";
import { pathFromCaller } from "../testkit/files.ts";
import { measureCounting } from "./counting.ts";
import { measureFairness } from "./fairness.ts";
import { type Figure, isMet, TABLE_HEAD, tableRow } from "./figures.ts";
import { measureIndexing } from "./indexing.ts";
import { timed } from "./pinned.ts";
import { measureScaling } from "./scaling.ts";
import { measureSearch } from "./search.ts";
import { type Bench, measureServing } from "./serving.ts";
import { measureSweep } from "./sweep.ts";
import { readSamples } from "./workloads.ts";

const SECTIONS: Record<string, (bench: Bench) => AsyncIterable<Figure> | Promise<Figure[]>> = {
  indexing: ({ data, state }) => measureIndexing(data, state),
  serving: measureServing,
  counting: measureCounting,
  fairness: measureFairness,
  search: measureSearch,
  scaling: measureScaling,
  sweep: ({ data }) => measureSweep(data),
};

const [corpusArgument, ...chosen] = process.argv.slice(2);
const corpus = pathFromCaller(corpusArgument ?? "");
if (
  !corpusArgument ||
  !existsSync(join(corpus, "providers")) ||
  chosen.some((name) => !Object.hasOwn(SECTIONS, name))
) {
  console.error(`Usage: npm run bench -- CORPUS [${Object.keys(SECTIONS).join("|")}]...`);
  console.error("CORPUS is a data tree, such as a checkout of the public registry. It is copied, and not changed.");
  process.exit(2);
}
if (availableParallelism() < 2) throw new Error("The benchmark needs two cores: one for the server and one for wrk.");
await timed(["sh", "-c", "for tool in wrk nginx taskset; do command -v $tool || exit 1; done"]).catch(() => {
  throw new Error("The benchmark needs wrk, nginx and taskset. On Debian: apt-get install wrk nginx-light util-linux");
});

const folder = mkdtempSync(join(tmpdir(), "tofu-registry-bench-"));
try {
  const data = join(folder, "data");
  for (const root of TREE_ROOTS.filter((name) => existsSync(join(corpus, name)))) {
    cpSync(join(corpus, root), join(data, root), { recursive: true });
  }
  await timed(["sync", "--file-system", data]);
  const bench: Bench = { folder, data, state: join(folder, "state"), samples: await readSamples(data) };
  console.log(
    `${bench.samples.length} packages; Node ${process.version}; ${availableParallelism()} cores of ${cpus()[0]?.model}\n`,
  );
  console.log(TABLE_HEAD);
  for (const [name, measure] of Object.entries(SECTIONS)) {
    if (chosen.length > 0 && !chosen.includes(name)) continue;
    for await (const figure of await measure(bench)) {
      console.log(tableRow(figure));
      if (!isMet(figure)) process.exitCode = 1;
    }
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
