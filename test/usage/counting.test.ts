import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { administration } from "../../registry/admin/administration.ts";
import { adminServices } from "../../registry/admin-services.ts";
import { localAdmin } from "../../registry/auth/admin/admins.ts";
import { DAY, isoDate } from "../../registry/domain/time.ts";
import type { Download } from "../../registry/http/request-notes.ts";
import { openSqlite } from "../../registry/storage/node/sqlite.ts";
import { sql } from "../../registry/storage/sql/driver.ts";
import { MOST_UNSAVED } from "../../registry/usage/download-counter.ts";
import { MOST_CALLERS } from "../../registry/usage/package-usage.ts";
import { CLIENTS, createProject, HOST, useModule } from "../../testkit/clients.ts";
import { clockShiftEnv } from "../../testkit/clock.ts";
import { folderWith } from "../../testkit/files.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { bearer } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { importedModule } from "../../testkit/trees.ts";
import { TOKEN_VARIABLE } from "../access/support.ts";
import { registryForTest } from "../http/runtimes.ts";
import { startRegistry } from "../publish/support.ts";
import { registryInProcess } from "../support/registry.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";

const NET = "acme/net/aws";
const TREE = { "modules/a/acme/net/aws.json": importedModule("v1.0.0", "v2.0.0") };
const download = (version = "1.0.0") => `/v1/modules/${NET}/${version}/download`;

async function worldWithModule() {
  const world = await createWarmWorld();
  folderWith(TREE, world.data);
  async function rowsIn(folder: string) {
    const database = openSqlite(join(world.data, folder, "state.db"), { durable: true });
    const [[rows]] = await database.query(sql`SELECT count(*) FROM downloads`);
    database.close();
    return rows;
  }
  return { ...world, rowsIn, usage: async (...args: string[]) => (await world.ok("usage", NET, ...args)).lines[0] };
}

async function inProcess() {
  const registry = await registryInProcess({ data: folderWith(TREE, temporaryFolder()) });
  return { ...registry, admin: administration(adminServices(registry.app), localAdmin("cli:test")) };
}

test.skipIf(lacks(...CLIENTS))("each `init` is one download, by its token, and no address is stored", async () => {
  const { world, server, module } = await startRegistry();
  await module(NET, "1.0.0", { "main.tf": "" });
  for (const client of CLIENTS) {
    const token = (await world.ok("token", "create", client, "--scope", "read")).stdout.trim();
    const options = { registryUrl: server.url, env: { [TOKEN_VARIABLE]: token } };
    expect((await createProject(client, useModule(`${HOST}/${NET}`), options).init()).code).toBe(0);
  }
  await server.get(download(), { headers: { "x-forwarded-for": "203.0.113.9" } });
  await server.stop();
  const [usage] = (await world.ok("usage", NET)).lines;
  expect(usage).toMatchObject({ downloads: 3, callers: [{ caller: "token:terraform" }, { caller: "token:tofu" }] });
  expect(readFileSync(join(world.data, ".registry/state.db"), "latin1")).not.toMatch(/203\.0\.113\.9|127\.0\.0\.1/);
});

test("counts are kept for --usage-days, and 0 counts nothing and removes them", async () => {
  const world = await worldWithModule();
  const day = (ahead: number) => isoDate(Date.now() + ahead * DAY);
  async function serveOn(ahead: number, days: string, rows: number) {
    const server = await world.serve(["--usage-days", days], { env: clockShiftEnv(ahead * DAY) });
    await server.get(download());
    await eventually(async () => expect(await world.rowsIn(".registry")).toBe(rows));
    await server.stop();
    return (await world.run(["usage", NET], { env: clockShiftEnv(ahead * DAY) })).lines[0];
  }
  await serveOn(-3, "90", 1);
  await serveOn(-2, "90", 2);
  expect(await world.usage("--days", "3")).toMatchObject({ from: day(-2), downloads: 1 });
  const server = await world.serve(["--usage-days", "3"]);
  await eventually(async () => expect(await world.rowsIn(".registry")).toBe(1));
  await server.stop();
  expect((await world.usage()).days.map((one) => [one.day, one.downloads])).toEqual([
    [day(-2), 1],
    [day(-1), 0],
    [day(0), 0],
  ]);
  expect(await serveOn(0, "0", 0)).toMatchObject({ counting: false, downloads: 0 });
  expect(await serveOn(0, "90", 1)).toMatchObject({ counting: true, downloads: 1 });
});

