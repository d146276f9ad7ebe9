import { type ChildProcess, spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { TOOL_PATH } from "./tools.ts";

const OUTPUT_SHOWN = 1500;

export type Environment = Record<string, string | undefined>;

export interface Finished {
  code: number | null;
  stdout: string;
  stderr: string;
  /** Both streams, in the order they arrived. */
  output: string;
}

export interface Started {
  child: ChildProcess;
  output(): string;
  finished: Promise<Finished>;
  /** Sends SIGTERM, and waits for the end. */
  stop(): Promise<Finished>;
  /** The same with SIGKILL. */
  kill(): Promise<Finished>;
}

export interface StartOptions {
  cwd?: string;
  env?: Environment;
  input?: string | Uint8Array;
}

/** A folder that is removed when the test ends. */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "registry-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** A registry fetches docs when a page is opened. Without a stand-in for GitHub, it would ask the real one. */
export function offline<T extends Environment>(env: T): T {
  return env.GITHUB_SERVER_URL ? env : { TOFU_REGISTRY_DOCS_BUDGET: "0", ...env };
}

/** Starts a program with none of the user's tokens or configuration. The caller must end it. */
export function launch(command: string, args: string[], { cwd, env = {}, input }: StartOptions = {}): Started {
  const child = spawn(command, args, { cwd, env: { PATH: TOOL_PATH, CHECKPOINT_DISABLE: "1", ...offline(env) } });
  const text = { stdout: "", stderr: "", output: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (chunk) => {
      text[stream] += chunk;
      text.output += chunk;
    });
  }
  child.stdin.on("error", () => undefined).end(input);
  const finished = new Promise<Finished>((resolve, reject) => {
    child.on("error", reject).on("close", (code) => resolve({ code, ...text }));
  });
  const endWith = (signal: NodeJS.Signals) => () => {
    child.kill(signal);
    return finished;
  };
  return { child, output: () => text.output, finished, stop: endWith("SIGTERM"), kill: endWith("SIGKILL") };
}

/** Waits for a program that must succeed, and returns its standard output. */
export async function outputOf({ child, finished }: Started): Promise<string> {
  const { code, stdout, output } = await finished;
  if (code === 0) return stdout;
  throw new Error(`${child.spawnargs.join(" ")} ended with status ${code}: ${output.slice(-OUTPUT_SHOWN).trim()}`);
}

/** Resolves once a program has printed this text. Rejects if it ends first. */
export function whenPrinted({ child, output, finished }: Started, text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    function look(): void {
      if (!output().includes(text)) return;
      for (const stream of [child.stdout, child.stderr]) stream?.off("data", look);
      resolve();
    }
    for (const stream of [child.stdout, child.stderr]) stream?.on("data", look);
    look();
    finished.then(({ code }) => reject(new Error(`${child.spawnfile} ended with status ${code}: ${output()}`)), reject);
  });
}

/** Launches a program that is killed when the test ends. */
export function start(command: string, args: string[], options?: StartOptions): Started {
  const started = launch(command, args, options);
  onTestFinished(async () => {
    await started.kill().catch(() => undefined);
  });
  return started;
}

export function run(command: string, args: string[], options?: StartOptions) {
  return start(command, args, options).finished;
}

export function jsonLines(text: string) {
  return text
    .split("\n")
    .filter((line) => line.startsWith("{") && line.endsWith("}"))
    .map((line) => JSON.parse(line));
}
