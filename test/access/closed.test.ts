import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn, folderWith } from "../../testkit/files.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { bearer } from "../../testkit/servers.ts";
import { importedModule } from "../../testkit/trees.ts";
import { ADMIN_TOKEN, RUNTIMES, registryForTest } from "../http/runtimes.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";

const [FILE, VERSIONS] = ["modules/a/acme/vpc/aws.json", "/v1/modules/acme/vpc/aws/versions"];

test("a closed registry stays closed without its flag, and is not exported, until it is opened", async () => {
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  world.write(FILE, importedModule("1.0.0"));
  const first = await world.serve(["--private"]);
  const opening = await first.get("/api/v1/access/closed", { method: "DELETE", ...bearer(ADMIN_TOKEN) });
  expect([opening.status, await opening.text()]).toEqual([409, expect.stringContaining("--private")]);
  await first.kill();

  const server = await world.serve([], { env: { TOFU_REGISTRY_PRIVATE: "false" } });
  // With a token first, so that the answer is in the cache.
  expect([(await server.get(VERSIONS, bearer(ADMIN_TOKEN))).status, (await server.get(VERSIONS)).status]).toEqual([
    200, 401,
  ]);
  const site = temporaryFolder();
  const generate = ["generate", "--unsigned", "as-is", "--destination", site];
  const refused = await world.run(generate);
  expect([refused.code, refused.output, filesIn(site)]).toEqual([1, expect.stringContaining("private open"), []]);
  await world.ok(...generate, "--even-if-closed");
  expect(filesIn(site)).toContain(join("v1/modules/acme/vpc/aws/versions"));

  await world.ok("private", "open");
  await eventually(async () => expect((await server.get(VERSIONS)).status).toBe(200));
  await world.ok(...generate);
  await world.ok("private", "close");
  await eventually(async () => expect((await server.get(VERSIONS)).status).toBe(401));
  expect((await world.ok("log")).lines.map(({ action }) => action)).toEqual([
    "registry-closed",
    "registry-opened",
    "registry-closed",
  ]);
});

test.each(RUNTIMES)("on %s, closing takes back cached answers, and sync opens no closed tree", async (runtime) => {
  const registry = await registryForTest(runtime);
  const env = { TOFU_REGISTRY_TOKEN: ADMIN_TOKEN };
  const file = `/v1/files/${(await registry.keep("an archive")).slice("sha256:".length)}/a.tar.gz`;
  await registry.write({ [FILE]: importedModule("1.0.0") });
  const statuses = async () => [(await registry.get(VERSIONS)).status, (await registry.get(file)).status];
  expect(await statuses()).toEqual([200, 200]);

  const world = await createWarmWorld();
  folderWith({ "modules/a/acme/secret/aws.json": importedModule("1.0.0") }, world.data);
  await world.ok("private", "close");
  const push = await registry.command(["sync", "push", "--data", world.data]);
  expect([push.code, push.output]).toEqual([1, expect.stringContaining("`private close` at the destination")]);
  expect(await registry.file("modules/a/acme/secret/aws.json")).toBeNull();

  expect((await registry.command(["private", "close"], env)).code).toBe(0);
  expect(await statuses()).toEqual([401, 401]);
  expect((await registry.command(["sync", "push", "--data", world.data])).code).toBe(0);

  const copy = temporaryFolder();
  expect((await registry.command(["sync", "pull", "--data", copy])).code).toBe(0);
  const exported = await world.run([
    "generate",
    "--data",
    copy,
    "--unsigned",
    "as-is",
    "--destination",
    temporaryFolder(),
  ]);
  expect(exported.output).toContain("This registry is closed");

  await registry.command(["private", "open"], env);
  expect(await statuses()).toEqual([200, 200]);
});
