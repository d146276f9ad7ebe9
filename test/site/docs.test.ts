// @module-tag quick
import { rmSync } from "node:fs";
import { join } from "node:path";
import { sumBy } from "es-toolkit";
import { times } from "es-toolkit/compat";
import { expect, onTestFinished, test } from "vitest";
import { fetchAskedDocs } from "../../crawler/docs/fetch-next-docs.ts";
import { attemptDocs } from "../../registry/docs/attempt-docs.ts";
import { DOCS_LIMITS } from "../../registry/docs/model.ts";
import { packageDocs } from "../../registry/docs/package-docs.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { encodeText, streamOf } from "../../registry/domain/bytes.ts";
import { DAY, HOUR } from "../../registry/domain/time.ts";
import { keepBlob } from "../../registry/verify/staging.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { listenOn } from "../../testkit/servers.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { withWholeText } from "../../trial/read-page.ts";
import { createWorld } from "../support/world.ts";
import { createSite, pathOf, textOf } from "./harness.ts";

async function withRepository(files: Record<string, string>, options = {}) {
  const github = await startGitHub({ validate: false });
  onTestFinished(() => github.close());
  const repo = github.createRepo("acme/terraform-provider-dns");
  for (const [version, more] of Object.entries({
    "1.0.0": { "docs/resources/zone.md": "The old zone" },
    "1.1.0": files,
  })) {
    repo.commit(more);
    repo.tag(`v${version}`);
  }
  const env = { ...github.env, GH_TOKEN: "token" };
  const site = await createSite({ "acme/dns": importedProvider("acme/dns", "1.0.0", "1.1.0") }, { env, ...options });
  const fetched = () => github.requests.flatMap(({ path }) => /tags\/v(.*)\.tar/.exec(path)?.[1] ?? []);
  return { github, repo, site, fetched };
}

test("the newest version's docs are fetched first, and an older one's when someone asks", async () => {
  const { site, fetched } = await withRepository({ "docs/resources/zone.md": "The new zone" });
  await site.settle();
  expect(fetched()).toEqual(["1.1.0"]);
  expect(await site.text("/providers/acme/dns/latest/docs/resources/zone")).toContain("The new zone");
  expect((await site.search("dns_zone")).results[0].resources).toEqual([
    { name: "dns_zone", category: "resources", url: "/providers/acme/dns/latest/docs/resources/zone" },
  ]);

  const old = "/providers/acme/dns/v1.0.0/docs/resources/zone";
  expect(await site.text(old)).toMatch(/on their way.*Read the docs of 1\.1\.0/);
  await site.settle();
  expect(await site.text(old)).toContain("The old zone");
  expect((await site.get("/providers/acme/dns/1.0.0/docs/resources/none")).status).toBe(404);
  const guessed = await site.get("/providers/acme/dns/1.0.0/docs/resources/none?q=dns_none");
  expect(guessed.headers.get("location")).toBe("/providers/acme/dns/1.0.0/docs?q=dns_none");

  rmSync(join(site.data, ".registry/blobs"), { recursive: true });
  expect(await site.text(old)).toContain("on their way");
  await site.settle();
  expect(await site.text(old)).toContain("The old zone");
  expect(fetched()).toEqual(["1.1.0", "1.0.0", "1.0.0"]);
});

test("the older layout is read, and a file over the limit is left out by name", async () => {
  const { site } = await withRepository({
    "website/docs/index.html.markdown": '---\r\nlayout: "dns"\r\n---\r\nWelcome',
    "website/docs/r/record.html.markdown": '---\nsubcategory: "Records"\n---\n# dns\\_record',
    'website/docs/guides/"><b>.md': "---\npage_title: <script>\nsubcategory: <script>\n---\n",
    "website/docs/d/huge.html.md": "x".repeat(DOCS_LIMITS.markdownFileBytes + 1),
    "website/docs/cdktf/python/r/record.html.md": "Python",
    "website/docs/r/zone.html.md": Buffer.from("# Zoné", "latin1"),
  });
  await site.settle();
  const text = await site.text("/providers/acme/dns/1.1.0/docs");
  expect(text).toMatch(/Resources 1 Records 1 dns_ record .*huge\.html\.md was left out: it is over 6 MiB.* Welcome/);
  expect(text).toContain("zone.html.md was left out: it is not valid UTF-8");
  expect(text).not.toContain("layout");
  expect(await (await site.get("/providers/acme/dns/1.1.0/docs")).text()).not.toMatch(/<script>|<b>/);
});

