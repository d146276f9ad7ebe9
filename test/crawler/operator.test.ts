import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { auditSome } from "../../crawler/schedule/background-audit.ts";
import { DAY, HOUR } from "../../registry/domain/time.ts";
import { packageStatusSchema } from "../../registry/status/status-schema.ts";
import { THIS_PLATFORM } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { eventually } from "../support/world.ts";
import { createHarness, type Harness, NETWORK, uploadAll, versionsUpTo, WIDGET } from "./harness.ts";

const downloadPath = (version: string) =>
  `/v1/providers/${WIDGET}/${version}/download/${THIS_PLATFORM.replace("_", "/")}`;

/** Leaves only what the public registry recorded in 2025. */
async function stripToImported(h: Harness, address: string) {
  await h.ports.remembered.remove([h.pathOf(address)]);
  const added = ["signer", "h1", "size", "commit", "discovered", "repository_id", "owner_id"];
  h.write(
    h.pathOf(address),
    JSON.stringify(h.file(address), (field, value) => (added.includes(field) ? undefined : value)),
  );
}

const factsOf = (file) => JSON.stringify(file.versions, ["version", "signer", "commit", "targets", "h1", "size"]);

describe("audit", () => {
  test("fills in signer, h1 and commit, exits 1 on drift, and lists a restored release again", async () => {
    const h = await createHarness();
    const signer = createSigner();
    h.putKey(signer);
    const [widget, network] = [h.provider(undefined, { signer }), h.module()];
    const release = widget.publish("1.0.0", { digests: false });
    widget.publish("1.1.0");
    network.publish("1.0.0");
    await h.sweep();
    const facts = () => [WIDGET, NETWORK].map((address) => factsOf(h.file(address)));
    const crawled = facts();
    for (const address of [WIDGET, NETWORK]) await stripToImported(h, address);
    expect(facts()).not.toEqual(crawled);
    await h.ok("audit");
    expect(facts()).toEqual(crawled);

    // Nothing in GitHub's list of assets shows this change.
    const zip = release.assets[0];
    const original = zip.content as Uint8Array;
    zip.content = original.toReversed();
    const drifted = await h.run(["audit", WIDGET]);
    expect(drifted.code).toBe(1);
    expect(drifted.lines).toContainEqual(expect.objectContaining({ version: "1.0.0", withdrawn: true }));
    expect([await h.listed(), facts()]).toEqual([["1.1.0"], crawled]);
    zip.content = original;
    expect((await h.audit()).drift).toEqual([]);
    expect(await h.listed()).toEqual(["1.1.0", "1.0.0"]);
    expect((await h.run(["audit", "acme/unknown"])).code).toBe(1);
  });

  test("in the background it takes a few versions at a time, and pauses for what it downloaded", async () => {
    const h = await createHarness({ rotation: true });
    const widget = h.provider();
    for (const version of versionsUpTo(5)) widget.publish(version);
    await h.sweep();
    await stripToImported(h, WIDGET);
    const completed = () => h.file(WIDGET).versions.filter(({ signer, targets }) => signer && targets[0].h1).length;
    const round = () => auditSome(h.crawler, 1000, 1, new AbortController().signal);
    const { spent, pause } = await round();
    expect([completed(), pause]).toEqual([3, (DAY * spent.bytes) / 1000]);
    expect((await round()).spent.requests).toBe(0);
    h.advance(7 * HOUR);
    await round();
    expect(completed()).toBe(5);
  });

  test("a polling server does it unasked, and its metrics tell of the sweep", async () => {
    const h = await createHarness({ rotation: true });
    const [widget, network] = [h.provider(), h.module()];
    widget.publish("1.0.0");
    network.publish("1.0.0");
    await h.sweep();
    await stripToImported(h, WIDGET);
    widget.publish("1.1.0", { publishedAt: new Date(Date.now() - HOUR) });
    widget.repo.tag("v1.2.0");
    h.watch("acme/missing");
    const server = await h.serve(["--poll", "1h"]);
    await eventually(() => expect(h.entry("1.0.0").signer).toBe("none"));
    const text = await (await server.get("/metrics")).text();
    const metrics = Object.fromEntries(
      [...text.matchAll(/^tofu_registry_(\S+) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]),
    );
    expect(metrics).toMatchObject({
      sweep_added_versions: 1,
      sweep_refused_versions: 1,
      sweep_points: 2,
      crawl_failing_packages: 1,
    });
    expect(metrics['github_quota_remaining{resource="graphql"}']).toBeLessThan(5000);
    expect(metrics.release_lag_seconds).toBeGreaterThanOrEqual(3600);
    expect(metrics.sweep_duration_seconds).toBeGreaterThan(0);
    expect(metrics.crawl_lag_seconds).toBeGreaterThan(0);
  });
});

