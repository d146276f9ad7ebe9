import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sweepPeriod } from "../../crawler/schedule/scheduler.ts";
import { planSweep, ROTATION_SWEEPS } from "../../crawler/schedule/sweep-plan.ts";
import { createSources, SOURCE_SETTINGS } from "../../crawler/sources/index.ts";
import { formatAddress } from "../../registry/domain/address.ts";
import { parseSettings } from "../../registry/domain/settings.ts";
import { DAY, HOUR, MINUTE } from "../../registry/domain/time.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { importedModule } from "../../testkit/trees.ts";
import { eventually } from "../support/world.ts";
import { createHarness, type Harness, NETWORK, uploadAll, versionsUpTo, WIDGET } from "./harness.ts";

/** Modules with one tag each, imported as the public registry lists them. */
function importModules(h: Harness, count: number) {
  return Array.from({ length: count }, (_, at) => {
    h.write(h.pathOf(`acme/m${at}/aws`), importedModule("v1.0.0"));
    return h.github.createLightRepo(`acme/terraform-aws-m${at}`, { tags: ["v1.0.0"] });
  });
}

describe("the cost of a sweep", () => {
  test("pieces are claimed a few at a time, and the summary and the progress still cover them all", async () => {
    const h = await createHarness({ rotation: true });
    for (let at = 0; at < 120; at++) h.watch(`acme/p${at}`);
    const { ledger } = h.crawler;
    let [claimed, most] = [0, 0];
    h.crawler.ledger = {
      ...ledger,
      claim(...args) {
        most = Math.max(most, ++claimed);
        return ledger.claim(...args);
      },
      release(...args) {
        claimed--;
        return ledger.release(...args);
      },
    };
    const totals = new Set();
    const { packages, requests } = await h.sweep({ concurrency: 1, onProgress: (_, total) => totals.add(total) });
    expect([most, packages, [...totals], requests]).toEqual([3, 120, [120], h.github.requests.length]);
  });

  test.each([true, false])("a second crawl touches no file (token: %s)", async (token) => {
    const h = await createHarness({ token, rotation: true });
    const [widget, network] = [h.provider(), h.module()];
    widget.publish("1.0.0");
    widget.publish("1.1.0", { editChecksums: () => "nonsense\n" });
    widget.repo.tagMany(["v2.0.0", "nightly"]);
    network.publish("1.0.0");
    const annotated = network.repo.tag("v1.1.0", { annotated: true });
    const state = () => [h.snapshot(), [WIDGET, NETWORK].map((name) => statSync(join(h.data, h.pathOf(name))).mtimeMs)];
    await h.ok("crawl");
    expect(h.file(NETWORK).versions[0]).toMatchObject({ version: "v1.1.0", commit: annotated });
    expect(h.file(WIDGET).versions_errors.map(({ code }) => code)).toEqual(["no-release", "no-platforms"]);
    const before = state();
    await h.sweep();
    await h.ok("crawl", "--state", join(h.data, ".registry/forgetful"));
    expect(state()).toEqual(before);
    expect(h.github.requests.some(({ authorized }) => authorized)).toBe(token);
  });

  test("with nothing new it is one point for 100 modules or 20 providers, even with no memory", async () => {
    const h = await createHarness();
    importModules(h, 149);
    for (let at = 0; at < 21; at++) h.provider(`acme/terraform-provider-p${at}`);
    for (const _ of ["first", "second"]) {
      const summary = await h.sweep();
      expect([summary.packages, summary.points, summary.requests]).toEqual([171, 4, h.github.requests.length]);
      expect(h.asked("graphql")).toHaveLength(4);
      // The first sweep's rotation has no decoy to take.
      expect(h.asked("rest", "git").length).toBeLessThanOrEqual(1);
    }
    expect(h.asked("rest", "git")).toEqual([]);
  });

  test("with no token, an imported tree costs git requests and next to none of the 60 an hour", async () => {
    const h = await createHarness({ token: false });
    const repos = importModules(h, 70);
    await h.sweep();
    expect(h.asked("rest").length).toBeLessThanOrEqual(1);
    repos[7].tag("v1.1.0");
    expect((await h.sweep()).added).toBe(1);
    expect(h.asked("rest")).toEqual(["/api/v3/repos/acme/terraform-aws-m7"]);
  });

  test("a backport and a moved tag are noticed among thousands", async () => {
    const h = await createHarness();
    const network = h.module();
    const old = network.publish("0.0.1");
    network.publish("3.0.0");
    network.repo.tagMany(versionsUpTo(2500, "v2.0."));
    expect((await h.sweep()).added).toBe(2502);
    network.repo.tag("v1.9.5", { commit: old });
    expect((await h.sweep()).added).toBe(1);
    network.repo.tag("v2.0.1234", { commit: old });
    await h.sweep();
    expect((await h.versionStatus("2.0.1234", NETWORK)).notes.join()).toContain("tag was moved");
    expect(h.asked("rest")).toEqual([]);
  });

  test("the rotation finds a change that no probe shows, and reaches every package within its period", async () => {
    const h = await createHarness({ rotation: true });
    const widget = h.provider();
    const [oldest] = versionsUpTo(5).map((version) => widget.publish(version));
    await h.sweep();
    oldest.remove(widget.fileName("1.0.0"));
    expect((await h.sweep()).withdrawn).toBe(1);

    for (let at = 0; at < 2 * ROTATION_SWEEPS; at++) h.watch(`acme/m${at}/aws`);
    const planned = (await planSweep(h.ports, {}, true)).flatMap(({ packages }) => packages);
    const rotated = planned.filter(({ rotate }) => rotate).map(({ address }) => formatAddress(address));
    expect(rotated.length).toBeGreaterThanOrEqual(planned.length / ROTATION_SWEEPS);
    expect(rotated).not.toContain(WIDGET);
  });
});