test("a generated page of megabytes is shown whole, and formatted", async () => {
  const block = (n: number) =>
    `### Nested schema ${n}\n\n${`- \`field\` (String) ${"Some words. ".repeat(8)}\n`.repeat(8)}\n`;
  const source = Array.from({ length: 4000 }, (_, n) => block(n)).join("");
  const { site } = await withRepository({ "docs/resources/zone.md": source });
  await site.settle();
  const path = "/providers/acme/dns/1.1.0/docs/resources/zone";
  const html = await withWholeText(async (page) => (await site.get(`${path}?page=${page}`)).text());
  expect(source.length).toBeGreaterThan(3_700_000);
  expect(html.match(/<h4 id="doc-nested-schema-\d+">/g)).toHaveLength(4000);
  expect(html).toContain('<li id="doc-field-31999">');
});

test("a file beside the index is a guide if it has a page title", async () => {
  const { site } = await withRepository({
    "docs/upgrade.md": "---\npage_title: Upgrading\n---\nRename the zone",
    "docs/releasing.md": "# Notes for maintainers",
  });
  await site.settle();
  const text = await site.text("/providers/acme/dns/1.1.0/docs/guides/upgrade");
  expect(text).toMatch(/Guides 1 Upgrading .*Rename the zone/);
  expect(text).not.toContain("maintainers");
});

test("the contents mark only the open page", async () => {
  const { site } = await withRepository({ "docs/resources/record.md": "A record" });
  await site.settle();
  for (const slug of ["zone", "record", "zone"]) {
    const path = `/providers/acme/dns/1.1.0/docs/resources/${slug}`;
    const html = await (await site.get(path)).text();
    expect([...html.matchAll(/<li><a href="([^"]*)" aria-current/g)].map(([, href]) => href)).toEqual([path]);
  }
});

test("submodules and examples show at any depth, and with megabytes of code", async () => {
  const { github, site } = await withRepository({ "README.md": "Hello" });
  const repo = github.createRepo("acme/terraform-aws-vpc");
  const folders = ["modules/a/b/c/d/e/f", "examples/a/modules/b/c", ...[..."123456789"].map((n) => `modules/${n}`)];
  const code = `variable "cidr_range" {}\n# ${"x".repeat(450_000)}`;
  repo.commit(Object.fromEntries(folders.map((folder) => [`${folder}/main.tf`, code])));
  repo.tag("v1.0.0");
  site.write(pathOf("acme/vpc/aws"), importedModule("v1.0.0"));
  await site.settle();
  for (const folder of folders) {
    expect(await site.text(`/modules/acme/vpc/aws/1.0.0/${folder}?tab=inputs`), folder).toContain(
      "cidr_range required",
    );
  }
});

test("a repository that is not public gives no docs, and is asked again only after a pause", async () => {
  const { site, repo, fetched } = await withRepository({ "README.md": "Plans" });
  repo.setPrivate(true);
  await site.settle();
  expect(await site.text("/providers/acme/dns")).toMatch(
    /Use this provider.*1\.0\.0.*could not be fetched.*answered 404/,
  );
  await site.settle();
  expect(fetched()).toHaveLength(1);

  repo.setPrivate(false);
  site.clock.ahead = HOUR;
  await site.settle();
  expect(await site.text("/providers/acme/dns")).toContain("Plans");
});

test("the crawl stops when its share of the day's budget is spent, and readers still have theirs", async () => {
  const { site, repo, fetched } = await withRepository({ "README.md": "Hello" }, { docsBudget: 0.0001 });
  await site.settle();
  repo.tag("v1.2.0");
  site.write(pathOf("acme/dns"), importedProvider("acme/dns", "1.0.0", "1.1.0", "1.2.0"));
  await site.get("/providers/acme/dns/1.0.0");
  await site.settle();
  expect(fetched()).toEqual(["1.1.0", "1.0.0"]);
  site.clock.ahead = DAY;
  await site.settle();
  expect(fetched()).toEqual(["1.1.0", "1.0.0", "1.2.0"]);
});

/** A provider with many versions, and a way to open one as a visitor from some address. */
async function withHistory(options: object) {
  const { site, repo, fetched } = await withRepository({ "README.md": "Hello" }, options);
  const versions = times(14, (n) => `0.${n}.1`);
  for (const version of versions) repo.tag(`v${version}`);
  site.write(pathOf("acme/dns"), importedProvider("acme/dns", ...versions, "1.1.0"));
  await site.settle();
  async function open(minor: number, address: string, agent = "Firefox") {
    const headers = { "cf-connecting-ip": address, "user-agent": agent };
    return textOf(await (await site.get(`/providers/acme/dns/0.${minor}.1`, { headers })).text());
  }
  return { site, repo, fetched, open, versions };
}

