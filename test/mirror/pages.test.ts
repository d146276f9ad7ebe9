// @module-tag quick
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { expect, onTestFinished, test, vi } from "vitest";
import { restoreBackup } from "../../node/backup/restore-backup.ts";
import { writeBackup } from "../../node/backup/write-backup.ts";
import { createBundle } from "../../node/bundle/create-bundle.ts";
import { importBundle } from "../../node/bundle/import-bundle.ts";
import { comparePackage } from "../../node/compare.ts";
import { output } from "../../node/output.ts";
import { parsePackageName } from "../../registry/admin/managed-package.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { DAY, HOUR } from "../../registry/domain/time.ts";
import { packageUrl } from "../../registry/web/links.ts";
import { folderWith } from "../../testkit/files.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { zipOf } from "../../testkit/releases.ts";
import { listenOn } from "../../testkit/servers.ts";
import { pathOf, textOf } from "../site/harness.ts";
import { eventually } from "../support/world.ts";
import { operateMirror } from "./operating.ts";
import { from, requireToken, type Site, setVariables, startSite, tarball, UP } from "./support.ts";

const [PROVIDER, MODULE] = [`/mirror/${UP}/providers/acme/cloud`, `/mirror/${UP}/modules/acme/net/aws`];
const ARCHIVE = "/acme/terraform-provider-cloud/archive/v1.0.0.tar.gz";
const MODULE_FILES = {
  "README.md": "Not this one",
  "net/README.md": "Makes a network. See [peering](modules/peering).",
  "net/main.tf": 'variable "cidr_block" {}',
  "net/modules/peering/main.tf": 'variable "peer_id" {}',
};

async function open(flags: string[], options?: Parameters<typeof operateMirror>[1]) {
  const mirror = await operateMirror(flags, options);
  const html = async (path: string, init?: RequestInit) => (await mirror.get(path, init)).text();
  const text = async (path: string, init?: RequestInit) => textOf(await html(path, init)).replaceAll("&#34;", '"');
  return {
    ...mirror,
    html,
    text,
    shows: (path: string, words: string) => eventually(async () => expect(await text(path)).toContain(words)),
    async pull(version = "1.0.0", init?: RequestInit) {
      const path = `/v1/mirror/${UP}/modules/acme/net/aws/${version}/archive.tar.gz`;
      await (await mirror.get(path, init)).arrayBuffer();
    },
    async cleanUp() {
      let cursor: string | undefined;
      do ({ cursor } = await mirror.admin.cleanUp({ grace_seconds: 0, cursor }));
      while (cursor);
    },
  };
}

async function offerModule(site: Site, version = "1.0.0", files: Record<string, string> = MODULE_FILES) {
  site.files.set(`/${version}.tgz`, await tarball(files));
  site.module("acme/net/aws", version, `/${version}.tgz//net`);
}

/** An upstream whose provider has a README in its zip, and docs on a code host. */
async function providerWithSource() {
  const [site, codeHost] = [await startSite(), await startSite()];
  site.provider("acme/cloud", "1.0.0", { files: { "README.md": "From the zip" } });
  site.files.set("/p/acme/cloud/1.0.0", { source: `${codeHost.url}/acme/terraform-provider-cloud` });
  const files = {
    "top/docs/index.md": "See [the server](resources/cloud_server.md).",
    "top/docs/resources/server.md": "# cloud_server\n\nRuns a machine.",
    "top/main.go": "package main",
  };
  codeHost.files.set(ARCHIVE, await tarball(files));
  return { site, codeHost, flags: [...from(site), "--upstream-origin", codeHost.url] };
}

test("a mirrored package's name leads to its own pages", () => {
  expect(packageUrl(`${UP}/acme/cloud`, "1.0.0")).toBe(`${PROVIDER}/1.0.0`);
  expect(packageUrl(`${UP}/acme/net/aws`)).toBe(MODULE);
  expect(packageUrl("localhost:8443/acme/cloud")).toBe("/mirror/localhost:8443/providers/acme/cloud");
  expect(packageUrl("acme/net/aws")).toBe("/modules/acme/net/aws");
});

