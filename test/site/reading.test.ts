// @module-tag quick
import { expect, test } from "vitest";
import { storeDocs } from "../../registry/docs/read-source.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { streamOf } from "../../registry/domain/bytes.ts";
import { tarGz } from "../../testkit/tar.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { createSite, textOf } from "./harness.ts";

const DNS = "/providers/acme/dns";
const BETWEEN = Array.from({ length: 120 }, (_, minor) => `2.${minor}.0`);

async function siteWithDocs(docs: Record<string, Record<string, string>>) {
  const site = await createSite({
    "acme/dns": importedProvider("acme/dns", ...Object.keys(docs), ...BETWEEN, "4.0.0-rc1"),
  });
  for (const [version, files] of Object.entries(docs)) {
    const source = { archive: streamOf(await tarGz(files)), ref: `v${version}`, root: "" };
    const manifest = await storeDocs(site.sources.ports.blobs, parseAddress("acme/dns"), source);
    await site.sources.docs.put({ address: "acme/dns", version, attemptedAt: 1, bytes: 0, manifest });
  }
  const html = async (path: string) => (await site.get(path)).text();
  const links = async (path: string, pattern: RegExp) =>
    Array.from((await html(path)).matchAll(pattern), ([, href]) => href.replaceAll("&amp;", "&"));
  return { ...site, html, links };
}

test("every version leads to the same page, or says that it did not exist then", async () => {
  const site = await siteWithDocs({
    "1.0.0": { "website/docs/r/dns_zone.html.markdown": "The old zone", "website/docs/r/legacy.md": "Legacy" },
    "3.0.0": { "docs/resources/zone.md": "The new zone", "docs/resources/record.md": "A record" },
  });
  const zone = `${DNS}/latest/docs/resources/zone`;
  const [all, ...menu] = await site.links(zone, /href="(\/[^"]*)" rel="nofollow"/g);
  expect(menu).toHaveLength(123);
  expect(menu.at(-1)).toBe(`${DNS}/1.0.0/docs/resources/zone`);
  const [second] = await site.links(all, /href="([^"]*)" rel="next"/g);
  expect((await site.links(`${DNS}/versions${second}`, /class="version" href="([^"]*)"/g)).at(-1)).toBe(menu.at(-1));
  expect((await site.links(`${DNS}/versions?at=../../login`, /class="version" href="([^"]*)"/g))[1]).toBe(
    `${DNS}/3.0.0/login`,
  );

  const renamed = (await site.get(`${menu.at(-1)}`)).headers.get("location");
  expect(await site.text(`${renamed}`)).toContain("The old zone");
  const missing = await site.get(`${DNS}/1.0.0/docs/resources/record`);
  expect(missing.status).toBe(404);
  expect(textOf(await missing.text())).toMatch(/did not exist in version 1\.0\.0.*dns_record.*Read it in 3\.0\.0/);
  expect(await site.text(`${DNS}/1.0.0/docs/resources/never`)).toContain(
    "No such resource in the docs of version 1.0.0",
  );
  expect(await site.text(`${DNS}/latest/docs/resources/legacy`)).toMatch(/does not exist any more.*Read it in 1\.0\.0/);

  for (const path of ["", "/docs", "/docs?q=zone", "/docs/resources/dns_zone", "/docs/resources/never"]) {
    expect(await site.text(`${DNS}/1.0.0${path}`), path).toContain("1.0.0 is an old version.");
    expect(await site.text(`${DNS}/3.0.0${path}`), path).not.toMatch(/old version|not the latest/);
  }
  expect(await site.text(`${DNS}/4.0.0-rc1`)).toContain("4.0.0-rc1 is not the latest version.");
});

