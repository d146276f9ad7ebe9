// @module-tag quick
import fc from "fast-check";
import { expect, test } from "vitest";
import type { DocsManifest } from "../../registry/docs/model.ts";
import { storeDocs } from "../../registry/docs/read-source.ts";
import { readManifest } from "../../registry/docs/stored-docs.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { streamOf } from "../../registry/domain/bytes.ts";
import { parseHcl } from "../../registry/domain/hcl/parser.ts";
import { moduleBlock } from "../../registry/site/package/module-snippet.ts";
import { keepBlob } from "../../registry/verify/staging.ts";
import { createProject } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";
import { tarGz } from "../../testkit/tar.ts";
import { lacks } from "../../testkit/tools.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { declarationsIn, linksIn, partOf, textOf } from "../../trial/read-page.ts";
import { createSite } from "./harness.ts";

const NET = "acme/net/aws";
const PAGE = `/modules/${NET}`;
const FILES = {
  "README.md": "# The network",
  "main.tf": `variable "a_zone" {
  description = "Where it runs"
  default     = "a"
  nullable    = false
  deprecated  = "Use regions."
}
variable "range" {
  type      = object({ first = string, size = optional(number, 24) })
  sensitive = true
  validation {
    condition     = var.range.size < 30
    error_message = "It is too small."
  }
}
output "id" { value = 1 }
resource "dns_zone" "main" {}
data "other_thing" "main" {}
terraform {
  required_version = ">= 1.6"
  required_providers { dns = { source = "acme/dns" } }
}`,
  "modules/subnet/main.tf": 'variable "count_of" { type = number }\nvariable "names" { type = list(string) }',
  "examples/small/a.tf": "# <b>\r\n",
  "examples/small/main.tf": 'module "net" {\n  source = "../.."\n}\n',
  "modules/subnet/examples/told/main.tf": "# Told",
  "modules/subnet/examples/told/README.md": "About it",
};

/** A site with these versions of a module. One without files has no docs. */
async function siteWith(
  versions: Record<string, Record<string, string> | undefined>,
  edit = (all: DocsManifest) => all,
) {
  const site = await createSite({
    [NET]: importedModule(...Object.keys(versions)),
    "acme/dns": importedProvider("acme/dns", "1.0.0"),
  });
  const { blobs } = site.sources.ports;
  for (const [version, files] of Object.entries(versions)) {
    if (!files) continue;
    const source = { archive: streamOf(await tarGz(files)), ref: version, root: "" };
    const read = await readManifest(blobs, await storeDocs(blobs, parseAddress(NET), source));
    const manifest = await keepBlob(blobs, new Blob([JSON.stringify(edit(read as DocsManifest))]).stream());
    await site.sources.docs.put({ address: NET, version, manifest, attemptedAt: 1, bytes: 0 });
  }
  await site.settle();
  return { ...site, html: async (path: string) => (await site.get(PAGE + path)).text() };
}

const shownInputs = (html: string) => [...declarationsIn(html, "input").keys()];

test("each tab shows its own part of a folder, and the menu of versions keeps the folder and the tab", async () => {
  const site = await siteWith({ "1.0.0": FILES, "2.0.0": FILES });
  const readme = await site.text(PAGE);
  expect(readme).toMatch(
    /subnet 2 required.*README Inputs 2, 1 required Outputs 1 Dependencies 2 Resources 2.*The network/,
  );
  expect(readme).not.toContain("Where it runs");
  expect([...declarationsIn(await site.html("?tab=INPUTS"), "input")]).toMatchObject([
    [
      "range",
      {
        badges: ["required", "sensitive"],
        validations: [{ condition: "var.range.size < 30", message: "It is too small." }],
      },
    ],
    ["a_zone", { badges: ["deprecated", "not nullable"], type: "any", default: '"a"' }],
  ]);
  expect(await site.text(`${PAGE}?tab=dependencies`)).toMatch(/OpenTofu or Terraform &gt;= 1\.6 .* dns acme\/dns/);
  expect(linksIn(partOf(await site.html("?tab=resources"), "<h3>Resources", "<aside"))).toEqual([
    "/providers/acme/dns/latest/docs/resources/zone?q=dns_zone",
  ]);
  expect(await site.text(`${PAGE}?tab=code`)).toMatch(/This module has no tab &quot;code&quot;.*The network/);

  const submodule = await site.html("/2.0.0/modules/subnet?tab=inputs");
  expect(shownInputs(submodule)).toEqual(["count_of", "names"]);
  expect(textOf(submodule)).toContain(
    `${NET}//modules/subnet"\n  version = "~> 2.0"\n\n  count_of = 0\n  names    = []\n}`,
  );
  expect(linksIn(submodule)).toContain(`${PAGE}/1.0.0/modules/subnet?tab=inputs`);
});

