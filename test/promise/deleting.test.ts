import { existsSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { DAY, HOUR } from "../../registry/domain/time.ts";
import { createProject, HOST, requireProvider, THIS_PLATFORM, useModule } from "../../testkit/clients.ts";
import { clockShiftEnv } from "../../testkit/clock.ts";
import { filesIn } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { bearer } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { lacks } from "../../testkit/tools.ts";
import { ADMIN_TOKEN, RUNTIMES, registryForTest } from "../http/runtimes.ts";
import { from, startSite, tarball, UP } from "../mirror/support.ts";
import { startRegistry, ADMIN_TOKEN as UPLOAD_TOKEN, uploader } from "../publish/support.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually, type World } from "../support/world.ts";
import { CLOUD, cloudAssets, crawledWorld, installed, moduleFiles, NET } from "./damage.ts";
import { gitIn } from "./git-tree.ts";

const WHY = ["--reason", "It holds a password."];

/** Returns the hashes of what went. */
async function remove({ ok }: Pick<World, "ok">, address: string, version = "1.1.0"): Promise<string[]> {
  const { lines } = await ok("delete", address, version, ...WHY, "--yes");
  // Another version's docs may turn out the same, and are then stored again.
  return lines.at(-1).removed.flatMap((file) => (file.docs && version === "1.1.0" ? [] : file.sha256));
}

/** The files below a folder that are named after any of the hashes, such as stored files and damaged copies. */
const tracesIn = (folder: string, hashes: string[]) =>
  filesIn(folder).filter((path) => hashes.some((hash) => path.includes(hash)));

describe("a deleted version stays deleted", () => {
  test.skipIf(lacks("tofu"))("through every kind of crawl, and an older tree", async () => {
    const { world, provider, module, files } = await crawledWorld();
    const [git, site] = [gitIn(world), temporaryFolder()];
    provider.commit({ "docs/resources/hunter.md": "# cloud_hunter" });
    provider.release("v1.2.0", cloudAssets("1.2.0"));
    await world.ok("crawl", "--docs");
    await world.ok("generate", "--destination", site, "--unsigned", "as-is");
    git.commit();
    const server = await world.serve();
    const search = async () => (await server.get("/search?q=cloud_hunter")).text();
    await eventually(async () => expect(await search()).toContain("resources/hunter"));
    // A damaged copy that was set aside holds the secret as well.
    files[1].flip();
    await world.ok("verify", "--repair");

    const gone = [
      ...(await remove(world, CLOUD, "1.2.0")),
      ...(await remove(world, CLOUD)),
      ...(await remove(world, NET)),
    ];
    expect(gone).toEqual(expect.arrayContaining(files.map(({ bytes }) => sha256(bytes))));
    expect(tracesIn(world.data, gone)).toEqual([]);
    expect(await search()).not.toContain("resources/hunter");
    const tombstones = () => [world.file(CLOUD).versions.slice(0, 2), world.file(NET).versions[0]];
    const written = tombstones();

    module.tag("v1.1.0+again");
    module.tag("1.1");
    await world.addKey(createSigner().publicKey(), "acme");
    for (const isOlderTree of [false, true]) {
      if (isOlderTree) git.checkout();
      for (const address of [CLOUD, NET]) {
        await eventually(async () => expect(await server.versions(address)).toEqual(["1.0.0"]));
        for (const command of ["reindex", "reinstate", "withdraw"])
          expect(await world.run([command, address, "1.1.0", ...WHY])).toMatchObject({
            code: 1,
            output: expect.stringContaining("was deleted"),
          });
      }
      expect((await server.get(`/v1/modules/${NET}/1.1.0/download`)).status).toBe(404);
      for (const command of [["crawl", "--docs"], ["audit"], ["verify", "--repair"]]) await world.ok(...command);
      expect([tracesIn(world.data, gone), tombstones()]).toEqual([[], written]);
    }

    for (const address of [CLOUD, NET]) expect(await installed("tofu", server.url, address)).toBe("1.0.0");
    for (const main of [requireProvider(`${HOST}/${CLOUD}`, "1.1.0"), useModule(`${HOST}/${NET}`, "1.1.0")])
      expect((await createProject("tofu", main, { registryUrl: server.url }).init()).code).toBe(1);
    expect(tracesIn(site, gone)).not.toEqual([]);
    await world.ok("generate", "--destination", site, "--unsigned", "as-is");
    expect(tracesIn(site, gone)).toEqual([]);
  });

  test("when its file is gone, its namespace moves, or an older backup is restored", async () => {
    const { world, server, module, provider } = await startRegistry();
    const assets = cloudAssets("1.1.0");
    await provider(CLOUD, "1.1.0", assets);
    for (const version of ["1.0.0", "1.1.0"]) await module(NET, version, moduleFiles(version));
    const backup = join(temporaryFolder(), "backup.tar.gz");
    await world.ok("backup", backup);

    rmSync(join(world.data, world.pathOf(CLOUD)));
    const gone = [...(await remove(world, CLOUD)), ...(await remove(world, NET))];
    expect(gone).toContain(sha256(assets[`terraform-provider-cloud_1.1.0_${THIS_PLATFORM}.zip`]));
    const expectDeleted = async () => {
      expect((await provider(CLOUD, "1.1.0", assets)).text).toContain("was deleted");
      expect((await module(NET, "1.1.0", moduleFiles("1.1.0"))).text).toContain("was deleted");
      expect(tracesIn(world.data, gone)).toEqual([]);
      expect(filesIn(join(world.data, ".registry/uploads"))).toEqual([]);
    };
    await expectDeleted();
    await world.ok("private", "add", "acme", "--move");
    await expectDeleted();

    await server.stop();
    await world.ok("restore", backup, "--replace");
    expect(tracesIn(world.data, gone)).toEqual([]);
    expect((await world.ok("status", NET)).lines[0].versions.map(({ state }) => state)).toEqual(["deleted", "listed"]);

    // With the state lost, the tree still has the tombstone.
    rmSync(join(world.data, ".registry/private/state.db"));
    await world.ok("restore", backup, "--replace");
    expect((await world.ok("status", NET)).lines[0].versions[0].state).toBe("deleted");
  });

  test("and has no copy among the private files, if its namespace was private once", async () => {
    const { world, server, module } = await startRegistry();
    await world.ok("private", "add", "acme");
    await module(NET, "1.2.0", moduleFiles("1.2.0"));
    expect((await server.get(`/modules/${NET}/1.2.0`, bearer(UPLOAD_TOKEN))).status).toBe(200);
    const stored = () => filesIn(join(world.data, ".registry/private/blobs/sha256"));
    // The archive, and the two files of its docs.
    await eventually(() => expect(stored()).toHaveLength(3));
    await world.ok("private", "remove", "acme", "--move");

    await remove(world, NET, "1.2.0");
    expect(stored()).toEqual([]);
    await world.ok("clean-up");
  });

  test.for(RUNTIMES)("through `sync`, which carries it both ways, on %s", async (runtime) => {
    const registry = await registryForTest(runtime);
    const { module } = uploader(registry.get, ADMIN_TOKEN);
    for (const version of ["1.0.0", "1.1.0", "1.2.0"]) await module(NET, version, moduleFiles(version));
    const [newest, middle, oldest] = (await registry.file("modules/a/acme/net/aws.json")).versions.map(({ kept }) =>
      kept.slice(7),
    );
    const isThere = async (hash: string) => (await registry.admin(`/files/${hash}`, { method: "HEAD" })).ok;
    const copy = await createWarmWorld({ validate: false });
    const sync = (...args: string[]) => registry.command(["sync", ...args, "--data", copy.data]);
    await sync("pull");

    await registry.command(["delete", NET, "1.2.0", ...WHY, "--yes"]);
    expect((await sync("push")).code).toBe(0);
    expect(await sync("push", "--force")).toMatchObject({
      code: 1,
      output: expect.stringContaining("1.2.0 was deleted at the destination"),
    });
    expect(await isThere(newest)).toBe(false);
    expect(tracesIn(copy.data, [newest])).toHaveLength(1);
    expect((await sync("pull")).code).toBe(0);
    expect(tracesIn(copy.data, [newest])).toEqual([]);

    await remove(copy, NET);
    expect((await sync("pull", "--force")).code).toBe(1);
    expect(tracesIn(copy.data, [middle])).toEqual([]);
    expect((await sync("push")).code).toBe(0);
    expect([await isThere(middle), await isThere(oldest)]).toEqual([false, true]);
    expect(await registry.versions(NET)).toEqual(["1.0.0"]);
    expect((await sync("push")).lines.at(-1)).toMatchObject({ copied: 0, keptFiles: 0, failed: 0 });
  });

  async function upstreamSite() {
    const site = await startSite();
    const [zip, archive] = [site.provider(CLOUD, "1.1.0").bytes, await tarball(moduleFiles("1.1.0"))];
    site.files.set("/net.tgz", archive);
    site.module(NET, "1.1.0", "/net.tgz");
    site.module(NET, "1.2.0", "git::ssh://git@git.example.test/o/r?ref=v1");
    const pulls = [
      `/v1/mirror/${UP}/${CLOUD}/1.1.0/linux_amd64.zip`,
      `/v1/mirror/${UP}/modules/${NET}/1.1.0/archive.tar.gz`,
      `/v1/mirror/${UP}/modules/${NET}/1.2.0/download`,
    ];
    return { site, pulls, hashes: [sha256(zip), sha256(archive)] };
  }
  const MIRRORED = [
    [CLOUD, "1.1.0"],
    [NET, "1.1.0"],
    [NET, "1.2.0"],
  ].map(([address, version]) => [`${UP}/${address}`, version]);

  test.for(["public", "private"])("when its %s file is gone, and an upstream has that number", async (kind) => {
    const { site } = await upstreamSite();
    const registry = await registryForTest("node", { TOFU_REGISTRY_UPSTREAM: `${UP}=${site.url}` });
    const upload = await tarball({ "main.tf": "# ours" });
    if (kind === "private") await registry.command(["private", "close"]);
    await uploader(registry.get, ADMIN_TOKEN).put(`modules/${NET}/1.1.0?hide_upstream=true`, upload);
    expect((await registry.command(["delete", NET, "1.1.0", ...WHY, "--yes"])).code).toBe(0);
    rmSync(join(registry.data, kind === "private" ? ".registry/private/tree" : "", "modules"), { recursive: true });

    const ask = async (path: string) => registry.get(`/v1/modules/${NET}/${path}`, bearer(ADMIN_TOKEN));
    await eventually(async () => expect(await (await ask("versions")).text()).not.toContain("was deleted"));
    expect((await ask("1.1.0/download")).status).toBe(404);
  });

  test.for(RUNTIMES)("when its upstream still offers it, on %s", async (runtime) => {
    const { site, pulls, hashes } = await upstreamSite();
    site.module(NET, "1.1.0+again", "/net.tgz");
    for (const version of ["1.0.0", "1.1.0+again"]) site.provider(CLOUD, version);
    const registry = await registryForTest(runtime, { TOFU_REGISTRY_UPSTREAM: `${UP}=${site.url}` });
    for (const path of pulls) expect((await registry.get(path)).ok).toBe(true);
    const gone: string[] = [];
    for (const version of MIRRORED) {
      const { lines } = await registry.command(["delete", ...version, ...WHY, "--yes"]);
      gone.push(...lines.at(-1).removed.map((file) => file.sha256));
    }
    expect(gone).toEqual(expect.arrayContaining(hashes));

    expect((await registry.json(`/v1/mirror/${UP}/modules/${NET}/versions`)).modules[0].versions).toEqual([]);
    expect((await registry.json(`/v1/mirror/${UP}/${CLOUD}/index.json`)).versions).toEqual({ "1.0.0": {} });
    site.requests.length = 0;
    const twins = pulls.slice(0, 2).map((path) => path.replace("1.1.0", "1.1.0+again"));
    for (const path of [...pulls, ...twins]) expect(await (await registry.get(path)).text()).toContain("was deleted");
    expect(site.count(".zip") + site.count(".tgz")).toBe(0);
    for (const version of MIRRORED)
      expect((await registry.command(["delete", ...version, ...WHY, "--dry-run"])).lines.at(-1).removed).toEqual([]);
  });

  test("when a bundle or an older backup has it", async () => {
    const { site, hashes } = await upstreamSite();
    const [world, project] = [await createWarmWorld({ validate: false }), temporaryFolder()];
    const source = await (await createWarmWorld({ validate: false })).serve(from(site));
    const [bundle, earlier, later] = ["bundle.tar", "earlier.tar.gz", "later.tar.gz"].map((name) =>
      join(project, name),
    );
    writeFileSync(join(project, "main.tf"), requireProvider(`${UP}/${CLOUD}`) + useModule(`${UP}/${NET}`, "1.1.0"));
    await world.ok(
      "bundle",
      "create",
      project,
      "--platform",
      "linux_amd64",
      "--registry",
      `${UP}=${source.url}`,
      "--output",
      bundle,
    );
    await world.ok("status");
    await world.ok("backup", earlier);
    await world.ok("bundle", "import", bundle);
    await world.ok("backup", later);
    const gone = [...(await remove(world, `${UP}/${CLOUD}`)), ...(await remove(world, `${UP}/${NET}`))];
    expect(gone).toContain(hashes[0]);

    for (const backup of [undefined, later, earlier]) {
      if (backup) await world.ok("restore", backup, "--replace");
      const { code, output } = await world.run(["bundle", "import", bundle]);
      expect([code, output.match(/was deleted/g)?.length], output).toEqual([1, 2]);
      expect(tracesIn(world.data, gone)).toEqual([]);
    }
  });
});

describe("the clean-up", () => {
  test("removes nothing while a file cannot be read, and then finishes the deletion", async () => {
    const { world, server, module } = await startRegistry();
    await module(NET, "1.1.0", moduleFiles("1.1.0"));
    const hash = world.file(NET).versions[0].kept.slice(7);
    const unreadable = join(world.data, "modules/a/acme/net/other.json");
    symlinkSync("nowhere", unreadable);

    expect(await world.run(["delete", NET, "1.1.0", ...WHY, "--yes"])).toMatchObject({
      code: 1,
      output: expect.stringMatching(/is deleted, but its files stay .*other\.json/),
    });
    await eventually(async () => expect((await server.get(`/v1/files/${hash}/any`)).status).toBe(404));
    expect((await world.run(["clean-up", "--grace", "0s"])).code).toBe(1);
    expect(tracesIn(world.data, [hash])).toHaveLength(1);

    await server.stop();
    rmSync(unreadable);
    const restarted = await world.serve();
    await eventually(() => expect(restarted.output()).toContain("The clean-up removed 1 files"));
    expect(tracesIn(world.data, [hash])).toEqual([]);
  });

  test("goes on past a store that the disk cannot list", async () => {
    const { world, module } = await startRegistry();
    await module(NET, "1.0.0", moduleFiles("1.0.0"));
    const taken = filesIn(join(world.data, ".registry/blobs/sha256"));
    const loop = ["00", "01", "02", "03"].find((name) => !taken.some((path) => path.startsWith(name))) as string;
    symlinkSync(loop, join(world.data, ".registry/blobs/sha256", loop));
    const abandoned = join(world.data, ".registry/uploads/part");
    world.write(".registry/uploads/part", "abandoned");
    utimesSync(abandoned, 0, 0);

    expect(await world.run(["clean-up"])).toMatchObject({ code: 1, output: expect.stringContaining("ELOOP") });
    expect(existsSync(abandoned)).toBe(false);
  });

  test("waits a day from when a file was first seen unused, or was last relied on by `sync`", async () => {
    const { world, server, module } = await startRegistry();
    await module(NET, "1.0.0", moduleFiles("1.0.0"));
    const [orphan, wanted] = ["orphan", "wanted"].map(sha256);
    const state = join(world.data, ".registry");
    const longAgo = new Date(Date.now() - 30 * DAY);
    const plant = (path: string, content: string) => {
      world.write(`.registry/${path}`, content);
      utimesSync(join(state, path), longAgo, longAgo);
    };
    for (const content of ["orphan", "wanted"])
      plant(`blobs/sha256/${sha256(content).slice(0, 2)}/${sha256(content)}`, content);
    const abandoned = ["uploads/part", "blobs/staging/download", `upload-parts/sha256/00/${"0".repeat(64)}`];
    for (const path of abandoned) plant(path, "abandoned");
    const cleanUpAfter = async (time: number) =>
      (await world.run(["clean-up"], { env: clockShiftEnv(time) })).lines.at(-1);

    expect(await cleanUpAfter(0)).toMatchObject({ files: 0, waiting_files: 2 });
    expect(abandoned.filter((path) => existsSync(join(state, path)))).toEqual([]);
    expect(await cleanUpAfter(23 * HOUR)).toMatchObject({ files: 0, waiting_files: 2 });
    const asked = { method: "POST", body: JSON.stringify([wanted]), ...bearer(UPLOAD_TOKEN) };
    expect(await (await server.get("/api/v1/admin/files/sizes", asked)).json()).toEqual([6]);
    expect(await cleanUpAfter(25 * HOUR)).toMatchObject({ files: 1, waiting_files: 1 });
    expect([tracesIn(state, [orphan]).length, tracesIn(state, [wanted]).length]).toEqual([0, 1]);

    rmSync(join(world.data, "modules"), { recursive: true });
    expect((await world.run(["clean-up", "--grace", "0s"])).output).toContain("has no package");
    expect(tracesIn(state, [wanted])).toHaveLength(1);
  });

  test("runs on a Worker's schedule, in both partitions, and goes on where a step ends", async () => {
    const registry = await registryForTest("workerd");
    const [reason, sides] = ["It leaked.", ["", "/private"]];
    const orphans = Array.from({ length: 60 }, (_, at) => `orphan ${at}`);
    for (const content of orphans) await registry.keep(content);
    for (const side of sides) {
      await registry.admin(`/files/${sha256("secret")}`, { method: "PUT", body: "secret" }, side);
      const withdrawn = { reason, utc_time: new Date(Date.now() + HOUR).toISOString(), deleted: true };
      const versions = [{ version: "1.0.0", kept: `sha256:${sha256("secret")}`, withdrawn }];
      await registry.write({ [`modules/a/acme/net${side.slice(1)}/aws.json`]: JSON.stringify({ versions }) }, side);
    }
    await registry.worker.drained();
    await registry.worker.cron(Date.now() + 2 * HOUR);
    for (const side of sides) expect((await registry.admin(`/files/${sha256("secret")}`, {}, side)).status).toBe(404);
    expect((await registry.command(["clean-up", "--dry-run"])).lines.at(-1)).toMatchObject({
      files: 0,
      waiting_files: 60,
    });
    expect((await registry.command(["clean-up", "--grace", "0s"])).lines.at(-1)).toMatchObject({
      files: 60,
      waiting_files: 0,
    });
  });
});