test("counts go with their namespace, also those that a running server has not saved, and with a backup", async () => {
  const world = await worldWithModule();
  const token = bearer((await world.ok("token", "create", "deploy", "--scope", "read")).stdout.trim());
  const server = await world.serve();
  await server.get(download(), token);
  await eventually(async () => expect(await world.rowsIn(".registry")).toBe(1));
  await server.get(download("2.0.0"), token);
  await world.ok("private", "add", "acme", "--move");
  await eventually(async () =>
    expect((await server.get(download(), token)).headers.get("cache-control")).toMatch(/private/),
  );
  await server.stop();
  const moved = await world.usage();
  expect(moved.versions.map(({ version }) => version)).toEqual(["2.0.0", "1.0.0"]);
  expect(moved.downloads).toBeGreaterThanOrEqual(3);
  expect(await world.rowsIn(".registry")).toBe(0);

  const [file, restored] = [join(temporaryFolder(), "backup.tar.gz"), temporaryFolder()];
  await world.ok("backup", file);
  await world.ok("restore", file, "--data", restored);
  expect(await world.usage("--data", restored)).toEqual(moved);
  await world.ok("private", "remove", "acme", "--move");
  expect(await world.usage()).toEqual(moved);
  expect(await world.rowsIn(".registry/private")).toBe(0);
});

test("a count from before a namespace became private is saved in the private state", async () => {
  const { app, request, ports } = await inProcess();
  await request(download());
  await app.adapters.accessStore.setPrivate("acme", true);
  await app.downloads.save();
  expect(await ports.downloads.ofNamespace("acme", 9)).toEqual([]);
  const own = await app.partitions.requirePrivate();
  expect(await own.ports.downloads.ofNamespace("acme", 9)).toMatchObject([{ address: NET, downloads: 1 }]);
});

test("a state that cannot be written fails no download, and holds a bounded number of counts until it can", async () => {
  const { app, request, workspace, admin, logged, clock } = await inProcess();
  await workspace.database.query(sql`PRAGMA query_only = true`);
  expect((await request(download())).status).toBe(200);
  await expect(app.downloads.save()).rejects.toThrow("readonly");
  clock.ahead = DAY;
  expect((await request(download())).status).toBe(200);
  expect((await admin.usage({ address: NET })).days.map(({ downloads }) => downloads)).toEqual([1, 1]);

  for (let n = 0; n < MOST_UNSAVED; n++)
    app.downloads.add(` ${NET} 2.0.0` as Download, { actor: `oidc:a b${n}`, grants: [], remedy: "" });
  await request(download());
  await workspace.database.query(sql`PRAGMA query_only = false`);
  await Promise.all([app.downloads.save(), app.downloads.save()]);
  expect(app.downloads.hasUnsaved).toBe(false);
  expect(logged.filter((line) => line.includes("not counted"))).toEqual([expect.stringMatching(/^2 downloads/)]);
  const usage = await admin.usage({ address: NET });
  expect(usage).toMatchObject({ downloads: MOST_UNSAVED + 1, anonymous: 3, caller_count: MOST_UNSAVED - 2 });
  expect(usage.callers).toHaveLength(MOST_CALLERS);
  expect(usage.callers[0].caller).toMatch(/^oidc:a b\d+$/);
});

describe("a Worker", () => {
  test("saves many downloads with one write, unasked, and removes old counts", async () => {
    const { write, get, admin, worker } = await registryForTest("workerd", { TOFU_REGISTRY_USAGE_DAYS: "2" });
    await write(TREE);
    await worker.drained();
    const { STATE } = await worker.miniflare.getBindings();
    const stored = () => STATE.prepare("SELECT day, downloads FROM downloads ORDER BY day").raw();
    const [old, kept, today] = [2, 1, 0].map((ago) => isoDate(Date.now() - ago * DAY));
    for (const day of [old, kept])
      await STATE.prepare("INSERT INTO downloads VALUES (?, '', ?, '1.0.0', '', 0, 5, 0)").bind(day, NET).run();

    await worker.control({ reset: true });
    for (let count = 0; count < 40; count++) await (await get(download())).text();
    await eventually(async () => expect((await stored()).at(-1)).toEqual([today, 40]));
    const { total, cached } = await worker.control({ restart: true });
    expect([total.rowsWritten < 20, cached.length < 20]).toEqual([true, true]);

    await worker.cron();
    expect(await stored()).toEqual([
      [kept, 5],
      [today, 40],
    ]);

    await worker.control({ faults: { failQueries: "INSERT INTO downloads" } });
    expect((await get(download())).status).toBe(200);
    expect(await (await admin(`/usage?address=${NET}`)).json()).toMatchObject({ from: kept, downloads: 46 });
  });
});
