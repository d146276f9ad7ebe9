import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { wordsOf } from "../../registry/domain/package-summary.ts";
import { readQuery } from "../../registry/search/read-query.ts";
import { searchAnswerSchema } from "../../registry/search/search-api.ts";
import { searchViews } from "../../registry/search/search-views.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { createSite, pathOf } from "./harness.ts";

const SEEDED = { seed: 7, numRuns: 300 };
const history = (count: number) => Array.from({ length: count }, (_, minor) => `1.${minor}.0`);
const provider = (address: string, versions = 1) => ({ [address]: importedProvider(address, ...history(versions)) });
const PACKAGES = {
  ...provider("acme/cloud", 20),
  ...provider("acme/cloudy", 30),
  ...provider("forker/cloud", 20),
  ...provider("acme-labs/dns"),
  "aaa/cloud": { versions: [] },
  "acme/network/cloud": importedModule("1.0.0"),
  "acme/network/other": importedModule("1.0.0"),
  "acme/network-peering/cloud": importedModule("1.0.0", "1.1.0"),
};

test("general signals rank: a whole name, then history, keys and stars", async () => {
  const site = await createSite(PACKAGES);
  await site.settle();
  expect((await site.found("cloud")).slice(0, 3)).toEqual(["acme/cloud", "forker/cloud", "acme/cloudy"]);
  for (const query of ["network cloud", "CLOUD  Nétwork", "netw clo"]) {
    expect(await site.found(query)).toEqual(["acme/network/cloud", "acme/network-peering/cloud"]);
  }
  await site.sources.ports.crawlStore.put([{ address: "forker/cloud", stars: 900, description: "Zeppelins für alle" }]);
  site.write("keys/f/forker/provider.asc", createSigner().publicKey());
  await site.settle();
  expect((await site.found("cloud"))[0]).toBe("forker/cloud");
  expect(await site.found("zeppelin fur")).toEqual(["forker/cloud"]);
  expect(await site.found({ signed: "true" })).toEqual(["forker/cloud"]);
});

test("what people paste finds its package first, and filters narrow", async () => {
  const site = await createSite({ ...PACKAGES, "aliases.json": { providers: { "old/dns": "acme-labs/dns" } } });
  await site.settle();
  for (const [pasted, address] of [
    ['source = "registry.opentofu.org/Forker/cloud"', "forker/cloud"],
    ["https://registry.terraform.io/providers/forker/cloud/latest/docs", "forker/cloud"],
    ["https://github.com/forker/terraform-provider-cloud", "forker/cloud"],
    ["https://gitlab.example.test/forker/team/terraform-provider-cloud/-/tree/main", "forker/cloud"],
    ["https://gitea.example.test/acme/terraform-other-network/src/branch/main", "acme/network/other"],
    ["github.com/acme/terraform-other-network", "acme/network/other"],
    ["old/dns", "acme-labs/dns"],
    ["https://github.com/forker/terraform-provider-cloud/", "forker/cloud"],
    ["https://github.com/forker/terraform-provider-cloud/releases/tag/v1.0.0", "forker/cloud"],
    ["git@github.com:forker/terraform-provider-cloud.git", "forker/cloud"],
    ['source = "git::https://github.com/acme/terraform-other-network.git//modules/a?ref=v1"', "acme/network/other"],
    ["acme/network/other//modules/subnet", "acme/network/other"],
    ["http://127.0.0.1:8080/providers/forker/cloud/1.0.0-rc1/docs#top", "forker/cloud"],
    ["terraform-other-network", "acme/network/other"],
    ["Terraform dns provider", "acme-labs/dns"],
    ['resource "dns" "main" {', "acme-labs/dns"],
  ]) {
    expect((await site.found(pasted))[0], pasted).toBe(address);
  }
  expect(await site.found({ namespace: "ACME", kind: "provider" })).toEqual(["acme/cloud", "acme/cloudy"]);
  expect(await site.found({ q: "network", system: "other" })).toEqual(["acme/network/other"]);
  expect(await site.found({ q: "acme/cloud", kind: "module", system: "none" })).toEqual([]);
  expect(await site.search({ kind: "x" })).toMatchObject({ errors: [expect.stringContaining("kind=provider")] });
  expect((await site.get("/providers/old/dns/versions")).headers.get("location")).toBe(
    "/providers/acme-labs/dns/versions",
  );

  const within = async (text: string, ...names: string[]) =>
    (await searchViews([{ partition: site.sources, within: names }], { text, limit: 20, offset: 0 })).hits
      .map(({ address }) => address)
      .sort();
  expect(await within("", "forker", "acme/network", "acme/cloud")).toEqual(["acme/cloud", "forker/cloud"]);
  expect(await within("acme/cloud")).toEqual([]);
});

