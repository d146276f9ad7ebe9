import { join } from "node:path";
import { expect, test } from "vitest";
import { MINUTE } from "../../registry/domain/time.ts";
import { MOST_WAITING } from "../../registry/mirror/holding.ts";
import { requireProvider, useModule } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";
import { operateMirror } from "./operating.ts";
import { bytesOf, from, type Site, startSite, tarball, UP } from "./support.ts";
import { quickWorld } from "./world.ts";

const AT = `/v1/mirror/${UP}`;
const VPC = "acme/vpc/aws";

async function reviewing(site: Site, options?: Parameters<typeof operateMirror>[1]) {
  const registry = await operateMirror(from(site), options);
  const { admin, get } = registry;
  await admin.setApproval({ subject: UP, required: true });
  return {
    ...registry,
    waiting: async () => (await admin.listPending()).pending.map(({ version }) => version).sort(),
    approve: (address: string, version: string) =>
      admin.approve({ address: `${UP}/${address}`, version, reason: "Scanned." }),
    async versions(address: string, init?: RequestInit) {
      const kind = address.split("/").length === 2 ? "providers" : "modules";
      const list = await (await get(`${AT}/${kind}/${address}/versions`, init)).json();
      return (list.modules?.[0] ?? list).versions.map(({ version }) => version);
    },
  };
}

test.each(["acme/net", VPC])("of 500 versions of %s few wait, and any can be approved", async (address) => {
  const site = await startSite();
  site.files.set("/a.tgz", await tarball({ "main.tf": "" }));
  for (let minor = 0; minor < 500; minor++) {
    if (address === VPC) site.module(VPC, `1.${minor}.0`, "/a.tgz");
    else site.provider(address, `1.${minor}.0`, { platforms: ["linux_amd64"] });
  }
  const { get, versions, waiting, approve, events } = await reviewing(site);
  expect(await versions(address)).toEqual([]);
  expect(await waiting()).toEqual(["1.499.0"]);

  const download = (version: string) =>
    get(`${AT}/${address === VPC ? `modules/${VPC}/${version}/download` : `${address}/${version}.json`}`);
  const answers = await Promise.all(Array.from({ length: 12 }, (_, minor) => download(`1.${minor}.0`)));
  for (const answer of answers) expect(await answer.text()).toContain("once someone has approved it");
  const asked = site.requests.length;
  expect((await download("1.100.0")).status).toBe(404);
  expect(site.requests.slice(asked).filter(({ path }) => path.includes("1.100.0"))).toEqual([]);
  expect(await waiting()).toHaveLength(MOST_WAITING);
  expect(await events("version-held")).toHaveLength(MOST_WAITING);

  await approve(address, "1.250.0");
  expect(await versions(address)).toEqual(["1.250.0"]);
  expect((await download("1.250.0")).status).toBe(200);
});

test("only a token that names the scope is offered a waiting version, and an admin can fetch it by number", async () => {
  const site = await startSite();
  const { bytes } = site.provider("acme/net", "1.0.0");
  site.files.set("/a.tgz", await tarball({ "main.tf": "" }));
  site.module(VPC, "1.0.0", "/a.tgz");
  const { get, versions, token } = await reviewing(site);
  const [admin, scanner, team] = [await token("admin"), await token("approve"), await token("approve", ["acme"])];
  for (const address of ["acme/net", VPC]) {
    expect(await versions(address, scanner)).toEqual(["1.0.0"]);
    for (const caller of [admin, team, undefined]) expect(await versions(address, caller)).toEqual([]);
  }
  const index = await get(`${AT}/acme/net/index.json`, {
    headers: { ...admin.headers, "x-terraform-version": "1.9.0" },
  });
  expect(index.headers.get("location")).toMatch(/^refused: .*1\.0\.0 was held back/);

  const download = "/v1/providers/acme/net/1.0.0/download/linux/amd64";
  const answer = await get(download, admin);
  expect(answer.headers.get("cache-control")).toBe("private, no-store");
  const { download_url } = await answer.json();
  expect(await bytesOf(await get(download_url))).toEqual(bytes);
  for (const path of [
    download,
    download_url.split("?")[0],
    `${AT}/acme/net/1.0.0/SHA256SUMS`,
    `${AT}/modules/${VPC}/1.0.0/pending-0`,
  ])
    for (const caller of [team, undefined]) expect((await get(path, caller)).status, path).toBe(404);
});

