// @module-tag quick
import { expect, onTestFinished, test, vi } from "vitest";
import { describeComparison } from "../../registry/compare/describe-comparison.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { ADMIN_TOKEN, cli, startRegistry } from "../publish/support.ts";
import { createSite } from "../site/harness.ts";

const [PAGE, API] = ["/modules/acme/net/aws/compare", "/api/v1/modules/acme/net/aws/compare"];
const MANY = Array.from({ length: 250 }, (_, at) => `output "o${at}" { value = 1 }\n`).join("");
const SOURCES = {
  "1.0.0": { "main.tf": 'variable "size" { default = "<b>" }', "modules/a/main.tf": 'variable "gone" {}' },
  "1.1.0": { "main.tf": 'variable "size" { default = 2 }', "modules/a/main.tf": MANY },
};

function addReleases(
  github: Awaited<ReturnType<typeof startGitHub>>,
  name: string,
  sources: Record<string, Record<string, string>>,
) {
  const repo = github.createRepo(name);
  for (const [version, files] of Object.entries(sources)) {
    repo.commit(files);
    repo.tag(`v${version}`);
  }
}

async function createComparedSite() {
  const github = await startGitHub({ validate: false });
  onTestFinished(() => github.close());
  addReleases(github, "acme/terraform-aws-net", SOURCES);
  addReleases(github, "acme/terraform-provider-dns", {
    "1.0.0": { "docs/resources/zone.md": "" },
    "2.0.0": { "docs/data-sources/zone.md": "", "docs/guides/version-2-upgrade.md": "# To 2.0" },
  });
  const withdrawn = { version: "0.9.0", withdrawn: { reason: "It leaks.", at: "2025-01-01T00:00:00Z" } };
  const packages = {
    "acme/net/aws": { versions: [...importedModule("v0.1.0", "v1.0.0", "v1.1.0").versions, withdrawn] },
    "acme/dns": importedProvider("acme/dns", "1.0.0", "2.0.0"),
  };
  return createSite(packages, { env: { ...github.env, GH_TOKEN: "token" } });
}

test("the API and the page wait for the docs, and put what breaks first", async () => {
  const site = await createComparedSite();
  const answer = site.get(`${API}?from=v1.0&to=latest`);
  expect(await (await site.get(PAGE)).text()).toMatch(/data-refresh=.*on its way/s);
  await site.settle();
  const comparison = await (await answer).json();
  expect(comparison).toMatchObject({
    from: "1.0.0",
    to: "1.1.0",
    breaking: true,
    hidden_breaking: true,
    complete: true,
  });
  expect(comparison.changes.slice(0, 2)).toMatchObject([
    { kind: "input-removed", name: "gone", folder: "modules/a", breaking: true },
    { kind: "input-default-changed", name: "size", folder: "", breaking: false, before: '"<b>"', after: "2" },
  ]);
  expect(describeComparison(comparison, "module").join("\n")).toMatch(
    /^Breaking.*gone.*"<b>" -> 2.*only a minor release/s,
  );

  expect(await site.text(PAGE)).toMatch(
    /1 breaking change from 1\.0\.0 to 1\.1\.0.*only a minor release.*gone.*size.*Page 1 of 2/,
  );
  const html = await (await site.get(PAGE)).text();
  expect(html).toContain('href="/modules/acme/net/aws/1.0.0/modules/a?tab=inputs#input-gone"');
  expect(html).toContain('href="/modules/acme/net/aws/1.1.0/modules/a?tab=outputs#output-o0"');
  expect(html).toContain("/compare/v1.0.0...v1.1.0");
  expect(html).not.toContain("<b>");
  expect(await site.text(`${PAGE}?from=1.1.0&to=1.0.0`)).toContain("This is a downgrade");

  await site.get("/providers/acme/dns/compare");
  await site.settle();
  const provider = await (await site.get("/providers/acme/dns/compare")).text();
  expect(provider).toMatch(
    /guides\/version-2-upgrade.*href="\/providers\/acme\/dns\/2.0.0\/docs\/data-sources\/zone"/s,
  );
  expect(
    (await (await site.get("/api/v1/providers/acme/dns/compare?from=2.0.0&to=1.0.0")).json()).changes,
  ).toMatchObject([{ kind: "data-source-removed", name: "dns_zone", folder: "", breaking: true }]);
});

test("a version that cannot be compared is named, with the cause", async () => {
  const site = await createComparedSite();
  for (const [query, status, message] of [
    ["from=3.0.0&to=1.1.0", 404, "has no version 3.0.0"],
    ["from=0.9.0&to=1.1.0", 404, "It leaks."],
    ["from=1.0.0&to=next", 400, "is not a version"],
  ] as const) {
    for (const path of [API, PAGE]) {
      const response = await site.get(`${path}?${query}`);
      expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(message)]);
    }
  }
  expect((await site.get(`${API}?to=1.1.0`)).status).toBe(400);
  expect(await (await site.get(`${API}?from=1.1.0&to=latest`)).json()).toMatchObject({ step: "none", changes: [] });
  expect(await site.text(`${PAGE}?to=0.1.0`)).toContain("No version before 0.1.0 installs");

  await site.get(`${PAGE}?from=0.1.0`);
  await site.settle();
  expect((await site.get(`${API}?from=0.1.0&to=1.1.0`)).status).toBe(502);
  expect(await site.text(`${PAGE}?from=0.1.0`)).toContain("The source of 0.1.0 could not be read");
});

test("the command compares on this machine and on a registry, and fails only when told to", async () => {
  const { world, server, module } = await startRegistry();
  addReleases(world.github, "acme/terraform-aws-net", SOURCES);
  world.write(world.pathOf("acme/net/aws"), JSON.stringify(importedModule("v1.0.0", "v1.1.0")));
  await world.ok("private", "add", "corp");
  for (const [version, files] of Object.entries(SOURCES)) await module("corp/net/aws", version, files);
  const args = (namespace: string) => ["compare", `${namespace}/net/aws`, "1.0.0", "1.1.0"];
  const breaks = [expect.objectContaining({ breaking: true, complete: true })];

  expect((await world.ok(...args("acme"))).lines).toEqual(breaks);
  expect(await world.run([...args("corp"), "--fail-on-breaking"])).toMatchObject({ code: 1, lines: breaks });
  await vi.waitFor(() => server.versions("acme/net/aws"), 30_000);
  const there = (namespace: string, env = {}) => cli([...args(namespace), "--registry", server.url], { env });
  expect(await there("acme")).toMatchObject({ code: 0, lines: breaks });
  expect(await there("corp", { TOFU_REGISTRY_TOKEN: ADMIN_TOKEN })).toMatchObject({ code: 0, lines: breaks });
  const [hidden, missing] = [await there("corp"), await there("none")];
  expect([hidden.code, hidden.text]).toEqual([1, missing.text.replaceAll("none", "corp")]);
});
