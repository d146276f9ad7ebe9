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
import { linksIn, textOf } from "../../trial/read-page.ts";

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
const renderWhole = (text: string) => atOnce(renderMarkdown(text, resolve)).html;
const withoutSelfLinks = (html: string) => html.replace(/<a class="self"[^>]*>(.*?)<\/a>/g, "$1");
const render = (text: string) => withoutSelfLinks(renderWhole(text));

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
  ["(#a)", "#doc-a"],
  ['<"https://example.com/a">', "https://example.com/a"],
  ["https://terraform.io/docs/providers/dns/set%20up.html", `${DOCS}/guides/set%20up`],
  ["../guides/index.html#a", `${DOCS}#doc-a`],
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
  ["<!-- BEGIN_TF_DOCS -->\n<div align=center><b>x</div>", '<b>x<span class="line-end"></span></b>'],
  ["[![CI & co](https://example.com/a.svg)](https://example.com)", 'figure">CI &#38; co</span></a>'],
  ["![Diagram](a.png)", `<a class="picture figure" href="${SOURCE}/blob/v1.0.0/docs/resources/a.png"`],
  [
    '```hcl\na = "<b>" # c\n```',
    '<span class="hl-attribute">a</span> = <span class="hl-string">&#34;&#60;b&#62;&#34;</span>',
  ],
  ['<div class="x">\n  <a href="#b">c</a>\n</div>\n## Usage\nText', '<h3 id="doc-usage">Usage</h3>\n<p>Text</p>'],
  ['<a name="b">\r\n### Rule', '<h4 id="doc-rule">'],
  [
    "<details open><summary>More</summary>\n```\na\n```\n</details>",
    '<pre tabindex="0"><code>a\n</code></pre>\n</details>',
  ],
  ["<details open>\n|a|\n|-|\n</details>", '<details open="">\n<table'],
  ["<div><pre>\n# comment\n</pre></div>", "\n# comment\n</pre>"],
  ["<div>\n<!--\n# old\n-->\n</div>\n\n# Old", '<h2 id="doc-old">'],
  ["<div>a</div><div>b</div>", 'a<span class="line-end"></span>'],
  ['<h2 align="center">Q &amp; A</h2>', '<h3 id="doc-q--a">'],
  ["# a\n# a\n# a-1", '<h2 id="doc-a-1-1">'],
  ["# Zone ![CI](ci.svg)", '<h2 id="doc-zone-">'],
  ["# :rocket: Go", '<h2 id="doc-rocket-go"><span title=":rocket:">🚀</span> Go'],
  [":x::x: arn:aws:kms::1:key:a `:x:` :constructor:", "❌</span> arn:aws:kms::1:key:a <code>:x:</code> :constructor:"],
  ["- [x] a\n- [ ] b", '<li class="task">☑ a</li>\n<li class="task">☐ b</li>'],
  ["~`old`~ ~a b~ and =~, !~ or ~/a ~/b", "<s><code>old</code></s> <s>a b</s> and =~, !~ or ~/a ~/b"],
  [
    "a[^1] [^b]\n\n[^1]: Why\n[^2]: No",
    '<a href="#doc-fn-1">[1]</a></sup> [^b]</p>\n<p id="doc-fn-1"><sup>[1]</sup> Why</p>',
  ],
  ["(www.example.com/a).", '(<a href="http://www.example.com/a" rel="nofollow ugc noopener">www.example.com/a</a>).'],
  [
    "At https://example.com/a.<br>",
    'href="https://example.com/a" rel="nofollow ugc noopener">https://example.com/a</a>.<br>',
  ],
  ["//example.com/a or a@example.com", "<p>//example.com/a or a@example.com</p>"],
  ["Matches [a-z]([-a-z]+)?", "<p>Matches [a-z]([-a-z]+)?</p>"],
  ["|a|b|\n|:-:|-:|\n|c|d|", '<td class="align-center">c</td>\n<td class="align-right">d</td>'],
  ["|Name|Type|Default|Required|\n|-|-|-|-|\n|a|<pre>b</pre>|c|d|", '<td data-label="Type"><pre>b</pre></td>'],
  ["- **ttl** (Number)\n- **Mind** this", '<li id="doc-ttl"><strong>ttl</strong> (Number)</li>\n<li><strong>'],
  ["* `member/members` - Who", '<li id="doc-member">'],
  ['* `zone` - As in name="zone"', '<li id="doc-zone">'],
  ["[a](#soa-record)\n\n* `soa_record` - b", '<a href="#doc-soa_record">'],
  ["[a](#nested_soa) [b](#ttl-1)\n\n* `soa`\n* `ttl`", '<a href="#doc-soa">a</a> <a href="#doc-ttl">'],
  ['[a](#nestedblock--b)\n\n<a id="#nestedblock--b"></a>', '<a id="doc-nestedblock--b">'],
  [
    "![License](https://img.shields.io/badge/License-Apache_2.0-blue.svg)",
    '<span class="picture">License: Apache 2.0<',
  ],
  ["![](img/two%20zones.png)", ">two zones.png</a>"],
  ['<a href="https://www.example.com/a"><img src="i.svg"></a>', ">example.com</span></a>"],
  [
    '<picture><source srcset="d.png"><img src="l.png" alt="Logo"></picture>',
    'l.png" rel="nofollow ugc noopener">Logo</a></p>',
  ],
  ["![a](d.png#gh-dark-mode-only)", "<p></p>"],
])("%j is rendered with %j", (text, html) => expect(render(text)).toContain(html));