test("a visitor's limit leaves the others theirs, and readers never spend the latest versions' share", async () => {
  // The readers' share is a little over two archives.
  const { site, repo, fetched, open, versions } = await withHistory({ docsBudget: 0.0012 });
  await open(0, "192.0.2.1");
  await site.settle();
  expect(await open(1, "192.0.2.1")).toMatch(/as one visitor may\. Open this page again after \d{4}-.*:00 UTC/);
  let minor = 1;
  while ((await open(minor, `198.51.100.${minor}`)).includes("on their way")) await site.settle().then(() => minor++);
  expect(minor).toBeGreaterThan(1);
  expect(await open(minor, "192.0.2.9")).toContain("all that it may for readers in a day");
  expect(await open(0, "192.0.2.1")).toContain("Hello");

  repo.tag("v1.2.0");
  site.write(pathOf("acme/dns"), importedProvider("acme/dns", ...versions, "1.2.0"));
  await site.settle();
  expect(fetched().at(-1)).toBe("1.2.0");
  site.clock.ahead = DAY;
  expect(await open(minor, "192.0.2.1")).toContain("on their way");
});

test("web crawlers count as one visitor, who fills only a part of the queue and is served last", async () => {
  const { site, fetched, open } = await withHistory({ crawls: false });
  const walk = (minor: number) => open(minor, `192.0.2.${minor}`, "Mozilla/5.0 (compatible; Googlebot/2.1)");
  await walk(0);
  await site.settle();
  for (let minor = 1; minor <= 10; minor++) expect(await walk(minor)).toContain("on their way");
  expect(await walk(11)).toMatch(/Too many other versions are waiting.* again after/);
  expect(await open(12, "192.0.2.1")).toContain("on their way");
  await fetchAskedDocs(site.sources, site.app.sources, new AbortController().signal, 1);
  expect(fetched().slice(0, 3)).toEqual(["0.0.1", "0.12.1", "0.1.1"]);
  expect(fetched()).not.toContain("1.1.0");
});

test("a registry that is offline or does not fetch says so, and stays healthy", async () => {
  const packages = { "acme/dns": importedProvider("acme/dns", "1.0.0", "1.1.0") };
  const off = await createSite(packages);
  expect(await off.text("/providers/acme/dns")).toContain("Fetching is turned off");

  const site = await createSite(packages, { env: { GITHUB_SERVER_URL: "http://127.0.0.1:1" }, crawls: false });
  await site.get("/providers/acme/dns");
  await site.settle();
  expect(await site.text("/providers/acme/dns")).toMatch(/could not be fetched.*cannot be reached.* again after/);
  expect(await site.text("/providers/acme/dns/1.0.0")).toMatch(/may be out of reach.*cannot be reached/);
  expect(await site.sources.ports.crawlStore.failingDocs(5)).toEqual([]);

  // A network that drops packets keeps the next attempt under way for long.
  const key = { address: "acme/dns", version: "1.1.0" };
  async function read() {
    expect(await site.text("/providers/acme/dns")).toContain("may be out of reach");
    return "";
  }
  const earlier = await site.sources.docs.get(key);
  expect(await attemptDocs(site.sources, { key, earlier, milliseconds: 60_000, read })).toMatchObject({ manifest: "" });
});

test.each(["stays silent", "hangs up"])(
  "a host that %s is out of reach, and no page names another's repository",
  async (fault) => {
    const { url } = await listenOn((_, response) => fault === "hangs up" && response.destroy());
    const packages = { "acme/a/aws": importedModule("v1.0.0"), "acme/b/aws": importedModule("v1.0.0") };
    const env = { GITHUB_SERVER_URL: url, TOFU_REGISTRY_GITHUB_TIMEOUT: "50ms" };
    const site = await createSite(packages, { env, crawls: false });
    await site.get("/modules/acme/a/aws");
    await site.settle();
    const other = await site.text("/modules/acme/b/aws");
    expect(other).toMatch(/may be out of reach.*does not answer/);
    expect(other).not.toContain("terraform-aws-a");
  },
);

