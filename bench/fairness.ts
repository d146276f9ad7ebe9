import { join } from "node:path";
import { folderWith } from "../testkit/files.ts";
import { importedVersion } from "../testkit/trees.ts";
import { type Figure, medianRatio } from "./figures.ts";
import { startSettledServer } from "./pinned.ts";
import type { Bench } from "./serving.ts";
import { writePaths } from "./workloads.ts";
import { runWrk } from "./wrk.ts";

const ADDRESS = "acme/long";
const PLATFORMS = ["linux", "darwin", "windows", "freebsd"].flatMap((os) =>
  ["amd64", "arm64", "386"].map((arch) => `${os}_${arch}`),
);
const RIVALS = {
  "status API": `/api/v1/providers/${ADDRESS}/status`,
  "status page": `/providers/${ADDRESS}/status`,
  "versions page": `/providers/${ADDRESS}/versions?page=2`,
};
const ROUNDS = 3;
const SECONDS = 2;

/** The protocols' rate beside eight connections that ask for something costly, and alone. */
export async function* measureFairness({ folder }: Pick<Bench, "folder">): AsyncGenerator<Figure> {
  const versions = Array.from({ length: 500 }, (_, at) => importedVersion(ADDRESS, `1.${500 - at}.0`, PLATFORMS));
  const data = join(folder, "fairness");
  folderWith({ "providers/a/acme/long.json": JSON.stringify({ versions }, null, 2) }, data);
  const protocol = writePaths(folder, "protocol", [`/v1/providers/${ADDRESS}/1.1.0/download/linux/amd64`]);
  const server = await startSettledServer(data, join(folder, "fairness-state"));
  try {
    for (const [name, path] of Object.entries(RIVALS)) {
      const rival = writePaths(folder, "rival", [path]);
      const pairs: [number, number][] = [];
      let served = 0;
      // The first round warms up, and does not count.
      for (let round = 0; round <= ROUNDS; round++) {
        const [beside, other] = await Promise.all([
          runWrk(server.url, protocol, { seconds: SECONDS }),
          runWrk(server.url, rival, { seconds: SECONDS, connections: 8 }),
        ]);
        const alone = await runWrk(server.url, protocol, { seconds: SECONDS });
        if (beside.errors + other.errors + alone.errors > 0) throw new Error(`Requests failed beside the ${name}.`);
        if (round > 0) pairs.push([beside.requestsPerSecond, alone.requestsPerSecond]);
        served = Math.round(other.requestsPerSecond);
      }
      const { value, from } = medianRatio(pairs, "a second");
      const measure = `Requests beside 8 connections on the ${name} of 500 versions ÷ alone`;
      yield { measure, value, atLeast: 0.25, from: `${from}; ${served} of the others` };
    }
  } finally {
    await server.stop();
  }
}