test("headings and arguments link to themselves, outside the Tab order and never within another link", () => {
  expect(renderWhole("## Use\n* `a` - b\n* [`c`](#use)").match(/<a .*?<\/a>/g)).toEqual([
    '<a class="self" href="#doc-use" tabindex="-1" aria-hidden="true"></a>',
    '<a class="self" href="#doc-a" tabindex="-1"><code>a</code></a>',
    '<a href="#doc-use"><code>c</code></a>',
  ]);
});

const MODULE = "/modules/acme/net/aws/1.0.0";
const facts = {
  inputs: [{ name: "Zone_id", description: "The `zone`.\nSee <docs>.\n\n- a_b" }, { name: "ttl" }],
  outputs: [{ name: "id", description: "Its id" }],
  providers: [{ name: "aws", source: "hashicorp/aws" }],
  calls: [],
  resources: [{ mode: "data", type: "http", name: "ip" }],
  requiredVersion: ">= 1.0",
};
const resolveInModule = linkResolver(
  {
    address: "acme/net/aws",
    version: "1.0.0",
    source: versionLinks(SOURCE, GITHUB_LINKS, "v1.0.0"),
    manifest: { ...manifest, pages: [], folders: ["", "modules/a"].map((path) => ({ ...facts, path })) },
  },
  "README.md",
);
const readme = (text: string) =>
  withoutSelfLinks(atOnce(renderMarkdown(text, resolveInModule, { facts, url: MODULE })).html);
const named = (kind: string, name: string) => `<a name="${kind}_${name}"></a> [${name}](#${kind}\\_${name})`;
const OUTPUTS = "## Outputs\n\n| Name | Description |\n|-|-|\n| id | Its id |\n";
const TABLES = `## Requirements\n\n| Name | Version |\n|-|-|\n| ${named("requirement", "terraform")} | >= 1.0 |

## Modules\n\nNo modules.\n\n## Resources\n\n| Name | Type |\n|-|-|\n| [http_http.ip](https://example.com) | data source |

## Inputs\n\n| Name | Description | Type | Default | Required |\n|-|-|-|-|:-:|
| ${named("input", "Zone_id")} | The \`zone\`.<br/>See &lt;docs>.<br/><br/>- a\\_b | <pre>map(<br/>  any)</pre> | n/a | yes |
| ttl | n/a | \`number\` | \`1\` | no |\n\n${OUTPUTS}`;
const ENTRIES = `## Providers\n\nThe following providers are used by this module:\n\n- ${named("provider", "aws.east")} (>= 5)

## Resources\n\n- [http_http.ip](https://example.com) (data source)\n\n<!-- lint -->
## Required Inputs\n\nThe following input variables are required:\n\n### ${named("input", "Zone_id")}

Description: The \`zone\`.  \nSee <docs>.\n\n- a\\_b\n\nType:\n\n\`\`\`hcl\nmap(any)\n\`\`\`

## Optional Inputs\n\n### ttl\n\nDescription: n/a\n\nDefault: \`1\`\n\n## Outputs\n\n### id\n\nDescription: Its id\n`;
const wordsOf = (html: string) => textOf(html).replace(/\s+/g, " ").trim();

