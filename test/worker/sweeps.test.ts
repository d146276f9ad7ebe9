import { describe, expect, test } from "vitest";
import { MIB } from "../../registry/domain/limits.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { providerAssets, zipOf } from "../../testkit/releases.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { type Registry, registryWithGitHub, type Variables } from "../http/runtimes.ts";

const WATCHED = { versions: [] };
const author = createSigner();

const sweeping = (variables?: Variables) =>
  registryWithGitHub("workerd", {
    TOFU_REGISTRY_POLL: "15m",
    TOFU_REGISTRY_AUDIT_BUDGET: "0",
    TOFU_REGISTRY_DOCS_BUDGET: "0",
    ...variables,
  });
const later = (minutes: number) => Date.now() + minutes * MINUTE;
const lastSweep = async (registry: Registry) => (await (await registry.admin("/status")).json()).last_sweep;

async function watchModules({ github, registry }: Awaited<ReturnType<typeof sweeping>>, count: number) {
  const names = Array.from({ length: count }, (_, n) => `m${n}`);
  for (const name of names) github.createLightRepo(`acme/terraform-aws-${name}`, { tags: ["v1.0.0", "v1.1.0"] });
  await registry.write(Object.fromEntries(names.map((name) => [`modules/a/acme/${name}/aws.json`, WATCHED])));
  await registry.worker.drained();
}

async function added(registry: Registry) {
  const { events } = await (await registry.admin("/log?limit=1000")).json();
  return events
    .filter(({ action }) => action === "version-added")
    .map(({ subject, version }) => `${subject} ${version}`);
}

describe("a sweep", () => {
  test("that needs more queries than an invocation has is cut into pieces that fit", async () => {
    const world = await sweeping();
    const { registry } = world;
    await watchModules(world, 80);
    await registry.worker.control({ reset: true });
    await registry.worker.cron();
    const { total, most } = await registry.worker.control();
    expect([total.queries > 1000, most.queries <= 1000]).toEqual([true, true]);
    expect(await lastSweep(registry)).toMatchObject({ packages: 80, added: 160, failed: 0, skipped: 0 });
    expect(await registry.versions("acme/m79/aws")).toEqual(["1.1.0", "1.0.0"]);
  });

  test("goes on in the middle of one provider's history", async () => {
    const { github, registry } = await sweeping({ TEST_SHARE: '{"subrequests": 60}' });
    const repo = github.createRepo("acme/terraform-provider-widget");
    const versions = Array.from({ length: 30 }, (_, n) => `1.${n}.0`);
    for (const version of versions) repo.release(`v${version}`, providerAssets({ repository: repo.name, version }));
    await registry.write({ "providers/a/acme/widget.json": WATCHED });
    await registry.worker.cron();
    const { total, most } = await registry.worker.control();
    expect(most.fetches).toBeLessThan(total.fetches);
    expect(await registry.versions("acme/widget")).toEqual(versions.toReversed());
    expect(await lastSweep(registry)).toMatchObject({ packages: 1, added: 30, failed: 0 });
  });

  test("does everything once when each message comes three times, twice at once, and the cron fires twice", async () => {
    const world = await sweeping({ TEST_SHARE: '{"queries": 40}' });
    const { registry, github } = world;
    await watchModules(world, 12);
    await registry.worker.control({ faults: { duplicate: true } });
    await Promise.all([registry.worker.cron(), registry.worker.cron()]);
    const events = await added(registry);
    expect([events.length, new Set(events).size]).toEqual([24, 24]);
    expect(await lastSweep(registry)).toMatchObject({ packages: 12, added: 24, failed: 0 });

    github.resetRequests();
    await registry.worker.cron(later(5));
    expect(github.requests).toEqual([]);
  });

  test("does everything once when D1 loses each write, and then the answer to its retry", async () => {
    const world = await sweeping();
    const { registry } = world;
    await registry.worker.control({ faults: { unreliableD1: true } });
    await watchModules(world, 3);
    await registry.worker.cron();
    const events = await added(registry);
    expect([events.length, new Set(events).size]).toEqual([6, 6]);
    expect(await lastSweep(registry)).toMatchObject({ packages: 3, added: 6, failed: 0 });
    expect(await registry.versions("acme/m2/aws")).toEqual(["1.1.0", "1.0.0"]);
    expect((await registry.worker.control()).failedWrites).toBeGreaterThan(0);
    expect(registry.output()).not.toContain("D1_ERROR");
  });

  test("whose messages are lost, or whose consumer fails, is taken up by a later cron run", async () => {
    const world = await sweeping();
    const { registry } = world;
    await watchModules(world, 3);
    await registry.worker.control({ faults: { dropJobs: "piece" } });
    await registry.worker.cron();
    expect(await added(registry)).toEqual([]);
    await registry.worker.control({ faults: { dropJobs: null, failQueries: "crawl_records" } });
    await registry.worker.cron(later(16));
    await registry.worker.control({ faults: { failQueries: null } });
    expect((await lastSweep(registry)).failed).toBeGreaterThan(0);
    await registry.worker.cron(later(32));
    expect(await added(registry)).toHaveLength(6);
  });

  test.each([
    ["bad-credentials", { status: 401 }],
    ["rate-limited", { status: 429 }],
  ])("that fails as %s says so, and does not count as the last sweep", async (cause, fault) => {
    const world = await sweeping({ TEST_SHARE: '{"milliseconds": 3000}' });
    const { registry, github } = world;
    await watchModules(world, 2);
    github.fault(({ kind }) => kind === "graphql", fault);
    await registry.worker.cron();
    const status = await (await registry.admin("/status")).json();
    expect([status.last_sweep, status.crawl_problems]).toMatchObject([undefined, [{ task: "sweep", cause }]]);
  });

  test("and a webhook that work on one package at once lose nothing", async () => {
    const { github, registry } = await sweeping({ TOFU_REGISTRY_WEBHOOK_SECRET: "secret" });
    const repo = github.createRepo("acme/terraform-provider-widget");
    for (const version of ["1.0.0", "1.1.0"])
      repo.release(`v${version}`, providerAssets({ repository: repo.name, version }));
    await registry.write({ "providers/a/acme/widget.json": { ...WATCHED, note: "kept" } });
    github.fault(({ kind }) => kind === "download", { delayMs: 150 });
    await github.sendWebhook(`${registry.url}/webhooks/github`, "secret", "release", repo);
    await registry.worker.cron();
    expect((await added(registry)).sort()).toEqual(["acme/widget 1.0.0", "acme/widget 1.1.0"]);
    expect(await registry.file("providers/a/acme/widget.json")).toMatchObject({ note: "kept", versions: [{}, {}] });
  });

  test("finds the new repositories of an owner that is watched as a whole, and audits in the background", async () => {
    const { github, registry } = await sweeping({ TOFU_REGISTRY_AUDIT_BUDGET: "100" });
    const repo = github.createRepo("acme/terraform-provider-widget");
    const release = repo.release("v1.0.0", providerAssets({ repository: repo.name, version: "1.0.0" }));
    await registry.write({ "namespaces/a/acme.json": { watch_all: true } });
    await registry.worker.cron();
    expect(await registry.versions("acme/widget")).toEqual(["1.0.0"]);
    release.remove(release.assets[0].name);
    await registry.worker.cron(later(16));
    expect(JSON.stringify(await registry.json("/api/v1/providers/acme/widget/status"))).toContain("linux_amd64.zip");
  });
});

