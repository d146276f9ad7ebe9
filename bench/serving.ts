import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../registry/domain/tree-paths.ts";
import { startNginx } from "../testkit/nginx.ts";
import { PROGRAM } from "../testkit/program.ts";
import { type Figure, medianRatio, rounded } from "./figures.ts";
import { megabytesOfIndexes, ROUNDS } from "./indexing.ts";
import { ON_SERVER_CORE, type PinnedServer, startSettledServer, timed } from "./pinned.ts";
import { largeListPaths, popularPaths, type Sample, uniformPaths, writePaths } from "./workloads.ts";
import { runWrk } from "./wrk.ts";

export interface Bench {
  folder: string;
  data: string;
  state: string;
  samples: Sample[];
}

const NGINX = { commandPrefix: ON_SERVER_CORE, directives: "keepalive_requests 1000000;" };
const NGINX_GZIP = { ...NGINX, directives: `${NGINX.directives} gzip on; gzip_types application/json;` };

async function compare(
  ours: string,
  nginx: string,
  paths: string,
  gzip = false,
): Promise<Pick<Figure, "value" | "from">> {
  const pairs: [number, number][] = [];
  // The first round warms both up, and does not count.
  for (let round = 0; round <= ROUNDS; round++) {
    const [a, b] = [await runWrk(ours, paths, { gzip }), await runWrk(nginx, paths, { gzip })];
    if (a.errors + b.errors > 0) throw new Error(`Requests failed: ${a.errors} of ours and ${b.errors} of nginx's.`);
    if (round > 0) pairs.push([a.requestsPerSecond, b.requestsPerSecond]);
  }
  return medianRatio(pairs, "a second");
}

/** Replaces every tenth package's file, and keeps the load on until the server has indexed them all. */
async function loadDuringReindex({ data, samples }: Bench, server: PinnedServer, paths: string): Promise<Figure> {
  const changed = samples.filter((_, position) => position % 10 === 0);
  const indexed = (): number =>
    server.lines().reduce((total, line) => total + (line.msg.startsWith("Reindexed") ? Number(line.updated) : 0), 0);
  let [requests, errors] = [0, 0];
  for (let round = 0; indexed() < changed.length; round++) {
    if (round === 20) throw new Error("The server did not pick up the changed files.");
    const load = runWrk(server.url, paths);
    for (const { address } of round === 0 ? changed : []) {
      const file = join(data, packagePath(address));
      writeFileSync(join(data, "next.json"), `${readFileSync(file, "utf8")}\n`);
      renameSync(join(data, "next.json"), file);
    }
    const result = await load;
    requests += result.requests;
    errors += result.errors;
  }
  const from = `${rounded(requests)} requests, ${rounded(changed.length)} files replaced`;
  return { measure: "Errors under load during a reindex", value: errors, atMost: 0, from };
}

export async function* measureServing(bench: Bench): AsyncGenerator<Figure> {
  const { folder, data, state, samples } = bench;
  const site = join(folder, "export");
  const generate = [
    PROGRAM,
    "generate",
    "--data",
    data,
    "--state",
    state,
    "--destination",
    site,
    "--unsigned",
    "as-is",
  ];
  yield {
    measure: "Static export, s",
    value: (await timed([process.execPath, ...generate])).seconds,
    from: "both cores",
  };
  // Otherwise the kernel would still be writing the export during the first runs.
  await timed(["sync", "--file-system", site]);

  const uniform = writePaths(folder, "uniform", uniformPaths(samples));
  const server = await startSettledServer(data, state);
  const [nginx, nginxGzip] = [await startNginx(site, NGINX), await startNginx(site, NGINX_GZIP)];
  try {
    const popular = await compare(server.url, nginx.url, writePaths(folder, "popular", popularPaths(samples)));
    yield { measure: "Requests ÷ nginx, 200 popular packages", atLeast: 0.5, ...popular };
    yield {
      measure: "Requests ÷ nginx, uniformly over the corpus",
      atLeast: 0.25,
      ...(await compare(server.url, nginx.url, uniform)),
    };
    const large = await compare(server.url, nginxGzip.url, writePaths(folder, "large", largeListPaths(samples)), true);
    yield { measure: "Large version lists with gzip ÷ nginx with `gzip on`", atLeast: 1.5, ...large };
    yield await loadDuringReindex(bench, server, uniform);
    yield {
      measure: "Peak memory while serving, MB",
      value: server.peakMegabytes(),
      atMost: 300,
      from: "all the loads above",
    };
  } finally {
    await Promise.all([server.stop(), nginx.stop(), nginxGzip.stop()]);
  }
  yield {
    measure: "Index on disk, MB",
    value: megabytesOfIndexes(state),
    atMost: 150,
    from: "the search index included",
  };
}
