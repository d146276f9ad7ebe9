import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

export const PROGRAM = resolve(import.meta.dirname, "../dist/tofu-registry.js");
/** Node's flags that make a program print its CPU time and peak memory as its last line. */
export const REPORTING_USAGE = ["--import", resolve(import.meta.dirname, "report-usage.mjs")];

/** Every server gets the first core, and the load generator the second. */
export const ON_SERVER_CORE = ["taskset", "-c", "0"];
export const ON_CLIENT_CORE = ["taskset", "-c", "1"];

export interface PinnedServer {
  url: string;
  secondsToReady: number;
  /** What it has logged. */
  lines: { msg: string; [field: string]: unknown }[];
  /** Resolves when it has finished its background work. */
  idle(): Promise<void>;
  peakMegabytes(): number;
  stop(): Promise<void>;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

/** The most memory that a running process has held. */
export function peakMegabytesOf({ pid }: ChildProcess): number {
  return (Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024) / 1e6;
}

/** Runs a command to its end, and returns its output and how long it took. */
export async function timed([command = "", ...args]: string[]): Promise<{ seconds: number; output: string }> {
  const start = performance.now();
  const child = spawn(command, args, { stdio: ["ignore", "pipe", "inherit"] });
  let output = "";
  child.stdout.on("data", (chunk) => {
    output += chunk;
  });
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(`${command} ${args.join(" ")} ended with status ${code}:\n${output}`);
  return { seconds: (performance.now() - start) / 1000, output };
}

export async function startServer(data: string, state: string): Promise<PinnedServer> {
  const [command = "", ...args] = [...ON_SERVER_CORE, process.execPath, PROGRAM, "serve"];
  const start = performance.now();
  const child = spawn(command, [...args, "--data", data, "--state", state, "--port", "0", "--unsigned", "as-is"], {
    env: { PATH: process.env.PATH },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  const lines: PinnedServer["lines"] = [];
  const reader = createInterface({ input: child.stdout }).on("line", (line) => lines.push(JSON.parse(line)));
  while (!lines.some(({ msg }) => msg.startsWith("Ready"))) {
    await Promise.race([once(reader, "line"), closed]);
    if (child.exitCode !== null) throw new Error(`The server ended with status ${child.exitCode}.`);
  }
  /** User and system time, in hundredths of a second. */
  function ticks(): number {
    const fields = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
    return Number(fields[11]) + Number(fields[12]);
  }
  return {
    secondsToReady: (performance.now() - start) / 1000,
    url: String(lines.find(({ url }) => url)?.url),
    lines,
    async idle() {
      for (let before = -Infinity; ticks() - before > 10; await setTimeout(2000)) before = ticks();
    },
    peakMegabytes: () => peakMegabytesOf(child),
    async stop() {
      child.kill("SIGTERM");
      await closed;
    },
  };
}

export async function startSettledServer(data: string, state: string): Promise<PinnedServer> {
  const server = await startServer(data, state);
  await server.idle();
  return server;
}