test("an example shows its code and no snippet, or says that its code was not stored", async () => {
  const site = await siteWith({ "1.0.0": FILES });
  const example = await site.html("/1.0.0/examples/small");
  const files = [...example.matchAll(/<pre tabindex="0">(.*?)<\/pre>/gs)].map(([, code = ""]) => textOf(code));
  expect(files).toEqual([FILES["examples/small/main.tf"], "# <b>\n"]);
  const told = "/1.0.0/modules/subnet/examples/told";
  expect(await site.text(PAGE + told)).toMatch(/See the example's code \(1 file\) About it/);
  expect(await site.html(told)).not.toContain("Use this submodule");

  const earlier = await siteWith({ "1.0.0": FILES }, ({ format: _, folders, ...rest }) => ({
    ...rest,
    folders: folders.map((folder) => ({ ...folder, code: undefined })),
  }));
  expect(await earlier.html("/1.0.0/examples/small")).toMatch(
    /The code is not stored here.*\/tree\/1\.0\.0\/examples\/small"/,
  );
});

test("a filter works as a plain form, and reaches past the entries that fit on a page", async () => {
  const many = Array.from({ length: 1001 }, (_, at) => `variable "v${String(at).padStart(4, "0")}" {}`).join("\n");
  const site = await siteWith({ "1.0.0": { "main.tf": many }, "2.0.0": FILES });
  for (const [filter, names] of Object.entries({
    "RUNS zone": ["a_zone"],
    first: ["range"],
    default: [],
    '"><b>': [],
  })) {
    const html = await site.html(`?${new URLSearchParams({ tab: "inputs", filter })}`);
    expect(shownInputs(html), filter).toEqual(names);
    expect(html).toContain(`role="status">${names.length} of 2 match`);
    expect(html).not.toContain("<b>");
  }
  expect(await site.html("?folders=small")).toContain("1 of 4 match");
  expect(await site.html("/1.0.0?tab=inputs")).toContain("The first 1,000 of 1,001 are shown");
  expect(shownInputs(await site.html("/1.0.0?tab=inputs&filter=v1000"))).toEqual(["v1000"]);
});

test("a description is formatted only where that cannot change what it says", async () => {
  const plain = [
    "s3:*, ec2:* or a/**/b/**/c",
    "folders/<id> <script>x</script> &amp;",
    "^a\\.b$ __init__",
    "# 1",
    "[a](javascript:x)",
  ];
  const marked = "**Note** `a_b`: [docs](https://example.com/a), [sub](modules/subnet), [up](#usage)\n- one\n- two";
  const code = [marked, ...plain].map((text, at) => `variable "v${at}" { description = ${JSON.stringify(text)} }`);
  const site = await siteWith({ "1.0.0": { ...FILES, "main.tf": code.join("\n") } });
  const html = await site.html("?tab=inputs");
  const [first, ...rest] = declarationsIn(html, "input").values();
  expect(rest.map(({ description }) => description)).toEqual(plain);
  expect(first?.links).toEqual(["https://example.com/a", `${PAGE}/1.0.0/modules/subnet`, `${PAGE}/1.0.0#doc-usage`]);
  expect(html).toMatch(/<strong>Note<\/strong> <code>a_b<\/code>.*rel="nofollow ugc.*<li>two<\/li>/s);
});

test("a folder that a version lacks says when it existed, and what there is instead", async () => {
  const site = await siteWith({ "0.9.0": undefined, "1.0.0": { "modules/old/main.tf": "" }, "2.0.0": FILES });
  const cases = {
    "/1.0.0/modules/subnet?tab=inputs":
      /did not exist in version 1\.0\.0.*2\.0\.0\/modules\/subnet\?tab=inputs">Read it.*>old</,
    "/2.0.0/modules/old": /does not exist any more in version 2\.0\.0.*1\.0\.0\/modules\/old">Read it.*>subnet</,
    "/2.0.0/examples/never": /No such example in the docs of version 2\.0\.0(?!.*Read it)/,
  };
  for (const [path, words] of Object.entries(cases)) {
    const response = await site.get(PAGE + path);
    expect([response.status, await response.text()]).toEqual([404, expect.stringMatching(words)]);
  }
  expect(await site.text(`${PAGE}/1.0.0`)).toMatch(/declares nothing\. Use one of its submodules(?!.*Use this module)/);
  const unknown = await site.html("/0.9.0/modules/subnet?tab=inputs");
  expect(unknown).toMatch(
    /not known whether it has <code>modules\/subnet.*have not been fetched.*2\.0\.0\/modules\/subnet\?tab=inputs">Read/,
  );
  expect(unknown).not.toContain('class="usage"');
});

test("a module without versions says why, and what comes next", async () => {
  const site = await createSite({
    "acme/none/aws": { versions: [], tag_prefix: "none/" },
    "acme/refused/aws": { versions: [], versions_errors: [{ version: "1.0.0", message: "Broken." }] },
  });
  expect(await site.text("/modules/acme/none/aws")).toMatch(/not been crawled yet.*push a tag such as none\/v1\.0\.0/);
  expect(await site.text("/modules/acme/refused/aws")).toContain(
    "No version can be installed yet. The status tab says why",
  );
});

const NAMES = fc.constantFrom("a", "long_name", "with-dash", "größe", "null", "optional", "if");
const { type: TYPES } = fc.letrec<{ type: string }>((tie) => ({
  type: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom("string", "number", "bool", "any"),
    fc.tuple(fc.constantFrom("list", "set", "map"), tie("type")).map(([kind, of]) => `${kind}(${of})`),
    fc.array(tie("type"), { maxLength: 3 }).map((all) => `tuple([${all.join(", ")}])`),
    fc
      .tuple(
        fc.dictionary(NAMES, fc.tuple(tie("type"), fc.boolean())),
        fc.constantFrom(", ", "\n", " # a) {\n"),
        fc.constantFrom("=", ":"),
      )
      .map(([fields, gap, sign]) => {
        const all = Object.entries(fields).map(
          ([name, [type, may]]) => `${name} ${sign} ${may ? `optional(${type}, null)` : type}`,
        );
        return `object({${all.join(gap)}})`;
      }),
  ),
}));

test("a snippet is valid HCL, wherever a type was cut short", () => {
  fc.assert(
    fc.property(TYPES, fc.nat(200), fc.string(), (type, length, label) => {
      const inputs = [{ name: "a", type: type.slice(0, length) }, { name: label }, { name: "version" }];
      const [block] = parseHcl(
        moduleBlock(`m${label}`, `x//\${${label}`, "1.0.0", inputs.slice(0, label === "a" ? 1 : 3)),
      ).blocks;
      expect(block?.attributes.get("source")?.text).toBe(`x//\${${label}`);
      expect(block?.attributes.has("a")).toBe(true);
    }),
    { seed: 3, numRuns: 300 },
  );
});

test.skipIf(lacks("tofu"))(
  "tofu accepts a snippet's placeholders for their types, and leaves its format alone",
  async () => {
    const types = [
      ...fc.sample(TYPES, { seed: 5, numRuns: 200 }),
      "object({ a = optional(bool), for = string })",
      "list",
    ];
    const inputs = types.map((type, at) => ({ name: `${"é".repeat(at % 3)}v${at}`, type }));
    const block = moduleBlock("1 m", "./m", "1.0.0", inputs);
    const project = createProject("tofu", `${block}\n`, { env: { CHECKPOINT_DISABLE: "1" } });
    expect(await project.command("fmt", "-check")).toMatchObject({ code: 0 });
    const declared = inputs.map(({ name, type }) => `variable "${name}" {\n type = ${type}\n nullable = false\n}\n`);
    // A local module has no version.
    folderWith({ "m/main.tf": declared.join(""), "main.tf": block.replace(/ {2}version = .*/, "") }, project.folder);
    await project.command("get");
    expect((await project.command("validate")).output).toContain("The configuration is valid");
  },
);
