import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject, HOST, requireProvider, useModule } from "../../testkit/clients.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { lacks } from "../../testkit/tools.ts";
import { importedModule } from "../../testkit/trees.ts";
import { ADMIN_TOKEN, apiOf, moduleArchive } from "../access/support.ts";
import { createHarness, NETWORK, WIDGET } from "../crawler/harness.ts";
import { ADMIN_TOKEN as RUNTIME_TOKEN, RUNTIMES, registryForTest } from "../http/runtimes.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually, type World } from "../support/world.ts";
import { dropRememberedVersions, gitIn, missingIn } from "./git-tree.ts";

const VPC = "acme/vpc/aws";

async function serving() {
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  const server = await world.serve();
  const publish = async (version: string, greeting = version) =>
    (await apiOf(server.url).publish(ADMIN_TOKEN, VPC, version, greeting)).status;
  const lists = (...versions: string[]) => eventually(async () => expect(await server.versions(VPC)).toEqual(versions));
  return { world, server, publish, lists, git: gitIn(world) };
}

const statesIn = async (world: World) =>
  (await world.ok("status", VPC)).lines[0].versions.map(({ version, state }) => `${version} ${state}`);

test("after `git checkout` a lost upload is named and keeps its number, and a withdrawal stays in force", async () => {
  const { world, server, publish, lists, git } = await serving();
  for (const version of ["1.0.0", "1.1.0"]) await publish(version);
  git.commit();
  await publish("1.2.0");
  await world.ok("withdraw", VPC, "1.0.0", "--reason", "It deletes buckets.");
  await lists("1.2.0", "1.1.0");

  git.checkout();
  await lists("1.1.0");
  expect(await statesIn(world)).toEqual(["1.2.0 missing", "1.1.0 listed", "1.0.0 withdrawn"]);
  expect(await (await server.get("/health")).text()).toMatch(/1\.2\.0: It was uploaded.*1\.0\.0: Its withdrawal/);
  expect(await (await server.get("/metrics")).text()).toContain("tofu_registry_missing_versions 2\n");
  rmSync(join(world.data, ".registry/index.db"));
  expect(await missingIn(world)).toMatchObject([{ address: VPC, versions: ["1.2.0", "1.0.0"] }]);

  const refused = [await publish("1.2.0", "other"), await publish("1.2.0+later", "other"), await publish("1.0.0")];
  expect(refused).toEqual([409, 409, 409]);
  expect(await publish("1.2.0")).toBe(201);
  await lists("1.2.0", "1.1.0");
  expect(world.file(VPC).versions[2].withdrawn.reason).toBe("It deletes buckets.");
  expect(await missingIn(world)).toEqual([]);
});

test("a file that `git clean` removes is named until it is forgotten, and its numbers stay taken", async () => {
  const { world, publish, lists, git } = await serving();
  await publish("1.0.0");
  git.clean();
  const problem = expect.stringContaining("Its file is gone");
  expect(await missingIn(world)).toEqual([{ address: VPC, versions: ["1.0.0"], problem }]);
  expect(await statesIn(world)).toEqual(["1.0.0 missing"]);

  await world.ok("forget", VPC, "--reason", "It was a trial.");
  expect([await missingIn(world), (await world.run(["status", VPC])).code]).toEqual([[], 1]);
  expect([await publish("1.0.0", "other"), await publish("1.0.0")]).toEqual([409, 201]);
  await lists("1.0.0");
});

test("numbers follow a namespace that is made private, and a backup", async () => {
  const { world, server, publish } = await serving();
  await publish("1.0.0");
  await world.ok("private", "add", "acme", "--move");
  expect(await missingIn(world)).toEqual([]);
  rmSync(join(world.data, ".registry/private/tree", world.pathOf(VPC)));
  expect(await publish("1.0.0", "other")).toBe(409);
  expect(await (await server.get("/health")).text()).not.toContain("acme");

  const [backup, data] = [join(temporaryFolder(), "backup.tar.gz"), temporaryFolder()];
  await world.ok("backup", backup);
  await world.ok("restore", backup, "--data", data);
  expect((await world.ok("status", VPC, "--data", data)).lines[0].versions).toMatchObject([{ state: "missing" }]);
});

test("what an earlier release uploaded and withdrew is remembered from the upgrade on", async () => {
  const { world, server, publish, git } = await serving();
  await publish("1.0.0");
  git.commit();
  await publish("1.1.0");
  await world.ok("withdraw", VPC, "1.0.0", "--reason", "It deletes buckets.");
  await server.stop();
  dropRememberedVersions(world);

  await world.ok("index");
  git.checkout();
  expect(await statesIn(world)).toEqual(["1.1.0 missing", "1.0.0 withdrawn"]);
});

