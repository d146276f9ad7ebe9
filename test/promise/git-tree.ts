import { execFileSync } from "node:child_process";
import type { World } from "../support/world.ts";

export function gitIn({ data }: Pick<World, "data">) {
  const git = (...args: string[]) =>
    void execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd: data });
  git("init", "-q");
  return {
    commit() {
      git("add", "-A");
      git("commit", "-qm", "Save");
    },
    checkout: () => git("checkout", "--", "."),
    clean: () => git("clean", "-fdq"),
  };
}

export const missingIn = async (world: World) => (await world.ok("status")).lines.flatMap(({ missing }) => missing);
