import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openWorkspace } from "../../node/workspace.ts";
import { THIS_PLATFORM } from "../../testkit/clients.ts";
import { archiveName, engineAssets, keyFlags } from "../../testkit/engine-assets.ts";
import { filesIn, folderWith } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { lacks } from "../../testkit/tools.ts";
import { from, startSite, UP } from "../mirror/support.ts";
import { startRegistry } from "../publish/support.ts";
import { createWarmWorld } from "../support/warm.ts";
import type { World } from "../support/world.ts";
import { CLOUD, cloudAssets, crawledWorld, installed, moduleFiles, NET, storedFile, VERSIONS } from "./damage.ts";

/** The exit code, and the versions that are named as damaged. */
async function verify(world: World, ...flags: string[]) {
  const { code, lines } = await world.run(["verify", ...flags]);
  const named = lines.filter(({ level, version }) => level === "ERROR" && version);
  return [code, ...named.map((line) => `${line.package} ${line.version}`).sort()];
}

test.skipIf(lacks("tofu", "terraform"))(
  "damaged uploads are named, and unlisted until their files are back",
  async () => {
    const { world, server, module, provider } = await startRegistry();
    for (const version of VERSIONS) {
      await module(NET, version, moduleFiles(version));
      await provider(CLOUD, version, cloudAssets(version));
    }
    await server.kill();
    expect(await verify(world)).toEqual([0]);
    const before = world.snapshot();
    const archive = storedFile(world, world.file(NET).versions[0].kept);
    const zip = storedFile(world, world.file(CLOUD).versions[0].targets[0].kept);
    archive.flip();
    zip.remove();
    // An unsigned release is served with the registry's own checksums, so it installs without these.
    const spare = storedFile(world, world.file(CLOUD).versions[1].kept_shasums);
    spare.cut();
    const found = [1, `${CLOUD} 1.0.0`, `${CLOUD} 1.1.0`, `${NET} 1.1.0`];
    expect(await verify(world)).toEqual(found);
    expect(world.snapshot()).toEqual(before);

    expect(await verify(world, "--repair")).toEqual(found);
    const setAside = join(world.data, ".registry/blobs/damaged");
    const sizes = filesIn(setAside).map((name) => readFileSync(join(setAside, name)).length);
    expect(sizes.sort()).toEqual([archive.bytes.length, spare.bytes.length - 20].sort());
    const again = await world.serve();
    for (const client of ["tofu", "terraform"] as const)
      for (const address of [NET, CLOUD]) expect(await installed(client, again.url, address)).toBe("1.0.0");
    await again.kill();
    expect((await world.ok("status")).lines[0]).toMatchObject({ damaged_versions: 3 });
    expect((await world.ok("status", NET)).output).toContain("Its archive is damaged. It is not listed.");

    // A person's withdrawal outlasts the repair.
    await world.ok("withdraw", CLOUD, "1.1.0", "--reason", "It corrupts state.");
    for (const file of [archive, zip, spare]) file.restore();
    expect(await verify(world, "--repair")).toEqual([0]);
    expect(world.snapshot()[world.pathOf(NET)]).toBe(before[world.pathOf(NET)]);
    expect(world.file(CLOUD).versions[0].withdrawn.by).toBe("operator");
    expect((await world.ok("status")).lines[0]).toMatchObject({ damaged_versions: 0, damage: [] });
  },
);

test.skipIf(lacks("tofu"))("kept files are fetched again, and a version whose origin is gone is unlisted", async () => {
  const { world, provider, module, files } = await crawledWorld();
  const both = [1, `${CLOUD} 1.1.0`, `${NET} v1.1.0`];
  for (const file of files) file.flip();
  expect(await verify(world)).toEqual(both);
  expect(await verify(world, "--repair")).toEqual([0]);
  expect(files.map((file) => file.isWhole())).toEqual([true, true]);

  // An outage unlists nothing, and the damaged copies are no longer served.
  for (const file of files) file.cut();
  const offline = await world.run(["verify", "--repair"], { env: { GH_TOKEN: "bad" } });
  expect(offline.code).toBe(1);
  const server = await world.serve();
  expect(await installed("tofu", server.url, CLOUD)).toBe("1.1.0");

  provider.releases()[0].delete();
  module.delete();
  expect(await verify(world, "--repair")).toEqual(both);
  await server.kill();
  const { url } = await world.serve();
  for (const address of [NET, CLOUD]) expect(await installed("tofu", url, address)).toBe("1.0.0");

  for (const file of files) file.restore();
  expect(await verify(world, "--repair")).toEqual([0]);
  for (const address of [NET, CLOUD]) expect(world.file(address).versions[0].withdrawn).toBeUndefined();
});

test("a private version is unlisted while it has no copy, and comes back from its repository", async () => {
  const { world, files, fileOf } = await crawledWorld({ private: true });
  for (const file of files) file.remove();
  expect((await world.run(["verify", "--repair"], { env: { GH_TOKEN: "bad" } })).code).toBe(1);
  const withdrawals = () => [NET, CLOUD].map((address) => fileOf(address).versions[0].withdrawn?.by);
  expect(withdrawals()).toEqual(["verify", "verify"]);
  const [{ damaged_versions, damage }] = (await world.ok("status")).lines;
  expect([damaged_versions, damage.map(({ address }) => address).sort()]).toEqual([2, [CLOUD, NET]]);
  using workspace = await openWorkspace({ data: world.data });
  const shared = await workspace.ports.damage.list(10);
  expect([shared.length, JSON.stringify(shared).includes("acme")]).toEqual([1, false]);

  expect(await verify(world, "--repair")).toEqual([0]);
  expect([withdrawals(), files.map((file) => file.isWhole())]).toEqual([
    [undefined, undefined],
    [true, true],
  ]);
  expect((await world.ok("status")).lines[0].damaged_versions).toBe(0);
});

