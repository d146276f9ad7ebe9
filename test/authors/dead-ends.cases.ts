import { expect, test } from "vitest";
import { newSecret } from "../../registry/auth/tokens.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { importedModule } from "../../testkit/trees.ts";
import { createSite, textOf } from "../site/harness.ts";
import { ACME_KEYS, type Client, createAuthorsRegistry, release, steadySigner, WIDGET } from "./harness.ts";

const mainOf = (html: string) => /<main.*<\/main>/s.exec(html)?.[0] ?? "";
const linksOf = (html: string) =>
  [...mainOf(html).matchAll(/href="([/?][^"]*)"/g)].map((match) => match[1].replaceAll("&amp;", "&"));

test("a tag that is not listed has a page that says why, and a version that never was offers the nearest", async () => {
  const registry = await createAuthorsRegistry();
  const [user, reader] = [await registry.owner(), registry.client()];
  const repo = registry.github.createRepo("acme/terraform-aws-net");
  repo.commit({ "main.tf": "" });
  for (const tag of ["v1.0.0", "v1.1.0", "v1.2.0", "v3.0.0", "v3.1.0", "v3.2.0", "v4.0.0", "old/<i>"]) repo.tag(tag);
  repo.commit({ "main.tf": "variable {{" });
  repo.tag("v2.0.0");
  await user.ok("/submissions", { repository: "acme/terraform-aws-net" });
  const base = "/modules/acme/net/aws";

  const refused = await reader.page(`${base}/v2.0/modules/sub?tab=inputs`);
  expect([refused.status, textOf(refused.html)]).toEqual([
    404,
    expect.stringMatching(/Status v2.0 is not listed Refused. Clients cannot load.*move the tag/),
  ]);
  expect(linksOf(refused.html).filter((link) => link.includes("/sub?"))).toEqual(
    ["4.0.0", "3.1.0", "3.0.0", "1.2.0", "1.1.0"].map((version) => `${base}/${version}/modules/sub?tab=inputs`),
  );
  expect(linksOf(refused.html)).toContain("/submit?repository=acme%2Fterraform-aws-net");
  expect(textOf((await reader.page(`${base}/old/%3Ci%3E`)).html)).toContain("old/&lt;i&gt; is not listed Ignored.");
  expect(textOf((await reader.page(`${base}/0.1.0`)).html)).toMatch(
    /no version &quot;0.1.0&quot;.*install 4.0.0 latest 1.1.0 1.0.0 See/,
  );

  await registry.ports.crawlStore.put([{ address: "acme/net/aws", memory: { backlog: ["5.0.0"] } }]);
  expect(textOf((await reader.page(`${base}/5.0.0`)).html)).toContain("It is listed once a crawl has checked it.");

  const file = registry.file("acme/net/aws");
  file.versions[0].withdrawn = { reason: "It leaks." };
  await registry.put(registry.pathOf("acme/net/aws"), file);
  expect(textOf((await reader.page(`${base}/${file.versions[0].version}`)).html)).toMatch(
    /Withdrawn. It leaks. Its author can/,
  );

  const [known, unknown, widget] = [steadySigner(), steadySigner(), registry.github.createRepo(WIDGET)];
  release(widget, "1.0.0", unknown);
  await user.ok(`${ACME_KEYS}?confirm=true`, known.publicKey());
  await user.ok("/submissions", { repository: WIDGET });
  for (const page of ["1.0.0/docs", "status"]) {
    const { html } = await reader.page(`/providers/acme/widget/${page}`);
    expect(html).toMatch(/Register that key.*?href="\/submit\/keys\?namespace=acme&amp;provider=widget"/s);
  }
});