test("status says why each tag is or is not listed, the same by command and by API", async () => {
  const h = await createHarness();
  const [widget, network] = [h.provider(), h.module()];
  const releases = ["1.0.0", "1.1.0", "1.2.0", "1.3.0"].map((version) => widget.publish(version));
  releases[2].upload(widget.fileName("1.2.0"), "tampered");
  widget.repo.tagMany(["v1.4.0", "nightly"]);
  const commit = network.publish("1.0.0");
  const banned = { namespace: "acme", name: "widget", version: "1.3.0", reason: "Malware." };
  h.write("versions_blacklist.json", { providers: [banned], modules: [] });
  h.watch("acme/missing");
  await h.sweep();
  releases[1].delete();
  await h.sweep();

  const [status] = (await h.ok("status", "ACME/Widget")).lines;
  expect(Date.now() - Date.parse(status.last_checked)).toBeLessThan(HOUR);
  const because = (text: string) => expect.stringContaining(text);
  expect(status.versions).toMatchObject([
    { version: "1.4.0", state: "refused", reason: because("no published release") },
    { version: "1.3.0", state: "blacklisted", reason: "Malware." },
    { version: "1.2.0", state: "refused", reason: because("has the checksum"), next_attempt: expect.any(String) },
    { version: "1.1.0", state: "withdrawn", reason: because("release was deleted") },
    { version: "1.0.0", state: "listed", trust: "countersigned" },
    { version: "nightly", state: "ignored" },
  ]);
  const server = await h.serve();
  expect(packageStatusSchema.parse(await server.json(`/api/v1/providers/${WIDGET}/status`))).toEqual(status);
  expect((await server.json(`/api/v1/modules/${NETWORK}/status`)).versions).toMatchObject([
    { state: "listed", commit },
  ]);
  expect((await server.get("/api/v1/providers/acme/unknown/status")).status).toBe(404);
  expect((await h.ok("status")).lines[0]).toMatchObject({
    last_sweep: { withdrawn: 1 },
    failing: [{ address: "acme/missing" }],
  });
});

test("withdraw holds against the crawler, reindex takes what passes the gate, and both record why", async () => {
  const h = await createHarness();
  const [widget, network] = [h.provider(), h.module()];
  widget.publish("1.0.0");
  const release = widget.publish("1.1.0");
  network.publish("1.0.0");
  await h.sweep();
  expect((await h.run(["withdraw", WIDGET, "1.1.0"])).code).toBe(2);
  expect((await h.run(["withdraw", WIDGET, "9.0.0", "--reason", "None."])).code).toBe(1);
  await h.ok("withdraw", WIDGET, "v1.1.0", "--reason", "It deletes buckets.");
  await h.audit();
  const server = await h.serve();
  expect(await server.versions(WIDGET)).toEqual(["1.0.0"]);
  expect((await server.json(`/v1/providers/${WIDGET}/versions`)).warnings.join()).toContain("It deletes buckets.");
  expect((await server.get(downloadPath("1.1.0"))).status).toBe(404);

  const withdrawn = h.entry("1.1.0");
  const reindex = (address: string, version: string) => h.run(["reindex", address, version, "--reason", "Rebuilt."]);
  release.upload(widget.fileName("1.1.0"), "tampered");
  expect((await reindex(WIDGET, "1.1.0")).code).toBe(1);
  expect(h.entry("1.1.0")).toEqual(withdrawn);
  uploadAll(release, widget.assets("1.1.0", { binary: Buffer.from("rebuilt") }));
  const moved = network.publish("1.0.0", "moved");
  const results = await Promise.all([reindex(WIDGET, "1.1.0"), reindex(NETWORK, "1.0.0")]);
  expect(results.map(({ code }) => code)).toEqual([0, 0]);
  expect(await h.listed()).toEqual(["1.1.0", "1.0.0"]);
  expect(h.entry("1.1.0").targets[0].h1).not.toBe(withdrawn.targets[0].h1);
  expect(h.entry("1.0.0", NETWORK).commit).toBe(moved);
  const record = JSON.stringify(await h.auditEntries());
  expect(record).toMatch(/version-withdrawn[^}]*It deletes buckets/);
  expect(record).toMatch(/version-reindexed[^}]*Rebuilt/);
});