test("a zip too large to unpack is checked by its directory, and downloaded only if it has no digest", async () => {
  const { github, registry } = await sweeping();
  const repo = github.createRepo("acme/terraform-provider-big");
  // Clients read a zip from its end, whatever comes before it.
  const padded = (name: string) => Buffer.concat([new Uint8Array(65 * MIB), zipOf({ [name]: "x" })]);
  const [zip, noProgram] = [padded(repo.name), padded("README")];
  for (const [version, content, sum, digests] of [
    ["1.0.0", zip, sha256(zip), true],
    ["1.1.0", zip, sha256("another zip"), true],
    ["1.2.0", noProgram, sha256(noProgram), true],
    ["1.3.0", zip, sha256(zip), false],
  ]) {
    const options = { version, platforms: ["linux_amd64"], protocols: null, signer: author };
    const assets = providerAssets({ ...options, repository: repo.name, editChecksums: (text) => sum + text.slice(64) });
    repo.release(`v${version}`, { ...assets, [`${repo.name}_${version}_linux_amd64.zip`]: content }, { digests });
  }
  await registry.write({ "keys/a/acme/author.asc": author.publicKey(), "providers/a/acme/big.json": WATCHED });
  await registry.worker.cron();
  const { versions, versions_errors } = await registry.file("providers/a/acme/big.json");
  const listed = { signer: author.fingerprint, targets: [{ size: zip.length }] };
  expect(versions).toMatchObject(["1.3.0", "1.0.0"].map((version) => ({ version, ...listed })));
  expect(versions[1].notes.join()).toMatch(/Too large.*checksum and directory/);
  expect(versions[1].targets[0].h1).toBeUndefined();
  expect(versions_errors).toMatchObject([
    { version: "1.2.0", code: "bad-archive" },
    { version: "1.1.0", code: "checksum-mismatch" },
  ]);
  const downloads = github.requests.filter(({ path, status }) => status === 200 && path.endsWith(".zip"));
  expect(downloads).toMatchObject([{ path: expect.stringContaining("1.3.0") }]);
});
