import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { formatAddress } from "../registry/domain/address.ts";
import type { SearchAnswer } from "../registry/search/search-api.ts";
import { jsonLines } from "../testkit/processes.ts";
import { type Figure, medianRatio, rounded } from "./figures.ts";
import { ROUNDS } from "./indexing.ts";
import { ON_CLIENT_CORE, type PinnedServer, startServer, timed } from "./pinned.ts";
import type { Bench } from "./serving.ts";
import { type Sample, seededPicker, uniformPaths, writePaths } from "./workloads.ts";

const QUERIES = 50_000;
const RANKINGS = [
  { query: "aws", address: "hashicorp/aws", atMost: 1 },
  { query: "mackerel", address: "mackerelio-labs/mackerel", atMost: 1 },
  { query: "vpc aws", address: "terraform-aws-modules/vpc/aws", atMost: 5 },
];

const searchPath = (query: string): string => `/api/v1/search?q=${encodeURIComponent(query)}`;

/** Someone types a package's name, its name and owner or system, or its address. Each keystroke is a query. */
function typedPaths(samples: readonly Sample[]): string[] {
  const pick = seededPicker(2);
  const paths: string[] = [];
  while (paths.length < QUERIES) {
    const { address } = pick(samples);
    const other = address.kind === "module" ? address.system : address.namespace;
    const text = pick([address.name, `${address.name} ${other}`, `${other} ${address.name}`, formatAddress(address)]);
    for (let length = 1; length <= text.length; length++) paths.push(searchPath(text.slice(0, length)));
  }
  return paths;
}

/** In milliseconds. One connection, so that no request waits behind another. */
async function percentile95(url: string, pathsFile: string): Promise<number> {
  const wrk = [
    ...ON_CLIENT_CORE,
    ...["wrk", "--threads", "1", "--connections", "1", "--duration", "5s"],
    ...["--script", join(import.meta.dirname, "latency.lua"), url, "--", pathsFile],
  ];
  const { output } = await timed(wrk, { PATHS_SCRIPT: join(import.meta.dirname, "paths.lua") });
  const { microseconds, errors } = jsonLines(output).at(-1);
  if (errors > 0) throw new Error(`${errors} requests failed.`);
  return microseconds / 1000;
}

/** Waits until the server's search index is built, and returns a way to ask it. */
export async function searcherOf(server: PinnedServer): Promise<(query: string) => Promise<SearchAnswer>> {
  const search = async (query: string): Promise<SearchAnswer> =>
    (await fetch(`${server.url}${searchPath(query)}&limit=100`)).json();
  while (!(await search("")).complete) await setTimeout(500);
  await server.idle();
  return search;
}

export async function measureSearch({ folder, data, state, samples }: Bench): Promise<Figure[]> {
  const server = await startServer(data, state);
  try {
    const search = await searcherOf(server);
    const typed = writePaths(folder, "search", typedPaths(samples));
    const uniform = writePaths(folder, "uniform", uniformPaths(samples));
    const rounds: [search: number, protocol: number][] = [];
    // The first round warms the server up, and does not count.
    for (let round = 0; round <= ROUNDS; round++) {
      const pair: [number, number] = [await percentile95(server.url, typed), await percentile95(server.url, uniform)];
      if (round > 0) rounds.push(pair);
    }
    const figures: Figure[] = [
      {
        measure: "Search's 95th percentile ÷ a protocol request's",
        ...medianRatio(rounds, "ms, one connection"),
        atMost: 20,
      },
      { measure: "Peak memory while searching, MB", value: server.peakMegabytes(), atMost: 300, from: "" },
    ];
    for (const { query, address, atMost } of RANKINGS) {
      const { results, total } = await search(query);
      const value = results.findIndex((result) => result.address === address) + 1 || Infinity;
      figures.push({
        measure: `Place of ${address} for \`${query}\``,
        value,
        atMost,
        from: `${rounded(total)} matches`,
      });
    }
    return figures;
  } finally {
    await server.stop();
  }
}
