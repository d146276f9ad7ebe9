import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fulfilWishes } from "../../crawler/keeping/fulfil-wishes.ts";
import { keptHash } from "../../registry/domain/kept-files.ts";
import { DAY, MINUTE } from "../../registry/domain/time.ts";
import { keepBytes } from "../../registry/verify/staging.ts";
import { incompressibleText } from "../../testkit/archive-samples.ts";
import { CLIENTS, createProject, HOST, requireProvider, useModule } from "../../testkit/clients.ts";
import { createSigner, type Signer } from "../../testkit/gpg.ts";
import { lacks } from "../../testkit/tools.ts";
import { importedModule } from "../../testkit/trees.ts";
import { createHarness, type Harness, NETWORK, versionsUpTo, WIDGET } from "../crawler/harness.ts";
import { RUNTIMES, registryWithGitHub } from "../http/runtimes.ts";
import { eventually } from "../support/world.ts";

const signer = createSigner();
const BOTH = requireProvider(`${HOST}/${WIDGET}`, "1.0.0") + useModule(`${HOST}/${NETWORK}`, "1.0.0");
const keptOf = (h: Harness, address = NETWORK) =>
  h.file(address).versions.flatMap((entry) => (entry.kept || entry.kept_shasums ? entry.version : []));
const wish = (h: Harness, address: string, ...versions: string[]) =>
  h.ports.keepStore.add(
    versions.map((version) => ({ address, version })),
    h.ports.clock.now(),
  );
const fulfil = (h: Harness) => fulfilWishes(h.crawler, new AbortController().signal);

async function expectToInstall(url: string, client = "tofu") {
  const project = createProject(client, BOTH, { registryUrl: url });
  const { code, output } = await project.init();
  expect(code, output).toBe(0);
  const { Modules } = JSON.parse(readFileSync(join(project.folder, ".terraform/modules/modules.json"), "utf8"));
  expect(readFileSync(join(project.folder, Modules.find(({ Key }) => Key).Dir, "main.tf"), "utf8")).toBe("# 1.0.0\n");
}

/** A provider and a module that are listed with no copies, as imported ones are. */
async function listedWithoutCopies(options = {}) {
  const h = await createHarness({ keepArchives: true, ...options });
  const [widget, network] = [h.provider(undefined, { signer }), h.module()];
  h.putKey(signer);
  for (const version of ["1.0.0", "1.1.0"]) {
    widget.publish(version);
    network.publish(version);
  }
  await h.ok("crawl", "--no-keep-archives");
  expect([keptOf(h), keptOf(h, WIDGET)]).toEqual([[], []]);
  return { h, widget, network };
}

