import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { type Environment, jsonLines, launch, outputOf } from "../testkit/processes.ts";
import { PROGRAM, urlWhenReady } from "../testkit/program.ts";
import { peakMegabytesOf } from "../testkit/usage.ts";

/** Every server gets the first core, and the load generator the second. */
export const ON_SERVER_CORE = ["taskset", "-c", "0"];
export const ON_CLIENT_CORE = ["taskset", "-c", "1"];

export interface PinnedServer {
  url: string;
  secondsToReady: number;
  /** What it has logged. */
  lines(): { msg: string; [field: string]: unknown }[];
  /** Resolves when it has finished its background work. */
  idle(): Promise<void>;
  peakMegabytes(): number;
  stop(): Promise<unknown>;
}

/** Runs a command to its end, and returns its output and how long it took. */
export async function timed(
  [command = "", ...args]: string[],
  env?: Environment,
): Promise<{ seconds: number; output: string }> {
  const start = performance.now();
  const output = await outputOf(launch(command, args, { env }));
  return { seconds: (performance.now() - start) / 1000, output };
}

export async function startServer(data: string, state: string, flags: string[] = []): Promise<PinnedServer> {
  const [command = "", ...args] = [
    ...ON_SERVER_CORE,
    process.execPath,
    PROGRAM,
    "serve",
    "--docs-budget",
    "0",
    ...flags,
  ];
  const start = performance.now();
  const server = launch(command, [...args, "--data", data, "--state", state, "--port", "0", "--unsigned", "as-is"]);
  const url = await urlWhenReady(server);
  /** User and system time, in hundredths of a second. */
  function ticks(): number {
    const fields = readFileSync(`/proc/${server.child.pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
    return Number(fields[11]) + Number(fields[12]);
  }
  return {
    secondsToReady: (performance.now() - start) / 1000,
    url,
    lines: () => jsonLines(server.output()),
    async idle() {
      for (let before = -Infinity; ticks() - before > 10; await setTimeout(2000)) before = ticks();
    },
    peakMegabytes: () => peakMegabytesOf(server),
    stop: server.stop,
  };
}

export async function startSettledServer(data: string, state: string, flags?: string[]): Promise<PinnedServer> {
  const server = await startServer(data, state, flags);
  await server.idle();
  return server;
}
