// @module-tag quick

import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn } from "../../testkit/files.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { bearer } from "../../testkit/servers.ts";
import { importedModule } from "../../testkit/trees.ts";
import { from, startSite } from "../mirror/support.ts";
import { unpack } from "../released/support.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually, type World } from "../support/world.ts";
import { ADMIN_TOKEN, apiOf } from "./support.ts";

const stateOf = (world: World, name = "") => join(world.data, ".registry", name);
const remove = (path: string) => rmSync(path, { recursive: true });
const privateNames = async (world: World, ...flags: string[]) =>
  (await world.ok("private", "list", ...flags)).lines.flatMap(({ namespace }) => namespace ?? []);
const newToken = async (world: World, name: string) =>
  (await world.ok("token", "create", name, "--scope", "read")).stdout.trim();

async function expectRefusal(world: World, args: string[], told: string | RegExp) {
  expect(await world.run(args)).toMatchObject({ code: 1, stderr: expect.stringMatching(told) });
}

const expectClosed = (world: World, ...flags: string[]) =>
  expectRefusal(world, ["generate", "--destination", temporaryFolder(), "--unsigned", "as-is", ...flags], /closed/);

async function worldWithModule() {
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  world.write(world.pathOf("acme/vpc/aws"), importedModule("v1.0.0"));
  return world;
}

test("with state.db moved away as advised, an empty private namespace takes no namesake and no public upload", async () => {
  const [world, upstream] = [await worldWithModule(), await startSite()];
  for (const namespace of ["corp", "vendor"]) upstream.provider(`${namespace}/tool`, "1.0.0");
  await world.ok("private", "add", "corp");
  writeFileSync(stateOf(world, "state.db"), "Not a database. ".repeat(100));
  await expectRefusal(world, ["serve", "--port", "0"], "is damaged.*move it away");
  renameSync(stateOf(world, "state.db"), join(temporaryFolder(), "state.db"));

  const server = await world.serve(from(upstream));
  expect(server.output()).toContain("was lost");
  expect(await server.versions("vendor/tool")).toEqual(["1.0.0"]);
  expect((await server.get("/v1/providers/corp/tool/versions")).status).toBe(404);
  expect((await apiOf(server.url).publish(ADMIN_TOKEN, "corp/net/aws")).status).toBe(201);
  expect((await server.get("/v1/modules/corp/net/aws/versions")).status).toBe(404);
});

test.each<[string, (world: World, older: string) => void]>([
  ["a deleted state.db", (world) => remove(stateOf(world, "state.db"))],
  ["an emptied state.db", (world) => writeFileSync(stateOf(world, "state.db"), "")],
  ["an older state.db", (world, older) => copyFileSync(older, stateOf(world, "state.db"))],
  ["a damaged restrictions.json", (world) => writeFileSync(stateOf(world, "restrictions.json"), "{")],
  ["a deleted private state.db", (world) => remove(stateOf(world, "private/state.db"))],
])("%s gives no access back", async (_, lose) => {
  const world = await worldWithModule();
  await newToken(world, "leaked");
  const rule = ["trust", "add", "github-actions", "--project", "acme/ci", "--scope", "read", "--namespace", "acme"];
  await world.ok(...rule);
  const older = join(temporaryFolder(), "state.db");
  copyFileSync(stateOf(world, "state.db"), older);
  for (const command of ["private add corp --move", "private close", "token revoke leaked", "trust remove 1"])
    await world.ok(...command.split(" "));

  lose(world, older);
  expect(await privateNames(world)).toEqual(["corp"]);
  expect((await world.ok("token", "list")).stdout + (await world.ok("trust", "list")).stdout).toBe("");
  await expectClosed(world);

  // What is allowed on purpose stays allowed, also a rule that gets the removed one's number.
  for (const command of [rule, ["private", "open"], ["private", "remove", "corp"]]) await world.ok(...command);
  expect(await privateNames(world)).toEqual([]);
  expect((await world.ok("trust", "list")).lines).toHaveLength(1);
  await world.ok("generate", "--destination", temporaryFolder(), "--unsigned", "as-is");
});

test.each<[string, (world: World, older: string) => void]>([
  ["its state folder", (world) => remove(stateOf(world))],
  ["its private folder", (world) => remove(stateOf(world, "private"))],
  [
    "its database and its restrictions",
    (world) => ["state.db", "restrictions.json"].map((name) => remove(stateOf(world, name))),
  ],
  [
    "all but an older state folder",
    (world, older) => {
      remove(stateOf(world));
      renameSync(older, stateOf(world));
    },
  ],
])("a registry that has lost %s is refused, until `recover` closes it", async (_, lose) => {
  const world = await worldWithModule();
  await world.ok("index");
  const older = join(temporaryFolder(), "state");
  cpSync(stateOf(world), older, { recursive: true });
  await world.ok("private", "add", "corp", "--move");
  lose(world, older);
  for (const args of [["index"], ["serve", "--port", "0"], ["index"]])
    await expectRefusal(world, args, /lost.*restore --replace.*`recover`/);
  await world.ok("recover");
  await expectClosed(world);
  await world.ok("private", "open");
  expect((await world.ok("recover")).stdout).toContain("as it is");
});