test("a module's pages come from its stored archive, and no page asks the upstream", async () => {
  const site = await startSite();
  await offerModule(site);
  site.files.set("/2.zip", zipOf({ ...MODULE_FILES, "net/main.tf": 'variable "zipped" {}' }));
  site.module("acme/net/aws", "2.0.0", "/2.zip//net");
  site.module("acme/net/aws", "3.0.0", "git::ssh://git@git.example.test/net.git");
  await offerModule(site, "4.0.0");
  const mirror = await open(from(site));
  for (const path of [MODULE, "/modules/acme/net/aws"]) expect((await mirror.get(path)).status).toBe(404);
  expect(site.requests).toEqual([]);
  for (const version of ["1.0.0", "2.0.0", "3.0.0"]) await mirror.pull(version);
  site.requests.length = 0;

  const html = await mirror.html(`${MODULE}/1.0.0`);
  expect(html).toContain(`href="${MODULE}/1.0.0/modules/peering"`);
  expect(textOf(html)).toMatch(new RegExp(`Mirrored from ${UP}.*Makes a network`));
  expect(await mirror.text(`${MODULE}/1.0.0/modules/peering?tab=inputs`)).toContain("peer_id");
  expect(await mirror.text(`${MODULE}/2.0.0?tab=inputs`)).toContain("zipped");
  expect(await mirror.text(MODULE)).toMatch(/Not stored here.*This version has no docs here/);
  expect(await mirror.html(MODULE)).toContain(`href="https://${UP}/modules/acme/net/aws/3.0.0"`);
  expect((await mirror.get(`${MODULE}/4.0.0`)).status).toBe(404);
  for (const page of ["versions", "status", "releases.atom"])
    expect((await mirror.get(`${MODULE}/${page}`)).status).toBe(200);
  expect(site.requests).toEqual([]);
});

test("the snippet and the registry's own address follow the fallback", async () => {
  const [site, other] = [await startSite(), await startSite()];
  await offerModule(site);
  const first = await open(from(site));
  await first.pull();
  const moved = await first.get("/modules/acme/net/aws/1.0.0?tab=inputs");
  expect(moved.headers.get("location")).toBe(`${MODULE}/1.0.0?tab=inputs`);
  expect(await first.text(MODULE)).toContain('"127.0.0.1/acme/net/aws"');

  const second = await open([...from(other, "other.example.test"), ...from(site)]);
  await second.pull();
  const local = { versions: [{ version: "1.0.0", provenance: { publisher: "token:local" } }] };
  const shadowed = await open(from(site), { data: folderWith({ [pathOf("acme/net/aws")]: JSON.stringify(local) }) });
  await shadowed.pull();
  expect((await second.get("/modules/acme/net/aws")).status).toBe(404);
  expect(await shadowed.text("/modules/acme/net/aws")).toContain("token:local");
  for (const mirror of [second, shadowed]) {
    const text = await mirror.text(MODULE);
    expect(text).toContain(`"${UP}/acme/net/aws"`);
    expect(text).toContain(`/v1/mirror/${UP}/modules/`);
    expect(text).not.toContain("token:local");
  }
  expect(other.requests).toEqual([]);
});

test("what a rule, a withdrawal or approval holds back says why, and shows no docs", async () => {
  const site = await startSite();
  const versions = ["1.0.0", "1.1.0", "1.2.0", "1.3.0"];
  for (const version of versions) await offerModule(site, version);
  const mirror = await open([...from(site), "--upstream-deny", "acme/net/*@1.2.0"]);
  const address = `${UP}/acme/net/aws`;
  const before = await open(from(site), { data: mirror.data });
  for (const version of versions.slice(0, 3)) await before.pull(version);
  await mirror.admin.withdraw({ address, version: "1.1.0", reason: "Opens port 22." });
  await mirror.admin.deprecate({ address, reason: "Use acme/vpc." });
  await mirror.admin.setApproval({ subject: UP, required: true });
  mirror.pass(HOUR);
  await mirror.pull("1.3.0");

  expect(await mirror.text(MODULE)).toMatch(/1\.0\.0 latest.*Use acme\/vpc.*Makes a network/);
  const reasons = { "1.1.0": "Opens port 22.", "1.2.0": "A mirror rule keeps it out.", "1.3.0": "Not approved yet." };
  for (const [version, reason] of Object.entries(reasons)) {
    const text = await mirror.text(`${MODULE}/${version}`);
    expect(text).toContain(reason);
    expect(text).not.toMatch(/Makes a network|Use this module/);
  }
  expect(await mirror.text(`${MODULE}/status`)).toMatch(/Listed 1 Not listed 3/);
});

