import { rmSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { providerAssets, zipOf } from "../../testkit/releases.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { tarGz } from "../../testkit/tar.ts";
import { eventually } from "../support/world.ts";
import { ADMIN_TOKEN, startRegistry, uploader } from "./support.ts";

const MODULE = "acme/net/aws";
const main = { "main.tf": "# one" };
const release = (version: string, options = {}) =>
  providerAssets({ repository: "terraform-provider-cloud", version, ...options });

test("a module's version never changes", async () => {
  const { module, put, server, world } = await startRegistry();
  expect(await module(MODULE, "v1.0", { ...main, "b.txt": "b" })).toMatchObject({ status: 201, outcome: "published" });
  const before = world.snapshot();
  expect(await module(MODULE, "1.0.0", { "./b.txt": "b", ...main })).toMatchObject({
    status: 200,
    outcome: "unchanged",
  });
  expect(await module(MODULE, "1.0.0", main)).toMatchObject({
    status: 409,
    text: expect.stringContaining("other content"),
  });
  expect(await module(MODULE, "1.0.0+rebuilt", main)).toMatchObject({
    status: 409,
    text: expect.stringContaining("cannot tell"),
  });
  expect(world.snapshot()).toEqual(before);

  const archives = await Promise.all([1, 2, 3, 4, 5, 6].map((n) => tarGz({ "main.tf": `# ${n}` })));
  const race = await Promise.all(archives.map((archive) => put(`modules/${MODULE}/2.0.0`, archive)));
  expect(race.map(({ status }) => status).sort()).toEqual([201, 409, 409, 409, 409, 409]);
  const { location } = await server.json(`/v1/modules/${MODULE}/2.0.0/download`);
  expect(Buffer.from(await (await server.get(location)).arrayBuffer())).toEqual(
    archives[race.findIndex(({ status }) => status === 201)],
  );

  await world.ok("withdraw", MODULE, "1.0.0", "--reason", "Broken.");
  expect(await module(MODULE, "1.0.0", { ...main, "b.txt": "b" })).toMatchObject({
    status: 409,
    text: expect.stringContaining("withdrawn"),
  });
});

test("a bad module or request is refused, and leaves nothing", async () => {
  const { put, server, world, stateFiles } = await startRegistry();
  const good = await tarGz(main);
  const header = gunzipSync(await tarGz({ big: "" })).subarray(0, 512);
  header.write("10000000000", 124);
  header.fill(" ", 148, 156).write(
    `${header
      .reduce((sum, byte) => sum + byte, 0)
      .toString(8)
      .padStart(6, "0")}\0`,
    148,
  );
  const many = Object.fromEntries(Array.from({ length: 10_001 }, (_, n) => [`f${n}`, ""]));
  const archives: [Uint8Array, RegExp][] = [
    [await tarGz({ ...main, "a/../../x": "" }), /outside its folder/],
    [await tarGz({ ...main, "/etc/x": "" }), /outside its folder/],
    [await tarGz({ ...main, "..\\x": "" }), /outside its folder/],
    [await tarGz({ ...main, "C:/x": "" }), /outside its folder/],
    [await tarGz(main, { name: "l", type: "symlink", linkname: "../x" }), /is a link/],
    [await tarGz(main, { name: "l", type: "link", linkname: "absent.tf" }), /is a link/],
    [await tarGz({ ...main, "./main.tf": "" }), /twice/],
    [await tarGz({ ...main, a: "", "a/b/c": "" }), /both a file and a folder/],
    [await tarGz({ ...main, "terraform.tfstate": "{}" }), /may hold secrets/],
    [await tarGz({ "net-1.0/main.tf": "" }), /empty module.*net-1\.0/],
    [await tarGz({ "main.tf": 'module "m" { source = "../shared" }' }), /not in the archive/],
    [await tarGz({ "main.tf": " ".repeat(4 * 2 ** 20 + 1) }), /4 MiB/],
    [await tarGz(many), /over 10000 files/],
    [gzipSync(header), /over 512 MiB/],
    [good.subarray(0, -12), /not a whole tar\.gz/],
    [zipOf(main), /not a whole tar\.gz/],
    [new Uint8Array(), /not a whole tar\.gz/],
  ];
  for (const [archive, reason] of archives) {
    expect(await put(`modules/${MODULE}/1.0.0`, archive), String(reason)).toMatchObject({
      status: 422,
      errors: [expect.stringMatching(reason)],
    });
  }
  for (const path of [
    `${MODULE}/latest`,
    "acme/net/a-b/1.0.0",
    `${MODULE}/1.0.0?root=../x`,
    `${MODULE}/1.0.0?source=javascript:1`,
    `${MODULE}/1.0.0?source=https://u:p@example.com`,
  ]) {
    expect((await put(`modules/${path}`, good)).status, path).toBe(400);
  }
  const stranger = uploader(server.get, "not-a-token-of-this-registry");
  for (const path of [
    `modules/${MODULE}/1.0.0`,
    "providers/acme/cloud/1.0.0",
    `providers/acme/cloud/parts/${sha256(good)}`,
  ]) {
    expect((await stranger.put(path, good)).status).toBe(401);
  }

  const begin = (path: string, length: number) => {
    const started = request(`${server.url}/api/v1/${path}?public=true`, {
      method: "PUT",
      headers: { authorization: `Bearer ${ADMIN_TOKEN}`, "content-length": length },
    });
    started.on("error", () => undefined).write(good);
    return started;
  };
  const oversized = begin(`modules/${MODULE}/1.0.0`, 65 * 2 ** 20);
  expect(await new Promise((resolve) => oversized.on("response", ({ statusCode }) => resolve(statusCode)))).toBe(413);
  const cutShort = [begin(`modules/${MODULE}/1.0.0`, 9999), begin(`providers/acme/cloud/parts/${sha256(good)}`, 9999)];
  const held = () => [...stateFiles("blobs"), ...stateFiles("uploads")];
  await eventually(() => expect(held()).toHaveLength(2));
  for (const upload of [oversized, ...cutShort]) upload.destroy();
  await eventually(() => expect(held()).toEqual([]));
  expect(world.snapshot()).toEqual({});
  expect(server.output()).not.toContain('"ERROR"');
});

test("a provider passes the crawl's gate, and is listed whole or not at all", async () => {
  const { provider, put, listOf, server, world, stateFiles } = await startRegistry();
  const signer = createSigner();
  await world.addKey(signer.publicKey(), "acme");
  const good = release("1.0.0", { signer });
  const lastZip = "terraform-provider-cloud_1.0.0_linux_arm64.zip";
  const { [lastZip]: _, ...lacking } = good;
  for (const [assets, reason] of [
    [release("1.0.0"), /must be signed/],
    [release("1.0.0", { signer: createSigner() }), /not registered/],
    [{ ...good, [lastZip]: zipOf({ "terraform-provider-cloud": "other" }) }, /SHA256SUMS says/],
    [lacking, /not uploaded: linux_arm64/],
    [release("1.0.0", { signer, binaryName: "main" }), /no program named/],
    [release("2.0.0", { signer }), /has no terraform-provider-cloud_1\.0\.0_SHA256SUMS/],
  ] as const) {
    expect(await provider("acme/cloud", "1.0.0", assets)).toMatchObject({
      status: 422,
      errors: [expect.stringMatching(reason)],
    });
  }
  expect((await put(`providers/acme/cloud/parts/${sha256("a")}`, "b")).status).toBe(422);
  expect((await put("providers/acme/cloud/1.0.0", listOf({ "../x": "" }))).status).toBe(400);
  expect([...stateFiles("blobs"), ...stateFiles("uploads")]).toEqual([]);
  expect(world.exists(world.pathOf("acme/cloud"))).toBe(false);

  const byHash = new Map(Object.values(good).map((content) => [sha256(content), content]));
  for (const [hash, content] of byHash) await put(`providers/other/cloud/parts/${hash}`, content);
  for (const round of ["the small files", "the zips"]) {
    const { missing } = await put("providers/acme/cloud/1.0.0", listOf(good));
    expect(missing, round).toHaveLength(3);
    for (const hash of missing) await put(`providers/acme/cloud/parts/${hash}`, byHash.get(hash) as Uint8Array);
    expect((await server.get(`/v1/files/${missing[0]}/x`)).status).toBe(404);
  }
  expect((await put("providers/acme/cloud/1.0.0", listOf(good))).status).toBe(201);
  expect(await server.versions("acme/cloud")).toEqual(["1.0.0"]);
  expect(
    (
      await provider(
        "acme/cloud",
        "1.0.0",
        release("1.0.0", { signer: { sign: (data: Uint8Array) => signer.sign(data, { digest: "SHA512" }) } }),
      )
    ).status,
  ).toBe(200);
  expect(
    (await provider("acme/cloud", "1.0.0", release("1.0.0", { signer, binary: Buffer.from("other") }))).status,
  ).toBe(409);
  await world.ok("validate");

  rmSync(join(world.data, "keys"), { recursive: true });
  expect((await provider("acme/cloud", "1.1.0", release("1.1.0"))).text).toMatch(/must be signed/);
});

test("the crawler and uploads leave each other's packages alone", async () => {
  const { module, provider, server, world } = await startRegistry();
  for (const name of ["net", "crawled"]) {
    const repository = world.github.createRepo(`acme/terraform-aws-${name}`);
    repository.commit({ "main.tf": "# from GitHub" });
    repository.tag("v9.0.0");
  }
  await world.ok("add", "acme/terraform-aws-crawled");
  expect((await module("acme/crawled/aws", "10.0.0", main)).status).toBe(409);
  await module(MODULE, "1.0.0", main);
  await provider("acme/cloud", "1.0.0", release("1.0.0"));
  const before = world.snapshot();
  await world.ok("crawl");
  await world.ok("audit");
  expect((await world.run(["add", "acme/terraform-aws-net", "--accept-replacement"])).output).toContain(
    "published by upload",
  );
  expect((await world.run(["reindex", MODULE, "1.0.0", "--reason", "x"])).output).toContain("published by upload");
  expect(world.snapshot()).toEqual(before);
  expect((await server.json(`/v1/modules/${MODULE}/versions`)).modules[0].source).toBe("");

  // Lost files are never looked for in the repository of the same name, and publishing again restores them.
  rmSync(join(world.data, ".registry/blobs"), { recursive: true });
  const downloads = [`/v1/modules/${MODULE}/1.0.0/download`, "/v1/providers/acme/cloud/1.0.0/download/linux/amd64"];
  for (const path of downloads) expect((await server.json(path)).errors[0]).toContain("publish the same content again");
  await module(MODULE, "1.0.0", main);
  await provider("acme/cloud", "1.0.0", release("1.0.0"));
  for (const path of downloads) expect((await server.get(path)).status).toBe(200);
});
