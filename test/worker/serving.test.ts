import { expect, test } from "vitest";
import { MIB } from "../../registry/domain/limits.ts";
import { HOUR } from "../../registry/domain/time.ts";
import { bearer } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { tarGz } from "../../testkit/tar.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { startLimitedWorker } from "../../testkit/worker/limited-worker.ts";
import { checkStatement, violations } from "../../testkit/worker/limits.ts";
import { ADMIN_TOKEN, refusal, registryForTest } from "../http/runtimes.ts";
import { eventually } from "../support/world.ts";

const PATH = "/v1/modules/acme/vpc/aws/versions";
const FILE = "modules/a/acme/vpc/aws.json";

test("a second request is answered by the edge cache, also while D1 is away, unless it has credentials", async () => {
  const registry = await registryForTest("workerd");
  const cacheStatus = async (init?: RequestInit) => (await registry.get(PATH, init)).headers.get("cf-cache-status");
  await registry.write({ [FILE]: importedModule("v1.0.0") });
  await registry.worker.drained();
  expect(await cacheStatus()).toBeNull();
  await registry.worker.control({ restart: true });
  await eventually(async () => expect(await cacheStatus()).toBe("HIT"));
  const { headers } = await registry.get(PATH);
  expect([...headers].filter(([name]) => name.includes("cache-control"))).toEqual([
    ["cache-control", "public, max-age=60"],
  ]);
  for (const init of [bearer("another registry's token"), { headers: { cookie: "a=b" } }])
    expect(await cacheStatus(init)).toBeNull();

  await registry.worker.control({ faults: { failQueries: "." } });
  await eventually(async () => {
    expect(await registry.versions("acme/vpc/aws")).toEqual(["1.0.0"]);
    expect(registry.output()).toContain("The index cannot be read");
  });
  await refusal(registry.get("/v1/modules/acme/other/aws/versions"), 500);
});

test("a lost index is rebuilt over several invocations, and the protocols are answered meanwhile", async () => {
  const registry = await registryForTest("workerd", { TEST_SHARE: '{"queries": 30}' });
  const names = Array.from({ length: 60 }, (_, n) => `p${n}`);
  await registry.write(
    Object.fromEntries(names.map((name) => [`providers/a/acme/${name}.json`, importedProvider("a/b", "1.0.0")])),
  );
  await registry.worker.drained();
  const { INDEX, STATE } = await registry.worker.miniflare.getBindings();
  await INDEX.exec("UPDATE index_meta SET format = 0");
  await registry.worker.control({ restart: true, faults: { dropJobs: "chain" } });

  await refusal(registry.get("/readyz"), 503);
  expect(await registry.versions("acme/p59")).toEqual(["1.0.0"]);
  expect((await registry.get("/v1/providers/acme/p7/1.0.0/download/darwin/mips")).status).toBe(404);
  await STATE.exec("UPDATE leases SET held_until = 0");
  await registry.worker.control({ faults: { dropJobs: null, duplicate: true } });
  await eventually(() => registry.json("/readyz"));
  expect((await (await registry.admin("/status")).json()).totals).toMatchObject({
    providers: 60,
    providerVersions: 60,
  });
});

test("an index that is emptied in the middle of a pass is not taken for complete at its end", async () => {
  const registry = await registryForTest("workerd");
  await registry.write({ [FILE]: importedModule("v1.0.0") });
  await registry.worker.drained();
  const { INDEX, JOBS, STATE } = await registry.worker.miniflare.getBindings();
  await INDEX.exec("UPDATE index_meta SET format = 0");
  await STATE.exec(`INSERT OR REPLACE INTO leases VALUES ('index', ${Date.now() + HOUR})`);
  await registry.worker.control({ restart: true });
  await refusal(registry.get("/readyz"), 503);
  await JOBS.send({ job: "chain", chain: "index", id: "the last link", from: "providers/" });
  await eventually(() => registry.json("/readyz"));
  expect(await registry.versions("acme/vpc/aws")).toEqual(["1.0.0"]);
});

