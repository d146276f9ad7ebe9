import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { mapKeys, pick } from "es-toolkit";
import { expect, test } from "vitest";
import { DAY } from "../../registry/domain/time.ts";
import { CLIENTS, createProject, HOST, requireProvider, THIS_PLATFORM } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { lacks } from "../../testkit/tools.ts";
import { ADMIN_TOKEN, type Registry, registryForTest } from "../http/runtimes.ts";
import { requireToken, startSite, tarball, UP } from "../mirror/support.ts";
import { ODD_PROVIDERS, PLATFORMS } from "../promise/odd-upstreams.ts";
import { uploader } from "../publish/support.ts";
import { AS_ADMIN, datesIn, makePrivate, moveIn, sharedRegistry } from "./support.ts";

const registry = sharedRegistry();
const [first, second] = [createSigner(), createSigner()];

const importFrom = (site: { url: string }, args: string[], env = {}, into: Registry = registry) =>
  moveIn(["import", "--from", `${UP}=${site.url}`, "--public", "--registry", into.url, ...args], env);

async function keysOf(namespace: string) {
  const { keys } = await (await registry.admin(`/keys?namespace=${namespace}`)).json();
  return keys.map(({ fingerprint, provider }) => `${provider} ${fingerprint}`).sort();
}

