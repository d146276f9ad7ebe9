// @module-tag quick
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { unpackTar } from "modern-tar";
import { expect, test } from "vitest";
import { MINUTE } from "../../registry/domain/time.ts";
import { zipOf } from "../../testkit/releases.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { bytesOf, from, openRegistry, type Registry, startSite, tarball, UP } from "./support.ts";

const DOWNLOAD = "/v1/modules/acme/net/aws/1.0.0/download";
const HERE = `/v1/mirror/${UP}/modules/acme/net/aws`;
const FILES = { "top/main.tf": "", "top/modules/a/main.tf": "" };

async function offer(location: string, path?: string, archive?: Uint8Array) {
  const site = await startSite();
  site.module("acme/net/aws", "1.0.0", location.replace("SITE", site.url));
  if (path && archive) site.files.set(path, archive);
  return { site, registry: await openRegistry(from(site)) };
}

test.each([
  ["/a.tgz?token=secret", "/a.tgz", "archive.tar.gz"],
  ["./a.tar.gz//top/modules/a", "/m/acme/net/aws/1.0.0/a.tar.gz", "archive.tar.gz//top/modules/a"],
  ["SITE/tarball//*?archive=tar.gz", "/tarball", "archive.tar.gz//top"],
  ["git::SITE/o/r.git//modules/a?ref=v1.0.0%2Bb", "/o/r/archive/v1.0.0%2Bb.tar.gz", "archive.tar.gz//top/modules/a"],
  ["SITE/a.zip//top", "/a.zip", "archive.zip//top"],
])("a module at %s is fetched once, and served with the upstream gone", async (location, path, served) => {
  const archive = Buffer.from(served.includes("zip") ? zipOf(FILES) : await tarball(FILES));
  const { site, registry } = await offer(location, path, archive);
  const answers = await Promise.all(Array.from({ length: 20 }, () => registry.get(DOWNLOAD)));
  expect(new Set(answers.map(({ headers }) => headers.get("x-terraform-get")))).toEqual(
    new Set([`${HERE}/1.0.0/${served}`]),
  );
  expect(site.requests.filter((request) => request.path.startsWith(path))).toHaveLength(1);
  site.module("acme/net/aws", "2.0.0", location);
  site.stop();
  registry.pass(MINUTE);
  expect((await registry.json(`${HERE}/versions`)).modules[0].versions).toEqual([{ version: "1.0.0" }]);
  const { location: here } = await registry.json(`${HERE}/1.0.0/download`);
  expect(await bytesOf(await registry.get(here.split("//")[0]))).toEqual(archive);
  expect(registry.logged.join()).not.toContain("secret");
});

test.each([
  ["that escapes its folder", () => tarball({ "top/main.tf": "", "../x": "" }), "holds the path"],
  ["without the named folder", () => tarball({ "other/main.tf": "" }), "has no files in"],
  ["that is cut short", async () => (await tarball(FILES)).subarray(0, 60), "cannot be unpacked"],
  ["that is a web page", async () => Buffer.from("<html>"), "cannot be unpacked"],
])("an archive %s is neither served nor kept", async (_, pack, reason) => {
  const archive = await pack();
  const { registry } = await offer("/a.tar.gz//top", "/a.tar.gz", archive);
  expect(await registry.failure(DOWNLOAD)).toMatch(new RegExp(`^502 .*${reason}`));
  expect(registry.stateFiles()).not.toContain(sha256(archive));
});

test("a location that is passed on is encoded for its header", async () => {
  const { registry } = await offer("git::ssh://git@bücher.example.test/o/модуль?ref=v1");
  expect((await registry.get(DOWNLOAD)).headers.get("x-terraform-get")).toBe(
    `git::ssh://git@xn--bcher-kva.example.test/o/${encodeURIComponent("модуль")}?ref=v1`,
  );
});

test("an upstream's header in UTF-8 keeps its bytes", async () => {
  const { site, registry } = await offer("unused");
  const header = Buffer.from("git::ssh://git@git.example.test/é模块").toString("latin1");
  site.files.set("/m/acme/net/aws/1.0.0/download", (response) =>
    response.writeHead(204, { "x-terraform-get": header }).end(),
  );
  expect(await registry.json(DOWNLOAD)).toEqual({ location: encodeURI("git::ssh://git@git.example.test/é模块") });
});

test.each([
  "git::ssh://git@git.example.test/o/r?ref=v1",
  "git::SITE/no/archives?ref=v1",
  "SITE/a.zip?checksum=sha256:00",
])("%s, which only a client can fetch, is passed on with a warning", async (location) => {
  const { site, registry } = await offer(location);
  expect(await registry.json(DOWNLOAD)).toEqual({ location: location.replace("SITE", site.url) });
  expect(registry.logged.join()).toContain("is not kept");
});