describe("with no option given", () => {
  test.skipIf(lacks(...CLIENTS))(
    "what `add` listed installs after its repository is deleted, the oldest too",
    async () => {
      const h = await createHarness({ keepArchives: true });
      const [widget, network] = [h.provider(undefined, { signer }), h.module()];
      h.putKey(signer);
      for (const version of versionsUpTo(5)) widget.publish(version);
      for (const version of versionsUpTo(23)) network.publish(version);
      for (const { repo } of [widget, network]) {
        await h.ok("add", repo.fullName);
        repo.delete();
      }
      await h.ok("crawl");
      expect([keptOf(h, WIDGET).length, keptOf(h).length, (await h.listed(NETWORK)).length]).toEqual([5, 23, 23]);
      const server = await h.serve();
      for (const client of CLIENTS) await expectToInstall(server.url, client);
    },
  );

  test.skipIf(lacks("tofu"))("a polling server copies the versions that a client installs, and no others", async () => {
    const { h, widget, network } = await listedWithoutCopies();
    const server = await h.serve(["--poll", "1h", "--audit-budget", "0"]);
    await expectToInstall(server.url);
    await eventually(() => expect([keptOf(h, WIDGET), keptOf(h)]).toEqual([["1.0.0"], ["v1.0.0"]]));
    for (const { repo } of [widget, network]) repo.delete();
    await h.sweep();
    expect([await h.listed(), await h.listed(NETWORK)]).toEqual([["1.0.0"], ["1.0.0"]]);
    await expectToInstall(server.url);
  });

  test("a server that does not crawl only records the wish, and the next crawl makes the copy", async () => {
    const { h } = await listedWithoutCopies();
    h.github.resetRequests();
    const server = await h.serve();
    await server.get(`/v1/modules/${NETWORK}/1.1.0/download`);
    await server.get(`/v1/providers/${WIDGET}/1.0.0/download/freebsd/arm`);
    for (const path of ["1.0.0", "versions", "9.9.9/download"]) await server.get(`/v1/modules/${NETWORK}/${path}`);
    await server.stop();
    expect([h.github.requests, (await h.ok("status")).lines[0].kept]).toEqual([[], { bytes: 0, wishes: 2 }]);
    await h.ok("crawl", "--dry-run");
    expect(keptOf(h)).toEqual([]);
    await h.ok("crawl");
    expect([keptOf(h, WIDGET), keptOf(h)]).toEqual([["1.0.0"], ["v1.1.0"]]);
    expect((await h.ok("status")).lines[0].kept).toEqual({
      bytes: expect.toSatisfy((bytes) => bytes > 1000),
      wishes: 0,
    });
  });

  test.each(RUNTIMES)("on %s, an imported version is copied once it is asked for", async (runtime) => {
    const variables = { TOFU_REGISTRY_POLL: "1h", TOFU_REGISTRY_AUDIT_BUDGET: "0" };
    const { github, registry } = await registryWithGitHub(runtime, variables);
    const repo = github.createRepo("acme/terraform-aws-network");
    repo.commit({ "main.tf": "# 1.0.0\n" });
    repo.tag("v1.0.0");
    await registry.write({ "modules/a/acme/network/aws.json": importedModule("v1.0.0") });
    const location = async () => (await registry.json(`/v1/modules/${NETWORK}/1.0.0/download`)).location;
    expect(await location()).toMatch(/^git::/);
    await eventually(async () => expect(await location()).toContain("/v1/files/"));
  });
});

test.each([
  [["--no-keep-archives"], {}],
  [[], { TOFU_REGISTRY_KEEP_ARCHIVES: "false" }],
])("%j and %j keep nothing, and record no wish", async (flags, env) => {
  const h = await createHarness({ keepArchives: true, env });
  const network = h.module();
  network.publish("1.0.0");
  await h.ok("add", network.repo.fullName, ...flags);
  const server = await h.serve(flags);
  expect((await server.json(`/v1/modules/${NETWORK}/1.0.0/download`)).location).toMatch(/^git::/);
  await server.stop();
  expect(await h.ports.keepStore.countWishes()).toBe(0);
});

test.each([401, 403, 404])("an archive that answers %i without the token is checked, and not kept", async (status) => {
  const h = await createHarness({ keepArchives: true });
  h.module().publish("1.0.0");
  h.github.fault(({ path }) => path.includes("/archive/"), { status });
  await h.sweep();
  await wish(h, NETWORK, "1.0.0");
  await fulfil(h);
  expect([await h.listed(NETWORK), keptOf(h)]).toEqual([["1.0.0"], []]);
  h.github.clearFaults();
  h.advance(16 * MINUTE);
  await fulfil(h);
  expect([keptOf(h), h.entry("1.0.0", NETWORK).notes]).toEqual([["v1.0.0"], undefined]);
});

