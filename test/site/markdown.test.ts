// @module-tag quick

import fc from "fast-check";
import { expect, test } from "vitest";
import { GITHUB_LINKS } from "../../crawler/sources/github/links.ts";
import { splitFrontMatter } from "../../registry/docs/doc-files.ts";
import { renderMarkdown } from "../../registry/docs/markdown/render.ts";
import { linkResolver } from "../../registry/docs/markdown/resolve-links.ts";
import { MAX_HTML_NESTING } from "../../registry/docs/markdown/sanitize.ts";
import { SECTION_LENGTH } from "../../registry/docs/markdown/sections.ts";
import type { DocsManifest } from "../../registry/docs/model.ts";
import { versionLinks } from "../../registry/domain/repository-links.ts";
import { atOnce } from "../../registry/domain/turns.ts";

const SOURCE = "https://github.com/acme/terraform-provider-dns";
const DOCS = "/providers/acme/dns/1.0.0/docs";
const pages = ["overview/index", "resources/zone", "resources/record", "data-sources/zone", "guides/set up"].map(
  (page) => {
    const [category, slug] = page.split("/");
    return { category, slug };
  },
);
const manifest = { ref: "v1.0.0", pages, folders: [] } as unknown as DocsManifest;
const resolve = linkResolver(
  { address: "acme/dns", version: "1.0.0", source: versionLinks(SOURCE, GITHUB_LINKS, manifest.ref), manifest },
  "docs/resources/zone.md",
);
const render = (text: string) => atOnce(renderMarkdown(text, resolve)).html;

test.each([
  ["record.md", `${DOCS}/resources/record`],
  ["./record#Import", `${DOCS}/resources/record#doc-import`],
  ["../data-sources/zone.md", `${DOCS}/data-sources/zone`],
  ["../d/zone.html.markdown", `${DOCS}/data-sources/zone`],
  ["../guides/set%20up.md", `${DOCS}/guides/set%20up`],
  ["../index.md", DOCS],
  ["/docs/providers/dns/r/record.html", `${DOCS}/resources/record`],
  ["https://registry.terraform.io/providers/Acme/dns/latest/docs/resources/record", `${DOCS}/resources/record`],
  ["/providers/other/dns/latest/docs/resources/record", "/providers/other/dns/latest/docs/resources/record"],
  ["../../README.md", "/providers/acme/dns/1.0.0"],
  ["../../examples/main.tf#L3", `${SOURCE}/blob/v1.0.0/examples/main.tf#L3`],
  ["../../../../../elsewhere", `${SOURCE}/blob/v1.0.0/elsewhere`],
  ["https://example.com/resources/record?a=1&b=2", "https://example.com/resources/record?a=1&#38;b=2"],
  ["dns_Record.html", `${DOCS}/resources/record`],
  ["../../examples/resources/record", `${SOURCE}/blob/v1.0.0/examples/resources/record`],
  ["/docs/providers/other/r/record.html", "https://www.terraform.io/docs/providers/other/r/record.html"],
  ["/docs/configuration/resources.html#count", "https://www.terraform.io/docs/configuration/resources.html#count"],
  ["/docs/CONTRIBUTING.md", `${SOURCE}/blob/v1.0.0/docs/CONTRIBUTING.md`],
  ["#user-content-Übersicht", "#doc-übersicht"],
  ["#nestedblock--a", "#doc-nestedblock--a"],
])("a link to %s leads to %s", (href, expected) => {
  expect(/href="([^"]*)"/.exec(render(`[text](${href})`))?.[1]).toBe(expected);
});

test.each([
  [
    "# Title\n## Use it!\n## Use it!",
    '<h2 id="doc-title">Title</h2>\n<h3 id="doc-use-it">Use it!</h3>\n<h3 id="doc-use-it-1">',
  ],
  ['<a name="input_A"></a>', '<a id="doc-input_a"></a>'],
  ["~> **Note** this", '<blockquote class="callout-warning"><strong>Note</strong> this</blockquote>'],
  ["~>**Note:** this", '<blockquote class="callout-warning"><strong>Note:</strong> this</blockquote>'],
  ["Text\n!> Careful", '<p>Text</p>\n<blockquote class="callout-failed">Careful</blockquote>'],
  ["* a\n-> **Tip**", '</ul>\n<blockquote class="callout-info"><strong>Tip'],
  ["* a\n  ~> Mind\n* b", '<blockquote class="callout-warning">Mind</blockquote>\n</li>'],
  ["* ~> 1.2\n\n~> 3.0\n\nold\n-> new", "~&gt; 1.2</li>\n</ul>\n<p>~&gt; 3.0</p>\n<p>old\n-&gt; new</p>"],
  ["* `ttl` - Seconds", '<li id="doc-ttl"><code>ttl</code>'],
  ["* `rule` - See below\n\n### Rule", '<li id="doc-rule-1">'],
  ['* `rule` - See below\n\n<a name="Rule"></a>', '<li id="doc-rule-1">'],
  ['<div id="Top"><span id=b></span></div>', '<span id="doc-top"></span><span id="doc-b"></span>'],
  ["> [!CAUTION]\n> Hot", '<blockquote class="callout-failed">\n<p><strong>Caution:</strong>'],
  ["Use <account-id> in main.tf [removed]", "<p>Use &lt;account-id&gt; in main.tf [removed]</p>"],
  ["<!-- BEGIN_TF_DOCS -->\n<div align=center><b>x</div>", "<b>x</b>"],
  ["[![CI & co](https://example.com/a.svg)](https://example.com)", '<span class="picture">CI &#38; co</span></a>'],
  ["![Diagram](a.png)", `<a class="picture" href="${SOURCE}/blob/v1.0.0/docs/resources/a.png"`],
  [
    '```hcl\na = "<b>" # c\n```',
    '<span class="hl-attribute">a</span> = <span class="hl-string">&#34;&#60;b&#62;&#34;</span>',
  ],
])("%j is rendered with %j", (text, html) => expect(render(text)).toContain(html));

