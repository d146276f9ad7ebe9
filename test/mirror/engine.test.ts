import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { packTar } from "modern-tar";
import { expect, onTestFinished, test, vi } from "vitest";
import { readKeyFacts } from "../../registry/domain/pgp/public-keys.ts";
import { HOUR } from "../../registry/domain/time.ts";
import { verifyEngineRelease } from "../../registry/engine/admit-engine.ts";
import { assetOfBytes } from "../../registry/mirror/mirrored-files.ts";
import { archiveName, engineAssets, keyFlags } from "../../testkit/engine-assets.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { createSigner, gpgVerify } from "../../testkit/gpg.ts";
import { run, temporaryFolder } from "../../testkit/processes.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { findTool, lacks } from "../../testkit/tools.ts";
import { bytesOf, openRegistry, setVariables } from "./support.ts";
import { quickWorld } from "./world.ts";

async function engineOnGitHub() {
  const github = await startGitHub({ validate: false });
  setVariables({ ...github.env, GH_TOKEN: "", GITHUB_TOKEN: "" });
  onTestFinished(() => github.close());
  return { github, repository: github.createRepo("opentofu/opentofu"), signer: createSigner() };
}

const ids = async (registry) => (await registry.json("/engine/api.json")).versions.map(({ id }) => id);

test.skipIf(lacks("tofu"))(
  "the real tofu comes down through a closed /engine/, verifies with gpg, and runs",
  async () => {
    const [world, signer, folder] = [await quickWorld(), createSigner(), temporaryFolder()];
    const body = readFileSync(findTool("tofu") as string);
    const tar = await packTar([{ header: { name: "tofu", size: body.length, mode: 0o755 }, body }]);
    const archive = gzipSync(tar, { level: 0, chunkSize: 1 << 24 });
    world.github.createRepo("opentofu/opentofu").release("v1.11.5", engineAssets("1.11.5", signer, archive));
    const token = (await world.ok("token", "create", "ci", "--scope", "read")).stdout.trim();
    const server = await world.serve(["--private", ...keyFlags(signer)]);
    // tenv sends the token as a password.
    const basic = (password: string) => `Basic ${btoa(`tenv:${password}`)}`;
    const get = (path: string, authorization = basic(token)) => server.get(path, { headers: { authorization } });
    const ways = ["", basic("wrong"), "Basic !", basic(token), `Bearer ${token}`];
    for (const path of ["/engine/api.json", `/engine/v1.11.5/${archiveName("1.11.5", "plan9_arm")}`]) {
      expect(await Promise.all(ways.map(async (way) => (await get(path, way)).status))).toEqual([
        401, 401, 401, 200, 200,
      ]);
    }
    expect((await get("/api/v1/whoami")).status).toBe(401);

    const [{ id, files }] = (await (await get("/engine/api.json")).json()).versions;
    expect(files).toContain(archiveName(id));
    const download = async (name: string) => bytesOf(await get(`/engine/v${id}/${name}`));
    const [key, sums] = [await (await get("/engine/opentofu.asc")).text(), await download(`tofu_${id}_SHA256SUMS`)];
    expect(gpgVerify(key, sums, await download(`tofu_${id}_SHA256SUMS.gpgsig`))).toBe(true);
    const input = await download(archiveName(id));
    expect(sums.toString()).toContain(`${sha256(input)}  ${archiveName(id)}\n`);
    execFileSync("tar", ["-x"], { cwd: folder, input: gunzipSync(input, { chunkSize: 1 << 24 }) });
    expect((await run(join(folder, "tofu"), ["version"], { env: { HOME: folder } })).stdout).toMatch(/^OpenTofu v\d/);
  },
);

