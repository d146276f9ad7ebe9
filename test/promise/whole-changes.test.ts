// @module-tag quick
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { jsonLines, run } from "../../testkit/processes.ts";
import { PROGRAM } from "../../testkit/program.ts";
import { importedModule } from "../../testkit/trees.ts";
import { ADMIN_TOKEN, apiOf } from "../access/support.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually, type World } from "../support/world.ts";

const VPC = "acme/vpc/aws";
const WITHDRAW = ["withdraw", VPC, "1.0.0", "--reason", "It deletes buckets."];

async function worldWithModule() {
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  world.write(world.pathOf(VPC), importedModule("v1.1.0", "v1.0.0"));
  await world.ok("index");
  return world;
}

/** Makes a database refuse new rows in these tables, as on a full disk. Returns the function that ends that. */
function refuseWrites(world: World, file: string, ...tables: string[]) {
  function execute(statementFor: (table: string) => string) {
    const database = new Database(join(world.data, ".registry", file));
    database.exec(tables.map(statementFor).join(";"));
    database.close();
  }
  execute((table) => `CREATE TRIGGER no_${table} BEFORE INSERT ON ${table} BEGIN SELECT RAISE(ABORT, 'full'); END`);
  return () => execute((table) => `DROP TRIGGER no_${table}`);
}

const actionsOf = async (world: World, ...subject: string[]) =>
  (await world.ok("log", ...subject)).lines.map(({ action }) => action);

test("while the state cannot be written, every change fails and leaves nothing behind", async () => {
  const world = await worldWithModule();
  const server = await world.serve();
  const api = apiOf(server.url);
  await api.admin("POST", "tokens", { name: "old", scope: "read" });
  await world.ok("private", "add", "corp");
  world.write("overrides.go", '"default/terraform-provider-a": "acme/terraform-provider-a",\n');
  world.github.createRepo("acme/terraform-aws-dns").tag("v1.0.0");
  const state = async () => [
    world.snapshot(),
    await actionsOf(world),
    ...(await Promise.all(["token", "trust", "private"].map(async (what) => (await world.ok(what, "list")).stdout))),
  ];
  const before = await state();

  const allowWrites = refuseWrites(world, "state.db", "outbox", "audit_events");
  expect((await api.publish(ADMIN_TOKEN, "acme/new/aws")).status).toBe(500);
  for (const args of [
    WITHDRAW,
    ["add", "acme/terraform-aws-dns"],
    ["aliases", "import", "overrides.go"],
    ["token", "create", "new", "--scope", "read"],
    ["token", "revoke", "old"],
    ["private", "add", "other"],
    ["private", "remove", "corp"],
  ]) {
    expect(await world.run(args), args.join(" ")).toMatchObject({ code: 1, output: expect.stringContaining("full") });
  }
  expect(await state()).toEqual(before);

  allowWrites();
  expect((await api.publish(ADMIN_TOKEN, "acme/new/aws")).status).toBe(201);
});

test("a change that is made is acknowledged and logged once, whatever fails after it", async () => {
  const world = await worldWithModule();
  const server = await world.serve();
  const allowWrites = [refuseWrites(world, "state.db", "audit_events"), refuseWrites(world, "index.db", "index_files")];
  const marker = join(world.data, ".registry/tree-changed");
  rmSync(marker, { force: true });
  mkdirSync(marker);

  expect((await apiOf(server.url).publish(ADMIN_TOKEN, "acme/new/aws")).status).toBe(201);
  await world.ok(...WITHDRAW);
  const logged = ["version-withdrawn", "version-added", "package-added"];
  expect([await actionsOf(world), await actionsOf(world, VPC)]).toEqual([logged, ["version-withdrawn"]]);

  for (const allow of allowWrites) allow();
  expect((await world.ok("log")).lines).toMatchObject(logged.map((action) => ({ action, id: expect.any(Number) })));
  await eventually(async () =>
    expect([await server.versions("acme/new/aws"), await server.versions(VPC)]).toEqual([["1.0.0"], ["1.1.0"]]),
  );
});

test.each([
  ["before", "", 0],
  ["after", "rename(from, to);", 1],
])("a command that is killed just %s its write leaves the tree and the log in step", async (_, write, made) => {
  const world = await worldWithModule();
  world.write(
    "kill.cjs",
    `const fs = require("node:fs");
    const rename = fs.renameSync;
    fs.renameSync = (from, to) => { ${write} process.kill(process.pid, "SIGKILL"); };
    require("node:module").syncBuiltinESMExports();`,
  );
  expect((await world.spawn(WITHDRAW, { env: { NODE_OPTIONS: "--require ./kill.cjs" } }).finished).code).toBeNull();
  rmSync(join(world.data, "modules/a/acme/vpc/.aws.json.lock"), { force: true });

  // The next change hides the file as the killed command left it.
  await world.ok("withdraw", VPC, "1.1.0", "--reason", "So does this.");
  expect(world.file(VPC).versions.filter(({ withdrawn }) => withdrawn)).toHaveLength(1 + made);
  expect((await world.ok("log")).lines.map(({ version }) => version)).toEqual(["v1.1.0", "v1.0.0"].slice(0, 1 + made));
});

test.runIf(process.platform === "linux")("a change does not fail for a message that cannot be written", async () => {
  const world = await worldWithModule();
  const toFullDisk = (...args: string[]) =>
    run("/bin/sh", ["-c", 'exec "$@" >/dev/full', "sh", process.execPath, PROGRAM, ...args], { cwd: world.data });
  const { code, stderr } = await toFullDisk(...WITHDRAW);
  expect([code, jsonLines(stderr)]).toMatchObject([0, [{ msg: expect.stringContaining("ENOSPC") }]]);
  expect(await actionsOf(world)).toEqual(["version-withdrawn"]);
  expect((await toFullDisk("log")).code).toBe(1);
});
