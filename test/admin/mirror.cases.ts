import { expect, test } from "vitest";
import { bearer } from "../../testkit/servers.ts";
import { startSite, tarball, UP } from "../mirror/support.ts";
import { eventually } from "../support/world.ts";
import { operate, type Way } from "./harness.ts";
import { listed } from "./packages.cases.ts";

const [NET, VPC] = ["acme/net", "acme/vpc/aws"];
const CLIENT = { headers: { "x-terraform-version": "1.9.0" } };

async function mirroring(way: Way, variables = {}) {
  const site = await startSite();
  site.files.set("/a.tgz", await tarball({ "main.tf": "" }));
  const release = (version: string) => {
    site.provider(NET, version);
    site.module(VPC, version, "/a.tgz");
  };
  for (const version of ["1.0.0", "1.1.0"]) release(version);
  const operated = await operate(way, { TOFU_REGISTRY_UPSTREAM: `${UP}=${site.url}`, ...variables });
  const { registry } = operated;
  return {
    ...operated,
    site,
    release,
    /** The statuses of a version's zip and archive. */
    async pull(version: string, init?: RequestInit) {
      const paths = [`${NET}/${version}/linux_amd64.zip`, `modules/${VPC}/${version}/archive.tar.gz`];
      const statuses = [];
      for (const path of paths) {
        const response = await registry.get(`/v1/mirror/${UP}/${path}`, init);
        await response.arrayBuffer();
        statuses.push(response.status);
      }
      return statuses;
    },
    /** Well before a cached answer would expire. */
    expectListed: (versions: string[]) =>
      expect
        .poll(async () => [await registry.versions(NET), await registry.versions(VPC)], { timeout: 30_000 })
        .toEqual([versions, versions]),
  };
}

const refusalOf = (call: Promise<unknown>) => call.catch(({ code, message }) => `${code}: ${message}`);