test.skipIf(lacks("tofu", "terraform"))(
  "a lock file that was made at the other registry holds here, in both clients",
  async () => {
    const site = await startSite();
    const discovered = "2020-02-02T02:02:02.000Z";
    const { sums } = site.provider("one/cloud", "1.0.0", {
      signer: first,
      platforms: ["plan9_arm", THIS_PLATFORM],
      discovered,
    });
    const result = await importFrom(site, ["one/cloud", "--into", "one-new"]);
    expect(result.packages[0].keys).toMatchObject([
      { fingerprint: first.fingerprint, outcome: "taken", versions: ["1.0.0"] },
    ]);
    expect(await datesIn(registry, "one-new/cloud")).toEqual({ "1.0.0": discovered });
    const served = await registry.json("/v1/providers/one-new/cloud/1.0.0/download/plan9/arm");
    expect(served.protocols).toEqual(["6.0"]);
    expect([await registry.bytes(served.shasums_url), await registry.bytes(served.shasums_signature_url)]).toEqual(
      [sums, `${sums}.sig`].map((path) => new Uint8Array(site.files.get(path) as Uint8Array)),
    );

    for (const client of CLIENTS) {
      const cliConfig = `host "${UP}" {\n services = { "providers.v1" = "${site.url}/p/" }\n}`;
      const before = createProject(client, requireProvider(`${UP}/one/cloud`), { cliConfig });
      expect((await before.init()).code).toBe(0);
      const lock = before.lockFile().replace(`${UP}/one/`, `${HOST}/one-new/`);
      expect(lock.match(/"zh:/g)).toHaveLength(3);
      const after = createProject(client, requireProvider(`${HOST}/one-new/cloud`), { registryUrl: registry.url });
      writeFileSync(join(after.folder, ".terraform.lock.hcl"), lock);
      expect(await after.init("-lockfile=readonly")).toMatchObject({
        code: 0,
        output: expect.stringContaining(first.keyId),
      });
      expect(after.lockFile()).toBe(lock);
    }
  },
);

test("a provider's first keys are taken if they signed something, and later ones only by name", async () => {
  const [site, idle, late] = [await startSite(), createSigner(), createSigner()];
  site.provider("two/cloud", "0.9.0");
  site.provider("two/cloud", "1.0.0", { signer: first, keys: [idle.publicKey(), first.publicKey()] });
  site.provider("two/cloud", "1.1.0");
  site.provider("two/cloud", "2.0.0", { signer: second });
  site.files.set(`${site.provider("two/cloud", "2.1.0", { signer: idle }).sums}.sig`, idle.sign("other"));
  site.files.set(site.provider("two/cloud", "2.2.0", { signer: second }).zip, Buffer.from("replaced"));
  const run = (flags: string[] = [], env = {}) => importFrom(site, ["two/cloud", ...flags], env);
  const come = ({ outcomes }) =>
    Object.keys(outcomes)
      .filter((name) => outcomes[name] === "imported")
      .join()
      .replace(/[\w-]+\/cloud /g, "");

  const dry = await run(["--dry-run"]);
  expect([come(dry), dry.packages[0].keys.length, site.count(".zip"), await keysOf("two")]).toEqual([
    "2.2.0,2.0.0,1.0.0,0.9.0",
    2,
    0,
    [],
  ]);
  const publisher = await run([], { TOFU_REGISTRY_TOKEN: await registry.token("two", "publish", ["two"]) });
  expect([come(publisher), publisher.of("1.0.0").reason]).toEqual([
    "0.9.0",
    expect.stringContaining("an admin of two"),
  ]);
  const admin = await run();
  expect(come(admin)).toBe("2.0.0,1.0.0");
  expect(["1.1.0", "2.1.0", "2.2.0"].map((version) => admin.of(version).reason)).toEqual([
    expect.stringContaining("not signed by its author"),
    expect.stringContaining("does not match SHA256SUMS"),
    expect.stringContaining("damaged or replaced"),
  ]);
  expect(await keysOf("two")).toEqual([first, second].map(({ fingerprint }) => `cloud ${fingerprint}`).sort());

  site.provider("two/cloud", "3.0.0", { signer: late });
  site.requests.length = 0;
  const unasked = await run();
  expect([come(unasked), unasked.of("3.0.0").reason]).toEqual([
    "",
    expect.stringContaining(`--trust-key ${late.fingerprint}`),
  ]);
  expect(site.requests.filter(({ path }) => path.endsWith(".zip") && !path.includes("2.2.0"))).toEqual([]);
  expect(come(await run(["--trust-key", late.fingerprint]))).toBe("3.0.0");
  expect(come(await run(["--into", "two-pinned", "--trust-key", second.fingerprint]))).toBe("2.0.0,0.9.0");

  await registry.command(["key", "revoke", late.fingerprint, "--namespace", "two", "--reason", "Stolen.", "--yes"]);
  site.provider("two/cloud", "3.1.0", { signer: late });
  site.provider("two/cloud", "2.0.0", { signer: second, binary: Buffer.from("rebuilt") });
  const revoked = await run(["--trust-key", late.fingerprint]);
  expect([come(revoked), revoked.of("3.1.0").reason, revoked.of("2.0.0").outcome]).toEqual([
    "",
    expect.stringContaining("revoked here"),
    "conflict",
  ]);
});

test("leaving the signatures out is no way round --trust-key", async () => {
  const site = await startSite();
  site.provider("eight/cloud", "1.0.0");
  const run = () => importFrom(site, ["eight/cloud", "--trust-key", first.fingerprint]);
  const stripped = await run();
  expect([stripped.code, stripped.of("1.0.0").reason]).toEqual([1, expect.stringContaining("--trust-key names")]);
  site.provider("eight/cloud", "2.0.0", { signer: second });
  expect((await run()).totals).toMatchObject({ imported: 0, refused: 2 });
});

test("a build that the list leaves out comes too, since clients install it", async () => {
  const site = await startSite();
  site.provider("nine/cloud", "1.0.0", { signer: first });
  const platforms = [{ os: "linux", arch: "amd64" }];
  site.files.set("/p/nine/cloud/versions", { versions: [{ version: "1.0.0", platforms }] });
  expect((await importFrom(site, ["nine/cloud"])).code).toBe(0);
  expect((await registry.get("/v1/providers/nine/cloud/1.0.0/download/darwin/arm64")).status).toBe(200);
});

test("no key is taken while an older version may still come unsigned, or for a provider that must stay private", async () => {
  const site = await startSite();
  const { zip } = site.provider("three/cloud", "0.9.0");
  site.provider("three/cloud", "1.0.0", { signer: first });
  site.once(zip, (response) => response.writeHead(501).end());
  expect((await importFrom(site, ["three/cloud"])).totals).toMatchObject({ failed: 2 });
  expect(await importFrom(site, ["three/cloud"])).toMatchObject({ code: 0, totals: { imported: 2 } });

  requireToken(site, "theirs");
  const closed = await importFrom(site, ["three/cloud", "--into", "three-open"], {
    TF_TOKEN_up_example_test: "theirs",
  });
  expect([closed.totals.refused, await keysOf("three-open")]).toEqual([2, []]);
});

test("a closed registry takes a private provider, and --approve lists no build that the other registry lacks", async () => {
  const [site, closed] = [await startSite(), await registryForTest("node", { TOFU_REGISTRY_PRIVATE: "true" })];
  await closed.command(["approval", "require", "acme"]);
  for (const version of ["1.0.0", "2.0.0"]) site.provider("acme/cloud", version, { signer: first });
  requireToken(site, "theirs");
  const run = (...flags: string[]) =>
    importFrom(site, ["acme/cloud", ...flags], { TF_TOKEN_up_example_test: "theirs" }, closed);
  expect(await run()).toMatchObject({ code: 0, packages: [{ private: true }], totals: { imported: 2 } });
  site.files.delete("/p/acme/cloud/2.0.0/download/darwin/arm64");
  expect((await run("--approve", "In use.")).of("2.0.0")).toMatchObject({
    outcome: "present",
    compared: false,
    pending: true,
  });
  expect(await closed.versions("acme/cloud", AS_ADMIN)).toEqual(["1.0.0"]);
});

test("another registry's countersignature is not taken for an author's, here in a data folder", async () => {
  const assets = providerAssets({ repository: "terraform-provider-cloud", version: "1.0.0" });
  await uploader(registry.get, ADMIN_TOKEN).provider("four/cloud", "1.0.0", assets);
  const result = await moveIn(["import", "--from", registry.url, "four", "--public", "--data", temporaryFolder()]);
  expect(result).toMatchObject({ code: 0, packages: [{ keys: [], versions: [{ outcome: "imported" }] }] });
  expect(result.of("1.0.0").notes).toContainEqual(expect.stringContaining("that registry's own"));
});

test.skipIf(lacks("tofu"))(
  "odd releases that clients install come too, unless their platforms are signed apart or broken",
  async () => {
    const site = await startSite();
    for (const [name, offer] of Object.entries(ODD_PROVIDERS)) offer(site, `five/${name}`, first);
    const all = Object.keys(ODD_PROVIDERS).map((name) => `five/${name}`);
    const fit = all.filter((address) => !/per-platform|one-zip-name|another-platform-is/.test(address));
    const { packages } = await importFrom(site, all);
    expect(packages.filter(({ versions }) => versions[0].outcome === "imported").map(({ address }) => address)).toEqual(
      fit,
    );
    for (const path of fit.flatMap((address) =>
      PLATFORMS.map((one) => `${address}/1.0.0/download/${one.replace("_", "/")}`),
    ))
      expect(site.files.get(`/p/${path}`), path).toMatchObject(
        pick(await registry.json(`/v1/providers/${path}`), ["shasum", "filename"]),
      );
    const sources = fit.map((address) => `${address.split("/")[1]} = { source = "${HOST}/${address}" }`);
    const configuration = `terraform {\n required_providers {\n${sources.join("\n")}\n}\n}`;
    const init = await createProject("tofu", configuration, { registryUrl: registry.url }).init();
    expect(init.code, init.output).toBe(0);
  },
);

test("what an upload says that another registry lists opens no way round the gate", async () => {
  const { put, listOf } = uploader(registry.get, await registry.token("six", "publish", ["six"]));
  const expired = createSigner({ createdAt: new Date(Date.now() - 10 * DAY) });
  const assets = providerAssets({ repository: "terraform-provider-cloud", version: "1.0.0", signer: expired });
  expired.setExpiry("1d", { at: new Date(Date.now() - 9 * DAY) });
  async function send(version: string) {
    const name = "terraform-provider-cloud_1.0.0_linux_amd64.zip";
    const files = mapKeys(assets, (_, other) => (other === name ? "linux_amd64.zip" : other.replace("1.0.0", version)));
    for (const content of Object.values(files)) await put(`providers/six/cloud/parts/${sha256(content)}`, content);
    const listed = { builds: { linux_amd64: { name, sha256: sha256(assets[name]) } }, protocols: [], signed: true };
    return (await put(`providers/six/cloud/${version}`, JSON.stringify({ ...JSON.parse(listOf(files)), listed })))
      .errors;
  }
  expect(await send("1.0.0")).toEqual([expect.stringContaining("which is not registered")]);
  const body = JSON.stringify({ namespace: "six", key_base64: btoa(expired.publicKey()), offline: true });
  await registry.admin("/keys", { method: "POST", body });
  expect(await send("1.0.0")).toEqual([expect.stringContaining("had expired")]);
  expect(await send("2.0.0")).toEqual([expect.stringContaining("names no zip of 2.0.0")]);
});

test("a token that may only publish cannot list a signed zip as another version or platform", async () => {
  const [site, token] = [await startSite(), await registry.token("ten", "publish", ["ten"])];
  const body = JSON.stringify({ namespace: "ten", key_base64: btoa(first.publicKey()), offline: true });
  await registry.admin("/keys", { method: "POST", body });
  const { answer } = site.provider("ten/cloud", "2.0.0-rc1", { signer: first, platforms: ["linux_amd64"] });
  site.provider("ten/cloud", "2.0.0", { platforms: ["linux_amd64"] });
  site.files.set("/p/ten/cloud/2.0.0/download/linux/amd64", answer);
  const [linux, darwin] = site.provider("ten/cloud", "1.0.0", { signer: first }).answers;
  Object.assign(darwin, pick(linux, ["filename", "shasum", "download_url"]));
  const result = await importFrom(site, ["ten/cloud"], { TOFU_REGISTRY_TOKEN: token });
  expect(result.packages[0].versions).toMatchObject([
    { version: "2.0.0", outcome: "refused", reason: expect.stringContaining("an admin of ten") },
    { version: "2.0.0-rc1", outcome: "imported" },
    { version: "1.0.0", outcome: "refused", reason: expect.stringContaining("darwin_arm64") },
  ]);
});

test("a Worker takes a private provider with a zip in parts, and a module's history, which it then lists for others", async () => {
  const [site, worker] = [await startSite(), await registryForTest("workerd")];
  const discovered = "2020-02-02T02:02:02.000Z";
  const binary = randomBytes(17 * 2 ** 20);
  const { bytes } = site.provider("seven/cloud", "1.0.0", {
    signer: first,
    platforms: ["linux_amd64"],
    binary,
    discovered,
  });
  site.files.set("/net.tgz", await tarball({ "main.tf": "" }));
  for (const version of ["1.0.0", "2.0.0", "3.0.0"]) site.module("seven/net/aws", version, "/net.tgz");
  await makePrivate(worker, "seven");
  for (const totals of [{ imported: 4 }, { present: 4 }])
    expect(await importFrom(site, ["seven/cloud", "seven/net/aws"], {}, worker)).toMatchObject({ code: 0, totals });
  expect(site.count(".zip")).toBe(1);
  expect(await datesIn(worker, "seven/cloud")).toEqual({ "1.0.0": discovered });
  const served = await worker.json("/v1/providers/seven/cloud/1.0.0/download/linux/amd64", AS_ADMIN);
  expect(sha256(await worker.bytes(served.download_url))).toBe(sha256(bytes));
  expect(await worker.json("/api/v1/namespaces/seven/packages", AS_ADMIN)).toEqual({
    packages: ["seven/cloud", "seven/net/aws"],
  });
  expect((await worker.worker.control()).violations).toEqual([]);
});
