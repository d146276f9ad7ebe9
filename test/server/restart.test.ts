import { mkdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { importedModule } from "../../testkit/trees.ts";
import { createWorld, type World } from "../support/world.ts";

const FILE = "modules/a/acme/net/aws.json";

// Each change, and a request that shows whether the restart has seen it.
const CHANGES: [name: string, change: (world: World) => void, path: string, status: number][] = [
  ["nothing", () => {}, "acme/net/aws/1.0.0/download", 200],
  [
    "an edit in place that keeps the size and the modification time",
    ({ data }) => {
      const { atime, mtime } = statSync(join(data, FILE));
      writeFileSync(join(data, FILE), readFileSync(join(data, FILE), "utf8").replace("1.0.0", "2.0.0"));
      utimesSync(join(data, FILE), atime, mtime);
    },
    "acme/net/aws/2.0.0/download",
    200,
  ],
  ["a deleted file", ({ data }) => rmSync(join(data, FILE)), "acme/net/aws/versions", 404],
  [
    "a first file in an empty folder",
    (world) => world.write("modules/a/acme/empty/aws.json", importedModule("v1.0.0")),
    "acme/empty/aws/versions",
    200,
  ],
  [
    "a renamed folder",
    ({ data }) => renameSync(join(data, "modules/a/acme"), join(data, "modules/a/apex")),
    "apex/net/aws/versions",
    200,
  ],
  [
    "a first provider",
    (world) => world.write("providers/a/acme/cloud.json", { versions: [] }),
    "../providers/acme/cloud/versions",
    200,
  ],
  [
    "a first blacklist",
    (world) =>
      world.write("versions_blacklist.json", {
        modules: [{ namespace: "acme", name: "net", target_system: "aws", version: "v1.0.0", reason: "Broken" }],
      }),
    "acme/net/aws/1.0.0/download",
    404,
  ],
];

test("a restart from a snapshot sees every kind of change", async () => {
  const cases = await Promise.all(CHANGES.map(async (change) => [await createWorld(), ...change] as const));
  for (const [world] of cases) {
    world.write(FILE, importedModule("v1.0.0"));
    mkdirSync(join(world.data, "modules/a/acme/empty"));
  }
  // No snapshot is taken of files that have only just changed.
  await setTimeout(2100);

  for (const [world, name, change, path, status] of cases) {
    await world.ok("index");
    const index = new Database(join(world.data, ".registry/index.db"));
    expect(index.prepare("SELECT locations FROM tree_snapshot").pluck().get()).toContain(FILE);
    index.close();

    change(world);
    const server = await world.serve();
    expect((await server.get(`/v1/modules/${path}`)).status, name).toBe(status);
    await server.stop();
  }
});