test("whatever is written, only listed tags and attributes come out, and each is closed", () => {
  const piece = fc.constantFrom(
    ...`< > </ <a <img <script> </script> <svg <b> </b> <table> <td> </article> <!-- --> " ' = href= src= alt= id= class= onerror=x
      javascript:x &#106; &quot; &lt; // \\ [ ]( ) ![ \` * # | <h1 <span`.split(/\s+/),
    ...[" ", " ", "\n", "\n\n", "\0"],
  );
  const ATTRIBUTE =
    /^( (href="(https?:\/\/|mailto:|#|\/providers\/)[^"<>]*"|id="doc-[^"<>]*"|(class|rel|tabindex|start)="[\w -]+"))*$/;
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 40, size: "max" }), (pieces) => {
      const open: string[] = [];
      const text = render(pieces.join("")).replace(/<(\/?)(\w+)([^<>]*)>/g, (_, slash, tag, attributes) => {
        expect(tag).toMatch(/^(a|b|p|em|strong|span|pre|code|ul|li|blockquote|table|t[dhr]|thead|tbody|h[2-6r]|br)$/);
        expect(attributes).toMatch(ATTRIBUTE);
        if (slash) expect(open.pop()).toBe(tag);
        else if (!/^[bh]r$/.test(tag)) open.push(tag);
        return "";
      });
      expect([text.includes("<"), open]).toEqual([false, []]);
    }),
    { seed: 7, numRuns: 1000 },
  );
});

test.each(["<b>", "> ", "- ", "<details>"])("nesting %j stops at the limit", (opening) => {
  expect(render(`${opening.repeat(20_000)}x`).match(/<\w/g)?.length).toBeLessThanOrEqual(MAX_HTML_NESTING);
});

test.each([
  ["tables", `${"|a".repeat(250)}\n${"|-".repeat(250)}\n${"a\n".repeat(250)}\n`.repeat(300)],
  ["links", `[a]: https://example.com/${"a".repeat(20_000)}\n\n${"[a] ".repeat(5000)}`],
  ["titles", `[a]: / "${"a".repeat(20_000)}"\n\n${"![a] ".repeat(5000)}`],
])("text that would expand into huge %s is shown as written", (_, text) => {
  const html = render(text);
  expect(html).toContain("too complex to format");
  expect(html.length).toBeLessThan(2 * text.length);
});

test.each([" ", "x ", "x= ", "x='"])("a tag filled with %j to the size limit is read", (filling) => {
  expect(render(`<div><b x${filling.repeat(160_000)}y'>z`)).toMatch(/^(<b>z<\/b>|&lt;b x)/);
});

test("a text that is parsed in sections renders as it would in one piece", () => {
  const blocks =
    "# Title\r\n\r\n```\n# code\n\nmore\n```\n\n- `a` [link]\n\n- b\n\n|x|\n|-|\n|y|\n\n<!--\n\n# no\n-->\n";
  const around = (filling: string) =>
    `<details>\n\n[link] ${filling}\n\n${blocks}\n${blocks}\n</details>\n\n[link]: #title`;
  const whole = render(around("FILLING"));
  expect(whole).toMatch(/^<details>\s*<p><a href="#doc-title">.*id="doc-title-1".*<\/details>\s*$/s);
  // The first section ends at every place in the blocks, and last of all the first block is longer than a section.
  for (let room = 2 * blocks.length + 40; room > 0; room -= 5) {
    const filling = "x".repeat(SECTION_LENGTH - room);
    expect(render(around(filling)).replace(filling, "FILLING"), String(room)).toBe(whole);
  }
});

test("front matter is read however the file was saved, and a rule is not front matter", () => {
  const { fields, body } = splitFrontMatter(
    "\uFEFF\r\n--- \r\npage_title: 'A: b'\r\ndescription: |-\r\n  x\r\n---\r\n# T",
  );
  expect([fields.get("page_title"), body]).toEqual(["A: b", "# T"]);
  const generated = splitFrontMatter(
    `---\n# generated\npage_title: "The \\"#1\\" guide" # why\nsubcategory: DNS # new\ndescription: |-\n  ---\n  x\n---\nBody`,
  );
  expect([...generated.fields.values(), generated.body]).toEqual(['The "#1" guide', "DNS", "", "Body"]);
  expect(splitFrontMatter("---\nSome text\n---\nMore").body).toContain("Some text");
});
