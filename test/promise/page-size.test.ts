// @module-tag quick
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { renderMarkdown } from "../../registry/docs/markdown/render.ts";
import type { DocsManifest } from "../../registry/docs/model.ts";
import { readModuleFacts } from "../../registry/docs/module-facts.ts";
import { storeDocs as readAndStoreDocs } from "../../registry/docs/read-source.ts";
import { PackedTexts } from "../../registry/docs/stored-docs.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { streamOf } from "../../registry/domain/bytes.ts";
import { configurationText } from "../../registry/domain/hcl/encoding.ts";
import { atOnce } from "../../registry/domain/turns.ts";
import { keepBlob } from "../../registry/verify/staging.ts";
import { splitHtml } from "../../registry/web/page-size.ts";
import { tarGz } from "../../testkit/tar.ts";
import { importedModule, importedProvider, importedVersion } from "../../testkit/trees.ts";
import { createSite } from "../site/harness.ts";

type Site = Awaited<ReturnType<typeof createSite>>;

const many = <T>(length: number, make: (at: number) => T) => Array.from({ length }, (_, at) => make(at));
/** Escaping makes it five or six times as long. */
const quotes = (length: number) => '"'.repeat(length);
const CUT_OFF = "the rest of it is left out";

/** Stores docs without the reader, as a release with other limits did. */
async function storeDocs({ sources }: Site, address: string, texts: PackedTexts, content: Partial<DocsManifest>) {
  const keep = (...parts: BlobPart[]) => keepBlob(sources.ports.blobs, new Blob(parts).stream());
  const manifest = { ref: "v1.0.0", bundle: await keep(...texts.parts), pages: [], folders: [], notes: [], ...content };
  const hash = await keep(JSON.stringify(manifest));
  await sources.docs.put({ address, version: "1.0.0", manifest: hash, attemptedAt: 1, bytes: 0 });
}

async function pageAt(site: Site, path: string) {
  const response = await site.get(path);
  const html = await response.text();
  expect([path, response.status]).toEqual([path, 200]);
  expect(Buffer.byteLength(html), path).toBeLessThan(5_000_000);
  return html;
}