test("a namespace's whole name finds its packages before those that only share its words", async () => {
  const site = await createSite({ ...provider("acme-labs/dns"), ...provider("other/acme-labs-tools") });
  await site.settle();
  expect(await site.found("acme-labs")).toEqual(["acme-labs/dns", "other/acme-labs-tools"]);
});

test("a query may be in other words than the address", async () => {
  const site = await createSite({
    ...provider("acme/kubernetes", 20),
    ...provider("acme/aws", 20),
    ...provider("acme/skyflare"),
    ...provider("mango/mangoatlas"),
    ...provider("acme/oracle"),
    "acme/key-vault/aws": importedModule("1.0.0"),
    "acme/key-vault/google": importedModule("1.0.0"),
    "acme/sns/aws": importedModule(...history(60)),
    "other/sns-topic-logger/aws": importedModule("1.0.0"),
    "other/oracle/aws": importedModule("1.0.0"),
    "other/aws_sns_topic/aws": importedModule("1.0.0"),
  });
  await site.settle();
  for (const [q, address, corrected] of [
    ["k8s", "acme/kubernetes"],
    ["sky flare", "acme/skyflare"],
    ["atlas", "mango/mangoatlas"],
    ["gcp keyvault", "acme/key-vault/google"],
    ["gkv", "acme/key-vault/google"],
    ["key vaults on amazon web services", "acme/key-vault/aws"],
    ["simple notification service", "acme/sns/aws"],
    ["how to create an sns topic with a module", "acme/sns/aws"],
    ["cloud key vault", "acme/key-vault/google"],
    ["terraform registry skyflare", "acme/skyflare"],
    ["oracle", "acme/oracle"],
    ["oracle module", "other/oracle/aws"],
    ["aws_sns_topic", "acme/aws"],
    ["data.aws_ami.ubuntu.id", "acme/aws"],
    ["acme/kube", "acme/kubernetes"],
    ["Kübrenetes", "acme/kubernetes", "kubernetes"],
    ["skyphlare_zone", "acme/skyflare", "skyflare_zone"],
    ["snsaws", "acme/sns/aws", "sns aws"],
  ]) {
    const answer = await site.search(q);
    expect([answer.results[0]?.address, answer.corrected, answer.partial], q).toEqual([address, corrected, undefined]);
  }

  expect(await (await site.get("/search?q=skyfare&kind=provider")).text()).toMatch(
    /results for <strong>skyflare<.*href="\/search\?q=skyfare&amp;kind=provider&amp;exact=true">skyfare</,
  );
  expect(await site.search({ q: "skyfare", exact: "true" })).toEqual({ results: [], total: 0, complete: true });
  expect(await site.search("skyflare zzzzzz")).toMatchObject({
    partial: true,
    total: 1,
    results: [{ missing: ["zzzzzz"] }],
  });
  expect(await site.text("/search?q=skyflare+kubernetes")).toMatch(
    /No package matches every word.*Does not match: skyflare/,
  );
});

test("an original comes before its forks, and a well-known name before a published typo of it", async () => {
  const forks = Array.from({ length: 9 }, (_, at) => [`fork${at}/lambda/aws`, importedModule(...history(8 + at))]);
  const site = await createSite({
    ...Object.fromEntries(forks),
    "origin/lambda/aws": importedModule(...history(20)),
    "origin/queue/aws": importedModule(...history(4)),
    "another/queue/aws": importedModule(...history(5)),
    "origin/lambda-layer/aws": importedModule(...history(90)),
    "careless/lamda-test/aws": importedModule("1.0.0"),
  });
  await site.settle();
  expect((await site.found("lambda"))[0]).toBe("origin/lambda/aws");
  expect(await site.found("queue")).toEqual(["origin/queue/aws", "another/queue/aws"]);
  expect((await site.search("lamda")).corrected).toBe("lambda");
  expect(await site.found({ q: "lamda", exact: "true" })).toEqual(["careless/lamda-test/aws"]);
});