test.each([
  ["answers 404", (h: Harness) => h.github.fault(({ path }) => path.includes("/archive/"), { status: 404 })],
  ["needs a sign-in", (h: Harness) => Object.assign(h.github.site, { privateMode: true })],
])("an earlier release's copy is deleted if its archive %s without the token", async (_, close) => {
  const h = await createHarness({ keepArchives: true });
  const commit = h.module().publish("1.0.0");
  const kept = await keepBytes(h.ports.blobs, Buffer.from("fetched with the token"));
  h.write(h.pathOf(NETWORK), { versions: [{ version: "v1.0.0", commit, kept, kept_root: "top" }] });
  close(h);
  await h.sweep();
  expect([await h.listed(NETWORK), keptOf(h)]).toEqual([["1.0.0"], []]);
  expect((await (await h.serve()).get(`/v1/files/${keptHash(kept)}/network.tar.gz`)).status).toBe(404);
  h.github.clearFaults();
  h.github.site.privateMode = false;
  await fulfil(h);
  expect(keptOf(h)).toEqual(["v1.0.0"]);
});

test("an earlier release's copy that needed the token is deleted also if its version is withdrawn", async () => {
  const h = await createHarness({ keepArchives: true });
  const { repo } = h.module();
  const commit = repo.commit({ "main.tf": "variable {{" });
  repo.tag("v1.0.0");
  const kept = await keepBytes(h.ports.blobs, Buffer.from("fetched with the token"));
  h.write(h.pathOf(NETWORK), { versions: [{ version: "v1.0.0", commit, kept, kept_root: "top" }] });
  h.github.site.privateMode = true;
  await h.sweep();
  await fulfil(h);
  expect([await h.listed(NETWORK), await h.ports.keepStore.countWishes()]).toEqual([[], 0]);
  expect((await (await h.serve()).get(`/v1/files/${keptHash(kept)}/network.tar.gz`)).status).toBe(404);
});

test("an imported version whose root is broken is copied, and stays listed for the users of its submodule", async () => {
  const h = await createHarness({ keepArchives: true });
  h.write(h.pathOf(NETWORK), importedModule("v1.0.0"));
  const { repo } = h.module();
  repo.commit({ "main.tf": "variable {{", "modules/subnet/main.tf": "" });
  for (const tag of ["v1.0.0", "v1.1.0"]) repo.tag(tag);
  await wish(h, NETWORK, "1.0.0");
  await fulfil(h);
  expect([await h.listed(NETWORK), keptOf(h)]).toEqual([["1.0.0"], ["v1.0.0"]]);
});

test("a wish for a module of which no copy can be made ends, and asking again downloads nothing", async () => {
  const h = await createHarness({ keepArchives: true });
  h.write(h.pathOf(NETWORK), importedModule("v1.0.0"));
  const network = h.module();
  network.repo.commit({ ".gitmodules": "path = shared\n", shared: { submodule: "1".repeat(40) } });
  network.publish("1.0.0");
  await wish(h, NETWORK, "1.0.0");
  await fulfil(h);
  expect([await h.listed(NETWORK), keptOf(h), await h.ports.keepStore.countWishes()]).toEqual([["1.0.0"], [], 0]);
  h.github.resetRequests();
  await wish(h, NETWORK, "1.0.0");
  await fulfil(h);
  expect([h.github.requests, await h.ports.keepStore.countWishes()]).toEqual([[], 0]);
});