test("only releases that the pinned key signed are offered, newest first, with only the files that they list", async () => {
  const { repository, signer } = await engineOnGitHub();
  repository.release("v1.9.0", {
    ...engineAssets("1.9.0", signer),
    "tofu_1.9.0_extra.zip": "x",
    "tofu_1.9.0_SHA256SUMS.pem": "pem",
  });
  repository.release("v1.10.0", engineAssets("1.10.0", signer));
  repository.release("v1.11.0", engineAssets("1.11.0", createSigner()));
  const late = repository.release("v1.12.0", engineAssets("1.12.0", undefined));
  const replayed = Object.entries(engineAssets("1.9.0", signer)).map(([name, bytes]) => [
    name.replace("1.9.0", "2.0.0"),
    bytes,
  ]);
  repository.release("v2.0.0", Object.fromEntries(replayed));
  const registry = await openRegistry(keyFlags(signer));
  expect(await ids(registry)).toEqual(["1.10.0", "1.9.0"]);
  expect(await (await registry.get("/engine/1.9.0/tofu_1.9.0_SHA256SUMS.pem")).text()).toBe("pem");
  for (const path of ["v1.9.0/tofu_1.9.0_extra.zip", "v1.9.0/constructor", `v1.11.0/${archiveName("1.11.0")}`]) {
    expect(await registry.failure(`/engine/${path}`)).toMatch(/^404/);
  }
  const signature = "tofu_1.12.0_SHA256SUMS.gpgsig";
  // In the same second as the other files.
  late.upload(signature, engineAssets("1.12.0", signer)[signature]).updatedAt = late.assets[0].updatedAt;
  registry.pass(HOUR);
  await vi.waitFor(async () => expect(await ids(registry)).toEqual(["1.12.0", "1.10.0", "1.9.0"]), 30_000);

  await expect(openRegistry(keyFlags(signer).slice(0, 3))).rejects.toThrow("must have the fingerprint E3E6E43D");
  expect(await ids(await openRegistry([...keyFlags(signer), "--upstream-min-age", "1d"]))).toEqual([]);
});

test("an archive is fetched once, never served if tampered with, and still served with GitHub down", async () => {
  const { github, repository, signer } = await engineOnGitHub();
  const release = repository.release("v1.9.0", engineAssets("1.9.0", signer), { digests: false });
  repository.release("v1.10.0", engineAssets("1.10.0", signer));
  const registry = await openRegistry(keyFlags(signer));
  const path = `/engine/v1.9.0/${archiveName("1.9.0")}`;
  release.upload(archiveName("1.9.0"), "forged");
  expect(await registry.failure(path)).toMatch(/^502 .*refused/);
  expect(registry.stateFiles()).not.toContain(sha256(Buffer.from("forged")));

  release.upload(archiveName("1.9.0"), "tofu 1.9.0");
  github.resetRequests();
  const texts = await Promise.all(Array.from({ length: 100 }, async () => (await registry.get(path)).text()));
  expect(new Set(texts)).toEqual(new Set(["tofu 1.9.0"]));
  expect(github.requests.filter(({ kind }) => kind === "storage")).toHaveLength(1);
  expect((await registry.gc({ cap: 0, dryRun: true })).removed).toHaveLength(1);

  repository.delete();
  registry.pass(HOUR);
  expect((await registry.gc({ cap: 0 })).spared).toHaveLength(1);
  for (const later of [registry, await openRegistry([], { data: registry.data })]) {
    await vi.waitFor(async () => expect(await ids(later)).toEqual(["1.9.0"]), 30_000);
    expect(await (await later.get(path)).text()).toBe("tofu 1.9.0");
  }
});

test("a release that is signed again with a newly pinned key is served with the new signature", async () => {
  const { repository, signer } = await engineOnGitHub();
  const release = repository.release("v1.9.0", engineAssets("1.9.0", signer));
  const before = await openRegistry(keyFlags(signer));
  expect(await ids(before)).toEqual(["1.9.0"]);
  const [next, name] = [createSigner(), "tofu_1.9.0_SHA256SUMS.gpgsig"];
  const signature = engineAssets("1.9.0", next)[name];
  release.upload(name, signature);
  const after = await openRegistry(keyFlags(next), { data: before.data });
  expect(await bytesOf(await after.get(`/engine/v1.9.0/${name}`))).toEqual(signature);
});

test("an imported release is checked before anything changes, and is served with no flag", async () => {
  const [registry, signer] = [await openRegistry([]), createSigner()];
  const [key] = await readKeyFacts(Buffer.from(signer.publicKey()));
  const verify = (assets: Record<string, Uint8Array>) => {
    const files = Object.entries(assets).map(([name, bytes]) => assetOfBytes(name, "", bytes));
    return verifyEngineRelease(
      registry.ports,
      registry.stores.engine,
      { version: "1.9.0", files },
      { key, archives: "import" },
    );
  };
  const assets = engineAssets("1.9.0", signer);
  await expect(verify({ ...assets, [archiveName("1.9.0")]: Buffer.from("forged") })).rejects.toThrow(
    "has the checksum",
  );
  const verified = await verify(assets);
  expect(await registry.failure("/engine/api.json")).toMatch(/^404 .*--engine/);
  expect([await verified.store("test"), await verified.store("test")]).toEqual([true, false]);
  await registry.gc({ cap: 0 });
  expect(await (await registry.get(`/engine/v1.9.0/${archiveName("1.9.0")}`)).text()).toBe("tofu 1.9.0");
  await expect(verify(engineAssets("1.9.0", signer, Buffer.from("rebuilt")))).rejects.toThrow("another SHA256SUMS");
});