test("what needed a token is, to others, as if it had never been pulled", async () => {
  const site = await startSite();
  await offerModule(site);
  requireToken(site, "secret");
  setVariables({ TF_TOKEN_up_example_test: "secret" });
  const mirror = await open(from(site));
  const paths = [MODULE, `${MODULE}/status`, `${MODULE}/releases.atom`, "/modules/acme/net/aws"];
  const compare = [MODULE, "/modules/acme/net/aws"].map((path) => `/api/v1${path}/compare?from=1.0.0&to=latest`);
  paths.push(...compare);
  const answers = () => Promise.all(paths.map((path) => mirror.html(path)));
  const [before, reader] = [await answers(), await mirror.token("read")];
  await mirror.pull("1.0.0", reader);
  expect(await mirror.text(MODULE, reader)).toMatch(/It is private.*Makes a network/);
  for (const path of compare) {
    const { status, headers } = await mirror.get(path, reader);
    expect([status, headers.get("cache-control")]).toEqual([200, expect.stringContaining("no-store")]);
  }
  expect(await answers()).toEqual(before);
});

test("a provider's docs are fetched once from the repository that its upstream named", async () => {
  const { site, codeHost, flags } = await providerWithSource();
  setVariables({ TF_TOKEN_up_example_test: "secret" });
  const mirror = await open([...flags, "--upstream-public", UP]);
  await mirror.zip("acme/cloud", "1.0.0");
  site.requests.length = 0;
  await mirror.shows(`${PROVIDER}/1.0.0/docs/resources/server`, "Runs a machine.");
  expect(await mirror.html(`${PROVIDER}/1.0.0/docs`)).toContain(`href="${PROVIDER}/1.0.0/docs/resources/server">the`);
  expect(await mirror.text(PROVIDER)).toContain("Only its checksums were checked.");
  expect(codeHost.requests.map(({ path, headers }) => [path, headers.authorization])).toEqual([[ARCHIVE, undefined]]);
  expect(site.requests).toEqual([]);
  const { docs } = mirror.app.partitions.public;
  expect(await docs.spending("another", 0)).toMatchObject([
    { readersBytes: (codeHost.files.get(ARCHIVE) as Buffer).length },
  ]);
  expect(await docs.storedAddresses()).toEqual([]);
  expect(existsSync(join(mirror.data, ".registry/blobs/sha256"))).toBe(false);
});

test("a release's URL names its repository too", async () => {
  const { site, codeHost, flags } = await providerWithSource();
  const { answers, sums } = site.provider("acme/cloud", "1.0.1");
  const path = "/acme/terraform-provider-cloud/releases/download/v1.0.0/SHA256SUMS";
  codeHost.files.set(path, site.files.get(sums));
  for (const answer of answers) answer.shasums_url = codeHost.url + path;
  const mirror = await open(flags);
  await mirror.zip("acme/cloud", "1.0.1");
  await mirror.shows(`${PROVIDER}/1.0.1/docs/resources/server`, "Runs a machine.");
  expect(site.count("/1.0.1")).toBe(0);
});

test("where the repository cannot or may not be read, the zip's README is shown with the reason", async () => {
  const { site, codeHost, flags } = await providerWithSource();
  const guarded = await open(from(site));
  await guarded.zip("acme/cloud", "1.0.0");
  await guarded.shows(PROVIDER, "From the zip");
  expect(await guarded.text(`${PROVIDER}/1.0.0/docs`)).toMatch(new RegExp(`--upstream-origin.*Look on ${UP}`));

  const closed = await open(flags, { data: guarded.data, privateNamespaces: ["acme"] });
  closed.pass(HOUR);
  expect(await closed.text(PROVIDER, await closed.token("read"))).toContain("From the zip");

  const spent = await open(flags);
  await spent.zip("acme/cloud", "1.0.0");
  await spent.app.partitions.public.docs.spend("another", 5000 * MIB, Date.now());
  expect(await spent.text(`${PROVIDER}/1.0.0/docs`)).toContain("No more docs may be fetched for now.");
  expect(codeHost.requests).toEqual([]);
  spent.pass(DAY + HOUR);
  await spent.shows(`${PROVIDER}/1.0.0/docs/resources/server`, "Runs a machine.");
});