describe("a kept release", () => {
  test.skipIf(lacks("tofu"))(
    "that is re-signed after its key was revoked installs, and stays with the new key",
    async () => {
      const h = await createHarness({ keepArchives: true });
      const [widget, next] = [h.provider(), createSigner()];
      h.putKey(signer);
      const release = widget.publish("1.0.0", { signer });
      const name = widget.fileName("1.0.0", "SHA256SUMS.sig");
      async function signWith(key: Signer) {
        release.upload(name, widget.assets("1.0.0", { signer: key })[name]);
        await h.sweep();
      }
      await h.sweep();
      await h.ok("key", "revoke", signer.fingerprint, "--namespace", "acme", "--reason", "It leaked.");
      await signWith(next);
      expect(await h.listed()).toEqual([]);
      h.putKey(next, "next");
      await h.sweep();
      expect(await h.listed()).toEqual(["1.0.0"]);

      await signWith(signer);
      expect([await h.listed(), h.entry("1.0.0").signer]).toEqual([["1.0.0"], next.fingerprint]);
      await h.installs(WIDGET, "1.0.0");
    },
  );

  test("gains a platform that its author adds later, and only while the listed zips stay the same", async () => {
    const h = await createHarness({ keepArchives: true });
    const widget = h.provider();
    const systems = () => h.entry("1.0.0").targets.map(({ os }) => os);
    async function releaseAgain(...platforms: string[]) {
      h.advance(30 * DAY);
      widget.repo.releases()[0].delete();
      widget.repo.release("v1.0.0", widget.assets("1.0.0", { platforms }));
      await h.sweep();
    }
    widget.publish("1.0.0", { platforms: ["freebsd_arm"] });
    await h.sweep();
    await releaseAgain("freebsd_arm", "darwin_arm64");
    expect(systems()).toEqual(["freebsd", "darwin"]);
    await releaseAgain("darwin_arm64", "windows_amd64");
    expect([await h.listed(), systems()]).toEqual([["1.0.0"], ["freebsd", "darwin"]]);
  });

  test("that is countersigned outlives its repository without the author's SHA256SUMS", async () => {
    const h = await createHarness({ keepArchives: true });
    const widget = h.provider();
    widget.publish("1.0.0");
    await h.sweep();
    await h.ports.blobs.remove(keptHash(h.entry("1.0.0").kept_shasums));
    widget.repo.delete();
    await h.trySweep();
    expect(await h.listed()).toEqual(["1.0.0"]);
  });
});

describe("the budgets", () => {
  function publishLarge(h: Harness, count: number) {
    const { repo } = h.module();
    for (const version of versionsUpTo(count)) {
      repo.commit({ "main.tf": "", "data.txt": incompressibleText(400_000, version) });
      repo.tag(`v${version}`);
    }
  }

  test("a history leaves half of the disk budget to wishes, and health says when all is spent", async () => {
    const h = await createHarness({ keepArchives: true, keepSize: 2_000_000 });
    h.ports.hasher = { ...h.ports.hasher, archivesAtOnce: 1 };
    publishLarge(h, 12);
    expect((await h.sweep()).added).toBe(12);
    const unasked = keptOf(h);
    expect(unasked).toEqual(["v1.0.11", "v1.0.10", "v1.0.9", "v1.0.8"].slice(0, Math.max(3, unasked.length)));
    for (const version of versionsUpTo(8)) {
      await wish(h, NETWORK, version);
      await fulfil(h);
    }
    expect(keptOf(h)).toContain("v1.0.1");
    expect(keptOf(h)).not.toContain("v1.0.7");

    const server = await h.serve();
    expect(await (await server.get("/health")).text()).toMatch(/No more copies.*disk budget.*Raise --keep-size/s);
    expect(await (await server.get("/metrics")).text()).toContain('task="keep",cause="disk-budget"} 1');
    await h.ok("crawl", "--keep-size", "1GB");
    expect([keptOf(h).length, (await h.ok("status")).lines[0].crawl_problems]).toEqual([12, []]);
  });

  test("a copy that is fetched again counts once", async () => {
    const h = await createHarness({ keepArchives: true });
    h.module().publish("1.0.0");
    await h.sweep();
    const copy = keptHash(h.entry("1.0.0", NETWORK).kept);
    const size = await h.ports.blobs.sizeOf(copy);
    await h.ports.blobs.remove(copy);
    await wish(h, NETWORK, "1.0.0");
    await fulfil(h);
    const { keptBytes } = await h.ports.keepStore.usage(h.ports.clock.now());
    expect([await h.ports.blobs.sizeOf(copy), keptBytes]).toEqual([size, size]);
  });

  test("wishes stop at the day's budget, and go on the next day", async () => {
    const h = await createHarness({ keepArchives: true, keepBudget: 1 });
    publishLarge(h, 7);
    await h.ok("crawl", "--no-keep-archives");
    await wish(h, NETWORK, ...versionsUpTo(6));
    expect(await fulfil(h)).toBe(false);
    await wish(h, NETWORK, "1.0.6");
    await fulfil(h);
    expect(keptOf(h)).toHaveLength(6);
    expect((await h.status(NETWORK)).crawl_problems).toMatchObject([{ task: "keep", cause: "daily-budget" }]);
    h.advance(DAY);
    await fulfil(h);
    expect([keptOf(h).length, (await h.status(NETWORK)).crawl_problems]).toEqual([7, []]);
  });

  test("a nearly full disk gets no more copies, and versions are still listed", async () => {
    const h = await createHarness({ keepArchives: true });
    h.ports.blobs = { ...h.ports.blobs, room: async () => -1 };
    h.module().publish("1.0.0");
    expect((await h.sweep()).added).toBe(1);
    await wish(h, NETWORK, "1.0.0");
    await fulfil(h);
    expect([keptOf(h), (await h.status(NETWORK)).crawl_problems[0].cause]).toEqual([[], "disk-full"]);
  });
});