test("an earlier release's folder is refused without its state.db, and stays private once it was opened", async () => {
  const world = await createWarmWorld({ validate: false });
  await unpack("folders.tar.gz", world.data);
  renameSync(stateOf(world, "state.db"), join(world.data, "away"));
  await expectRefusal(world, ["serve", "--port", "0"], "state.db is lost");
  renameSync(join(world.data, "away"), stateOf(world, "state.db"));
  expect(await privateNames(world)).toEqual(["corp"]);
  remove(stateOf(world, "state.db"));
  expect(await privateNames(world)).toEqual(["corp"]);
});

test("a data folder misses a state that was not named, and shows git nothing of it", async () => {
  const world = await worldWithModule();
  const git = (...args: string[]) => execFileSync("git", args, { cwd: world.data, encoding: "utf8" });
  git("init", "--quiet");
  const [status, state] = [git("status", "--porcelain", "-uall"), temporaryFolder()];
  await world.ok("index", "--state", state);
  await expectRefusal(world, ["token", "create", "ci", "--scope", "read"], `is in ${state}.*--state`);
  expect(existsSync(stateOf(world))).toBe(false);

  await world.ok("private", "add", "corp", "--state", state);
  await world.ok("private", "close", "--state", state);
  await expectClosed(world, "--state", temporaryFolder());
  expect(git("status", "--porcelain", "-uall")).toBe(status);
  for (const path of filesIn(world.data).filter((name) => !name.startsWith(".git/")))
    expect(path + readFileSync(join(world.data, path), "utf8")).not.toContain("corp");

  const moved = join(temporaryFolder(), "moved");
  cpSync(state, moved, { recursive: true });
  expect(await privateNames(world, "--state", moved)).toEqual(["corp"]);
});

test("a state that was started by accident does not stand in for the one that is served, or is more private", async () => {
  const [world, state] = [await worldWithModule(), temporaryFolder()];
  await world.ok("status");
  const server = await world.serve(["--state", state]);
  await expectRefusal(world, ["private", "add", "corp"], `is in ${state}`);
  await server.stop();
  await world.ok("status");
  await world.ok("private", "close", "--state", state);
  await expectRefusal(world, ["generate", "--destination", temporaryFolder(), "--unsigned", "as-is"], `is in ${state}`);
});

test("`git clean -x` opens no closed registry", async () => {
  const world = await worldWithModule();
  const git = (...args: string[]) => execFileSync("git", args, { cwd: world.data });
  git("init", "--quiet");
  git("add", ".");
  await world.ok("private", "close");
  git("clean", "-xdf");
  await expectRefusal(world, ["serve", "--port", "0"], "is closed.*lost");
  await world.ok("recover");
  await world.ok("private", "open");
});

test("a running server follows a state that is replaced beneath it", async () => {
  const world = await worldWithModule();
  const database = stateOf(world, "state.db");
  const server = await world.serve();
  const api = apiOf(server.url);
  const statusOf = async (token: string) => (await server.get("/api/v1/whoami", bearer(token))).status;
  const replacements: Record<string, (copy: string) => void> = {
    renamed: (copy) => renameSync(join(copy, "state.db"), database),
    overwritten: (copy) => copyFileSync(join(copy, "state.db"), database),
    swapped(copy) {
      renameSync(stateOf(world), join(temporaryFolder(), "earlier"));
      renameSync(copy, stateOf(world));
    },
    deleted: () => remove(database),
  };
  for (const [name, replace] of Object.entries(replacements)) {
    const token = await newToken(world, name);
    expect(await statusOf(token)).toBe(200);
    await eventually(() => expect(statSync(`${database}-wal`).size).toBe(0));
    const copy = join(temporaryFolder(), "copy");
    // Only what no job of the server writes or removes meanwhile.
    const isCopied = (path: string) => /\/(\.registry|private|tree|state\.db|restrictions\.json)$/.test(path);
    cpSync(stateOf(world), copy, { recursive: true, filter: isCopied });
    const later = await api.token("read");
    if (name === "overwritten") await eventually(() => expect(statSync(`${database}-wal`).size).toBe(0));

    replace(copy);
    if (name !== "deleted") await world.ok("token", "revoke", name);
    await world.ok("private", "add", name);
    const newest = await newToken(world, `after-${name}`);
    expect([name, await statusOf(token), await statusOf(later), await statusOf(newest)]).toEqual([name, 401, 401, 200]);
    expect((await api.publish(ADMIN_TOKEN, `${name}/net/aws`)).status).toBe(201);
    expect(world.exists(world.pathOf(`${name}/net/aws`))).toBe(false);
  }

  remove(stateOf(world, "private/tree"));
  await eventually(() => expect(server.output()).toContain("with the private packages, is lost"));
  expect((await api.publish(ADMIN_TOKEN, "other/net/aws")).status).toBe(503);
  await world.ok("recover");
  await eventually(async () => expect((await server.get("/v1/modules/acme/vpc/aws/versions")).status).toBe(401));
});