test("while a code host is out of reach no page waits for it, and none names another's repository", async () => {
  const { site, codeHost, flags } = await providerWithSource();
  site.provider("acme/other", "1.0.0", { files: { "README.md": "From the other zip" } });
  site.files.set("/p/acme/other/1.0.0", { source: `${codeHost.url}/acme/other` });
  const data = folderWith({ [pathOf("own/net/aws")]: JSON.stringify({ versions: [{ version: "v1.0.0" }] }) });
  const mirror = await open(flags, { data });
  for (const name of ["cloud", "other"]) await mirror.zip(`acme/${name}`, "1.0.0");
  codeHost.files.set(ARCHIVE, (response) => response.destroy());
  await mirror.shows(PROVIDER, "From the zip");
  // This one stays silent.
  codeHost.files.set("/acme/other/archive/v1.0.0.tar.gz", () => undefined);
  for (const _view of [1, 2]) {
    const other = await mirror.text(`/mirror/${UP}/providers/acme/other/1.0.0/docs`);
    expect(other).toContain("could not be reached");
    expect(other).not.toContain("provider-cloud");
  }
  expect(await mirror.text(`/mirror/${UP}/providers/acme/other`)).toContain("From the other zip");
  expect(await mirror.text("/modules/own/net/aws")).toContain("The docs are on their way");
});

test("a host with no dot has pages that link to each other", async () => {
  const site = await startSite();
  site.provider("acme/cloud", "1.0.0");
  const mirror = await open(from(site, "intranet"));
  await (await mirror.get("/v1/mirror/intranet/acme/cloud/1.0.0/linux_amd64.zip")).arrayBuffer();
  const page = "/mirror/intranet/providers/acme/cloud";
  expect((await mirror.get("/providers/acme/cloud")).headers.get("location")).toBe(page);
  expect(await mirror.html(page)).toContain(`href="${page}/versions"`);
  expect((await mirror.json("/api/v1/search?q=cloud")).results).toMatchObject([{ url: page }]);
  const address = "intranet:443/acme/cloud";
  expect(await mirror.admin.packageStatus({ address })).toMatchObject({ address });
});

test("the API and the command compare a mirrored module, and pull a version under the mirror's rules", async () => {
  const site = await startSite();
  await offerModule(site);
  for (const version of ["2.0.0", "3.0.0", "1.5.0"])
    await offerModule(site, version, { ...MODULE_FILES, "net/main.tf": "" });
  const mirror = await open([...from(site), "--upstream-deny", "acme/net/*@3.0.0"]);
  await mirror.pull();
  const [own, hosted] = ["/api/v1/modules/acme/net/aws/compare?from=1.0.0", `/api/v1${MODULE}/compare?from=1.0.0`];
  const changes = [{ kind: "input-removed", name: "cidr_block" }];
  const comparison = { address: `${UP}/acme/net/aws`, to: "2.0.0", breaking: true, changes };
  for (const path of [own, hosted]) {
    expect(await mirror.json(`${path}&to=latest`)).toMatchObject(comparison);
    expect(await mirror.failure(`${path}&to=3.0.0`)).toMatch(/^404 .*operator denies/);
    expect(await mirror.failure(`${path}&to=9.0.0`)).toMatch(/^404 .*9\.0\.0 is not available/);
  }
  setVariables({ TOFU_REGISTRY_UPSTREAM: `${UP}=${site.url}` });
  const printed = vi.spyOn(output, "info");
  onTestFinished(() => printed.mockRestore());
  const asked = { from: "1.0.0", to: "2.0.0" };
  const pulled = await comparePackage(
    { data: folderWith({ "modules/.keep": "" }) },
    parsePackageName("acme/net/aws"),
    asked,
  );
  expect(pulled).toMatchObject(comparison);
  expect(printed).not.toHaveBeenCalled();

  await mirror.admin.setApproval({ subject: UP, required: true });
  mirror.pass(HOUR);
  for (const _try of [1, 2]) expect(await mirror.failure(`${hosted}&to=1.5.0`)).toMatch(/^404 .*approv/);
  expect(site.count("/3.0.0.tgz")).toBe(0);

  site.stop();
  const server = await listenOn(getRequestListener((request) => mirror.app.router.fetch(request)));
  for (const flags of [{ data: mirror.data }, { registry: server.url }]) {
    for (const name of [`${UP}/acme/net/aws`, "acme/net/aws"])
      expect(await comparePackage(flags, parsePackageName(name), asked)).toMatchObject(comparison);
  }
});

