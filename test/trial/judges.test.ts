// @module-tag quick

import { chmodSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readFileTree, treeDifferences } from "../../testkit/file-tree.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { declarationProblems } from "../../trial/judge-declarations.ts";
import { codeProblems, folderListProblems, snippetProblems } from "../../trial/judge-folder.ts";
import { admittedGaps, proseProblems } from "../../trial/judge-prose.ts";
import { failuresOf } from "../../trial/table.ts";

test("files differ by content, executable bit, kind and presence", () => {
  const [installed, clone] = [temporaryFolder(), temporaryFolder()];
  for (const name of ["same", "content", "mode", "link", "added"]) writeFileSync(join(installed, name), "a");
  for (const name of ["same", "mode", "missing"]) writeFileSync(join(clone, name), "a");
  writeFileSync(join(clone, "content"), "b");
  chmodSync(join(clone, "mode"), 0o755);
  symlinkSync("same", join(clone, "link"));
  const names = treeDifferences(readFileTree(installed), readFileTree(clone)).map((line) => line.split(" ")[0]);
  expect(names.sort()).toEqual(["added", "content", "link", "missing", "mode"]);
});

test.each([
  ["Size", "Size", undefined],
  ["Size", "Sizes", "description"],
  ["example.com", "example.org", "links"],
  ["number", "string", "type"],
  [">1<", ">2<", "default"],
  ["<div", '<span class="badge warning">required</span><div', "requiredness"],
  ["<div", '<span class="badge">sensitive</span><div', "sensitivity"],
  ["&gt; 0", "&gt; 1", "validations"],
  ["Too small", "Too large", "validations"],
  ["input-size", "input-other", "not declared"],
  ['size">', 'size" hidden="">', "input size is not shown"],
])("a page with %j changed to %j has the fault %j", async (from, to, fault) => {
  const html = `<li id="input-size"><div class="description"><a href="https://example.com/">Size</a></div>
    <code data-of="Type">number</code><code data-of="Default">1</code>
    <div class="validation"><p>Too small</p><span class="detail"><code data-of="Validation">var.size &gt; 0</code></span></div></li>`;
  const validation = [{ condition: "var.size > 0", error_message: "Too small" }];
  const size = { description: "[Size](https://example.com)", type: "number", default: 1, validation };
  const [problem] = await declarationProblems(html.replace(from, to), "input", new Map([["size", size]]));
  expect(problem).toEqual(fault && expect.stringContaining(fault));
});

test("an example's code, a snippet and a list of folders must be whole", async () => {
  const file = '<section class="file" id="file-a.tf"><code>a = <span>1</span></code></section>';
  expect(codeProblems(file, () => new Map([["a.tf", "a = 1\r\n"]]))).toEqual([]);
  expect(codeProblems(file, () => new Map(Object.entries({ "a.tf": "a = 2", "b.tf": "" })))).toHaveLength(2);

  const declared = {
    variable: new Map([["size", {}]]),
    output: new Map(),
    module: new Map(),
    resources: new Set<string>(),
  };
  const snippet = (line: string) => `module "m" {\nsource = "host/a/b/c"\n${line}\n}`;
  expect(await snippetProblems(snippet("size = 0"), "a/b/c", declared)).toEqual([]);
  expect(await snippetProblems(snippet("# size ="), "a/b/c", declared)).toEqual([expect.stringContaining("arguments")]);
  expect(await snippetProblems(snippet(""), undefined, declared)).toHaveLength(1);

  const list = '<nav class="folders"><a href="/a"><span>1 required</span></a></nav>';
  expect(folderListProblems(list, new Map(Object.entries({ "/a": 2, "/b": 0 })))).toEqual([
    "In its list, /a has the count 1, not 2.",
    "It does not list /b.",
  ]);
});

test("a page that is cut short, or not formatted, does not show its text", () => {
  const judge = (html: string) =>
    proseProblems(`zone<article class="prose">${html}</article>`, "# Zone\n\nEach *zone*");
  expect(judge("<h2>Zone</h2>Each <em>zone</em>")).toEqual([]);
  expect(judge("<h2>Zone</h2>Each")).toEqual(["It lacks 1 words of its text, such as: zone."]);
  expect(judge("too complex to format # Zone Each *zone*")).toEqual(["It is shown as plain text."]);
});

test("a page may not show a heading as text, nor leave to its tabs what the code does not say", () => {
  const page = (html: string) => `<article class="prose">${html}</article>`;
  expect(proseProblems(page("\n## Zone\n"), "</div>\n## Zone")).toEqual(["It shows a heading as text: ## Zone"]);
  const declared = {
    variable: new Map([["zone", { description: "Some text" }]]),
    output: new Map(),
    module: new Map(),
  };
  const judge = (rest: string) =>
    proseProblems(page(""), `## Inputs\n|Name|Description|Type|\n|-|-|-|\n${rest}`, declared).join();
  expect(judge("|zone|Some text|string|")).toBe("");
  expect(judge("|zone|Other text|string|")).toContain("other, text");
  expect(judge("|size|n/a|string|")).toContain("size");
  expect(judge("|zone|Some text|string|\n\nMind this")).toContain("mind, this");
});

test("a row fails over 60 seconds or 400 MB", () => {
  const row = { fullName: "a/b", versions: 1, pages: 1, seconds: 60, megabytes: 400, problems: [] };
  expect(failuresOf(row)).toEqual([]);
  expect(failuresOf({ ...row, seconds: 60.1, megabytes: 401 })).toEqual(["It took over 60 s.", "It took over 400 MB."]);
});

test("a README that is not UTF-8 must be named, and excuses no other gap", () => {
  const page = (text: string) => `<div class="notice warning"><div>${text}</div></div>`;
  const refusal = "a/README.md was left out: it is not valid UTF-8.";
  expect(admittedGaps(page(refusal), ["a/README.md"])).toEqual([]);
  expect(admittedGaps(page(refusal))).toEqual([refusal]);
  expect(admittedGaps("", ["a/README.md"])).toEqual(["It does not say that a/README.md is not UTF-8."]);
  expect(admittedGaps(page(`${refusal} b.tf was left out.`), ["a/README.md"])).toEqual(["b.tf was left out."]);
});
