// @module-tag quick
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { DOCS_LIMITS } from "../../registry/docs/model.ts";
import { DAY, HOUR } from "../../registry/domain/time.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { withWholeText } from "../../trial/read-page.ts";
import { createWorld } from "../support/world.ts";
import { createSite, pathOf } from "./harness.ts";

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
    { name: "dns_zone", url: "/providers/acme/dns/latest/docs/resources/zone" },
  ]);

  const old = "/providers/acme/dns/v1.0.0/docs/resources/zone";
  expect(await site.text(old)).toMatch(/on their way.*Read the docs of 1\.1\.0/);
  await site.settle();
  expect(await site.text(old)).toContain("The old zone");
  expect((await site.get("/providers/acme/dns/1.0.0/docs/resources/none")).status).toBe(404);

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
    expect(await site.text(`/modules/acme/vpc/aws/1.0.0/${folder}`), folder).toContain("cidr_range required");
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

test("fetching stops when the day's budget is spent", async () => {
  const { site, fetched } = await withRepository({ "README.md": "Hello" }, { docsBudget: 0.0001 });
  await site.settle();
  await site.get("/providers/acme/dns/1.0.0");
  await site.settle();
  expect(fetched()).toEqual(["1.1.0"]);
  site.clock.ahead = DAY;
  await site.settle();
  expect(fetched()).toEqual(["1.1.0", "1.0.0"]);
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
  const html = await (await site.get("/modules/acme/vpc/aws")).text();
  const links = [...html.matchAll(/data-label="Source"><a href="(.*?)"/g)].map(([, href]) => href);
  expect(links).toEqual(["/providers/acme/dns", "/modules/acme/vpc/aws/1.0.0/modules/subnet"]);
  expect(html).toContain("<code>hashicorp/aws</code>");
  expect(await site.text(links[1])).toContain("cidr_range required");
});

test("crawl --docs fetches them once, and one missing repository stops no other", async () => {
  const world = await createWorld({ validate: false });
  const repo = world.github.createRepo("acme/terraform-aws-vpc");
  repo.commit({ "main.tf": 'variable "cidr_range" {}' });
  repo.tag("v1.0.0");
  world.watch("acme/vpc/aws");
  world.write(world.pathOf("acme/gone/aws"), importedModule("1.0.0"));
  expect((await world.run(["crawl", "--docs"])).output).toContain(
    "Fetched the docs of 1 versions; 1 could not be read",
  );
  const requests = world.github.requests.length;
  const server = await world.serve();
  expect(await (await server.get("/modules/acme/vpc/aws")).text()).toContain("cidr_range");
  expect(world.github.requests).toHaveLength(requests);
});