test("the status says whether a repository has no tags, was never crawled or is gone", async () => {
  const registry = await createAuthorsRegistry();
  const user = await registry.owner();
  const [, odd, gone] = ["bare", "odd", "gone"].map((name) => registry.github.createRepo(`acme/terraform-aws-${name}`));
  odd.commit({ "main.tf": "" });
  odd.tag("nightly");
  for (const name of ["bare", "odd", "gone"])
    await user.ok("/submissions", { repository: `acme/terraform-aws-${name}` });
  gone.delete();
  await registry.service.host.crawl(parseAddress("acme/gone/aws"), "test");
  await registry.put(registry.pathOf("acme/new/aws"), { versions: [] });
  for (const [name, told] of Object.entries({
    bare: "Its repository has no tags. Its author can push a tag such as v1.0.0.",
    odd: "None of its tags is a version.",
    gone: "Its repository is gone",
    new: "Its repository has not been crawled yet.",
  })) {
    expect(textOf((await user.page(`/modules/acme/${name}/aws/status`)).html)).toContain(told);
  }
  expect((await user.get("/modules/acme/gone/aws/status")).body.repository_state).toBe("gone");
});

test.each([
  { submissions: "open", forms: ["/submit"] },
  { submissions: "off", forms: [] },
])(
  "with submissions $submissions, a message links to the steps that its reader may take",
  async ({ submissions, forms }) => {
    const registry = await createAuthorsRegistry({ TOFU_REGISTRY_SUBMISSIONS: submissions });
    async function holder(scope: "admin" | "read", target: string) {
      const content = { kind: "token" as const, grants: [{ scope, targets: [target] }] };
      const [{ store, hasher }, token] = [registry.app.guard.ports, newSecret()];
      await store.addCredential({
        hash: hasher.sha256(token),
        name: `${scope}-${target}`,
        content,
        createdAt: Date.now(),
      });
      return registry.client({ authorization: `Bearer ${token}` });
    }
    const links = async (client: Client, path: string) => linksOf((await client.page(path)).html);
    const missing = "/modules/acme/none/aws";
    expect(await links(registry.client(), missing)).toEqual(["/search?q=none", ...forms]);
    expect(await links(await holder("admin", "other"), missing)).toEqual(["/search?q=none", ...forms]);
    expect(await links(await holder("admin", "acme"), missing)).toEqual([
      "/search?q=none",
      ...forms,
      "/admin/actions/add",
    ]);
    const reader = await holder("read", "acme");
    expect(await links(reader, "/admin/tokens")).toEqual(["/account", "/login", "/search"]);
    expect(await links(reader, "/namespaces/acme")).toEqual(expect.arrayContaining(["/search", ...forms]));
    expect((await links(registry.client(), "/")).filter((link) => link.startsWith("/submit"))).toEqual(forms);
  },
);

test("a page past the end says so, and a page that is not ready says that and comes back", async () => {
  const site = await createSite({
    "acme/net/aws": importedModule(...Array.from({ length: 101 }, (_, at) => `1.${at}.0`)),
  });
  expect(await site.text("/")).toContain("The search index is still being built");
  await site.settle();
  expect(await site.text("/")).not.toContain("still being built");
  for (const [path, last] of Object.entries({
    "/modules/acme/net/aws/versions": 2,
    "/modules/acme/net/aws/status": 1,
    "/namespaces/acme": 1,
  })) {
    const html = await (await site.get(`${path}?page=3`)).text();
    expect([textOf(html).includes("past the end"), linksOf(html).includes(`?page=${last}`)], path).toEqual([
      true,
      true,
    ]);
    expect(textOf(html)).not.toMatch(/ 1\.0\.0 Follows|no package yet/);
  }

  const catalog = site.sources.catalog();
  Object.assign(site.sources, {
    isReady: () => false,
    catalog: () => ({ ...catalog, index: { settings: () => new Promise(() => undefined) } }),
  });
  const waiting = await site.get("/namespaces/acme?page=1");
  expect([waiting.status, await waiting.text()]).toEqual([
    503,
    expect.stringMatching(/data-refresh.*Not ready yet.*href="\/namespaces\/acme\?page=1"[^>]*>Try again/s),
  ]);
});
