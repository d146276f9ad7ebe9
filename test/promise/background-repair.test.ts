import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { generateSigningKey } from "../../registry/domain/pgp/countersigning.ts";
import { HOUR } from "../../registry/domain/time.ts";
import { usableCountersigner } from "../../registry/repair/signing-key.ts";
import { SizeWatch } from "../../registry/repair/size-watch.ts";
import { createFileBlobs } from "../../registry/storage/node/file-blobs.ts";
import { keepBytes } from "../../registry/verify/staging.ts";
import { filesIn } from "../../testkit/files.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { tarGz } from "../../testkit/tar.ts";
import { lacks } from "../../testkit/tools.ts";
import { ADMIN_TOKEN, registryForTest } from "../http/runtimes.ts";
import { startRegistry, uploader } from "../publish/support.ts";
import { eventually, type Server } from "../support/world.ts";
import { CLOUD, cloudAssets, crawledWorld, installed, moduleFiles, NET, storedFile, VERSIONS } from "./damage.ts";

const lists = (server: Server, address: string, versions: string[]) =>
  eventually(async () => expect(await server.versions(address)).toEqual(versions));
const counts = (server: Server, damaged: number) =>
  eventually(async () =>
    expect(await (await server.get("/metrics")).text()).toContain(`damaged_versions ${damaged}\n`),
  );

test.skipIf(lacks("tofu"))("a plain server unlists damaged uploads, says so, and lists them again", async () => {
  const { world, server: first, module, provider } = await startRegistry();
  for (const version of VERSIONS) {
    await module(NET, version, moduleFiles(version));
    await provider(CLOUD, version, cloudAssets(version));
  }
  await first.kill();
  const archive = storedFile(world, world.file(NET).versions[0].kept);
  archive.flip();
  const server = await world.serve();
  await lists(server, NET, ["1.0.0"]);
  expect(await installed("tofu", server.url, NET)).toBe("1.0.0");

  const reference = world.file(CLOUD).versions[0].targets[0].shasum;
  const zip = storedFile(world, reference);
  zip.cut();
  await (await server.get(`/v1/files/${reference}/cloud.zip`)).arrayBuffer();
  await lists(server, CLOUD, ["1.0.0"]);
  await counts(server, 2);
  expect(await (await server.get("/health")).text()).toMatch(/acme\/net\/aws 1\.1\.0.*Its archive is damaged/s);

  zip.restore();
  expect((await uploader(server.get).module(NET, "1.1.0", moduleFiles("1.1.0"))).status).toBe(201);
  for (const address of [NET, CLOUD]) await lists(server, address, VERSIONS.toReversed());
  await counts(server, 0);
  expect(world.github.requests).toEqual([]);
});

test("a request that finds a file gone, or of another size, makes it a suspect", async () => {
  const [data, watch] = [temporaryFolder(), new SizeWatch()];
  const blobs = watch.over("blobs", createFileBlobs(join(data, ".registry")));
  const hash = (await keepBytes(blobs, new Uint8Array(100))).slice("sha256:".length);
  const file = storedFile({ data }, hash);
  const suspects = async () => {
    await Promise.all([blobs.sizeOf(hash), blobs.sizeOf("0".repeat(64))]);
    return [...watch.take()];
  };
  expect(await suspects()).toEqual([]);
  file.cut();
  expect([await suspects(), await suspects()]).toEqual([[[hash, "damaged"]], []]);
  file.remove();
  expect(await suspects()).toEqual([[hash, "missing"]]);
});

test.skipIf(lacks("tofu"))("a damaged copy gives way to its origin, and a plain server asks no host", async () => {
  const { world, files } = await crawledWorld();
  const before = world.snapshot();
  for (const file of files) file.flip();
  world.github.resetRequests();
  const server = await world.serve();
  await counts(server, 2);
  expect([world.snapshot(), world.github.requests]).toEqual([before, []]);
  for (const address of [NET, CLOUD]) expect(await installed("tofu", server.url, address)).toBe("1.1.0");
});

test.each([false, true])("a crawling server fetches damaged copies again (private: %s)", async (isPrivate) => {
  const { world, files, fileOf } = await crawledWorld({ private: isPrivate });
  for (const file of files) file.flip();
  const server = await world.serve(["--poll", "1h"]);
  await eventually(() => expect(files.map((file) => file.isWhole())).toEqual([true, true]));
  await counts(server, 0);
  const withdrawals = () => [NET, CLOUD].map((address) => fileOf(address).versions[0].withdrawn);
  await eventually(() => expect(withdrawals()).toEqual([undefined, undefined]));
});

test("a plain server unlists a version whose damaged copy is known to be the only one", async () => {
  const { world, module, files } = await crawledWorld();
  module.delete();
  await world.run(["crawl"]);
  files[1].flip();
  await lists(await world.serve(), NET, ["1.0.0"]);
});