describe("scheduling", () => {
  test("a refused version backs off, doubling, until its assets change", async () => {
    const h = await createHarness();
    const widget = h.provider();
    const release = widget.publish("1.0.0", { digests: false });
    release.upload(widget.fileName("1.0.0"), "tampered");
    await h.sweep();
    const triedAfter = async (minutes: number) => {
      h.advance(minutes * MINUTE);
      await h.sweep();
      return h.asked("download").length > 0;
    };
    const tried: boolean[] = [];
    for (const minutes of [13, 3, 28, 3, 58, 3]) tried.push(await triedAfter(minutes));
    expect(tried).toEqual([false, true, false, true, false, true]);
    uploadAll(release, widget.assets("1.0.0"));
    expect((await h.sweep()).added).toBe(1);
  });

  test("a key that does not concern it ends the back-off too, and the verdict stands", async () => {
    const h = await createHarness();
    h.putKey(createSigner());
    h.provider().publish("1.0.0", { signer: createSigner() });
    await h.sweep();
    await h.sweep();
    expect(h.asked("download")).toEqual([]);
    h.putKey(createSigner(), "second");
    await h.sweep();
    expect(h.asked("download")).toHaveLength(2);
    expect(await h.listed()).toEqual([]);
  });

  test("the never checked come first, then the busy, then those that have waited longest", async () => {
    const h = await createHarness({ rotation: true });
    const now = Date.now();
    for (const name of ["a-recent", "b-waiting", "c-busy", "d-new"]) h.watch(`acme/${name}`);
    await h.ports.crawlStore.put([
      { address: "acme/a-recent", checkedAt: now - 5 * MINUTE, activeAt: now - 90 * DAY },
      { address: "acme/b-waiting", checkedAt: now - 20 * MINUTE, activeAt: now - 90 * DAY },
      { address: "acme/c-busy", checkedAt: now - 5 * MINUTE, activeAt: now - DAY },
    ]);
    const [{ packages }] = await planSweep(h.ports, {}, true);
    expect(packages.map(({ address }) => address.name)).toEqual(["d-new", "c-busy", "b-waiting", "a-recent"]);
  });

  test("--target-duration ends a crawl in good order, and the next begins with what was left", async () => {
    const h = await createHarness({ rotation: true });
    h.provider("acme/terraform-provider-done").publish("1.0.0");
    await h.sweep();
    h.provider().publish("1.0.0");
    h.github.fault(({ path }) => path.includes("-widget"), "hang");
    const { lines } = await h.ok("crawl", "--target-duration", "1s", "--github-timeout", "1h");
    expect(lines.at(-1)).toMatchObject({ failed: 0, added: 0, msg: expect.stringContaining("not reached") });
    expect((await planSweep(h.ports, {}, true))[0].packages[0].address.name).toBe("widget");
    h.github.clearFaults();
    expect((await h.sweep()).added).toBe(1);
  });

  test("a hung repository holds up neither its batch nor the later ones", async () => {
    const h = await createHarness({ timeout: HOUR });
    const repos = importModules(h, 210);
    await h.sweep();
    for (const at of [0, 1, 99]) repos[at].tag("v2.0.0");
    h.provider().publish("1.0.0");
    h.github.fault(({ path }) => /-widget|-m0\./.test(path), "hang");
    const stop = new AbortController();
    const sweeping = h.trySweep({ signal: stop.signal });
    await eventually(() => expect([1, 99].map((at) => h.file(`acme/m${at}/aws`).versions.length)).toEqual([2, 2]));
    stop.abort();
    expect(await sweeping).toMatchObject({ added: 2, failed: 0 });
  });

  test("--poll is a minimum, and sweeps stretch to stay within 70% of either quota", () => {
    const sources = createSources(parseSettings(SOURCE_SETTINGS, {}), console);
    const hourly = (limit: number) => ({ limit, remaining: limit, resetAt: 0 });
    const quota = { graphql: hourly(5000), core: hourly(1000) };
    expect(sweepPeriod(sources, 5 * MINUTE, { points: 10, restRequests: 10, quota })).toBe(5 * MINUTE);
    expect(sweepPeriod(sources, 5 * MINUTE, { points: 700, restRequests: 10, quota })).toBe(12 * MINUTE);
    expect(sweepPeriod(sources, 5 * MINUTE, { points: 10, restRequests: 350, quota })).toBe(30 * MINUTE);
  });

  test("a polling server lists new releases, and waits once 70% of the quota is gone", async () => {
    const h = await createHarness({ rotation: true });
    const widget = h.provider();
    h.github.setQuota("core", { limit: 10 ** 6 });
    h.github.setQuota("graphql", { limit: 10 ** 6 });
    const server = await h.serve(["--poll", "200ms"]);
    for (const version of ["1.0.0", "1.1.0"]) {
      widget.publish(version);
      await eventually(async () => expect(await server.versions(WIDGET)).toContain(version));
    }
    h.github.setQuota("graphql", { limit: 10 ** 6, remaining: 300_002 });
    await eventually(() => expect(server.output()).toContain("Waiting for GitHub's rate limit"));
    expect(h.github.site.limits.quotas.graphql.status().remaining).toBe(300_000);
    expect((await server.stop()).code).toBe(0);
  });

  test("a sweep that hangs in a server holds up neither `crawl` beside it nor a restart after kill -9", async () => {
    const h = await createHarness({ rotation: true });
    const network = h.module();
    network.publish("1.0.0");
    h.github.fault(({ kind }) => kind === "graphql", "hang", { times: 1 });
    const flags = ["--poll", "1h", "--github-timeout", "1h"];
    const first = await h.serve(flags);
    await eventually(() => expect(h.asked("graphql")).toHaveLength(1));
    expect((await h.ok("crawl")).lines.at(-1)).toMatchObject({ added: 1, skipped: 0 });

    first.child.kill("SIGKILL");
    await first.finished;
    network.publish("1.1.0");
    const second = await h.serve(flags);
    await eventually(async () => expect(await second.versions(NETWORK)).toContain("1.1.0"));
  });

  test("the namespace flags filter by prefix, and a deleted package is forgotten", async () => {
    const h = await createHarness({ rotation: true });
    for (const owner of ["acme", "able", "zeta"]) h.provider(`${owner}/terraform-provider-widget`).publish("1.0.0");
    h.watch("zeta/missing");
    expect(await h.sweep({ providerNamespace: "AC" })).toMatchObject({ packages: 1, added: 1 });
    await h.sweep();
    rmSync(join(h.data, h.pathOf("zeta/missing")));
    await h.sweep({ providerNamespace: "a" });
    expect((await h.ports.crawlStore.health()).failing).toBe(1);
    await h.sweep();
    expect((await h.ports.crawlStore.health()).failing).toBe(0);
  });

  test("an invalid file is reported and left as it is, and the others are crawled", async () => {
    const h = await createHarness();
    h.provider().publish("1.0.0");
    h.module().publish("1.0.0");
    h.write(h.pathOf(NETWORK), '{"versions": [');
    expect(await h.trySweep()).toMatchObject({ added: 1, failed: 1 });
    expect(h.snapshot()[h.pathOf(NETWORK)]).toBe('{"versions": [');
    expect((await h.ports.crawlStore.failing(1))[0].problem).toContain(h.pathOf(NETWORK));
  });
});