test("a damaged file is not exported", async () => {
  const [{ world, files }, site] = [await crawledWorld(), temporaryFolder()];
  files[1].flip();
  const { code, output } = await world.run(["generate", "--destination", site, "--unsigned", "as-is"]);
  expect([code, output]).toEqual([1, expect.stringMatching(`${NET} was not exported.*is damaged`)]);
  expect(filesIn(site).filter((path) => path.startsWith(`v1/files/${sha256(files[1].bytes)}`))).toEqual([]);
});

test("damaged docs are read again", async () => {
  const { world } = await crawledWorld();
  const stored = () => filesIn(join(world.data, ".registry/blobs/sha256")).map((path) => path.slice(3));
  const before = stored();
  await world.ok("crawl", "--docs");
  const docs = stored()
    .filter((hash) => !before.includes(hash))
    .map((hash) => storedFile(world, hash));
  for (const file of docs.filter(({ bytes }) => bytes.length > 0)) file.flip();
  expect(await verify(world)).toEqual([1, `${CLOUD} 1.1.0`, `${NET} 1.1.0`]);
  expect(await verify(world, "--repair")).toEqual([0]);
  expect(docs.filter((file) => !file.isWhole())).toEqual([]);
});

test("mirrored and engine files are fetched again, and what `gc` removed is no damage", async () => {
  const [world, site, signer] = [await createWarmWorld(), await startSite(), createSigner()];
  const release = site.provider(CLOUD, "1.0.0", { signer });
  const engine = engineAssets("1.9.0", signer);
  world.github.createRepo("opentofu/opentofu").release("v1.9.0", engine);
  const server = await world.serve([...from(site), ...keyFlags(signer)]);
  for (const path of [`/v1/mirror/${UP}/${CLOUD}/1.0.0/linux_amd64.zip`, `/engine/v1.9.0/${archiveName("1.9.0")}`])
    expect((await (await server.get(path)).arrayBuffer()).byteLength).toBeGreaterThan(0);
  await server.kill();
  const contents = [
    release.bytes,
    site.files.get(release.sums),
    engine[archiveName("1.9.0")],
    engine["tofu_1.9.0_SHA256SUMS"],
  ];
  const files = contents.map((content) => storedFile(world, sha256(content as Uint8Array)));
  for (const file of files) file.flip();
  const found = [1, "engine 1.9.0", `${UP}/${CLOUD} 1.0.0`];
  expect(await verify(world)).toEqual(found);

  expect(await verify(world, "--repair")).toEqual(found);
  const path = join(world.data, ".registry/upstreams", UP, world.pathOf(CLOUD));
  const withdrawal = () => JSON.parse(readFileSync(path, "utf8")).versions[0].withdrawn?.by;
  expect(withdrawal()).toBe("verify");
  const sources = [...from(site), ...keyFlags(signer)];
  expect(await verify(world, "--repair", ...sources)).toEqual([0]);
  expect([withdrawal(), files.filter((file) => !file.isWhole())]).toEqual([undefined, []]);

  await world.ok("gc", "--cache-size", "0", ...from(site), "--engine");
  expect([files[0].isWhole(), await verify(world)]).toEqual([false, [0]]);
});

test("an imported file that is missing is named, and importing the bundle again repairs a damaged one", async () => {
  const [world, site] = [await createWarmWorld(), await startSite()];
  const release = site.provider(CLOUD, "1.0.0", { signer: createSigner(), platforms: [THIS_PLATFORM] });
  const bundle = join(temporaryFolder(), "bundle.tar");
  const project = folderWith({
    "main.tf": `terraform {\n required_providers {\n cloud = { source = "${UP}/${CLOUD}" }\n}\n}`,
  });
  await world.ok(
    "bundle",
    "create",
    project,
    "--platform",
    THIS_PLATFORM,
    "--output",
    bundle,
    "--registry",
    `${UP}=${site.url}`,
  );
  await world.ok("bundle", "import", bundle);
  const zip = storedFile(world, sha256(release.bytes));
  for (const damage of [zip.remove, zip.flip]) {
    damage();
    expect(await verify(world)).toEqual([1, `${UP}/${CLOUD} 1.0.0`]);
    await world.ok("bundle", "import", bundle);
    expect(await verify(world)).toEqual([0]);
  }
});

test("an invalid package file fails `verify`, and stops no other package", async () => {
  const { world, files } = await crawledWorld();
  world.write(world.pathOf("aaa/net/aws"), `{"kept": "sha256:${"0".repeat(64)}"`);
  files[0].remove();
  const { code, output } = await world.run(["verify", "--repair"]);
  expect([code, output, files[0].isWhole()]).toEqual([1, expect.stringContaining("aaa/net/aws could not be"), true]);
  rmSync(join(world.data, world.pathOf("aaa/net/aws")));
  expect(await verify(world)).toEqual([0]);
});