describe("a wish that cannot be fulfilled now", () => {
  test("is tried again after a pause that asking again does not shorten", async () => {
    const { h } = await listedWithoutCopies();
    h.github.fault(({ kind }) => kind === "storage", { status: 403 });
    await wish(h, NETWORK, "1.0.0");
    await fulfil(h);
    h.github.clearFaults();
    await wish(h, NETWORK, "1.0.0");
    await fulfil(h);
    expect([keptOf(h), await h.listed(NETWORK)]).toEqual([[], ["1.1.0", "1.0.0"]]);
    h.advance(16 * MINUTE);
    await fulfil(h);
    expect([keptOf(h), await h.ports.keepStore.countWishes()]).toEqual([["v1.0.0"], 0]);
  });

  test("goes on with the zips that it has not copied yet", async () => {
    const { h } = await listedWithoutCopies();
    const last = h.entry("1.0.0").targets.at(-1).filename;
    h.github.fault(({ path }) => path.endsWith(last), { status: 403 });
    await wish(h, WIDGET, "1.0.0");
    await fulfil(h);
    h.github.clearFaults();
    h.github.resetRequests();
    h.advance(16 * MINUTE);
    await fulfil(h);
    const zips = h.asked("download").filter((path) => path.endsWith(".zip"));
    expect([zips, keptOf(h, WIDGET)]).toEqual([[expect.stringContaining(last)], ["1.0.0"]]);
  });

  test("because it waits for GitHub's quota shows in health", async () => {
    const { h } = await listedWithoutCopies();
    h.crawler.sources[0].quota.state.core = { limit: 60, remaining: 29, resetAt: Date.now() + DAY };
    await wish(h, WIDGET, "1.0.0");
    const stop = new AbortController();
    const fulfilling = fulfilWishes(h.crawler, stop.signal);
    const problem = { task: "keep", cause: "rate-limited", problem: expect.stringContaining("GH_TOKEN") };
    await eventually(async () => expect((await h.status()).crawl_problems).toMatchObject([problem]));
    stop.abort();
    await fulfilling;
  });

  test("holds up no other package's", async () => {
    const { h } = await listedWithoutCopies({ timeout: DAY });
    h.github.fault(({ kind, path }) => kind === "storage" && path.includes("/assets/"), "hang");
    await wish(h, WIDGET, "1.0.0", "1.1.0");
    const stop = new AbortController();
    const fulfilling = fulfilWishes(h.crawler, stop.signal);
    await eventually(() => expect(h.asked("storage").at(-1)).toContain("/assets/"));
    await wish(h, NETWORK, "1.0.0");
    await eventually(() => expect(keptOf(h)).toEqual(["v1.0.0"]));
    stop.abort();
    await fulfilling;
  });
});