test("a bucket that refuses writes for a moment, or lists an empty page, loses nothing", async () => {
  const registry = await registryForTest("workerd");
  await registry.worker.control({ faults: { busyBucket: true } });
  await registry.write({ [FILE]: importedModule("v1.0.0") });
  await registry.keep(new Uint8Array(5 * MIB));
  expect((await (await registry.admin("/tree")).json()).files).toMatchObject([{ path: FILE }]);
});

test("a change that D1 fails to index is still logged, and is served soon after", async () => {
  const registry = await registryForTest("workerd");
  await registry.worker.control({ faults: { failQueries: "INSERT INTO index_files" } });
  const body = await tarGz({ "main.tf": "\n" });
  const published = await registry.get("/api/v1/modules/acme/vpc/aws/1.0.0?public=true", {
    method: "PUT",
    body,
    ...bearer(ADMIN_TOKEN),
  });
  expect(published.status, await published.text()).toBe(201);
  await registry.worker.control({ faults: { failQueries: null } });
  await eventually(async () => expect(await registry.versions("acme/vpc/aws")).toEqual(["1.0.0"]));
  expect(registry.output()).toContain("will be indexed later");
  expect((await (await registry.admin("/log?subject=acme/vpc/aws")).json()).events).not.toEqual([]);
});

test("what reaches the bucket by other means is indexed within the hour, and can be pulled", async () => {
  const registry = await registryForTest("workerd");
  await registry.write({ "modules/a/acme/old/aws.json": importedModule("v1.0.0") });
  const { BUCKET } = await registry.worker.miniflare.getBindings();
  const content = JSON.stringify(importedModule("v2.0.0"));
  await BUCKET.put(`tree/${FILE}`, content);
  await BUCKET.delete("tree/modules/a/acme/old/aws.json");
  await registry.worker.cron(Date.now() + HOUR);
  expect(await registry.versions("acme/vpc/aws")).toEqual(["2.0.0"]);
  await refusal(registry.get("/v1/modules/acme/old/aws/versions"), 404);
  expect((await (await registry.admin("/tree")).json()).files).toMatchObject([{ path: FILE, sha256: sha256(content) }]);
  await BUCKET.put("tree/providers/big", new Uint8Array(8 * MIB + 1));
  expect((await (await registry.admin("/tree")).json()).files).toHaveLength(2);
});

test("a file too large for D1 or for a Worker's memory is refused alone", async () => {
  const registry = await registryForTest("workerd");
  const wordy = { ...importedModule("v1.0.0"), warnings: ["é".repeat(MIB)] };
  await registry.write({ "modules/a/acme/wordy/aws.json": wordy, [FILE]: importedModule("v1.0.0") });
  expect(await registry.versions("acme/vpc/aws")).toEqual(["1.0.0"]);
  expect((await (await registry.admin("/status")).json()).invalid_files).toMatchObject([
    { problem: expect.stringContaining("2 MB") },
  ]);
  await expect(registry.write({ "providers/big": new Uint8Array(8 * MIB + 1) })).rejects.toMatchObject({
    actual: { rejected: [{ reason: expect.stringContaining("8 MiB") }] },
  });
});

test.each([
  ["TOFU_REGISTRY_UNSIGNED", "sometimes"],
  ["TOFU_REGISTRY_PRIVATE", "treu"],
  ["TOFU_REGISTRY_POLL", "15"],
])("with %s=%s nothing is served, and the answer names the variable", async (name, value) => {
  const worker = await startLimitedWorker({ [name]: value });
  expect(await refusal(fetch(worker.url + PATH), 503).finally(worker.stop)).toContain(name);
});

test("the tests' limits can fail", async () => {
  expect(() => checkStatement("SELECT 1", Array(101).fill(0))).toThrow("parameters");
  expect(() => checkStatement("SELECT ?", ["é".repeat(1_000_001)])).toThrow("valueBytes");
  violations.length = 0;
  const worker = await startLimitedWorker({ GH_TOKEN: "x".repeat(6000) });
  await fetch(`${worker.url}/healthz`);
  await expect(worker.stop()).rejects.toThrow("variableBytes");
});
