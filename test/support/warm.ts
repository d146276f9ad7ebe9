import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFailed } from "vitest";
import { type Finished, run, type StartOptions, temporaryFolder } from "../../testkit/processes.ts";
import { PROGRAM } from "../../testkit/program.ts";
import { TOOL_PATH } from "../../testkit/tools.ts";
import { commandsOf, createWorld, type World } from "./world.ts";

// Loading the program costs several times what a command does, so here a test file's commands share one child process.
// A test of signals or of the program's exit needs a process of its own.

let runner: { child: ChildProcess; exited: Promise<unknown> } | undefined;
let isBusy = false;

function stopRunner() {
  runner?.child.kill("SIGKILL");
  return runner?.exited;
}

afterAll(stopRunner);

function startRunner() {
  const child = fork(join(import.meta.dirname, "warm-runner.mjs"), [PROGRAM], { env: {}, execArgv: [] });
  const exited = once(child, "exit").then(() => {
    runner = undefined;
    return [undefined];
  });
  return { child, exited };
}

/**
 * Runs a command of the built program, with none of the user's tokens or configuration. It gets a process of its own if
 * another is running, or if it has standard input or a variable that Node reads at its start.
 */
export async function runWarm(args: string[], options: StartOptions): Promise<Finished> {
  const { cwd = process.cwd(), env = {}, input } = options;
  if (isBusy || input !== undefined || Object.keys(env).some((name) => name.startsWith("NODE_")))
    return run(process.execPath, [PROGRAM, ...args], options);
  // A command that hangs must not hold up the next test.
  onTestFailed(async () => void (await stopRunner()));
  isBusy = true;
  runner ??= startRunner();
  runner.child.send({ args, cwd, env: { PATH: TOOL_PATH, CHECKPOINT_DISABLE: "1", ...env } });
  const [finished] = (await Promise.race([once(runner.child, "message"), runner.exited])) as [Finished?];
  isBusy = false;
  return finished ?? expect.fail(`The program crashed in: ${args.join(" ")}`);
}

/** A world whose commands run warm. `serve` and `spawn` still start a process. */
export async function createWarmWorld(options?: Parameters<typeof createWorld>[0]): Promise<World> {
  const world = await createWorld(options);
  const { run, ok } = commandsOf((args, extra) =>
    runWarm(args, { cwd: world.data, ...extra, env: { ...world.env, ...extra?.env } }),
  );
  const addKey: World["addKey"] = (armor, namespace, ...flags) => {
    const file = join(temporaryFolder(), "key.asc");
    writeFileSync(file, armor);
    return ok("key", "add", file, "--namespace", namespace, ...flags);
  };
  return { ...world, run, ok, addKey };
}
