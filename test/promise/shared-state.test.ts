// @module-tag quick
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { LiveIndex } from "../../node/server/live-index.ts";
import { openWorkspace } from "../../node/workspace.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { importedModule } from "../../testkit/trees.ts";
import { ADMIN_TOKEN, apiOf } from "../access/support.ts";
import { createWorld, eventually } from "../support/world.ts";

/** Holds a database's write lock, as another process would. */
function lock(file: string) {
  const database = new Database(file);
  onTestFinished(() => void database.close());
  database.exec("BEGIN IMMEDIATE");
  return () => void database.exec("COMMIT");
}

test.each(["state.db", "index.db"])("reads are answered while a write waits for the lock on %s", async (name) => {
  const world = await createWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  const server = await world.serve();
  const api = apiOf(server.url);
  await api.publish(ADMIN_TOKEN, "acme/vpc/aws");
  const token = await api.token("read");

  const unlock = lock(join(world.data, ".registry", name));
  let isAnswered = false;
  const upload = api.publish(ADMIN_TOKEN, "acme/dns/aws").finally(() => (isAnswered = true));
  // The first use of a token is itself a write.
  for (let read = 0; read < 100; read++) expect((await api.read(token, "acme/vpc/aws")).status).toBe(200);
  expect(isAnswered).toBe(false);
  unlock();
  expect((await upload).status).toBe(201);
  await eventually(async () => expect(await server.versions("acme/dns/aws")).toEqual(["1.0.0"]));
});

test("a new state that another process is creating is waited for", async () => {
  const state = temporaryFolder();
  const unlock = lock(join(state, "state.db"));
  const opening = openWorkspace({ data: temporaryFolder(), state });
  unlock();
  using workspace = await opening;
  expect(await workspace.ports.auditLog.read({ limit: 1 })).toEqual([]);
});

test("a server takes up the index that another has rebuilt", async () => {
  const world = await createWorld();
  world.write(world.pathOf("acme/vpc/aws"), importedModule("v1.0.0"));
  const warnings: string[] = [];
  const log = { ...console, warn: (message: string) => void warnings.push(message) };
  using workspace = await openWorkspace({ data: world.data, log });
  const servers = [new LiveIndex(workspace), new LiveIndex(workspace)];
  for (const server of servers) {
    await server.ready();
    onTestFinished(() => server.close());
  }

  rmSync(workspace.state.index);
  const inodes = new Set<number>();
  for (const server of [...servers, ...servers, ...servers]) {
    await server.job.step(new AbortController().signal);
    inodes.add(statSync(workspace.state.index).ino);
    expect((await server.current?.totals())?.modules).toBe(1);
  }
  expect([inodes.size, warnings.length]).toEqual([1, 2]);
});
