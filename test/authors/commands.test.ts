import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { createSources, SOURCE_SETTINGS } from "../../crawler/sources/index.ts";
import { checkRepository } from "../../node/publish/check-repository.ts";
import { releaseAssetsIn } from "../../node/publish/release-folder.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { parseSettings } from "../../registry/domain/settings.ts";
import { checkRelease } from "../../registry/status/check-release.ts";
import { createFileBlobs } from "../../registry/storage/node/file-blobs.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { createProject, HOST, requireProvider } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { lacks } from "../../testkit/tools.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";
import { release, steadySigner, WIDGET } from "./fixtures.ts";

const [author, former] = [steadySigner(), steadySigner()];
const outcomes = ({ lines }) => lines.filter(({ step }) => step).map(({ step, outcome }) => `${step}: ${outcome}`);

describe("key", () => {
  test("add reports each step and needs neither GitHub nor a confirmation; list, retire and revoke follow", async () => {
    const world = await createWarmWorld({ validate: false });
    world.watch("acme/widget");
    world.github.fault(() => true, "cut");
    expect(outcomes(await world.addKey(author.publicKey(), "ACME", "--provider", "terraform-provider-widget"))).toEqual(
      [
        ...["parses", "public only", "not revoked", "can sign", "expiry", "strength", "identity"].map(
          (name) => `${name}: passed`,
        ),
        "releases: warning",
        "next release: warning",
        ...["listed versions", "stored"].map((name) => `${name}: passed`),
      ],
    );
    const stored = world.snapshot();
    expect(Object.keys(stored)[0]).toMatch(/^keys\/a\/acme\/widget\/provider-\d+\.asc$/);
    await world.addKey(author.publicKeyBinary(), "acme", "--provider", "widget");
    await world.addKey(former.publicKey(), "acme", "--dry-run");
    expect(world.snapshot()).toEqual(stored);

    for (const verb of ["retire", "revoke"])
      await world.ok("key", verb, author.keyId, "--namespace", "acme", "--reason", verb);
    expect((await world.ok("key", "list")).lines).toMatchObject([
      { key_id: author.keyId, provider: "widget", state: "revoked", reason: "revoke" },
    ]);
    expect((await world.ok("log", "acme")).lines.map(({ action }) => action)).toEqual([
      "key-revoked",
      "key-retired",
      "key-added",
    ]);

    const database = new Database(
      join(
        world.data,
        ".registry",
        readdirSync(join(world.data, ".registry")).find((name) => /^state.*db$/.test(name)) as string,
      ),
    );
    for (const change of ["DELETE FROM audit_events", "UPDATE audit_events SET actor = 'x'"]) {
      expect(() => database.exec(change)).toThrow("append-only");
    }
    database.close();
  });

  test("a private key is refused, and reaches neither the output nor any file", async () => {
    const world = await createWarmWorld({ validate: false });
    const secret = author.privateKey();
    const piped = await world.run(["key", "add", "-", "--namespace", "acme"], { input: secret });
    expect([piped.code, outcomes(piped)]).toEqual([1, ["public only: failed"]]);
    // Given in place of the file's name, where it also looks like a flag.
    const asArgument = await world.run(["key", "add", "--namespace", "acme", secret]);
    expect(asArgument.code).not.toBe(0);
    const files = readdirSync(world.data, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const everything = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1"));
    expect([piped.output, asArgument.output, ...everything].some((text) => text.includes(secret.split("\n")[3]))).toBe(
      false,
    );
    expect(world.snapshot()).toEqual({});
  });

  test.skipIf(lacks("tofu"))("a first key breaks no imported version, whoever signed it, even offline", async () => {
    const world = await createWarmWorld({ validate: false });
    const repo = world.github.createRepo(WIDGET);
    release(repo, "1.0.0", former);
    release(repo, "2.0.0", author);
    await world.ok("add", WIDGET);
    const { versions, repository } = world.file("acme/widget");
    world.write(world.pathOf("acme/widget"), {
      repository,
      versions: versions.map(({ signer, ...imported }) => imported),
    });
    const server = await world.serve();
    async function install(version: string) {
      const init = await createProject("tofu", requireProvider(`${HOST}/acme/widget`, version), {
        registryUrl: server.url,
      }).init();
      expect(init.code, init.output).toBe(0);
      return init.output.includes(author.keyId) ? "author" : "registry";
    }
    const keyStates = async () => (await server.json("/api/v1/providers/acme/widget/keys")).keys;

    world.github.fault(() => true, { status: 422 });
    await world.addKey(author.publicKey(), "acme");
    world.github.clearFaults();
    await eventually(async () => expect(await keyStates()).toHaveLength(1));
    expect([await install("1.0.0"), await install("2.0.0")]).toEqual(["registry", "registry"]);

    expect((await world.addKey(author.publicKey(), "acme")).output).toContain("Listed as signed: acme/widget 2.0.0");
    await eventually(async () => expect(await install("2.0.0")).toBe("author"));
    expect(await install("1.0.0")).toBe("registry");
  });
});

describe("check", () => {
  const prefix = "terraform-provider-widget_1.2.0";
  const assets = (options = {}) =>
    providerAssets({ repository: "terraform-provider-widget", version: "1.2.0", signer: author, ...options });
  const without = (pattern: RegExp) =>
    Object.fromEntries(Object.entries(assets()).filter(([name]) => !pattern.test(name)));

  async function check(files: Record<string, Uint8Array | string>, ...flags: string[]) {
    const world = await createWarmWorld({ validate: false });
    for (const [name, content] of Object.entries(files)) world.write(join("dist", name), content);
    const result = await world.run(["check", "dist", "--key", "-", ...flags], { input: author.publicKey() });
    expect([world.github.requests, world.exists(".registry")]).toEqual([[], false]);
    return result;
  }

  function stepsFor(files: Record<string, Uint8Array | string>, signer = author) {
    const folder = temporaryFolder();
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    const ports = { blobs: createFileBlobs(temporaryFolder()), hasher: nodeHasher, clock: Date };
    return checkRelease(ports, releaseAssetsIn(folder), signer.publicKeyBinary());
  }

  test("says whether a provider can be crawled from its repository", async () => {
    const forges = ["gitlab=https://lab.example.test", "git=https://plain.example.test"];
    const sources = createSources(parseSettings(SOURCE_SETTINGS, { TOFU_REGISTRY_FORGE: forges.join(" ") }), console);
    const cases = {
      "git@lab.example.test:acme/team/terraform-provider-widget.git": /^passed .*GitLab.*listed as acme\/widget/,
      "https://lab.example.test/acme/widget": /^warning .*--address NAMESPACE\/widget/,
      "https://plain.example.test/acme/terraform-provider-widget": /^failed .*publish provider/,
      "https://codeberg.org/acme/terraform-provider-widget": /^failed .*--forge gitea=https:\/\/codeberg\.org/,
    };
    for (const [url, expected] of Object.entries(cases)) {
      const { outcome, detail } = checkRepository(sources, url, "widget");
      expect(`${outcome} ${detail}`).toMatch(expected);
    }
    const result = await check(assets(), "--repository", "https://plain.example.test/a/b", "--forge", forges[1]);
    expect([result.code, result.output]).toEqual([1, expect.stringContaining("has no releases")]);
  });

  test("passes goreleaser's folder, with the manifest where goreleaser leaves it", async () => {
    const result = await check({
      ...without(/manifest/),
      "../terraform-registry-manifest.json": assets()[`${prefix}_manifest.json`],
      "artifacts.json": "[]",
      "terraform-provider-widget_linux_amd64_v1/terraform-provider-widget_v1.2.0": "program",
    });
    expect(result.code, result.output).toBe(0);
    expect(outcomes(result).slice(7)).toEqual(
      ["release", "checksums", "signature", "platforms", "protocols", "archives"].map((name) => `${name}: passed`),
    );
  });

  test("a reader of a file may stop halfway", async () => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, "large.zip"), new Uint8Array(4 * MIB));
    const [asset] = releaseAssetsIn(folder);
    const first = await asset.read(async (content) => {
      // A stream that reads ahead has filled its buffer by the end of this.
      await asset.read((whole) => new Response(whole).arrayBuffer());
      const reader = content.getReader();
      const { value } = await reader.read();
      await reader.cancel();
      return value;
    });
    expect(first?.length).toBeLessThan(4 * MIB);
  });

  // Both clients accept these, and openpgp reads them only with an optional package.
  test.each(["brainpoolP256r1", "brainpoolP384r1", "brainpoolP512r1", "secp256k1"])(
    "passes a key on %s",
    async (curve) => {
      const signer = createSigner({ algorithm: curve as never });
      expect((await stepsFor(assets({ signer }), signer)).filter(({ outcome }) => outcome !== "passed")).toEqual([]);
      const forged = assets({ signer: { sign: () => signer.sign("something else") } });
      expect((await stepsFor(forged, signer)).at(-1)).toMatchObject({ name: "signature", outcome: "failed" });
    },
  );

  test("exits with 1 for a release that would be refused", async () => {
    const result = await check(assets({ signer: former }));
    expect([result.code, outcomes(result).at(-1)]).toEqual([1, "signature: failed"]);
  });

  test.each([
    ["another key's signature", () => assets({ signer: former }), "Register that key"],
    ["no signature", () => without(/sig$/), "gpg --detach-sign"],
    [
      "a zip that changed",
      () => ({ ...assets(), [`${prefix}_linux_arm64.zip`]: assets()[`${prefix}_linux_amd64.zip`] }),
      "linux_arm64.zip",
    ],
    ["a missing zip", () => without(/darwin/), "darwin_arm64"],
    ["a misnamed program", () => assets({ binaryName: "widget" }), "terraform-provider-widget"],
    ["goreleaser's default names", () => ({ "widget_1.2.0_checksums.txt": "" }), "checksum.name_template"],
    ["two releases", () => ({ ...assets(), ...assets({ version: "1.3.0" }) }), "--clean"],
  ])("fails %s, and names the fix", async (_, files, told) => {
    const steps = await stepsFor(files());
    expect(steps.at(-1)).toMatchObject({ outcome: "failed", detail: expect.stringContaining(told) });
  });
});