test("a package's exact name is corrected only if it has letters swapped or dropped", async () => {
  const common = Array.from({ length: 9 }, (_, at) => provider(`owner${at}/packer`, 20 + at));
  const small = ["packager", "pakcer", "packr"].map((name) => ({ [`small/${name}/aws`]: importedModule("1.0.0") }));
  const site = await createSite(Object.assign({}, ...small, ...common));
  await site.settle();
  expect(await site.found("packager")).toEqual(["small/packager/aws"]);
  expect(await site.text("/search?q=packager")).toContain("Did you mean packer");
  for (const q of ["pakcer", "packr"]) {
    expect((await site.search(q)).corrected).toBe("packer");
    expect(await site.found({ q, exact: "true" })).toEqual([`small/${q}/aws`]);
  }
});

test("of providers with the same versions, the product's own comes first, and a deprecated one last", async () => {
  const site = await createSite({
    ...provider("agency/harbor", 12),
    ...provider("agency/other"),
    ...provider("goharbor/harbor", 12),
    ...provider("big/tool", 9),
    ...provider("forker/tool", 8),
    "big/queue": { ...importedProvider("big/queue", ...history(14)), warnings: ["Deprecated."] },
    ...provider("heir/queue"),
    "big/cache": { ...importedProvider("big/cache", ...history(2)), deprecations: [{ reason: "Moved" }] },
    ...provider("heir/cache"),
  });
  await site.settle();
  for (const address of ["goharbor/harbor", "heir/queue", "heir/cache"])
    expect((await site.found(address.split("/")[1]))[0]).toBe(address);
});

test("a provider that also has an address under its owner is listed once", async () => {
  const aliases = { "aliases.json": { owners: { brand: "holder" } } };
  const site = await createSite({ ...provider("brand/dns"), ...provider("holder/dns"), ...aliases });
  await site.settle();
  expect(await site.search("dns")).toMatchObject({ total: 1, results: [{ address: "brand/dns" }] });
  for (const query of ["holder/dns", "holder", { namespace: "holder" }])
    expect(await site.found(query)).toEqual(["holder/dns"]);
  rmSync(join(site.data, pathOf("brand/dns")));
  await site.settle();
  expect(await site.found("dns")).toEqual(["holder/dns"]);
});

test("a package that has left, as one that becomes private does, adds to no other's renown", async () => {
  const others = Array.from({ length: 110 }, (_, at) => [`many/other${at}/aws`, importedModule("1.0.0")]);
  const site = await createSite({
    ...Object.fromEntries(others),
    "origin/net/google": importedModule(...history(9)),
    "fork/net/google": importedModule(...history(8)),
  });
  const copied = async () => (await (await site.sources.search()).census())?.copied;
  await site.settle();
  expect(await copied()).toEqual([["origin/net/google", 1]]);
  rmSync(join(site.data, pathOf("fork/net/google")));
  await site.settle();
  expect(await copied()).toEqual([]);
});

test("a result says whether it has its author's key, and whether it is deprecated", async () => {
  const warned = { ...importedProvider("old/dns", "1.0.0"), warnings: ["This provider is deprecated."] };
  const site = await createSite({ ...provider("acme/dns"), "old/dns": warned });
  site.write("keys/a/acme/provider.asc", createSigner().publicKey());
  await site.settle();
  expect((await site.search("dns")).results).toMatchObject([
    { address: "acme/dns", signed: true },
    { address: "old/dns", signed: false, deprecated: "This provider is deprecated." },
  ]);
  expect(await site.text("/search?q=dns")).toMatch(/dns provider Has an author's key .*No author's key Deprecated/);
});

test("resources, data sources and submodules lead to their pages", async () => {
  const github = await startGitHub({ validate: false });
  onTestFinished(() => github.close());
  for (const [name, files] of Object.entries({
    "provider-dns": { "docs/resources/zone.md": "Makes one", "docs/data-sources/zone.md": "Reads one" },
    "aws-net": { "main.tf": "", "modules/flow-logs/main.tf": 'variable "retention" {}' },
  })) {
    const repo = github.createRepo(`acme/terraform-${name}`);
    repo.commit(files);
    repo.tag("v1.0.0");
  }
  // The provider's newest version has no tag, and so no docs.
  const packages = { ...provider("acme/dns", 2), "acme/net/aws": importedModule("v1.0.0") };
  const site = await createSite(packages, { env: { ...github.env, GH_TOKEN: "token" } });
  await site.get("/providers/acme/dns/1.0.0/docs");
  await site.settle();
  for (const [q, text] of [
    ["dns_zone", "Makes one"],
    ["dns_zoen", "Makes one"],
    ['data "dns_zone" "main" {', "Reads one"],
    ["dns zone data source", "Reads one"],
    ["flow logs", "retention"],
    ["acme/net/aws//modules/flow-logs", "retention"],
  ]) {
    const [{ resources, submodules }] = (await site.search(q)).results;
    expect(await site.text((resources ?? submodules)[0].url), q).toContain(text);
  }
  expect(await site.text("/search?q=dns_zone")).toContain("dns_zone resource dns_zone data source");
  expect(await site.text("/search?q=flowlogs")).toContain("flow-logs submodule");
});