test("a module with huge defaults still shows every input, and each of its other sections", async () => {
  const site = await createSite({ "acme/vpc/aws": importedModule("1.0.0") });
  const texts = new PackedTexts();
  const list = `[${"1,".repeat(30_000)}]`;
  const dependency = (at: number) => ({ name: `d${at}`, source: quotes(500), version: quotes(500) });
  const folder = {
    path: "",
    readme: await texts.add("README.md", quotes(1_000_000)),
    inputs: many(40, (at) => ({ name: `in${at}`, type: list, default: list, description: quotes(20_000) })),
    outputs: many(1200, (at) => ({ name: `out${at}`, description: quotes(1000) })),
    providers: many(300, dependency),
    calls: many(300, dependency),
    resources: many(300, () => ({ mode: "resource", type: quotes(2000), name: "this" })),
    requiredVersion: quotes(1_000_000),
  };
  await storeDocs(site, "acme/vpc/aws", texts, { folders: [folder] });
  const tabs = ["readme", "inputs", "outputs", "dependencies", "resources"];
  const html = (await Promise.all(tabs.map((tab) => pageAt(site, `/modules/acme/vpc/aws?tab=${tab}`)))).join("");
  expect(html.match(/<li id="input-/g)).toHaveLength(40);
  expect(html).toMatch(/The first [\d,]+ of 1,200 are shown.*class="resources"/s);
  expect(html).not.toContain(CUT_OFF);
});

test("a long text goes on over further pages, whole, and its links lead to the right one", async () => {
  const site = await createSite({ "acme/dns": importedProvider("acme/dns", "1.0.0") });
  const texts = new PackedTexts();
  const paragraphs = many(1800, (at) => `para${at} ${"語".repeat(1000)}`);
  const text = await texts.add(
    "docs/guides/long.md",
    ["## First", "[on](#last)", ...paragraphs, "## Last"].join("\n\n"),
  );
  const pages = many(6000, (at) => ({
    ...text,
    category: "guides" as const,
    slug: `page${at}`,
    title: "_".repeat(160),
    subcategory: `${at}${quotes(150)}`,
  }));
  await storeDocs(site, "acme/dns", texts, { pages });
  const path = "/providers/acme/dns/1.0.0/docs/guides/page0";
  const all = await Promise.all(many(5, (at) => pageAt(site, `${path}?page=${at + 1}`)));
  expect(all.flatMap((html) => html.match(/para\d+/g))).toEqual(many(1800, (at) => `para${at}`));
  expect(all[0]).toContain('<a href="?page=5#doc-last">on</a>');
  expect(all[0]).toMatch(/The first [\d,]+ of 6,000 are shown/);
  expect(all[4]).toContain('id="doc-last"');
});

test("huge warnings, reasons, notes and links leave every page of a package under the limit", async () => {
  const huge = quotes(1_000_000);
  const versions = [
    { ...importedVersion("acme/dns", "2.0.0"), withdrawn: { reason: huge } },
    { ...importedVersion("acme/dns", "1.0.0"), notes: many(1000, () => quotes(1000)) },
  ];
  const site = await createSite({
    "acme/dns": {
      versions,
      warnings: [huge, ...many(1000, () => quotes(1000))],
      versions_errors: many(100, (at) => ({ version: `3.${at}.0`, message: quotes(10_000) })),
    },
    "acme/link/aws": { repository: `https://example.com/${huge}`, ...importedModule("1.0.0") },
  });
  for (const tab of ["", "/2.0.0", "/versions", "/status"])
    expect(await pageAt(site, `/providers/acme/dns${tab}`)).not.toContain(CUT_OFF);
  expect(await pageAt(site, "/modules/acme/link/aws")).toContain(CUT_OFF);
});

test("reading a large module, and rendering a long text, pause for requests", () => {
  const code = many(15_000, (at) => `variable "v${at}" {\n  default = [1, 2, 3]\n}\n`).join("");
  expect([...readModuleFacts(new Map([["main.tf", code]]))].length).toBeGreaterThan(20);
  expect([...renderMarkdown(`${"word ".repeat(200)}\n\n`.repeat(1000), () => undefined)].length).toBeGreaterThan(6);
});

/** How often a piece of work lets the event loop turn, which it does with a timer of no delay. */
async function pausesIn(work: () => Promise<unknown>) {
  using timers = vi.spyOn(globalThis, "setTimeout");
  await work();
  return timers.mock.calls.filter(([, delay]) => delay === 0).length;
}

test("the docs reader and a page take those pauses", async () => {
  const site = await createSite({ "acme/vpc/aws": importedModule("1.0.0") });
  const archive = streamOf(await tarGz({ "top/main.tf": `a = [${"1,".repeat(100_000)}]\n` }));
  const reading = () =>
    readAndStoreDocs(site.sources.ports.blobs, parseAddress("acme/vpc/aws"), { archive, ref: "v1" });
  expect(await pausesIn(reading)).toBeGreaterThan(10);

  const texts = new PackedTexts();
  const readme = await texts.add("README.md", `${"word ".repeat(200)}\n\n`.repeat(1000));
  const folder = { path: "", readme, inputs: [], outputs: [], providers: [], calls: [], resources: [] };
  await storeDocs(site, "acme/vpc/aws", texts, { folders: [folder] });
  expect(await pausesIn(() => pageAt(site, "/modules/acme/vpc/aws"))).toBeGreaterThan(6);
});

test("so does decoding a large file that is not UTF-8", () => {
  expect([...configurationText(Buffer.alloc(1_000_000, 0xe9))].length).toBeGreaterThan(10);
});

test("HTML is cut into well-formed parts that lose none of its text", () => {
  const { node } = fc.letrec<{ node: string }>((tie) => ({
    node: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom("text", "&#34;", "😀", "<br>", " ", "&amp;".repeat(2000), `a${"😀".repeat(9000)}`),
      fc
        .tuple(fc.constantFrom("p", "ul", "b"), fc.array(tie("node")))
        .map(([tag, children]) => `<${tag} id="a">${children.join("")}</${tag}>`),
    ),
  }));
  const textOf = (html: string) => html.replace(/<[^>]*>/g, "");
  fc.assert(
    fc.property(fc.array(node, { maxLength: 4 }), (nodes) => {
      const parts = atOnce(splitHtml(nodes.join(""), 40_000));
      expect(textOf(parts.join("")) === textOf(nodes.join(""))).toBe(true);
      for (const part of parts) {
        const open: string[] = [];
        for (const [, slash, tag = ""] of part.matchAll(/<(\/?)(p|ul|b)\b/g)) {
          if (slash) expect(open.pop()).toBe(tag);
          else open.push(tag);
        }
        expect([open, part.isWellFormed(), /&[#\w]*(<|$)/.test(part)]).toEqual([[], true, false]);
        expect(Buffer.byteLength(part)).toBeLessThan(40_200);
      }
    }),
    { seed: 14, numRuns: 30 },
  );
});