test("a provider's docs are searched by name, then by argument, then by text", async () => {
  const filler = (n: number) => `- \`field_${n}\` - ${Math.sin(n)} ${"Some words. ".repeat(8)}\n\n`;
  const site = await siteWithDocs({
    "3.0.0": {
      "docs/guides/start.md": "# Start\n\nMake a zone, then <b>a</b> [record](../resources/record.md).",
      "docs/data-sources/zone.md": "Reads one.",
      "docs/resources/zone.md": "* `force_destroy` - Deletes each **record**.\n* `zone_class` - IN or CH.",
      "docs/resources/record.md": "- `zone_id` - Its owner. Unlike force_destroy, …",
      "docs/resources/policy.md": `${Array.from({ length: 11_000 }, (_, n) => filler(n)).join("")}- \`last_resort\` - x`,
    },
  });
  const found = async (q: string) =>
    (await site.links(`${DNS}/3.0.0/docs?${new URLSearchParams({ q })}`, /class="name" href="([^"]*)"/g)).map((href) =>
      href.replace(`${DNS}/3.0.0/docs/`, ""),
    );
  expect(await found("ZONE")).toEqual([
    "resources/zone",
    "data-sources/zone",
    "resources/record#doc-zone_id",
    "guides/start",
  ]);
  expect(await found("destroy force")).toEqual(["resources/zone#doc-force_destroy", "resources/record"]);
  expect(await found("dns_zone.zone_class")).toEqual(["resources/zone#doc-zone_class"]);
  expect(await site.text(`${DNS}/3.0.0/docs?q=force_destroy`)).toContain("force_destroy - Deletes each record.");
  expect(await site.html(`${DNS}/3.0.0/docs?q=make`)).not.toContain("<b>");
  expect(await site.text(`${DNS}/3.0.0/docs?q=zone+<i>absent`)).toMatch(/No page matches.*zone &lt;i&gt;absent/);

  const [far] = await found("last resort");
  const page = await site.html(`${DNS}/3.0.0/docs/${far}`);
  expect(textOf(page)).toContain("Page 2 of 2");
  expect(page).toContain(' id="doc-last_resort"');
  expect(await site.text(`${DNS}/3.0.0/docs/resources/policy?page=2&anchor=doc-field_0`)).toContain("Page 1 of 2");
});

test("an argument is found in every style that gets an anchor, with its whole description", async () => {
  const items = [
    "- **in_bold** (String) One.",
    "* `either_one/either_all` - Two.",
    '* <a name="nested"></a>`after_anchor` - Three.',
    "* [`as_link`](#nested) - Four.",
    "* **`bold_code`** - Five.",
    "* `wrapped_text` -\r\n  (Optional)\r\n  Six.",
    "```yaml\n- `in_fence`\n```",
  ];
  const site = await siteWithDocs({ "3.0.0": { "docs/resources/zone.md": items.join("\n") } });
  const page = await site.html(`${DNS}/3.0.0/docs/resources/zone`);
  const anchors = Array.from(page.matchAll(/<li id="doc-([^"]*)"/g), ([, name]) => name);
  expect(anchors).toHaveLength(6);
  expect(page).toMatch(/<details class="sidebar"(?![^>]* open)/);
  for (const name of [...anchors, "in_fence"]) {
    const found = await site.links(`${DNS}/3.0.0/docs?q=${name}`, /class="name" href="[^"#]*([^"]*)"/g);
    expect(found).toEqual([anchors.includes(name) ? `#doc-${name}` : ""]);
  }
  expect(await site.text(`${DNS}/3.0.0/docs?q=wrapped_text`)).toContain("wrapped_text - (Optional) Six.");
  expect(await site.links(`${DNS}/3.0.0`, /class="docs-search" action="([^"]*)"/g)).toEqual([`${DNS}/3.0.0/docs`]);
});

test("the feed has the versions that install, the one listed last first", async () => {
  const { versions } = importedModule("v2.0.0", "v1.0.1", "v1.0.0", "v0.9.0");
  const dates = ["2026-02-01T00:00:00Z", "2026-03-01T00:00:00Z"];
  const site = await createSite({
    "acme/vpc/aws": {
      versions: versions.map((entry, at) => ({ ...entry, discovered: dates[at] })),
      deprecations: [{ versions: "1.0.0", reason: "<b> & \u0001", time: dates[0] }],
    },
    "versions_blacklist.json": {
      modules: [{ namespace: "acme", name: "vpc", target_system: "aws", version: "0.9.0" }],
    },
  });
  const [, path] =
    /href="([^"]*)" type="application\/atom\+xml"/.exec(await (await site.get("/modules/acme/vpc/aws")).text()) ?? [];
  const response = await site.get(path);
  expect(response.headers.get("content-type")).toBe("application/atom+xml; charset=utf-8");
  const feed = await response.text();
  expect(Array.from(feed.matchAll(/<title>\S+ ([\d.]+)<.*?<updated>(\d+-\d+)/gs), ([, ...found]) => found)).toEqual([
    ["1.0.1", "2026-03"],
    ["2.0.0", "2026-02"],
    ["1.0.0", "1970-01"],
  ]);
  expect(feed).toContain("/modules/acme/vpc/aws/compare?from=1.0.1&amp;amp;to=2.0.0");
  expect(feed).toContain("Deprecated: &amp;lt;b&amp;gt; &amp;amp; \\u0001");
});