test("a server with another state reports uploads and leaves the tree alone, and only `verify --repair` unlists them", async () => {
  const { world } = await crawledWorld();
  const env = { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN };
  const [first, upload] = [await world.serve([], { env }), "zeta/net/aws"];
  await uploader(first.get, ADMIN_TOKEN).module(upload, "1.0.0", moduleFiles("1.0.0"));
  await first.kill();
  const before = world.snapshot();
  world.github.resetRequests();

  const state = ["--state", join(temporaryFolder(), "state")];
  const elsewhere = await world.serve(state);
  await counts(elsewhere, 1);
  expect(await (await elsewhere.get("/health")).text()).toContain("uploaded with another state folder");
  await elsewhere.kill();
  expect([world.snapshot(), world.github.requests]).toEqual([before, []]);

  await world.run(["verify", "--repair", ...state]);
  expect(world.file(upload).versions[0].withdrawn.by).toBe("verify");
  await world.serve();
  await eventually(() => expect(world.snapshot()[world.pathOf(upload)]).toEqual(before[world.pathOf(upload)]));
});

test("damaged files that cannot be set aside stop no other check, and their versions are unlisted", async () => {
  const { world, files } = await crawledWorld();
  for (const file of files) file.flip();
  world.write(".registry/blobs/damaged", "Not a folder.");
  const server = await world.serve();
  for (const address of [NET, CLOUD]) await lists(server, address, ["1.0.0"]);
  expect(server.output()).toContain("could not be set aside");
  for (const file of files) file.restore();
  for (const address of [NET, CLOUD]) await lists(server, address, VERSIONS.toReversed());
});

test.skipIf(lacks("tofu", "terraform"))("a damaged signing key is set aside and replaced", async () => {
  const { world, server: first, provider } = await startRegistry();
  await provider(CLOUD, "1.0.0", cloudAssets("1.0.0"));
  await first.kill();
  const state = join(world.data, ".registry");
  writeFileSync(join(state, "signing-key.asc"), "-----BEGIN PGP PRIV");
  expect(await world.run(["verify"])).toMatchObject({
    code: 1,
    output: expect.stringContaining("signing key is damaged"),
  });
  const server = await world.serve();
  await eventually(() => expect(server.output()).toContain("signing key was damaged"));
  for (const client of ["tofu", "terraform"] as const) expect(await installed(client, server.url, CLOUD)).toBe("1.0.0");
  const [setAside] = filesIn(state).filter((name) => name.startsWith("signing-key.asc.damaged"));
  expect(readFileSync(join(state, setAside), "utf8")).toBe("-----BEGIN PGP PRIV");
  expect((await world.ok("log")).lines[0].action).toBe("signing-key-replaced");
  await world.ok("verify");
});

test("a signing key is not used if any line of it is changed", async () => {
  const lines = (await generateSigningKey()).split("\n");
  const whole = await usableCountersigner(lines.join("\n"));
  for (const [at, line] of lines.entries()) {
    if (line.length < 60 || line.startsWith("-")) continue;
    const changed = lines.with(at, `${line.slice(0, 30)}${line[30] === "A" ? "B" : "A"}${line.slice(31)}`);
    const opened = await usableCountersigner(changed.join("\n"));
    // A change to the part of a self-signature that nobody checks does no harm.
    if (opened) expect(await opened.sign(new Uint8Array(1))).toEqual(await whole.sign(new Uint8Array(1)));
  }
});

test("a Worker verifies its files daily, in parts, and replaces a damaged signing key", async () => {
  const registry = await registryForTest("workerd", { TEST_SHARE: '{"subrequests": 3}' });
  const { put, provider } = uploader(registry.get, ADMIN_TOKEN);
  const archives = await Promise.all(VERSIONS.map((version) => tarGz(moduleFiles(version))));
  for (const [at, version] of VERSIONS.entries()) await put(`modules/${NET}/${version}`, archives[at]);
  await provider(CLOUD, "1.0.0", cloudAssets("1.0.0"));
  const bucket = await registry.worker.miniflare.getR2Bucket("BUCKET");
  const key = `blobs/${(await registry.file("modules/a/acme/net/aws.json")).versions[0].kept.slice("sha256:".length)}`;
  await bucket.put(key, "damage");
  await bucket.put("state/signing-key.asc", "damage");
  const listed = (versions: string[]) => eventually(async () => expect(await registry.versions(NET)).toEqual(versions));

  await registry.worker.cron();
  await listed(["1.0.0"]);
  expect((await (await registry.admin("/status")).json()).damage).toMatchObject([
    { files: [{ condition: "damaged" }] },
  ]);
  await bucket.put(key, new Uint8Array(archives[1]));
  await registry.worker.cron(Date.now() + 2 * HOUR);
  await listed(VERSIONS.toReversed());
  expect((await registry.get(`/v1/providers/${CLOUD}/1.0.0/countersigned/SHA256SUMS.sig`)).status).toBe(200);
  expect((await bucket.list({ prefix: "damaged/" })).objects).toHaveLength(2);
});
