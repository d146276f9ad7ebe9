import { vi } from "vitest";
import { runProgram } from "../../cli/program.ts";
import { output } from "../../node/output.ts";
import type { StartOptions } from "../../testkit/processes.ts";
import { commandsOf, createWorld } from "../support/world.ts";

/** A world whose `run` and `ok` call the program in this process, since starting one costs more than most commands. */
export async function createQuickWorld() {
  const world = await createWorld();

  async function execute(args: string[], { cwd = world.data }: Pick<StartOptions, "cwd"> = {}) {
    const text = { stdout: "", stderr: "", output: "" };
    const spies = (["stdout", "stderr"] as const).map((stream) =>
      vi.spyOn(process[stream], "write").mockImplementation((chunk) => {
        text[stream] += chunk;
        text.output += chunk;
        return true;
      }),
    );
    const before = process.cwd();
    for (const name of Object.keys(process.env).filter((name) => /^(GH|GITHUB|TOFU_REGISTRY)_/.test(name)))
      vi.stubEnv(name, undefined);
    for (const [name, value] of Object.entries(world.env)) vi.stubEnv(name, value);
    process.chdir(cwd);
    try {
      await runProgram(args);
      return { code: Number(process.exitCode ?? 0), ...text };
    } finally {
      process.exitCode = 0;
      output.errorStream = process.stderr;
      process.chdir(before);
      vi.unstubAllEnvs();
      for (const spy of spies) spy.mockRestore();
    }
  }

  return { ...world, ...commandsOf(execute), runBuilt: world.run };
}