test("what is approved is what waited, whatever the upstream offers later", async () => {
  const site = await startSite();
  const archive = await tarball({ "main.tf": "# reviewed" });
  site.files.set("/a.tgz", archive);
  site.module(VPC, "1.0.0", "/a.tgz");
  site.provider("acme/net", "1.0.0", { platforms: ["linux_amd64"] });
  const { get, zip, versions, approve, pass } = await reviewing(site);
  for (const address of ["acme/net", VPC]) await versions(address);
  site.files.set("/a.tgz", await tarball({ "main.tf": "# swapped" }));
  for (const address of ["acme/net", VPC]) await approve(address, "1.0.0");
  expect(await bytesOf(await get(`${AT}/modules/${VPC}/1.0.0/archive.tar.gz`))).toEqual(archive);
  expect((await zip("acme/net", "1.0.0")).status).toBe(200);

  site.provider("acme/net", "1.0.0", { platforms: ["darwin_arm64"] });
  pass(MINUTE);
  const added = await zip("acme/net", "1.0.0", "darwin_arm64");
  expect([added.status, await added.text()]).toEqual([502, expect.stringContaining("checksums that were approved")]);
  expect((await zip("acme/net", "1.0.0")).status).toBe(200);
});

test("a module that is passed on waits with its address, and one that was passed on before keeps installing", async () => {
  const site = await startSite();
  const source = (ref: string) => `git::ssh://git@git.example.test/vpc.git?ref=${ref}`;
  for (const version of ["1.0.0", "2.0.0"]) site.module(VPC, version, source(version));
  site.module("acme/signed/aws", "1.0.0", "s3::https://bucket.example.test/a.zip?aws_access_key_secret=x");
  const earlier = await operateMirror(from(site));
  await earlier.get(`/v1/modules/${VPC}/1.0.0/download`);

  const { admin, json, failure, versions, waiting, approve } = await reviewing(site, { data: earlier.data });
  expect(await versions(VPC)).toEqual(["1.0.0"]);
  expect(await waiting()).toEqual(["2.0.0"]);
  expect(await json(`/v1/modules/${VPC}/1.0.0/download`)).toEqual({ location: source("1.0.0") });
  await admin.reject({ address: VPC, version: "2.0.0", reason: "Unread." });
  expect(await failure(`/v1/modules/${VPC}/2.0.0/download`)).toMatch(/^404 .*rejected: Unread\./);
  site.files.set(`/m/${VPC}/2.0.0/download`, { location: source("swapped") });
  await approve(VPC, "2.0.0");
  expect(await json(`/v1/modules/${VPC}/2.0.0/download`)).toEqual({ location: source("2.0.0") });
  await expect(approve("acme/signed/aws", "1.0.0")).rejects.toThrow("neither it nor its address can be kept");
});

test("what a bundle brings waits too, and is found once it is approved", async () => {
  const [world, site] = [await quickWorld(), await startSite()];
  site.provider("acme/net", "1.0.0");
  site.files.set("/a.tgz", await tarball({ "main.tf": "" }));
  site.module(VPC, "1.0.0", "/a.tgz");
  const folder = folderWith({ "main.tf": requireProvider(`${UP}/acme/net`) + useModule(`${UP}/${VPC}`) });
  const bundle = join(folder, "bundle");
  await world.ok(
    "bundle",
    "create",
    folder,
    "--platform",
    "linux_amd64",
    "--output",
    bundle,
    "--registry",
    `${UP}=${site.url}`,
  );
  await world.ok("approval", "require", UP);
  expect((await world.ok("bundle", "import", bundle)).output).toContain("wait for approval");

  const { zip, json, pass } = await operateMirror([], { data: world.data });
  const found = async () => (await json("/api/v1/search?q=acme")).results.map(({ address }) => address);
  expect((await zip("acme/net", "1.0.0")).status).toBe(404);
  expect(await found()).toEqual([]);
  expect((await world.ok("list", "--status", "pending")).lines).toMatchObject([
    { address: `${UP}/${VPC}`, origin: "imported" },
    { address: `${UP}/acme/net`, origin: "imported" },
  ]);
  const approve = (version: string) => world.run(["approval", "approve", "acme/net", version, "--reason", "Scanned."]);
  expect(await approve("2.0.0")).toMatchObject({ code: 1, stderr: expect.stringContaining("Import a bundle with it") });
  expect((await approve("1.0.0")).code).toBe(0);
  await world.ok("bundle", "import", bundle);
  pass(MINUTE);
  expect((await zip("acme/net", "1.0.0")).status).toBe(200);
  expect(await found()).toEqual([`${UP}/acme/net`]);
});

test("a mirrored version that was withdrawn is reinstated, and its upstream cannot be crawled", async () => {
  const site = await startSite();
  site.files.set("/a.tgz", await tarball({ "main.tf": "" }));
  site.module(VPC, "1.0.0", "/a.tgz");
  const { admin, get } = await operateMirror(from(site));
  const isServed = async () => (await get(`${AT}/modules/${VPC}/1.0.0/download`)).ok;
  const decision = { address: `${UP}/${VPC}`, version: "1.0.0", reason: "A false alarm." };
  expect(await isServed()).toBe(true);
  await admin.withdraw(decision);
  expect(await isServed()).toBe(false);
  expect(await admin.reinstate(decision)).toEqual({ package: decision.address, version: "1.0.0", was_withdrawn: true });
  expect(await isServed()).toBe(true);
  await expect(admin.reindex(decision)).rejects.toThrow("is mirrored");
  await expect(admin.crawl({ address: decision.address })).rejects.toThrow("is mirrored");
});