test.skipIf(lacks("tofu"))("a tag that has moved does not win after `git checkout`, but `reindex` does", async () => {
  const harness = await createHarness();
  const [git, { publish }] = [gitIn(harness), harness.module()];
  publish("1.0.0");
  const repository = `${harness.env.GITHUB_SERVER_URL}/acme/terraform-aws-network`;
  harness.write(harness.pathOf(NETWORK), { repository, ...importedModule("v1.0.0") });
  git.commit();
  publish("1.1.0");
  await harness.audit(NETWORK);
  const pins = () => harness.file(NETWORK).versions.map(({ commit }) => commit);
  const before = pins();

  git.checkout();
  for (const version of ["1.0.0", "1.1.0"]) publish(version, "moved");
  expect((await harness.installs(NETWORK, "1.0.0")).moduleText()).toBe("# 1.0.0\n");
  await harness.ok("crawl", "--dry-run");
  expect(pins()).toEqual([undefined]);
  await harness.sweep();
  expect(pins()).toEqual(before);
  expect((await harness.installs(NETWORK, "1.1.0")).moduleText()).toBe("# 1.1.0\n");

  await harness.ok("reindex", NETWORK, "1.1.0", "--reason", "The author rebuilt it.");
  await harness.sweep();
  expect(pins()[0]).not.toBe(before[0]);
  expect(await missingIn(harness)).toEqual([]);
});

test("a release that was replaced does not take its number after the package is added again", async () => {
  const harness = await createHarness();
  const { publish } = harness.provider();
  const release = publish("1.0.0");
  await harness.sweep();
  const checksums = () => harness.entry("1.0.0").targets.map(({ shasum }) => shasum);
  const before = checksums();

  rmSync(join(harness.data, harness.pathOf(WIDGET)));
  await harness.sweep();
  expect(harness.exists(harness.pathOf(WIDGET))).toBe(false);
  release.delete();
  publish("1.0.0", { platforms: ["plan9_386"] });
  await harness.run(["add", "acme/terraform-provider-widget"]);
  expect(checksums()).toEqual(before);
});

test.each(RUNTIMES)(
  "on %s, a copied file neither frees an upload's number nor changes its content",
  async (runtime) => {
    const registry = await registryForTest(runtime);
    const path = "modules/a/acme/vpc/aws.json";
    const put = async (greeting: string) => {
      const init = {
        method: "PUT",
        body: await moduleArchive(greeting),
        headers: { authorization: `Bearer ${RUNTIME_TOKEN}` },
      };
      return (await registry.get(`/api/v1/modules/${VPC}/1.0.0?public=true`, init)).status;
    };
    await put("first");
    const file = await registry.file(path);
    await registry.write({ [path]: { ...file, versions: [] } });
    expect((await (await registry.admin("/status")).json()).missing).toMatchObject([{ versions: ["1.0.0"] }]);

    const other = { ...file.versions[0], uploaded_content: `sha256:${"0".repeat(64)}` };
    await expect(registry.write({ [path]: { ...file, versions: [other] } })).rejects.toThrow("rejected");
    expect([await put("other"), await put("first")]).toEqual([409, 201]);
    expect(await registry.versions(VPC)).toEqual(["1.0.0"]);
  },
);

test("`sync push` after `git checkout` does not end a withdrawal at the destination", async () => {
  const [world, registry] = [await createWarmWorld(), await registryForTest("node")];
  const git = gitIn(world);
  const push = async () => expect((await registry.command(["sync", "push", "--data", world.data])).code).toBe(0);
  world.write(world.pathOf(VPC), importedModule("v1.1.0", "v1.0.0"));
  git.commit();
  await world.ok("withdraw", VPC, "1.0.0", "--reason", "It deletes buckets.");
  await push();
  git.checkout();
  await push();
  expect(await registry.versions(VPC)).toEqual(["1.1.0"]);
});

test.skipIf(lacks("tofu"))("a copy and the crawler's withdrawals outlast `git checkout`", async () => {
  const h = await createHarness();
  const [widget, network] = [h.provider(), h.module()];
  for (const { publish } of [widget, network]) for (const version of ["1.0.0", "1.1.0"]) publish(version);
  await h.sweep();
  const git = gitIn(h);
  git.commit();
  await h.ports.keepStore.add(
    [WIDGET, NETWORK].map((address) => ({ address, version: "1.0.0" })),
    0,
  );
  await h.ok("crawl", "--keep-archives");
  for (const { repo } of [widget, network]) repo.delete();
  await h.sweep();

  git.checkout();
  expect((await missingIn(h)).map(({ versions }) => versions)).toEqual(Array(2).fill(["1.1.0", "1.0.0"]));
  const server = await h.serve();
  const project = createProject("tofu", requireProvider(`${HOST}/${WIDGET}`) + useModule(`${HOST}/${NETWORK}`), {
    registryUrl: server.url,
  });
  expect((await project.init()).output).toContain("successfully initialized");
  await h.sweep();
  expect([await missingIn(h), await h.listed(), await h.listed(NETWORK)]).toEqual([[], ["1.0.0"], ["1.0.0"]]);
});

test("no repository takes the address of an upload whose file is gone", async () => {
  const { world, publish, lists, git } = await serving();
  await publish("1.0.0");
  world.github.createRepo("acme/terraform-aws-vpc").tag("v1.5.0");
  git.clean();
  await world.ok("add", "acme");
  expect(await world.run(["add", "acme/terraform-aws-vpc"])).toMatchObject({
    code: 1,
    output: expect.stringContaining("published by upload"),
  });
  expect(await publish("1.0.0")).toBe(201);
  await lists("1.0.0");
});
