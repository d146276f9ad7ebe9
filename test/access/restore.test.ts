// @module-tag quick

import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { takeBackupLock } from "../../node/backup/backup-lock.ts";
import { openWorkspace } from "../../node/workspace.ts";
import { DAY } from "../../registry/domain/time.ts";
import { temporaryFolder, whenPrinted } from "../../testkit/processes.ts";
import { bearer } from "../../testkit/servers.ts";
import { importedModule } from "../../testkit/trees.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually, type World } from "../support/world.ts";

const [VPC, DNS] = ["acme/vpc/aws", "acme/dns/aws"];
const stateOf = (world: World, name = "") => join(world.data, ".registry", name);
const namesIn = (lines: { token?: { name: string } }[]) => lines.flatMap(({ token }) => token?.name ?? []);

async function backedUp() {
  const world = await createWarmWorld();
  world.write(world.pathOf(VPC), importedModule("v1.0.0"));
  const create = async (name: string) => (await world.ok("token", "create", name, "--scope", "read")).stdout.trim();
  const [kept, leaked] = [await create("kept"), await create("leaked")];
  await world.ok("trust", "add", "github-actions", "--project", "acme/ci", "--scope", "read", "--namespace", "acme");
  const file = join(temporaryFolder(), "backup.tar.gz");
  await world.ok("backup", file);
  async function restrict() {
    for (const command of ["token revoke leaked", "trust remove 1", "private add corp", "private close"])
      await world.ok(...command.split(" "));
  }
  return { world, file, kept, leaked, restrict };
}

async function expectRestrictionsKept(world: World, ...args: string[]) {
  const { lines, stdout } = await world.ok("restore", ...args);
  expect(namesIn(lines)).toEqual(["kept"]);
  expect(lines).toEqual(
    expect.arrayContaining(
      [{ revoked: "leaked" }, { closed: true }, { namespaces: ["corp"] }].map((line) => expect.objectContaining(line)),
    ),
  );
  expect(stdout).not.toContain("Rule 1");
  const flags = args.slice(1).filter((flag) => flag !== "--replace");
  expect((await world.ok("token", "list", ...flags)).lines).toMatchObject([{ name: "kept" }]);
  expect((await world.ok("trust", "list", ...flags)).lines).toEqual([]);
  return lines;
}

test("a restore under a running server keeps what was revoked, and sets aside what it replaces", async () => {
  const { world, file, kept, leaked, restrict } = await backedUp();
  const server = await world.serve();
  await restrict();
  world.write(world.pathOf(DNS), importedModule("v1.0.0"));
  const lines = await expectRestrictionsKept(world, file, "--replace");
  const [state, data] = lines.flatMap(({ set_aside }) => set_aside ?? []);
  expect([existsSync(join(data, world.pathOf(DNS))), world.exists(world.pathOf(DNS))]).toEqual([true, false]);
  expect(readFileSync(join(state, "state.db"), "latin1")).toContain("namespace-made-private");

  const statusOf = async (token: string) => (await server.get(`/v1/modules/${VPC}/versions`, bearer(token))).status;
  expect([await statusOf(kept), await statusOf(leaked)]).toEqual([200, 401]);
  await world.ok("token", "revoke", "kept");
  expect(await statusOf(kept)).toBe(401);
  await eventually(async () => expect((await server.get(`/v1/modules/${VPC}/versions`)).status).toBe(401));
});

test.each<[string, (world: World) => void]>([
  ["a damaged state.db", (world) => writeFileSync(stateOf(world, "state.db"), "Not a database. ".repeat(100))],
  ["a lost state.db", (world) => rmSync(stateOf(world, "state.db"))],
  [
    "a state with no restrictions.json, as earlier releases left",
    (world) => rmSync(stateOf(world, "restrictions.json")),
  ],
])("a restore over %s keeps what was revoked", async (_, damage) => {
  const { world, file, restrict } = await backedUp();
  await restrict();
  damage(world);
  await expectRestrictionsKept(world, file, "--replace");
});