test.each(["file:///srv/module", "git::file:///srv/module"])("%s is not passed on", async (location) => {
  expect(await (await offer(location)).registry.failure(DOWNLOAD)).toMatch(/^502 .*neither fetched nor passed on/);
});

test("a linked file is served with its content, also with the upstream and its git host gone", async () => {
  const archive = await tarball({ ...FILES, "top/main.tf": "# main", "top/link.tf": { link: "main.tf" } });
  const { site, registry } = await offer("git::SITE/o/r?ref=v1", "/o/r/archive/v1.tar.gz", archive);
  for (const fail of [() => undefined, () => site.files.delete("/o/r/archive/v1.tar.gz"), site.stop]) {
    fail();
    expect((await registry.json(DOWNLOAD)).location).toBe(`${HERE}/1.0.0/archive.tar.gz//top`);
  }
  const entries = await unpackTar(gunzipSync(await bytesOf(await registry.get(`${HERE}/1.0.0/archive.tar.gz`))));
  expect(entries.find(({ header }) => header.name === "top/link.tf")?.data).toEqual(new TextEncoder().encode("# main"));
});

test("an archive that an earlier release stored with prefer_git installs while its source is away", async () => {
  const [old, path] = [Buffer.from(await tarball(FILES)), "/o/r/archive/v1.tar.gz"];
  const { site, registry } = await offer("git::SITE/o/r?ref=v1", path, old);
  await registry.get(DOWNLOAD);
  const file = join(registry.data, ".registry/upstreams", UP, "modules/a/acme/net/aws.json");
  const json = JSON.parse(readFileSync(file, "utf8"));
  Object.assign(json.versions[0], { prefer_git: true, location: `git::${site.url}/o/r?ref=v1` });
  writeFileSync(file, JSON.stringify(json));
  async function install(from: Registry) {
    from.pass(MINUTE);
    expect((await from.json(`${HERE}/versions`)).modules[0].versions).toEqual([{ version: "1.0.0" }]);
    return bytesOf(await from.get((await from.json(DOWNLOAD)).location.split("//")[0]));
  }

  site.files.delete(path);
  expect(await install(registry)).toEqual(old);
  site.files.delete("/m/acme/net/aws/versions");
  site.files.delete("/m/acme/net/aws/1.0.0/download");
  expect(await install(registry)).toEqual(old);
  expect(await install(await openRegistry([], { data: registry.data }))).toEqual(old);

  const faithful = Buffer.from(await tarball({ ...FILES, "top/more.tf": "" }));
  site.files.set(path, faithful);
  site.files.set("/m/acme/net/aws/1.0.0/download", { location: json.versions[0].location });
  expect(await install(registry)).toEqual(faithful);
  expect(readFileSync(file, "utf8")).not.toContain("prefer_git");
});

test("an upstream's own archive is served as it is if copies cannot replace its links", async () => {
  const archive = await tarball({
    "main.tf": "",
    "modules/a": { link: "../lib/a" },
    "lib/a/main.tf": 'module "b" { source = "../b" }',
    "lib/b/main.tf": "",
  });
  const { registry } = await offer("/a.tgz", "/a.tgz", archive);
  expect(await registry.json(DOWNLOAD)).toEqual({ location: `${HERE}/1.0.0/archive.tar.gz` });
  expect(await bytesOf(await registry.get(`${HERE}/1.0.0/archive.tar.gz`))).toEqual(Buffer.from(archive));
});

test("a link among the docs is no reason to clone", async () => {
  const archive = await tarball({ ...FILES, "top/docs/index.md": { link: "../README.md" } });
  const { registry } = await offer("git::SITE/o/r?ref=v1", "/o/r/archive/v1.tar.gz", archive);
  expect((await registry.json(DOWNLOAD)).location).toBe(`${HERE}/1.0.0/archive.tar.gz//top`);
});

test.each([
  ["a sign-in page", async () => Buffer.from("<html>")],
  ["a 400", async () => (response) => response.writeHead(400).end()],
  ["an archive that lacks a submodule's files", () => tarball({ "top/.gitmodules": "" })],
])("a git host that answers with %s leaves the module to the client", async (_, content) => {
  const { site, registry } = await offer("git::SITE/o/r//sub?ref=v1");
  site.files.set("/o/r/archive/v1.tar.gz", await content());
  expect(await registry.json(DOWNLOAD)).toEqual({ location: `git::${site.url}/o/r//sub?ref=v1` });
  expect(registry.logged.join()).toContain("is not kept");
});

test("a version that a rule denies is not announced as held back", async () => {
  const site = await startSite();
  for (const version of ["1.0.0", "2.0.0"]) site.module("acme/net/aws", version, "/a.tgz");
  const rules = ["--upstream-min-age", "7d", "--upstream-deny", "acme/net/aws@2.0.0"];
  const registry = await openRegistry([...from(site), ...rules]);
  expect((await registry.json(`${HERE}/versions`)).warnings).toEqual([expect.stringMatching(/or later: 1\.0\.0\.$/)]);
});
