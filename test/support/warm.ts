import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFailed } from "vitest";
import { type Environment, type Finished, temporaryFolder } from "../../testkit/processes.ts";
import { PROGRAM } from "../../testkit/program.ts";
import { TOOL_PATH } from "../../testkit/tools.ts";
import { commandsOf, createWorld, type World } from "./world.ts";

// Loading the program costs several times what a command does. Here a test file's commands take turns in one child
// process. A test of signals, standard input, concurrent commands or the program's exit needs a process of its own.

let runner: { child: ChildProcess; exited: Promise<unknown> } | undefined;
let turn: Promise<unknown> = Promise.resolve();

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

/** Runs a command of the built program, with none of the user's tokens or configuration. */
export function runWarm(args: string[], { cwd, env }: { cwd: string; env?: Environment }): Promise<Finished> {
  // A command that hangs must not hold up the next test.
  onTestFailed(async () => void (await stopRunner()));
  const result = turn.then(async () => {
    runner ??= startRunner();
    runner.child.send({ args, cwd, env: { PATH: TOOL_PATH, CHECKPOINT_DISABLE: "1", ...env } });
    const [finished] = (await Promise.race([once(runner.child, "message"), runner.exited])) as [Finished?];
    return finished ?? expect.fail(`The program crashed in: ${args.join(" ")}`);
  });
  turn = result.catch(() => undefined);
  return result;
}

/** A world whose commands run warm. `serve` and `spawn` still start a process. */
export async function createWarmWorld(options?: Parameters<typeof createWorld>[0]): Promise<World> {
  const world = await createWorld(options);
  const { run, ok } = commandsOf((args, extra) =>
    extra?.input === undefined
      ? runWarm(args, { cwd: extra?.cwd ?? world.data, env: { ...world.env, ...extra?.env } })
      : world.run(args, extra),
  );
  const addKey: World["addKey"] = (armor, namespace, ...flags) => {
    const file = join(temporaryFolder(), "key.asc");
    writeFileSync(file, armor);
    return ok("key", "add", file, "--namespace", namespace, ...flags);
  };
  return { ...world, run, ok, addKey };
}