test("docs of an earlier format are shown until they have been read again, also when their source is gone", async () => {
  const { github, site } = await withRepository({ "README.md": "Hello" });
  const repo = github.createRepo("acme/terraform-aws-vpc");
  repo.commit({
    "main.tf": 'variable "cidr_range" {}',
    "examples/a/main.tf": "# a",
    "examples/a/prod.tfvars": "size = 1",
    "examples/a/templates/boot.sh": "true",
    "examples/a/terraform.tfstate.json": "{}",
    "examples/a/.env.json": "{}",
    "examples/a/large.json": "x".repeat(DOCS_LIMITS.exampleFileBytes + 1),
  });
  repo.tag("v1.0.0");
  site.write(pathOf("acme/vpc/aws"), importedModule("v1.0.0"));
  await site.settle();
  const [key, all] = [
    { address: "acme/vpc/aws", version: "1.0.0" },
    packageDocs(site.sources, parseAddress("acme/vpc/aws")),
  ];
  const { manifest } = await all.find("1.0.0");
  expect([manifest?.folders[1]?.code?.map(({ path }) => path), manifest?.notes]).toEqual([
    ["examples/a/main.tf", "examples/a/prod.tfvars", "examples/a/templates/boot.sh"],
    [],
  ]);

  const earlier = await keepBlob(all.blobs, streamOf(encodeText(JSON.stringify({ ...manifest, format: undefined }))));
  await site.sources.docs.put({ ...key, manifest: earlier, attemptedAt: 1, bytes: 0 });
  repo.setPrivate(true);
  expect(await site.text("/modules/acme/vpc/aws")).toContain("cidr_range");
  await site.settle();
  expect(await all.wait("1.0.0", HOUR)).toMatchObject({ state: "stored", renewal: { state: "failed" } });
  expect(await site.sources.ports.crawlStore.failingDocs(5)).toEqual([]);

  repo.setPrivate(false);
  site.clock.ahead = HOUR;
  await all.find("1.0.0");
  const [found] = await Promise.all([all.wait("1.0.0", HOUR), site.settle()]);
  expect(found).toEqual({ state: "stored", manifest });
});

test("the folder that is not shown takes nothing of the limits, and is not stored", async () => {
  const { site } = await withRepository({
    "docs/guides/contributing.md": "x".repeat(DOCS_LIMITS.markdownFileBytes + 1),
    "website/docs/r/a.md": "A",
    "website/docs/r/b.md": "B",
    "website/docs/r/c.md": "C",
  });
  await site.settle();
  const { blobs, find } = packageDocs(site.sources, parseAddress("acme/dns"));
  const { pages = [], notes, bundle = "" } = (await find("1.1.0")).manifest ?? {};
  expect([pages.length, notes, await blobs.sizeOf(bundle)]).toEqual([3, [], sumBy(pages, ({ length }) => length)]);
});

test("a module's dependencies are links only where there is a page", async () => {
  const { github, site } = await withRepository({ "README.md": "Hello" });
  const repo = github.createRepo("acme/terraform-aws-vpc");
  repo.commit({
    "main.tf": `terraform {\n required_providers { dns = { source = "Acme/dns" } }\n}
      resource "aws_vpc" "main" {}
      module "near" { source = "./modules/subnet" }
      module "lost" { source = "./vendor/x" }
      module "far" { source = "acme/absent/aws" }`,
    "modules/subnet/main.tf.json": '{ "variable": { "cidr_range": {} } }',
  });
  repo.tag("v1.0.0");
  site.write(pathOf("acme/vpc/aws"), importedModule("v1.0.0"));
  await site.settle();
  const html = await (await site.get("/modules/acme/vpc/aws?tab=dependencies")).text();
  const links = [...html.matchAll(/data-label="Source"><a href="(.*?)"/g)].map(([, href]) => href);
  expect(links).toEqual(["/providers/acme/dns", "/modules/acme/vpc/aws/1.0.0/modules/subnet"]);
  expect(html).toContain("<code>hashicorp/aws</code>");
  expect(await site.text(links[1])).toContain("cidr_range required");
});

test("crawl --docs fetches the latest once, and a plain server any other at its first view", async () => {
  const world = await createWorld({ validate: false });
  const repo = world.github.createRepo("acme/terraform-aws-vpc");
  repo.commit({ "main.tf": 'variable "old_range" {}' });
  repo.tag("v0.1.0");
  repo.commit({ "main.tf": 'variable "cidr_range" {}' });
  repo.tag("v1.0.0");
  world.watch("acme/vpc/aws");
  world.write(world.pathOf("acme/gone/aws"), importedModule("1.0.0"));
  expect((await world.run(["crawl", "--docs", "--no-keep-archives"])).output).toContain(
    "Fetched the docs of 1 versions; 1 could not be read",
  );
  const requests = world.github.requests.length;
  const server = await world.serve(["--docs-wait", "1m"]);
  expect(await (await server.get("/modules/acme/vpc/aws")).text()).toContain("cidr_range");
  expect(world.github.requests).toHaveLength(requests);
  expect(await (await server.get("/modules/acme/vpc/aws/0.1.0")).text()).toContain("old_range");
  expect(world.github.requests.length).toBeGreaterThan(requests);
});