describe("discovery", () => {
  test.each(["Organization", "User"] as const)(
    "add OWNER watches present and later repositories (%s)",
    async (ownerType) => {
      const h = await createHarness({ rotation: true });
      const create = (name: string, options = {}) =>
        h.github.createLightRepo(`Acme/${name}`, { tags: ["v1.0.0"], ownerType, ...options });
      for (let at = 0; at < 100; at++) create(`website-${at}`);
      create("terraform-aws-network");
      create("opentofu-provider-widget");
      create("terraform-aws-secret", { private: true });
      await h.ok("add", `${h.github.url}/ACME`);
      const packages = () => Object.keys(h.snapshot()).filter((path) => !path.startsWith("namespaces/"));
      expect(packages()).toEqual([NETWORK, WIDGET].map(h.pathOf));
      expect(await h.listed(NETWORK)).toEqual(["1.0.0"]);

      create("terraform-aws-later");
      await h.sweep();
      expect(await h.listed("acme/later/aws")).toEqual(["1.0.0"]);

      h.github.recycleOwner("acme");
      create("terraform-aws-stranger");
      expect((await h.trySweep()).failed).toBe(1);
      expect(h.logged.join()).toContain("another GitHub account");
      expect(packages()).toHaveLength(3);
    },
  );

  test("add writes nothing for what it cannot list, and says why", async () => {
    const h = await createHarness({ rotation: true });
    h.github.createRepo("acme/website");
    for (const [target, reason] of [
      ["nobody", "no user or organisation"],
      ["acme/terraform-provider-missing", "no public repository"],
      ["acme/website", "Rename the repository"],
    ]) {
      const { code, output } = await h.run(["add", target]);
      expect(output).toContain(reason);
      expect(code).not.toBe(0);
    }
    expect(h.snapshot()).toEqual({});
  });
});