test("--dry-run says what a crawl then does, and changes nothing", async () => {
  const h = await createHarness({ rotation: true });
  const widget = h.provider();
  const doomed = widget.publish("1.0.0");
  await h.ok("add", "acme");
  doomed.delete();
  widget.publish("1.1.0");
  widget.repo.tag("v1.2.0");
  h.github.createRepo("acme/terraform-aws-network").tag("v1.0.0");
  const state = async () => [
    h.snapshot(),
    await h.ports.crawlStore.get([WIDGET, NETWORK]),
    await h.auditEntries(),
    readdirSync(join(h.data, ".registry"), { recursive: true }).filter((path) => /[0-9a-f]{64}$/.test(String(path))),
  ];
  const before = await state();
  const actions = ({ lines }) =>
    lines.flatMap((line) => (line.action ? `${line.package} ${line.version} ${line.action}` : [])).sort();
  const foreseen = actions(await h.ok("crawl", "--dry-run", "--keep-archives"));
  expect(await state()).toEqual(before);
  expect(foreseen).toHaveLength(4);
  expect(actions(await h.ok("crawl", "--keep-archives"))).toEqual(foreseen);
});

describe("--keep-archives", () => {
  test("copies what was listed before, and serves every file from here, with ranges", async () => {
    const h = await createHarness();
    const signer = createSigner();
    h.putKey(signer);
    const widget = h.provider(undefined, { signer });
    const assets = widget.assets("1.0.0");
    widget.repo.release("v1.0.0", assets);
    await h.sweep();
    await h.ok("audit", "--keep-archives");
    expect(JSON.stringify(h.entry("1.0.0"))).toContain(`"kept":"sha256:${h.entry("1.0.0").targets[0].shasum}"`);
    widget.repo.delete();
    expect((await h.sweep()).withdrawn).toBe(0);

    const server = await h.serve();
    const download = await server.json(downloadPath("1.0.0"));
    const fetched = async (url: string, init?: RequestInit) => {
      const response = await server.get(url, init);
      return [response.status, Buffer.from(await response.arrayBuffer())];
    };
    const original = (rest?: string) => Buffer.from(assets[widget.fileName("1.0.0", rest)]);
    expect(await fetched(download.shasums_url)).toEqual([200, original("SHA256SUMS")]);
    expect(await fetched(download.shasums_signature_url)).toEqual([200, original("SHA256SUMS.sig")]);
    expect(await fetched(download.download_url)).toEqual([200, original()]);
    const range = (bytes: string) => fetched(download.download_url, { headers: { range: `bytes=${bytes}` } });
    expect(await range("10-19")).toEqual([206, original().subarray(10, 20)]);
    expect(await range("-22")).toEqual([206, original().subarray(-22)]);
    expect((await range("99999-"))[0]).toBe(416);
  });

  test("a copy that was lost from the state folder is made again by an audit, and vouches for nothing meanwhile", async () => {
    const h = await createHarness({ keepArchives: true });
    const widget = h.provider();
    const doomed = widget.publish("1.0.0");
    widget.publish("1.1.0");
    await h.sweep();
    rmSync(h.blobFolder, { recursive: true });
    doomed.delete();
    await h.audit();
    expect(await h.listed()).toEqual(["1.1.0"]);
    expect(await h.ports.blobs.sizeOf(h.entry("1.1.0").targets[0].shasum)).toBeGreaterThan(0);
  });

  test("a module whose archive clients would refuse is cloned, and no copy is kept", async () => {
    const h = await createHarness({ keepArchives: true });
    const network = h.module();
    network.repo.commit({ "a\\..\\b.txt": "" });
    network.publish("1.0.0");
    await h.sweep();
    expect(await h.versionStatus("1.0.0", NETWORK)).toMatchObject({
      state: "listed",
      kept: false,
      notes: [expect.stringMatching(/holds the path .* No copy is kept\.$/)],
    });
  });

  test("a module of which no copy can be made is cloned for as long as it can be, and then withdrawn", async () => {
    const h = await createHarness({ keepArchives: true });
    const network = h.module();
    network.repo.commit({ ".gitmodules": "path = shared\n", shared: { submodule: "1".repeat(40) } });
    network.publish("1.0.0");
    await h.sweep();
    const server = await h.serve();
    const location = async () => (await server.json(`/v1/modules/${NETWORK}/1.0.0/download`)).location;
    expect(await location()).toMatch(/^git::/);
    network.repo.delete();
    await h.sweep();
    await eventually(async () => expect(await server.versions(NETWORK)).toEqual([]));
  });
});
