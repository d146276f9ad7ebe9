import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Figure, medianRatio } from "./figures.ts";
import { ON_SERVER_CORE, startServer, timed } from "./pinned.ts";

export const ROUNDS = 3;
/** A start is one sample and not thousands, so it takes more of them. */
const START_ROUNDS = 7;

export async function coldStart(data: string, state: string): Promise<{ seconds: number; megabytes: number }> {
  rmSync(state, { recursive: true, force: true });
  const server = await startServer(data, state);
  const megabytes = server.peakMegabytes();
  await server.stop();
  return { seconds: server.secondsToReady, megabytes };
}

export function megabytesOfIndexes(state: string): number {
  const derived = readdirSync(state).filter((name) => /\.db(-wal)?$/.test(name) && !name.startsWith("state."));
  return derived.reduce((total, name) => total + statSync(join(state, name)).size, 0) / 1e6;
}

/** The floor, a cold start and a restart take turns, so that a drift in the machine's speed cancels out. */
export async function measureIndexing(data: string, state: string): Promise<Figure[]> {
  const rounds: { floor: number; cold: number; restart: number; megabytes: number }[] = [];
  for (let round = 0; round < START_ROUNDS; round++) {
    const floor = await timed([...ON_SERVER_CORE, process.execPath, join(import.meta.dirname, "floor.mjs"), data]);
    const cold = await coldStart(data, state);
    const server = await startServer(data, state);
    await server.stop();
    rounds.push({
      floor: floor.seconds,
      cold: cold.seconds,
      restart: server.secondsToReady,
      megabytes: cold.megabytes,
    });
  }
  const ratio = (field: "cold" | "restart"): Pick<Figure, "value" | "from"> =>
    medianRatio(
      rounds.map((round) => [round[field], round.floor]),
      "s",
    );
  return [
    {
      measure: "Cold index ÷ reading and parsing every file",
      ...ratio("cold"),
      atMost: 3,
    },
    { measure: "Restart to ready ÷ the same floor", ...ratio("restart"), atMost: 0.5 },
    {
      measure: "Peak memory while indexing, MB",
      value: Math.max(...rounds.map(({ megabytes }) => megabytes)),
      atMost: 300,
      from: "",
    },
  ];
}
