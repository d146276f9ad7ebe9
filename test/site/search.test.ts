import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { wordsOf } from "../../registry/domain/package-summary.ts";
import { termsOf } from "../../registry/search/ranking.ts";
import { searchAnswerSchema } from "../../registry/search/search-api.ts";
import { searchViews } from "../../registry/search/search-packages.ts";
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
  expect(await site.found({ namespace: "ACME", kind: "provider" })).toEqual(["acme/cloudy", "acme/cloud"]);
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

test("any text is a valid query and a valid filter", async () => {
  const site = await createSite(PACKAGES);
  await site.settle();
  const syntax = fc.constantFrom(
    ..."\" * ( ) : ^ - + { } ' % _ \\ § AND OR NOT NEAR( name: cloud / __proto__ constructor".split(" "),
    " ",
    "\0",
  );
  const text = fc.oneof(fc.string({ unit: "binary" }), fc.string({ unit: syntax }), fc.constant("a ".repeat(5000)));
  await fc.assert(
    fc.asyncProperty(text, fc.oneof(fc.constant(""), text), async (q, namespace) => {
      const { results, total } = searchAnswerSchema.parse(await site.search({ q, namespace, limit: q, offset: "-1" }));
      expect(total).toBeGreaterThanOrEqual(results.length);
      expect(termsOf(q).length).toBeLessThanOrEqual(8);
      for (const term of termsOf(q)) expect(term).toMatch(/^[\p{L}\p{N}]+$/u);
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
