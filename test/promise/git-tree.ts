import { execFileSync } from "node:child_process";
import { join } from "node:path";
import Database from "better-sqlite3";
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

/** Makes the state one from before versions were remembered. */
export function dropRememberedVersions(world: { data: string }) {
  const database = new Database(join(world.data, ".registry/state.db"));
  database.exec(`DROP TABLE remembered_versions; DROP TABLE earlier_subjects;
    DELETE FROM migrations WHERE name = 'remembered-versions-1'`);
  database.close();
}