export function mirrorCases(way: Way) {
  test("a rule is in force without a restart, with its reason, and a refused pull is on record", async () => {
    const { admin, as, registry, site, pull, expectListed, command } = await mirroring(way, {
      TOFU_REGISTRY_UPSTREAM_DENY: "Other/*",
    });
    expect(await pull("1.1.0")).toEqual([200, 200]);
    await expectListed(["1.1.0", "1.0.0"]);

    const denied = await command("mirror", "deny", `${UP}/Acme@1.1.x`, "--reason", "Corrupts state.", "--json");
    const rule = `${UP}/acme@~> 1.1.0`;
    expect(denied.lines).toMatchObject([{ effect: "deny", rule }]);
    await expectListed(["1.0.0"]);
    expect(await pull("1.1.0")).toEqual([404, 404]);
    expect(await pull("1.1.0", bearer(await registry.token("ci", "read")))).toEqual([404, 404]);
    expect((await registry.json(`/v1/providers/${NET}/versions`, CLIENT)).warnings.join()).toContain("Corrupts state.");
    expect((await command("mirror", "list", "--json")).lines).toEqual([
      {
        effect: "deny",
        rule,
        source: "stored",
        reason: "Corrupts state.",
        by: expect.any(String),
        since: expect.any(String),
      },
      { effect: "deny", rule: "Other/*", source: "settings" },
    ]);
    expect((await admin.packageStatus({ address: `${UP}/${NET}` })).versions).toMatchObject([
      { version: "1.1.0", state: "denied", reason: expect.stringContaining("Corrupts state.") },
    ]);

    site.files.set("/bad.tgz", Buffer.from("No archive."));
    site.module("acme/bad/aws", "1.0.0", "/bad.tgz");
    expect((await registry.get("/v1/modules/acme/bad/aws/1.0.0/download")).status).toBe(502);
    const [health] = (await admin.mirrorHealth()).upstreams;
    expect(health).toMatchObject({ host: UP, configured: true, state: "up", providers: 1, modules: 2, failures: [] });
    expect(health.refusals.map(({ cause, address, caller }) => `${cause} ${address} ${caller}`).sort()).toEqual([
      `gate ${UP}/acme/bad/aws undefined`,
      ...[NET, VPC].map((address) => `list ${UP}/${address} undefined`),
      ...[NET, VPC].flatMap((address) => ["token:ci", undefined].map((who) => `rule ${UP}/${address} ${who}`)),
    ]);

    const team = await as("team", "admin", ["acme"]);
    for (const call of [
      () => team.addMirrorRule({ effect: "allow", rule: "acme", reason: "Ours." }),
      () => team.removeMirrorRule({ rule }),
      team.listMirrorRules,
      team.mirrorHealth,
    ])
      expect(await refusalOf(call())).toMatch(/^forbidden/);
    expect(await refusalOf(admin.removeMirrorRule({ rule: "other/*" }))).toMatch(/^conflict.*flags or variables/);
    expect(await refusalOf(admin.removeMirrorRule({ rule: "none" }))).toMatch(/^not-found/);
    expect(await refusalOf(admin.addMirrorRule({ effect: "deny", rule: "a b", reason: "No." }))).toMatch(/not a rule/);

    await admin.addMirrorRule({ effect: "allow", rule, reason: "Tested." });
    expect(await refusalOf(admin.removeMirrorRule({ rule }))).toMatch(/both allowed and denied/);
    await admin.removeMirrorRule({ rule: `${UP}/acme @ ~>1.1.0`, effect: "deny", reason: "A false alarm." });
    await expectListed(["1.1.0"]);
    const refused = await registry.get(`/v1/mirror/${UP}/acme/net/1.0.0.json`, { ...CLIENT, redirect: "manual" });
    expect(refused.headers.get("location")).toMatch(/^refused: .* allows only .*~> 1\.1\.0\. Tested\.$/);
    const { events } = await admin.auditLog({ subject: UP });
    expect(events.filter(({ action }) => action.startsWith("mirror-rule"))).toMatchObject([
      { actor: "admin", action: "mirror-rule-removed", detail: `deny ${rule}. Reason: A false alarm.` },
      { action: "mirror-rule-added", detail: `allow ${rule}. Reason: Tested.` },
      { action: "mirror-rule-added", detail: `deny ${rule}. Reason: Corrupts state.` },
    ]);
    expect(events.filter(({ action }) => action === "pull-refused").map(({ actor }) => actor)).toContain("token:ci");

    site.stop();
    expect((await admin.mirrorHealth()).upstreams).toMatchObject([{ state: "down", problem: expect.any(String) }]);
  });

  test("a rule or an approval that may miss what was meant says so", async () => {
    const { admin, module, command } = await mirroring(way);
    await module("acme/own/aws", "1.0.0", { "main.tf": "" });
    const deny = async (rule: string) => (await admin.addMirrorRule({ effect: "deny", rule, reason: "No." })).warning;
    const require = async (subject: string) => (await admin.setApproval({ subject, required: true })).warning;
    expect(await deny("typo.test/acme")).toMatch(/from typo.test so far/);
    expect(await deny("acme/vpc@1.x")).toMatch(/For modules, write acme\/vpc\/\*/);
    expect(await require("typo.test")).toMatch(/from typo.test so far/);
    expect((await command("approval", "require", "acmee")).output).toMatch(/in acmee so far/);
    for (const rule of [`${UP}/${VPC}`, "acme/*", "unsigned"]) expect(await deny(rule)).toBeUndefined();
    for (const subject of [UP, "acme"]) expect(await require(subject)).toBeUndefined();
  });

  test("an upstream's new versions wait for a reviewer of everything", async () => {
    const { admin, as, registry, release, pull, expectListed, command } = await mirroring(way);
    for (const version of ["1.2.0", "2.0.0"]) release(version);
    expect(await pull("1.0.0")).toEqual([200, 200]);
    const [team, scanner] = [await as("team", "admin", ["acme"]), await as("scanner", "approve")];
    expect(await refusalOf(team.setApproval({ subject: UP, required: true }))).toMatch(/^forbidden/);
    expect((await command("approval", "require", UP)).code).toBe(0);
    expect(await eventually(() => scanner.listApprovalSettings())).toEqual({ namespaces: [], upstreams: [UP] });
    await expectListed(["1.0.0"]);
    await eventually(async () => {
      const { pending } = await scanner.listPending();
      expect(pending.map(({ address, version }) => `${address} ${version}`).sort()).toEqual([
        `${UP}/${NET} 2.0.0`,
        `${UP}/${VPC} 2.0.0`,
      ]);
    });
    expect(await eventually(() => team.listPending())).toEqual({ pending: [], more: false });
    expect(await pull("2.0.0", bearer(await registry.token("fetcher", "approve")))).toEqual([200, 200]);
    expect(await pull("2.0.0")).toEqual([404, 404]);

    for (const address of [`${UP}/${NET}`, `${UP}/${VPC}`]) {
      expect(await refusalOf(team.approve({ address, version: "2.0.0", reason: "Ours." }))).toMatch(/^forbidden/);
      await scanner.reject({ address, version: "2.0.0", reason: "It mines coins." });
      await scanner.approve({ address, version: "1.1.0", reason: "Scanned." });
      expect(await refusalOf(scanner.approve({ address, version: "9.0.0", reason: "Blind." }))).toMatch(/not list it/);
      expect(await refusalOf(scanner.reject({ address, version: "1.0.0", reason: "Late." }))).toMatch(/^conflict/);
      const { events } = await admin.auditLog({ subject: address });
      const decisions = events.filter(({ action }) => /^version-(added|held|approved|rejected)/.test(action));
      expect(decisions.map(({ action, version }) => `${action} ${version}`).reverse()).toEqual([
        "version-added 1.0.0",
        "version-held 2.0.0",
        "version-rejected 2.0.0",
        "version-held 1.1.0",
        "version-approved 1.1.0",
      ]);
    }
    await expectListed(["1.1.0", "1.0.0"]);
    expect(await pull("1.1.0")).toEqual([200, 200]);
    await admin.setApproval({ subject: UP, required: false });
    await expectListed(["1.2.0", "1.1.0", "1.0.0"]);
  });

  test("mirrored packages are listed, counted and found, and decisions about them take effect", async () => {
    const { admin, as, registry, pull, expectListed } = await mirroring(way);
    for (const version of ["1.0.0", "1.1.0"]) await pull(version);
    await expectListed(["1.1.0", "1.0.0"]);
    for (const address of [`${UP}/${NET}`, VPC]) {
      await admin.withdraw({ address, version: "1.1.0", reason: "Broken." });
      await admin.deprecate({ address, reason: "Use acme/mesh." });
    }
    await expectListed(["1.0.0"]);
    expect(await pull("1.1.0")).toEqual([404, 404]);
    for (const path of [`providers/${NET}`, `modules/${VPC}`]) {
      await eventually(async () => {
        const told = JSON.stringify(await registry.json(`/v1/${path}/versions`, CLIENT));
        expect(told).toMatch(/deprecated. Use acme\/mesh.*1.1.0 was withdrawn. Broken./);
      });
    }

    const row = { origin: "mirrored", private: false, latest: "1.0.0", versions: 1 };
    const states = ["listed", "deprecated", "withdrawn"];
    expect(await listed(admin)).toEqual([
      { address: `${UP}/${VPC}`, kind: "module", ...row, states },
      { address: `${UP}/${NET}`, kind: "provider", ...row, states },
    ]);
    expect(await listed(admin, { state: "pending" })).toEqual([]);
    expect(await listed(await as("team", "admin", ["acme"]))).toEqual([]);
    expect((await admin.registryStatus()).upstreams).toMatchObject([{ host: UP, providers: 1, modules: 1 }]);
    expect(await admin.packageStatus({ address: VPC })).toMatchObject({
      address: `${UP}/${VPC}`,
      versions: [{ state: "withdrawn" }, { state: "listed", kept: true, deprecated: "Use acme/mesh." }],
    });

    const { results } = await registry.json("/api/v1/search?q=acme+vp");
    expect(results).toMatchObject([
      { address: `${UP}/${VPC}`, upstream: UP, version: "1.0.0", deprecated: "Use acme/mesh." },
    ]);
    expect(results[0].url).toBe(`/mirror/${UP}/modules/${VPC}`);
    expect(await (await registry.get(results[0].url)).text()).toMatch(/Mirrored.*This version is deprecated/s);
    expect((await registry.json("/api/v1/search?kind=provider")).results).toMatchObject([{ address: `${UP}/${NET}` }]);
  });
}