test("any text is a valid query and a valid filter", async () => {
  const site = await createSite(PACKAGES);
  await site.settle();
  const syntax = fc.constantFrom(
    ..."\" * ( ) : ^ - + { } ' % _ \\ § AND OR NOT NEAR( name: cloud ¶ for module data. cluod / __proto__ constructor".split(
      " ",
    ),
    " ",
    "\0",
  );
  const text = fc.oneof(fc.string({ unit: "binary" }), fc.string({ unit: syntax }), fc.constant("a ".repeat(5000)));
  await fc.assert(
    fc.asyncProperty(text, fc.oneof(fc.constant(""), text), async (q, namespace) => {
      const { results, total } = searchAnswerSchema.parse(await site.search({ q, namespace, limit: q, offset: "-1" }));
      expect(total).toBeGreaterThanOrEqual(results.length);
      const { terms } = readQuery(q);
      expect(terms.length).toBeLessThanOrEqual(8);
      for (const word of terms.flatMap(({ spellings }) => spellings.flatMap(({ words }) => words)))
        expect(word).toMatch(/^[\p{L}\p{N}]+$/u);
    }),
    SEEDED,
  );
  expect(await site.found("§all")).toEqual([]);
});

test("words are the same when they are read again", () => {
  fc.assert(
    fc.property(
      fc.string({ unit: "grapheme" }),
      (text) => void expect(wordsOf(wordsOf(text).join(" "))).toEqual(wordsOf(text)),
    ),
    SEEDED,
  );
});

test("pages of results hold each match once, over a tree of several slices", async () => {
  const addresses = Array.from(
    { length: 450 },
    (_, at) => `${at < 230 ? "big" : `owner${at}`}/${at % 9 ? `thing${at}` : `thing-${at}`}/aws`,
  );
  const site = await createSite(
    Object.fromEntries(addresses.map((address, at) => [address, importedModule(...history(1 + (at % 7)))])),
  );
  await site.settle();
  const seen: string[] = [];
  for (let offset = 0; offset < 480; offset += 30)
    seen.push(...(await site.found({ q: "thing", limit: "30", offset: `${offset}` })));
  expect(seen.toSorted()).toEqual(addresses.toSorted());
  expect(await site.text("/search?q=thing&page=23")).toMatch(/450 packages.*Page 23 of 23/);
  expect(await site.text("/search?q=thing&page=99999999")).toMatch(
    /450 packages That page is past the end There are 23 pages/,
  );
  expect(await (await site.get("/search?q=thing&page=24")).text()).toContain('href="?q=thing&amp;page=23"');
  expect(await site.text("/namespaces/big?page=99")).toMatch(/230 modules.*past the end There are 6 pages/);

  rmSync(join(site.data, "modules/b"), { recursive: true });
  await site.settle();
  expect((await site.search("thing")).total).toBe(220);
});

test("search answers before its index is built, follows the tree, and rebuilds a damaged index", async () => {
  const site = await createSite(PACKAGES);
  expect(await site.search("forker")).toMatchObject({ complete: false, results: [{ address: "forker/cloud" }] });
  expect(await site.text("/search?q=dns")).toContain("still being built");
  await site.settle();

  site.write(pathOf("acme/network/other"), importedModule("1.0.0", "2.0.0", "3.0.0", "4.0.0-rc1"));
  site.write("versions_blacklist.json", {
    modules: [{ namespace: "acme", name: "network", target_system: "other", version: "3.0.0", reason: "Bad" }],
  });
  await site.settle();
  expect(await site.search("other")).toMatchObject({ complete: true, results: [{ version: "2.0.0", versions: 3 }] });

  for (const suffix of ["", "-wal", "-shm"]) rmSync(join(site.data, `.registry/search.db${suffix}`));
  writeFileSync(join(site.data, ".registry/search.db"), "not a database ".repeat(500));
  await site.settle();
  expect(await site.found("dns")).toEqual(["acme-labs/dns"]);
});