test("the API compares a mirrored provider without fetching a zip", async () => {
  const { site, codeHost, flags } = await providerWithSource();
  site.provider("acme/cloud", "2.0.0");
  site.files.set("/p/acme/cloud/2.0.0", site.files.get("/p/acme/cloud/1.0.0"));
  codeHost.files.set(ARCHIVE.replace("1.0.0", "2.0.0"), await tarball({ "top/docs/resources/disk.md": "" }));
  const mirror = await open(flags);
  const { changes } = await mirror.json(`/api/v1${PROVIDER}/compare?from=1.0.0&to=latest`);
  expect(changes).toMatchObject([{ kind: "resource-removed", name: "cloud_server" }, { kind: "resource-added" }]);
  expect(site.count(".zip")).toBe(0);
});

test("the clean-up keeps stored docs, verify mends them, and delete removes them", async () => {
  const site = await startSite();
  await offerModule(site);
  await offerModule(site, "1.1.0", { ...MODULE_FILES, "net/more.tf": 'output "id" { value = 1 }' });
  const mirror = await open(from(site));
  for (const version of ["1.0.0", "1.1.0"]) {
    await mirror.pull(version);
    await mirror.shows(`${MODULE}/${version}`, "Makes a network");
  }
  const folder = join(mirror.data, ".registry/upstreams", UP, "permanent/sha256");
  const stored = () =>
    readdirSync(folder, { recursive: true })
      .map(String)
      .filter((path) => path.length > 2);
  const files = stored();
  // Two manifests, which share their texts.
  expect(files).toHaveLength(3);
  await mirror.cleanUp();
  expect(stored()).toEqual(files);

  const texts = files.map((path) => join(folder, path)).find((path) => readFileSync(path)[0] === 0x1f) as string;
  writeFileSync(texts, "damaged");
  const found = await mirror.admin.verifyFiles({});
  expect(found).toMatchObject({ whole: false, versions: 2 });
  expect(await mirror.admin.verifyFiles({ repair: true })).toMatchObject({ whole: true });
  for (const version of ["1.0.0", "1.1.0"]) await mirror.shows(`${MODULE}/${version}`, "Makes a network");

  const remove = (version: string) =>
    mirror.admin.deleteVersion({ address: `${UP}/acme/net/aws`, version, reason: "x" });
  expect((await remove("1.0.0")).shared).toMatchObject([{ docs: true, shared_with: [`${UP}/acme/net/aws 1.1.0`] }]);
  expect(await mirror.text(MODULE)).toContain("Makes a network");
  await remove("1.1.0");
  expect(stored()).toEqual([]);
  expect(await mirror.app.partitions.public.docs.storedAddresses(UP)).toEqual([]);
});

test("a bundle of format 1 takes a provider's docs and a module's across an air gap, and a backup keeps them", async () => {
  const { site, codeHost } = await providerWithSource();
  await offerModule(site);
  const quiet = vi.spyOn(output, "info").mockImplementation(() => undefined);
  const warnings = vi.spyOn(output, "warn").mockImplementation(() => undefined);
  onTestFinished(() => [quiet, warnings].forEach((spy) => void spy.mockRestore()));
  site.provider("acme/bare", "1.0.0");
  const folder = folderWith({
    "main.tf": `terraform {
      required_providers {
        cloud = { source = "${UP}/acme/cloud" }
        bare = { source = "${UP}/acme/bare" }
      }
    }
    module "net" { source = "${UP}/acme/net/aws" }`,
  });
  const [file, data] = [join(folder, "bundle"), temporaryFolder()];
  const flags = { platform: ["linux_amd64"], output: file, engineFingerprint: "", docs: true };
  expect(await createBundle([folder], { ...flags, registry: [{ host: UP, url: site.url }] })).toBe(true);
  expect(warnings.mock.calls.join()).toContain(`lacks the docs of ${UP}/acme/bare 1.0.0`);
  expect(readFileSync(file, "latin1")).toContain('"format": 1');
  await importBundle(file, { data, engineFingerprint: "" });
  for (const server of [site, codeHost]) server.stop();

  const inside = await open([], { data });
  expect(await inside.text(`${PROVIDER}/1.0.0/docs/resources/server`)).toContain("Runs a machine.");
  expect(await inside.text(MODULE)).toMatch(/A stored copy from.*Makes a network/);
  expect(await inside.text(`/mirror/${UP}/providers/acme/bare`)).toContain("Its zip holds none.");

  const [backup, restored, { signal }] = [join(folder, "backup"), temporaryFolder(), new AbortController()];
  await writeBackup({ data, state: join(data, ".registry") }, backup, signal);
  await restoreBackup(backup, { data: restored }, signal);
  expect(await (await open([], { data: restored })).text(`${PROVIDER}/1.0.0/docs/resources/server`)).toContain(
    "Runs a machine.",
  );
});
