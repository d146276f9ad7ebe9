import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hostBlock } from "../../registry/client/client-config.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { parseHost } from "../../registry/domain/host.ts";
import { DAY, MINUTE } from "../../registry/domain/time.ts";
import { REFUSAL_LIMITS } from "../../registry/mirror/refusals.ts";
import { parseRule, spellRule, whyDenied } from "../../registry/mirror/rules.ts";
import { CLIENTS, createProject, HOST, requireProvider, THIS_PLATFORM, useModule } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { createCertificate } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { operateMirror } from "./operating.ts";
import { from, requireToken, setVariables, startSite, tarball, UP } from "./support.ts";
import { quickWorld } from "./world.ts";

const CLIENT = { "x-terraform-version": "1.9.0" };
const REVIEWED = "reviewed.example.test";

describe.skipIf(lacks("tofu", "terraform"))("init", () => {
  test("prints why a package or a version is kept out, however it is asked for", { timeout: 180_000 }, async () => {
    const [world, site] = [await quickWorld(), await startSite()];
    site.files.set("/a.tgz", await tarball({ "main.tf": "" }));
    for (const version of ["1.0.0", "1.5.0", "1.5.1", "2.0.0"]) {
      for (const name of ["net", "evil"]) {
        site.provider(`acme/${name}`, version, { platforms: [THIS_PLATFORM] });
        site.module(`acme/${name}/aws`, version, "/a.tgz");
      }
    }
    const { cert, key } = createCertificate();
    const flags = ["--tls-cert", cert, "--tls-key", key, ...from(site)];
    const server = await world.serve([...flags, ...from(site, REVIEWED)]);
    await world.ok("approval", "require", REVIEWED);
    for (const kind of ["", "/aws"]) {
      await world.ok("mirror", "deny", `acme/evil${kind}`, "--reason", "A typosquat: see SEC#7.");
      await world.ok("mirror", "deny", `acme/net${kind}@1.5.0`, "--reason", "Corrupts state.");
      await world.ok("mirror", "deny", `acme/net${kind}@>= 2`, "--reason", "Not tested yet.");
    }

    const services = (host: string) =>
      hostBlock(host, server.url).replace(/\/v1\/(providers|modules)/g, `/v1/mirror/${host}/$1`);
    const byHost = [hostBlock(HOST, server.url), services(UP), services(REVIEWED)].join("\n");
    const mirrorAt = (url: string) => `provider_installation {\n network_mirror {\n url = "${url}/v1/mirror/"\n }\n}`;
    // Clients cannot ask a mirror for a host with a port. No link of this server is followed.
    const named = await world.serve([...flags, "--public-url", `https://${HOST}`]);
    const provider = (host: string) => (name: string, version?: string) =>
      requireProvider(`${host}/acme/${name}`, version);
    const module = (host: string) => (name: string, version?: string) => useModule(`${host}/acme/${name}/aws`, version);
    const ways = {
      "a provider under this registry's name": [provider(HOST), byHost],
      "a module under this registry's name": [module(HOST), byHost],
      "a provider under its host's name": [provider(UP), byHost, provider(REVIEWED)],
      "a module under its host's name": [module(UP), byHost, module(REVIEWED)],
      "a provider through the mirror": [provider(UP), mirrorAt(server.url), provider(REVIEWED)],
    } as const;

    for (const client of CLIENTS) {
      async function init(way: string, cliConfig: string, mainTf: string, code: number, told: RegExp, env = {}) {
        const result = await createProject(client, mainTf, { cliConfig, env: { SSL_CERT_FILE: cert, ...env } }).init();
        expect(result, `${client}: ${way}`).toMatchObject({ code, output: expect.stringMatching(told) });
      }
      const expectDenials = (way: string, config: string, sourceOf: ReturnType<typeof provider>) => [
        init(way, config, sourceOf("evil", "~> 1.0"), 1, /denies acme\/evil.*A typosquat: see SEC(#|%23)7\./),
        init(way, config, sourceOf("net", "1.5.0"), 1, /denies acme\/net.*Corrupts state\./),
        init(way, config, sourceOf("net", "2.0.0"), 1, /Not tested yet\./, config === byHost ? {} : { TF_LOG: "warn" }),
      ];
      for (const [way, [sourceOf, config, reviewed]] of Object.entries(ways)) {
        await Promise.all([
          ...expectDenials(way, config, sourceOf),
          init(way, config, sourceOf("net"), 0, /(Installed|Downloading) \S+ v?1\.5\.1/),
          reviewed && init(way, config, reviewed("net", "1.0.0"), 1, /once someone has approved it/),
        ]);
      }
      await Promise.all(expectDenials("this registry's name through the mirror", mirrorAt(named.url), provider(HOST)));
    }
    const waiting = (await world.ok("approval", "list")).lines.map(({ address, version }) => `${address} ${version}`);
    expect(waiting).toContain(`${REVIEWED}/acme/net 1.0.0`);
    expect(server.output()).toContain(`A pull was refused: ${UP}/acme/net 1.5.0`);
  });
});

test("a client that retries is one record a day, and a flood neither fills the log nor hides a known caller", async () => {
  const { admin, get, pass, events, logged, token } = await operateMirror(from(await startSite()));
  await admin.addMirrorRule({ effect: "allow", rule: "hashicorp", reason: "Vetted." });
  const ask = (name: string, init?: RequestInit) => get(`/v1/providers/acme/${name}/versions`, init);
  for (let attempt = 0; attempt < 5; attempt++) {
    expect((await ask("net")).status).toBe(404);
    pass(MINUTE / 1000);
  }
  expect(await events("pull-refused")).toMatchObject([{ actor: "anonymous", subject: `${UP}/acme/net` }]);

  for (let name = 0; name < 500; name++) {
    await ask(`n${name}`);
    if (name % 150 === 149) pass(MINUTE);
  }
  await ask("net", await token("read"));
  const refused = await events("pull-refused");
  expect(refused[0]).toMatchObject({ actor: "token:read-0" });
  // The flood may have crossed midnight.
  const days = new Set(refused.map(({ time }) => time.slice(0, 10))).size;
  expect(refused.length).toBeGreaterThan(REFUSAL_LIMITS.each);
  expect(refused.length).toBeLessThanOrEqual(days * REFUSAL_LIMITS.each + 1);
  expect(logged.filter((line) => line.startsWith("A pull was refused"))).toHaveLength(refused.length);

  pass(REFUSAL_LIMITS.keptFor + DAY);
  await ask("net");
  expect((await admin.mirrorHealth()).upstreams[0].refusals).toMatchObject([{ address: `${UP}/acme/net` }]);
});

test("a list that the rules empty is a refused pull, and one that they shorten is only on record", async () => {
  const site = await startSite();
  for (const version of ["1.0.0", "2.0.0"]) site.provider("acme/net", version);
  const { admin, mirrored, events } = await operateMirror(from(site));
  await admin.addMirrorRule({ effect: "deny", rule: "acme@2.x", reason: "Too new." });
  expect(await mirrored("acme/net")).toEqual(["1.0.0"]);
  expect(await events("pull-refused")).toEqual([]);
  await admin.addMirrorRule({ effect: "deny", rule: "acme@1.x", reason: "Too old." });
  expect(await mirrored("acme/net")).toEqual([]);
  expect(await events("pull-refused")).toMatchObject([{ detail: expect.stringMatching(/Too new\..*Too old\./) }]);
});

test("search shows a mirrored package only to its readers, and drops one whose key is revoked", async () => {
  const [site, signer] = [await startSite(), createSigner()];
  site.provider("acme/net", "1.0.0", { signer });
  const { admin, data, get, zip, pass, token } = await operateMirror(from(site));
  await zip("acme/net", "1.0.0");
  const found = async (init?: RequestInit) =>
    (await (await get("/api/v1/search?q=net&signed=true", init)).json()).total;
  const [reader, other] = [await token("read", ["acme"]), await token("read", ["a", "b"])];
  expect(await found()).toBe(1);
  const corrected = async (init?: RequestInit) =>
    (await (await get("/api/v1/search?q=the+amce+provider", init)).json()).corrected;
  await admin.closeRegistry();
  expect([await found(reader), await found(other)]).toEqual([1, 0]);
  expect([await corrected(reader), await corrected(other)]).toEqual(["the acme provider", undefined]);
  await admin.openRegistry();
  await admin.makePrivate({ namespace: "acme" });
  expect([await found(reader), await found()]).toEqual([1, 0]);

  const revoke = ["key", "revoke", signer.keyId, "--namespace", "acme", "--reason", "Leaked."];
  await (await quickWorld()).ok(...revoke, "--data", join(data, ".registry/upstreams", UP));
  pass(MINUTE);
  expect(await found(reader)).toBe(0);
});

test("a zip that keeps failing the gate is in the audit log once", async () => {
  const site = await startSite();
  site.files.set(site.provider("acme/net", "1.0.0").zip, Buffer.from("Forged."));
  const { zip, events } = await operateMirror(from(site));
  for (let attempt = 0; attempt < 3; attempt++) expect((await zip("acme/net", "1.0.0")).status).toBe(502);
  expect(await events("download-refused")).toHaveLength(1);
});

test("denying unsigned providers gives its reason, for stored ones and new ones", async () => {
  const site = await startSite();
  for (const version of ["1.0.0", "2.0.0"]) site.provider("acme/net", version);
  const { admin, zip, failure } = await operateMirror(from(site));
  await zip("acme/net", "1.0.0");
  await admin.addMirrorRule({ effect: "deny", rule: "Unsigned", reason: "Policy 12." });
  for (const version of ["1.0.0", "2.0.0"])
    expect(await failure(`/v1/mirror/${UP}/acme/net/${version}.json`)).toMatch(/signed \w+ only\. Policy 12\./);
});

test.each(["allow", "deny"] as const)("a rule to %s what is private shows only to its readers", async (effect) => {
  const [open, closed] = [await startSite(), await startSite()];
  closed.provider("corp/pulled", "1.0.0");
  requireToken(closed, "secret");
  setVariables({ TF_TOKEN_closed_example_test: "secret" });
  const flags = [...from(open), ...from(closed, "closed.example.test")];
  const [holder, twin] = [await operateMirror(flags), await operateMirror(flags)];
  const reader = await holder.token("read");
  expect((await holder.get("/v1/providers/corp/pulled/1.0.0/download/linux/amd64", reader)).status).toBe(200);
  await holder.admin.makePrivate({ namespace: "vault" });
  const { tree } = (await holder.app.partitions.requirePrivate()).ports;
  await tree.write("providers/o/open/hidden.json", Buffer.from('{"versions": []}'), undefined);
  for (const { admin } of [holder, twin]) await admin.addMirrorRule({ effect, rule: "*/aws", reason: "For all." });
  for (const rule of ["vault/*", "closed.example.test/corp/pulled", "open/hidden"])
    await holder.admin.addMirrorRule({ effect, rule, reason: "Project Zanzibar." });

  const paths = ["vault/plan", "vault/aws", "corp/pulled", "open/hidden"].flatMap((address) => [
    `/v1/providers/${address}/versions`,
    `/v1/mirror/localhost/${address}/index.json`,
    `/v1/mirror/closed.example.test/${address}/index.json`,
    // Under its host's name that is the upstream's own package, which is not private.
    ...(address === "open/hidden" ? [] : [`/v1/mirror/${UP}/providers/${address}/versions`]),
  ]);
  for (const path of [...paths, "/api/v1/search?q=pulled"]) {
    for (const headers of [{}, CLIENT]) {
      const [answer, without] = await Promise.all(
        [holder, twin].map(async ({ get }) => {
          const response = await get(path, { headers });
          return [response.status, response.headers.get("location"), await response.text()];
        }),
      );
      expect(answer, path).toEqual(without);
    }
  }
  const told = await (await holder.get("/v1/mirror/closed.example.test/corp/pulled/index.json", reader)).text();
  expect(told).toMatch(effect === "deny" ? "Zanzibar" : "1.0.0");
});

test("neither a restore nor a lost database lifts a denial, widens what is allowed, or ends the need for approval", async () => {
  const world = await quickWorld();
  const rules = async () =>
    (await world.ok("mirror", "list")).lines.map(({ effect, rule, reason }) => [effect, rule, reason]);
  for (const rule of ["acme", "gone"]) await world.ok("mirror", "allow", rule, "--reason", "Vetted.");
  const backup = join(temporaryFolder(), "backup.tar.gz");
  await world.ok("backup", backup);
  await world.ok("mirror", "remove", "gone");
  await world.ok("mirror", "deny", "acme/evil", "--reason", "Malware.");
  await world.ok("approval", "require", UP);

  for (const lose of [
    () => world.ok("restore", backup, "--replace"),
    () => rmSync(join(world.data, ".registry/state.db")),
  ]) {
    await lose();
    expect((await rules()).filter(([effect]) => effect)).toEqual([
      ["allow", "acme", "Vetted."],
      ["deny", "acme/evil", "Malware."],
    ]);
    expect((await world.ok("approval", "settings")).lines).toEqual([{ upstream: UP }]);
  }
  await world.ok("mirror", "remove", "acme/evil");
  expect(await rules()).toEqual([["allow", "acme", "Vetted."]]);
});

test("a rule's stored spelling is stable, and means what was written", () => {
  let seed = 16;
  const pick = <T>(...choices: T[]) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return choices[seed % choices.length];
  };
  const bound = () =>
    pick("", "=", "!=", ">", ">= ", "<", "<=", "~>", " ~> ") + pick("1", "v1.2", "1.2.3", "2.0.0-rc.1");
  const denies = (rule: string, address: string, version: string) =>
    whyDenied({ allow: [], deny: [parseRule(rule)] }, parseHost(UP), parseAddress(address), version) !== undefined;
  for (let round = 0; round < 1000; round++) {
    const where = pick("", `${UP}/`, "UP.example.test:443/", "b.test/") + pick("*", "Acme", "ac*/net", "acme/*/aws");
    const written = where + pick("", `@${bound()}`, ` @${bound()},${bound()}`);
    const spelled = spellRule(written);
    expect(spellRule(spelled), written).toBe(spelled);
    const asked = [
      pick("acme/net", "acme/net/aws", "b/net"),
      pick("1.0.0", "1.2.0", "1.2.3", "1.3.0", "2.0.0"),
    ] as const;
    expect(denies(spelled, ...asked), `${written} ${asked}`).toBe(denies(written, ...asked));
  }
});