test.each([
  ["tables", TABLES],
  ["entries", ENTRIES],
  ["tables with CRLF", TABLES.replaceAll("\n", "\r\n")],
])("a README's generated %s give way to links to the tabs", (_, generated) => {
  const html = readme(
    `[a](#input_zone_id) [b](#outputs) [c]\n${generated}\n[c]: #end\n<!-- END_TF_DOCS -->\nThanks\n# End`,
  );
  expect(wordsOf(html)).toBe("a b c See the inputs, outputs, dependencies and resources. Thanks End");
  expect(linksIn(html).map((href) => href.replace(MODULE, ""))).toEqual([
    "?tab=inputs#input-Zone_id",
    "?tab=outputs",
    "#doc-end",
    ...["inputs", "outputs", "dependencies", "resources"].map((tab) => `?tab=${tab}`),
  ]);
});

test.each([
  ["a name that the code lacks", `${OUTPUTS}| arn | n/a |`],
  ["another description", OUTPUTS.replace("Its id", "Its id, once applied")],
  ["a remark beside a name", OUTPUTS.replace("| id", "| id (do not use)")],
  ["a column of the author's", OUTPUTS.replace("Description", "Notes")],
  ["a remark as a default", "## Inputs\n|Name|Default|\n|-|-|\n|ttl|that of the zone|"],
  ["a list of the author's", "## Requirements\n- terraform must be on the path"],
  ["a note between entries", "## Inputs\n### ttl\nDescription: n/a\n\nMind this.\n### Zone_id\nDescription: The zone"],
  ["code under a name", "## Requirements\n- terraform\n  ```\n  make install\n  ```"],
  ["a remark in an entry's heading", "## Inputs\n### ttl is going away\nDescription: n/a"],
  ["an example of one", `\`\`\`\n${OUTPUTS}\`\`\``],
])("a section with %s is shown whole", (_, text) => expect(readme(text)).toBe(render(text)));

test("an author's prose stays under its heading, wherever it is among generated sections", () => {
  const blocks = `${TABLES}\n${ENTRIES}`.split("\n\n");
  fc.assert(
    fc.property(fc.nat(blocks.length), fc.constantFrom("Mind this", "- Mind this", "#### Mind this"), (at, note) => {
      expect(readme(blocks.toSpliced(at, 0, note).join("\n\n"))).toContain("Mind this");
    }),
    { seed: 7, numRuns: 80 },
  );
  expect(wordsOf(readme(`${OUTPUTS}\nMind this`))).toBe("Outputs See the outputs. Mind this");
});

test.each([
  ["modules/a/README.md#input_ttl", `${MODULE}/modules/a?tab=inputs#input-ttl`],
  ["modules/a#outputs", `${MODULE}/modules/a?tab=outputs`],
  ["modules/a#usage", `${MODULE}/modules/a#doc-usage`],
  [`${SOURCE}/tree/master/modules/a`, `${MODULE}/modules/a`],
  ["https://registry.terraform.io/modules/acme/net/aws/latest/submodules/a", `${MODULE}/modules/a`],
  [`${SOURCE}/tree/v0.1.0/modules/a`, undefined],
  [`${SOURCE}/tree/master/modules/new`, undefined],
  [`${SOURCE}-fork/tree/master/modules/a`, undefined],
])("a module's link to %s leads to %s", (href, expected) => expect(resolveInModule(href)).toBe(expected ?? href));

test("whatever is written, only listed tags and attributes come out, and each is closed", () => {
  const piece = fc.constantFrom(
    ...`< > </ <a <img <script> </script> <svg <b> </b> <table> <td> </article> <!-- --> " ' = href= src= alt= id= class= onerror=x
      javascript:x &#106; &quot; &lt; // \\ [ ]( ) ![ \` * # | <h1 <span <div> </div> <li> [^a] [^a]: :x: ~ - www.a.bc`.split(
      /\s+/,
    ),
    ...[" ", " ", "\n", "\n\n", "\0"],
  );
  const ATTRIBUTE =
    /^( (aria-hidden="true"|title=":x:"|href="(https?:\/\/|mailto:|#|\/providers\/)[^"<>]*"|id="doc-[^"<>]*"|(class|rel|tabindex|start)="[\w -]+"))*$/;
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 40, size: "max" }), (pieces) => {
      const open: string[] = [];
      const text = renderWhole(pieces.join("")).replace(/<(\/?)(\w+)([^<>]*)>/g, (_, slash, tag, attributes) => {
        expect(tag).toMatch(
          /^(a|b|p|s|sup|em|strong|span|pre|code|ul|li|blockquote|table|t[dhr]|thead|tbody|h[2-6r]|br)$/,
        );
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
  expect(render(`<div><b x${filling.repeat(160_000)}y'>z`)).toMatch(
    /^<span class="line-end"><\/span>(<b>z<\/b>|&lt;b x)/,
  );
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
