import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { bearer } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { importedModule, importedProvider, importedVersion } from "../../testkit/trees.ts";
import { headOf, statusesOf } from "../server/raw-http.ts";
import { ADMIN_TOKEN, type Registry, RUNTIMES, refusal, registryForTest, startRegistry } from "./runtimes.ts";

const COMMIT = "0123456789abcdef0123456789abcdef01234567";
const h1 = (seed: string) => `h1:${Buffer.from(sha256(seed), "hex").toString("base64")}`;

function hashed(version: string) {
  const entry = importedVersion("acme/hashed", version);
  return { ...entry, targets: entry.targets.map((target) => ({ ...target, h1: h1(target.os), size: 1234 })) };
}

describe.each(RUNTIMES)("on %s", (runtime) => {
  let registry: Registry;
  const [acme, upstream] = [createSigner(), createSigner()];
  const download = (path: string) => registry.json(`/v1/providers/${path}/download/linux/amd64`);

  beforeAll(async () => {
    registry = await startRegistry(runtime);
    const partly = hashed("2.0.0");
    partly.targets[1].h1 = undefined;
    const sameZip = hashed("3.0.0");
    sameZip.targets[1].shasum = sameZip.targets[0].shasum;
    await registry.write({
      "keys/a/acme/provider.asc": acme.publicKey(),
      "keys/o/opentofu/provider.asc": upstream.publicKey(),
      "aliases.json": { providers: { "old/widget": "acme/widget", "older/widget": "old/widget" } },
      "versions_blacklist.json": {
        providers: [{ namespace: "ACME", name: "banned", version: "v1.1", reason: "It leaks secrets." }, { name: 7 }],
        modules: [{ namespace: "acme", name: "banned", target_system: "aws", version: "1.1.0", reason: "Broken." }],
      },
      "providers/a/acme/widget.json": importedProvider("acme/widget", "2.0.0", "1.10.0", "1.0.0-rc.1"),
      "providers/h/hashicorp/null.json": importedProvider("opentofu/null", "3.2.0"),
      "providers/a/acme/hashed.json": { versions: [sameZip, partly, hashed("1.0.0")] },
      "providers/a/acme/banned.json": importedProvider("acme/banned", "1.1.0", "1.0.0"),
      "providers/a/acme/warned.json": { ...importedProvider("acme/warned", "1.0.0"), warnings: ['Use "widget" <b>é'] },
      "providers/a/acme/spelled.json": importedProvider("acme/spelled", "v3.0.0", "2.1", "1.0.0+build.5"),
      "providers/a/acme/empty.json": { versions: null },
      "providers/a/acme/long.json": importedProvider(
        "acme/long",
        ...Array.from({ length: 1200 }, (_, n) => `1.${n}.0`),
      ),
      "providers/m/MixedCase/Tool.json": importedProvider("MixedCase/Tool", "1.0.0"),
      "modules/a/acme/vpc/aws.json": { versions: [{ version: "v2.0.0", commit: COMMIT }, { version: "1.1" }] },
      "modules/a/acme/twins/aws.json": importedModule("1.0", "v1.0.0", "v0.9.0+meta"),
      "modules/a/acme/banned/aws.json": importedModule("v1.1.0", "v1.0.0"),
      "modules/a/acme/moved/aws.json": {
        repository: "https://github.com/newco/infra",
        warnings: ["Moved."],
        versions: [{ version: "v2.0.0", withdrawn: { reason: "It deletes the database." } }, { version: "v1.0.0" }],
      },
    });
  });
  afterAll(() => registry.stop());

  test("discovery names both protocols, relative to the host unless there is a public URL", async () => {
    const services = { "modules.v1": "/v1/modules/", "providers.v1": "/v1/providers/" };
    expect(await registry.json("/.well-known/terraform.json")).toMatchObject(services);
    const behindProxy = await registryForTest(runtime, { TOFU_REGISTRY_PUBLIC_URL: "https://example.com/registry/" });
    expect(await behindProxy.json("/.well-known/terraform.json")).toMatchObject({
      "providers.v1": "https://example.com/registry/v1/providers/",
    });
  });

  describe("providers", () => {
    test("list each version with its protocols and platforms", async () => {
      const body = await registry.json("/v1/providers/acme/widget/versions");
      expect(body.warnings).toBeUndefined();
      expect(body.versions.map(({ version }) => version)).toEqual(["2.0.0", "1.10.0", "1.0.0-rc.1"]);
      expect(body.versions[0].protocols).toEqual(["5.0"]);
      expect(body.versions[0].platforms.map(({ os, arch }) => `${os}/${arch}`).sort()).toEqual([
        "darwin/arm64",
        "linux/amd64",
      ]);
      expect(await registry.versions("acme/empty")).toEqual([]);
      expect(await registry.versions("acme/long")).toHaveLength(1200);
      expect((await download("acme/long/1.1199.0")).filename).toContain("1.1199.0");
    });

    test("give a download's files, checksum and keys", async () => {
      const { protocols, shasums_url, shasums_signature_url, targets } = importedVersion("acme/widget", "1.10.0");
      const key = { key_id: acme.keyId, ascii_armor: expect.stringContaining("BEGIN PGP PUBLIC KEY BLOCK") };
      expect(await download("acme/widget/1.10.0")).toEqual({
        ...targets[0],
        ...{ protocols, shasums_url, shasums_signature_url },
        signing_keys: { gpg_public_keys: [key] },
      });
    });

    test("give `packages` for all platforms or for none", async () => {
      const [linux, darwin] = hashed("1.0.0").targets;
      expect((await download("acme/hashed/1.0.0")).packages).toEqual({
        linux_amd64: { hashes: [`zh:${linux.shasum}`, linux.h1], package_size: 1234 },
        darwin_arm64: { hashes: [`zh:${darwin.shasum}`, darwin.h1], package_size: 1234 },
      });
      expect(await download("acme/hashed/2.0.0")).not.toHaveProperty("packages");
      expect(await download("acme/hashed/3.0.0")).not.toHaveProperty("packages");
    });

    test("answer under an alias with the target's keys, and aliases are not chained", async () => {
      expect(await download("old/widget/2.0.0")).toEqual(await download("acme/widget/2.0.0"));
      await refusal(registry.get("/v1/providers/older/widget/versions"), 404);
      const { signing_keys } = await download("hashicorp/null/3.2.0");
      expect(signing_keys.gpg_public_keys.map(({ key_id }) => key_id)).toEqual([upstream.keyId]);
    });

    test("carry their warnings as text", async () => {
      expect((await registry.json("/v1/providers/acme/warned/versions")).warnings).toEqual(['Use "widget" <b>é']);
    });

    test("list versions as clients ask for them, and take any spelling and letter case", async () => {
      expect(await registry.versions("acme/spelled")).toEqual(["3.0.0", "2.1.0", "1.0.0+build.5"]);
      for (const spelling of ["2.1.0", "2.1", "v2.1.0"])
        expect((await download(`ACME/Spelled/${spelling}`)).filename).toContain("_2.1_");
      for (const spelling of ["1.0.0+build.5", "1.0.0%2Bbuild.5"])
        expect((await download(`acme/spelled/${spelling}`)).filename).toContain("1.0.0+build.5");
      expect(await registry.versions("mixedcase/tool")).toEqual(["1.0.0"]);
    });
  });

  describe("modules", () => {
    const location = async (path: string) => (await registry.json(`/v1/modules/${path}/download`)).location;

    test("list canonical versions, and are fetched by commit or else by tag", async () => {
      const source = "https://github.com/acme/terraform-aws-vpc";
      expect(await registry.json("/v1/modules/Acme/VPC/aws/versions")).toEqual({
        modules: [{ source, versions: [{ version: "2.0.0" }, { version: "1.1.0" }] }],
      });
      expect(await location("acme/vpc/aws/1.1.0")).toBe(`git::${source}?ref=1.1`);
      const response = await registry.get("/v1/modules/acme/vpc/aws/2.0.0/download");
      expect(response.headers.get("x-terraform-get")).toBe(`git::${source}?ref=${COMMIT}`);
      expect(await response.json()).toEqual({ location: `git::${source}?ref=${COMMIT}` });
    });

    test("list two spellings of a version once, and escape a tag", async () => {
      expect(await registry.versions("acme/twins/aws")).toEqual(["1.0.0", "0.9.0+meta"]);
      expect(await location("acme/twins/aws/1.0.0")).toMatch(/ref=v1\.0\.0$/);
      expect(await location("acme/twins/aws/1.0")).toMatch(/ref=1\.0$/);
      expect(await location("acme/twins/aws/0.9.0+meta")).toMatch(/ref=v0\.9\.0%2Bmeta$/);
    });

    test("follow their repository, and warn of a withdrawal", async () => {
      const { warnings } = await registry.json("/v1/modules/acme/moved/aws/versions");
      expect(warnings).toEqual(["Moved.", "Version 2.0.0 was withdrawn. It deletes the database."]);
      expect(await location("acme/moved/aws/1.0.0")).toBe("git::https://github.com/newco/infra?ref=v1.0.0");
      expect(await refusal(registry.get("/v1/modules/acme/moved/aws/2.0.0/download"), 404)).toContain("the database");
    });

    test.each([
      ["https://bücher.example.test:8443/é", "https://xn--bcher-kva.example.test:8443/%C3%A9"],
      ["https://git.example.test/a%20b/😀", "https://git.example.test/a%20b/%F0%9F%98%80"],
      ["https://git.example.test/\0\x7f\ud800", "https://git.example.test/%00%7F%EF%BF%BD"],
    ])("give the repository %j in ASCII", async (repository, encoded) => {
      const address = `acme/${sha256(encoded).slice(0, 8)}/aws`;
      await registry.write({ [`modules/a/${address}.json`]: { repository, ...importedModule("v1.0.0") } });
      const location = `git::${encoded}?ref=v1.0.0`;
      for (const agent of ["first", "from the cache", "dependabot"]) {
        const response = await registry.get(`/v1/modules/${address}/1.0.0/download`, {
          headers: { "user-agent": agent },
        });
        expect(response.headers.get("x-terraform-get")).toBe(location);
        expect(await response.text()).toBe(agent === "dependabot" ? "" : JSON.stringify({ location }));
      }
    });

    test("answer Dependabot with 204, also when the 200 is cached", async () => {
      const path = "/v1/modules/acme/vpc/aws/2.0.0/download";
      const { location } = await registry.json(path);
      const response = await registry.get(path, { headers: { "user-agent": "dependabot-core/0.300" } });
      expect([response.status, response.headers.get("x-terraform-get")]).toEqual([204, location]);
      expect((await registry.get(path)).status).toBe(200);
    });
  });

  test("details give the latest version, or the one asked for", async () => {
    expect(await registry.json("/v1/providers/acme/widget")).toMatchObject({ id: "acme/widget/2.0.0" });
    expect(await registry.json("/v1/modules/acme/vpc/aws/1.1")).toMatchObject({ version: "1.1.0", provider: "aws" });
  });

  test("the blacklist hides a version and says why", async () => {
    expect(await registry.versions("acme/banned")).toEqual(["1.0.0"]);
    expect(await registry.versions("acme/banned/aws")).toEqual(["1.0.0"]);
    expect(await refusal(registry.get("/v1/providers/acme/banned/1.1.0/download/linux/amd64"), 404)).toContain("leaks");
    expect(await refusal(registry.get("/v1/modules/acme/banned/aws/1.1.0/download"), 404)).toContain("Broken.");
  });

  test.each([
    ["/v1/providers/acme/nothing/versions", "has no provider acme/nothing"],
    ["/v1/providers/acme/widget/9.9.9/download/linux/amd64", "Version 9.9.9 of acme/widget"],
    ["/v1/providers/acme/widget/latest/download/linux/amd64", '"latest"'],
    ["/v1/providers/acme/widget/2.0.0/download/plan9/mips", "linux_amd64"],
    ["/v1/providers/acme/widget/2.0.0/countersigned/SHA256SUMS", "does not countersign"],
    ["/v1/providers/acme/wid%2Fget/versions", "letters, digits"],
    ["/v1/providers/acme/%E0%A4%A/versions", "letters, digits"],
    ["/v1/providers/constructor/constructor/versions", "has no provider"],
    [`/v1/providers/acme/${"x".repeat(2000)}/versions`, "address"],
    ["/v1/modules/acme/nothing/aws/versions", "has no module"],
    ["/v1/modules/acme/vpc/aws/9.0.0/download", "Version 9.0.0"],
    [`/v1/files/${"0".repeat(64)}/a.zip`, "keeps no such file"],
    ["/v1/nothing", "terraform.json"],
  ])("error %# is JSON that names the cause", async (path, cause) => {
    expect(await refusal(registry.get(path), 404)).toContain(cause);
  });

  test("a GET under /private may have a body", async () => {
    const headers = { ...bearer(ADMIN_TOKEN).headers, "content-length": 1, connection: "close" };
    expect(await statusesOf(registry.url, `${headOf("GET", "/private/healthz", headers)}x`)).toEqual([200]);
  });

  test("the protocols are read-only", async () => {
    const response = await registry.get("/v1/providers/acme/widget/versions", { method: "POST" });
    expect(response.headers.get("allow")).toBe("GET, HEAD");
    await refusal(response, 405);
  });

  test.each(["identity", "gzip"])("an ETag holds until the content changes, with %s encoding", async (encoding) => {
    const [path, file] = [`/v1/providers/acme/${encoding}/versions`, `providers/a/acme/${encoding}.json`];
    const history = (count: number) =>
      importedProvider("acme/x", ...Array.from({ length: count }, (_, n) => `1.${n}.0`));
    const ask = (etag = '"other"') =>
      registry.get(path, { headers: { "accept-encoding": encoding, "if-none-match": etag } });
    await refusal(ask(), 404);
    await registry.write({ [file]: history(40) });
    const first = await ask();
    const etag = first.headers.get("etag") as string;
    expect(first.headers.get("cache-control")).toBe("public, max-age=60");
    expect(first.headers.get("content-encoding") ?? "identity").toBe(encoding);
    expect((await first.json()).versions).toHaveLength(40);
    for (const condition of [etag, `"other", W/${etag.replace("W/", "")}`]) {
      const again = await ask(condition);
      expect([again.status, await again.text()]).toEqual([304, ""]);
    }
    const head = await registry.get(path, { method: "HEAD" });
    expect([head.status, await head.text()]).toEqual([200, ""]);

    await registry.write({ [file]: history(41) });
    expect((await (await ask(etag)).json()).versions).toHaveLength(41);
    await registry.write({ [file]: undefined });
    await refusal(ask(etag), 404);
  });

  test("one bad entry never spoils a list, and one bad file never spoils another", async () => {
    const entry = (version: string, change = {}) => ({ ...importedVersion("acme/mixed", version), ...change });
    const bad = [null, "1.5.0", entry("not-a-version"), entry("1.3.0", { targets: [{ os: "linux" }] })];
    await registry.write({
      "providers/a/acme/mixed.json": {
        versions: [entry("2.0.0"), ...bad, entry("1.2.0", { targets: [] }), entry("1.0.0")],
      },
      "modules/a/acme/mixed/aws.json": { versions: [{ version: "latest" }, 7, { version: "v1.0.0" }] },
      "providers/a/acme/garbled.json": "<<<<<<< HEAD",
      "providers/a/acme/windows.json": `\ufeff${JSON.stringify(importedProvider("acme/windows", "1.0.0"), null, "\r\n")}`,
    });
    expect(await registry.versions("acme/mixed")).toEqual(["2.0.0", "1.0.0"]);
    expect(await registry.versions("acme/mixed/aws")).toEqual(["1.0.0"]);
    expect(await registry.versions("acme/windows")).toEqual(["1.0.0"]);
    await refusal(registry.get("/v1/providers/acme/garbled/versions"), 422);

    await registry.write({ "providers/a/acme/mixed.json": '{"versions": [' });
    expect(await registry.versions("acme/mixed")).toEqual(["2.0.0", "1.0.0"]);
    const { invalid_files } = await (await registry.admin("/status")).json();
    expect(invalid_files.map(({ path }) => path)).toContain("providers/a/acme/mixed.json");
  });

  test("kept files are served by hash, whole or in ranges, and a file that is not held is not named", async () => {
    const content = "0123456789";
    const entry = importedVersion("acme/kept", "1.0.0");
    Object.assign(entry.targets[0], { kept: await registry.keep(content) });
    Object.assign(entry, { kept_shasums: `sha256:${"1".repeat(64)}` });
    await registry.write({ "providers/a/acme/kept.json": { versions: [entry] } });
    const { download_url, shasums_url } = await download("acme/kept/1.0.0");
    expect(shasums_url).toBe(entry.shasums_url);
    expect(download_url).toBe(`/v1/files/${sha256(content)}/terraform-provider-kept_1.0.0_linux_amd64.zip`);

    const whole = await registry.get(download_url);
    expect([await whole.text(), whole.headers.get("content-length")]).toEqual([content, "10"]);
    const part = await registry.get(download_url, { headers: { range: "bytes=2-4" } });
    expect([part.status, await part.text(), part.headers.get("content-range")]).toEqual([206, "234", "bytes 2-4/10"]);
    await refusal(registry.get(download_url, { headers: { range: "bytes=10-" } }), 416);
    expect((await registry.get(download_url, { headers: { "if-none-match": `"${sha256(content)}"` } })).status).toBe(
      304,
    );
  });

  test("health and metrics answer", async () => {
    expect(await registry.json("/healthz")).toEqual({ status: "ok" });
    expect(await (await registry.get("/metrics")).text()).toContain("tofu_registry_ready 1");
  });
});