test("a restore into new folders lists the tokens that work, and takes revocations from a copied file", async () => {
  const { world, file, restrict } = await backedUp();
  await restrict();
  const { lines, stdout } = await world.ok("restore", file, "--data", temporaryFolder());
  expect(namesIn(lines)).toEqual(["kept", "leaked"]);
  expect(stdout).toMatch(/Repeat each `withdraw`.*Rule 1 applies.*may not know what was revoked/s);

  const data = temporaryFolder();
  mkdirSync(join(data, ".registry"));
  copyFileSync(stateOf(world, "restrictions.json"), join(data, ".registry/restrictions.json"));
  await expectRestrictionsKept(world, file, "--data", data);
});

test("a backup that is less private than the lost state was is restored closed", async () => {
  const { world, file } = await backedUp();
  await world.ok("private", "add", "corp");
  rmSync(stateOf(world), { recursive: true });
  expect((await world.ok("restore", file, "--replace")).stdout).toContain("so the registry is closed");
  using workspace = await openWorkspace({ data: world.data });
  expect(await workspace.accessStore.privacy()).toEqual({ isClosed: true, namespaces: [] });
});

test("a rotation, a longest lifetime and a block outlast a restore", async () => {
  const { world, file } = await backedUp();
  const [now, block] = [Date.now(), { name: "github:eve", aliases: ["eve"], blockedAt: 1 }];
  {
    using workspace = await openWorkspace({ data: world.data });
    const store = workspace.accessStore;
    const old = (await store.credentials()).find(({ name }) => name === "leaked");
    await store.rotateCredential({ hash: old.hash, name: "leaked-old", expiresAt: now + DAY }, { ...old, hash: "new" });
    await store.setLongestLifetime(30 * DAY, now);
    await store.addBlock(block);
  }
  await world.ok("restore", file, "--replace");
  using workspace = await openWorkspace({ data: world.data });
  const credentials = await workspace.accessStore.credentials();
  expect(credentials).toMatchObject([{ name: "kept" }]);
  expect(credentials[0].expiresAt).toBeLessThanOrEqual(Date.now() + 30 * DAY);
  expect(await workspace.accessStore.blocks()).toEqual([block]);
});

test("a restore is refused where it would set the data folder aside", async () => {
  const { world, file } = await backedUp();
  const state = temporaryFolder();
  const restored = await world.run(["restore", file, "--replace", "--data", join(state, "data"), "--state", state]);
  expect(restored).toMatchObject({ code: 2, output: expect.stringContaining("inside the state folder") });
});

test("a backup and a move wait for each other, and not for one that was killed", async () => {
  const { world, file } = await backedUp();
  const move = ["private", "add", "acme", "--move"];
  // The move holds its lock while it waits for the database.
  const database = new Database(stateOf(world, "state.db"));
  database.exec("BEGIN IMMEDIATE");
  const mover = await (async () => {
    using _backup = await takeBackupLock(stateOf(world));
    const started = world.spawn(move);
    await whenPrinted(started, "Waiting for a backup");
    return started;
  })();
  await eventually(() => expect(existsSync(stateOf(world, `private/tree/${world.pathOf(VPC)}`))).toBe(true));
  const backup = world.spawn(["backup", file]);
  await whenPrinted(backup, "Waiting for a backup");
  mover.child.kill("SIGKILL");
  expect((await backup.finished).code).toBe(0);
  database.close();

  const data = temporaryFolder();
  await world.ok("restore", file, "--data", data);
  await world.ok(...move, "--data", data);
  expect((await world.ok("status", VPC, "--data", data)).lines[0].versions).toHaveLength(1);
});

test("a move back to the public tree waits for a backup too", async () => {
  const { world } = await backedUp();
  await world.ok("private", "add", "acme", "--move");
  const mover = await (async () => {
    using _backup = await takeBackupLock(stateOf(world));
    const started = world.spawn(["private", "remove", "acme", "--move"]);
    await Promise.race([whenPrinted(started, "Waiting for a backup"), started.finished]);
    expect(world.exists(world.pathOf(VPC))).toBe(false);
    return started;
  })();
  expect([(await mover.finished).code, world.exists(world.pathOf(VPC))]).toEqual([0, true]);
});
