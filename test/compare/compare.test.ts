// @module-tag quick
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compareDocs } from "../../registry/compare/compare-versions.ts";
import { type Comparison, effectOf } from "../../registry/compare/comparison.ts";
import { describeComparison } from "../../registry/compare/describe-comparison.ts";
import { verdictOf } from "../../registry/compare/verdict.ts";
import { DOCS_LIMITS, type DocsManifest } from "../../registry/docs/model.ts";
import { storeDocs } from "../../registry/docs/read-source.ts";
import { readManifest } from "../../registry/docs/stored-docs.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { streamOf } from "../../registry/domain/bytes.ts";
import { allows, type Bound, firstExcluded, parseConstraint } from "../../registry/domain/constraints.ts";
import { readTerm } from "../../registry/domain/hcl/terms.ts";
import { ANY, spellValue } from "../../registry/domain/hcl/types.ts";
import { createFileBlobs } from "../../registry/storage/node/file-blobs.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { tarGz } from "../../testkit/tar.ts";

const SEED = { seed: 1, numRuns: 200 };

type Source = string | Record<string, string>;

async function read(name: string, source: Source, ...others: Parameters<typeof tarGz>[1][]) {
  const blobs = createFileBlobs(temporaryFolder());
  const archive = streamOf(await tarGz(typeof source === "string" ? { "main.tf": source } : source, ...others));
  return (await readManifest(
    blobs,
    await storeDocs(blobs, parseAddress(name), { archive, ref: "v", root: "" }),
  )) as DocsManifest;
}

const compareRead = (name: string, before: DocsManifest, after: DocsManifest, from = "1.0.0", to = "2.0.0") =>
  compareDocs(
    { name, address: parseAddress(name), versions: [] },
    { version: from, manifest: before },
    { version: to, manifest: after },
  );

const compare = async (before: Source, after: Source, name = "a/b/c") =>
  compareRead(name, await read(name, before), await read(name, after));

const brief = ({ changes }: Comparison) =>
  changes.map((change) => [effectOf(change), change.kind, change.folder, change.name].filter(Boolean).join(" "));

/** A block, with `;` for a line break. */
const block = (head: string, body = "") => `${head} {\n${body.replaceAll(";", "\n")}\n}\n`;
const input = (body: string) => block('variable "x"', body);
const resource = (name: string, body = "") => block(`resource "r" "${name}"`, body);
const call = (name: string, source: string, body = "") => block(`module "${name}"`, `source = "${source}";${body}`);
const moved = (from: string, to: string) => block("moved", `from = ${from};to = ${to}`);
const removed = (from: string, destroy?: boolean) =>
  block("removed", `from = ${from};${destroy === undefined ? "" : `lifecycle { destroy = ${destroy} }`}`);
const needs = (entry: string) => block("terraform", block("required_providers", entry));
const aws = (version: string) => needs(`aws = { source = "hashicorp/aws", version = "${version}" }`);
const engine = (version: string) => block("terraform", `required_version = "${version}"`);
const withChild = (root: string, child: string) => ({ "main.tf": root, "modules/m/main.tf": child });
const M = call("m", "./modules/m");

test.each<[Source, Source, ...string[]]>([
  ["", input(""), "breaking input-added x"],
  ["", input("default = null"), "safe input-added x"],
  [input("default = 1"), "", "breaking input-removed x"],
  [input("default = 1"), input(""), "breaking input-required-changed x"],
  [input(""), input("default = 1"), "safe input-required-changed x"],
  [input("default = 1"), input("default = 2"), "review input-default-changed x"],
  [input('default = "1"'), input("default = 1"), "review input-default-changed x"],
  [input('default = "null"'), input("default = null"), "review input-default-changed x"],
  [input('default = "a b"'), input('default = "a  b"'), "review input-default-changed x"],
  [input("default = [1, 2]"), input("default = [2, 1]"), "review input-default-changed x"],
  [input('type = bool;default = "true"'), input("type = bool;default = true")],
  [input("type = set(number);default = [1, 2.0]"), input("type = set(number);default = [2, 1]")],
  [
    input('default = { a = "x\\n", b = [1] }'),
    input('default = {;"b": [;1, # One;];a = <<-E;  x;  E;}').replaceAll("\n", "\r\n"),
  ],
  [
    input("type = object({ a = optional(number, 1) });default = { a = 1 }"),
    input("type = object({ a = optional(number, 1) });default = {}"),
  ],
  [input("default = 1+2"), input("default = 1 + 2")],
  [input('type = "list"'), input("type = list(any)")],
  [input(""), input('type = any;description = "New"')],
  [input(""), input("nullable = false"), "breaking input-nullable-changed x"],
  [input("default = 1"), input("default = 1;nullable = false"), "review input-nullable-changed x"],
  [input(""), input(block("validation", "condition = var.x > 0")), "review input-validation-changed x"],
  [input("ephemeral = true"), input(""), "breaking input-ephemeral-changed x"],
  [block("output a"), block("output b"), "breaking output-removed a", "safe output-added b"],
  [block("output a"), block("output a", "sensitive = true"), "breaking output-sensitive-changed a"],
  [input("default = 1"), { "main.tf": input(""), "override.tf": input("default = 1") }],
  [engine(">= 1.0"), engine(">= 1.3"), "breaking engine-constraint-changed required_version"],
  [engine(">= 1.3"), "", "safe engine-constraint-changed required_version"],
  [aws("~> 5.0"), aws(">=5, <6.0.0")],
  [aws("~> 5.0"), aws(">= 5.0"), "safe provider-constraint-changed aws"],
  [aws(">= 5.0"), aws(">= 4.0, != 5.1.0"), "breaking provider-constraint-changed aws"],
  [needs('aws = "5.0"'), needs('amazon = { source = "registry.terraform.io/HashiCorp/aws", version = "5.0" }')],
  [needs('aws = "5.0"'), needs('aws = { source = "fork/aws" }'), "breaking provider-source-changed aws"],
  [needs("aws = {}"), needs("aws = { configuration_aliases = [aws.b] }"), "breaking provider-alias-added aws.b"],
  [
    aws(">= 4"),
    withChild(aws(">= 4") + M, aws(">= 5")),
    "breaking provider-constraint-changed aws",
    "safe module-call-added module.m",
    "safe submodule-added modules/m modules/m",
  ],
  [
    withChild(aws(">= 4") + M, aws(">= 5")),
    withChild(aws(">= 5") + M, aws(">= 5")),
    "safe provider-constraint-changed aws",
  ],
  [{ "modules/example/a.tf": input("") }, { "modules/example/a.tf": "" }, "breaking input-removed modules/example x"],
  [{ "modules/m/main.tf": "" }, withChild(input(""), ""), "breaking input-added x"],
  [withChild("", input("")), "", "breaking submodule-removed modules/m modules/m"],
  [withChild("", ""), withChild("", input("")), "breaking input-added modules/m x"],
  [{ "examples/a/a.tf": input(""), "modules/m/examples/a/a.tf": input("") }, { "examples/b/a.tf": "{" }],
])("declarations (%#): %j to %j", async (before, after, ...expected) => {
  const comparison = await compare(before, after);
  expect([brief(comparison), comparison.notes]).toEqual([expected, []]);
  expect(comparison.breaking).toBe(expected.some((line) => line.startsWith("breaking")));
});

test.each([
  ["object({ a = string, b = bool })", "object({;b = bool // B;a = string;})", undefined],
  ["number", "string", "safe"],
  ["string", "number", "breaking"],
  ["list(string)", "any", "safe"],
  ["any", "string", "breaking"],
  ["list(string)", "set(string)", "review"],
  ["list(string)", "map(string)", "breaking"],
  ["tuple([string, number])", "list(string)", "safe"],
  ["map(string)", "map(any)", "safe"],
  ["map(object({ a = optional(list(string)) }))", "map(any)", "breaking"],
  ["object({ a = string })", "map(string)", "review"],
  ["map(string)", "object({ a = optional(string) })", "breaking"],
  ["object({ a = string })", "object({ a = optional(string), b = optional(bool) })", "safe"],
  ["object({ a = optional(number, 1) })", "object({ a = optional(number, 2) })", "review"],
  ["object({ a = optional(string) })", "object({ a = string })", "breaking"],
  ["object({ a = optional(string) })", "object({})", "breaking"],
])("the type %s to %s is %s", async (before, after, effect) => {
  const comparison = await compare(input(`type = ${before}`), input(`type = ${after}`));
  expect(brief(comparison)).toEqual(effect ? [`${effect} input-type-changed x`] : []);
});

test("a changed type names its attributes, the breaking ones first", async () => {
  const type = (inner: string) => input(`type = map(object({ same = string, rule = list(object({ ${inner} })) }))`);
  const { changes } = await compare(type("port = string"), type("a = optional(bool), port = number"));
  expect(changes[0].details).toEqual([
    "x[*].rule[*].port was string, and is now number.",
    "x[*].rule[*].a is new and optional.",
  ]);
});

const [A, B] = [resource("a"), resource("b")];
const [COUNT, EACH] = [resource("a", "count = 1"), resource("a", "for_each = var.x")];

test.each<[Source, Source, ...string[]]>([
  [A, B, "breaking resource-removed r.a", "safe resource-added r.b"],
  [block('data "r" "a"') + block('ephemeral "r" "a"'), ""],
  [A, B + moved("r.a", "r.b"), "safe resource-moved r.a"],
  [A, B + moved("r.c", "r.b") + moved("r.a", "r.c"), "safe resource-moved r.a"],
  [A, moved("r.a", "r.b"), "breaking resource-removed r.a"],
  [A, moved("r.a", "r.b") + moved("r.b", "r.a"), "breaking resource-removed r.a"],
  [EACH, resource("b", "for_each = var.x") + moved('r.a["x.y ]"]', 'r.b["z"]'), "safe resource-moved r.a"],
  [A, removed("r.a", false), "review resource-removed r.a"],
  [A, removed("r.a", true), "breaking resource-removed r.a"],
  [A, removed("r.a"), "breaking resource-removed r.a"],
  [A, COUNT],
  [COUNT, A, "review resource-keys-changed r.a"],
  [COUNT, EACH + moved("r.a", "r.a[0]"), "breaking resource-keys-changed r.a"],
  [COUNT, EACH, "breaking resource-keys-changed r.a"],
  [COUNT, EACH + moved("r.a[0]", 'r.a["x"]'), "review resource-keys-changed r.a"],
  [
    A,
    resource("b", "count = 1") + moved("r.a", "r.b"),
    "breaking resource-keys-changed r.a",
    "safe resource-moved r.a",
  ],
  [
    withChild(M + A, ""),
    withChild(M + moved("r.a", "module.m.r.b"), B),
    "safe resource-moved r.a",
    "safe resource-added modules/m r.b",
  ],
  [withChild(M + A, ""), withChild(M + moved("r.a", "module.m.r.b"), ""), "breaking resource-removed r.a"],
  [withChild(M, A), withChild(M, ""), "breaking resource-removed modules/m r.a"],
  [
    withChild(M, A),
    withChild(M + moved("module.m.r.a", "module.m.r.b"), B),
    "review resource-moved modules/m r.a",
    "safe resource-added modules/m r.b",
  ],
  [withChild(M, A), withChild(M + removed("module.m.r.a", false), ""), "review resource-removed modules/m r.a"],
  [
    withChild(M + call("n", "./modules/m"), A),
    withChild(M + call("n", "./modules/m") + removed("module.m.r.a", false), ""),
    "breaking resource-removed modules/m r.a",
  ],
  [
    withChild(M, COUNT),
    withChild(M + moved("module.m.r.a[0]", 'module.m.r.a["x"]'), EACH),
    "review resource-keys-changed modules/m r.a",
  ],
  [withChild(M, A), withChild("", A), "breaking module-call-removed module.m"],
  [withChild(M, ""), withChild("", ""), "safe module-call-removed module.m"],
  [
    withChild(M, A),
    withChild(call("n", "./modules/m") + moved("module.m", "module.n"), A),
    "safe module-call-moved module.m",
  ],
  [
    withChild(M, A + B),
    withChild(A + moved("module.m.r.a", "r.a"), A + B),
    "breaking resource-removed module.m.r.b",
    "safe resource-moved module.m.r.a",
  ],
  [
    { ...withChild(M, A + B), "modules/n/n.tf": A },
    { ...withChild(call("m", "./modules/n"), A + B), "modules/n/n.tf": A },
    "breaking resource-removed module.m.r.b",
    "safe module-call-source-changed module.m",
  ],
  [call("m", "x/y/z"), "", "breaking module-call-removed module.m"],
  [
    call("m", "x/y/z", 'version = "1.0"'),
    call("m", "x/y/z", 'version = "2.0"'),
    "review module-call-source-changed module.m",
  ],
  [call("m", "x/y/z") + A, call("m", "x/y/z") + moved("r.a", "module.m[0].r.a"), "safe resource-moved r.a"],
  [
    call("m", "./") + call("n", "./"),
    moved("module.m", "module.m.module.m"),
    "breaking module-call-removed module.m",
    "breaking module-call-removed module.n",
  ],
])("resources (%#): %j to %j", async (before, after, ...expected) => {
  expect(brief(await compare(before, after)).filter((line) => !line.includes(" provider-"))).toEqual(expected);
});

test("a submodule that is clearly renamed is still removed, and its inputs and outputs are compared", async () => {
  const [old, now] = [A + input("") + block("output o"), A + input("default = 1") + block("output p")];
  const renamed = await compare({ "modules/db/a.tf": old }, { "modules/db-server/a.tf": now, "modules/x/a.tf": A });
  expect(brief(renamed)).toEqual([
    "breaking submodule-removed modules/db modules/db",
    "breaking output-removed modules/db-server o",
    "safe submodule-added modules/db-server modules/db-server",
    "safe input-required-changed modules/db-server x",
    "safe output-added modules/db-server p",
    "safe submodule-added modules/x modules/x",
  ]);
  expect(renamed.changes[0].details).toEqual([expect.stringMatching(/now fails.*renamed to modules\/db-server/)]);
  expect(describeComparison(renamed, "module")).toContain("  modules/db-server, compared with modules/db");

  const unclear: Source[] = [
    { "modules/db-a/a.tf": now, "modules/db-b/a.tf": now },
    { "modules/queue/a.tf": input("") + block("output o") + block('resource "q" "a"') },
    { "modules/db-server/a.tf": now, "modules/db-server/b.tf": "{" },
  ];
  for (const after of unclear)
    expect(JSON.stringify(await compare({ "modules/db/a.tf": old }, after))).not.toMatch(/old_folder|renamed/);
});

test("the verdict says when only constraints break, and names them", async () => {
  const verdict = async (before: Source, after: Source) => {
    const comparison = await compare(before, after);
    const { headline, sentences } = verdictOf(comparison, "module");
    return `${comparison.breaking} ${headline} ${sentences.slice(0, -1).join(" ")}`;
  };
  const [old, now] = [engine(">= 1.0") + aws(">= 4"), engine(">= 1.3") + aws(">= 5")];
  const only = "true Only narrower version constraints break from 1.0.0 to 2.0.0.";
  expect(await verdict(old, now)).toBe(`${only} It now needs OpenTofu or Terraform >= 1.3 and aws >= 5.`);
  expect(await verdict(withChild(aws(">= 4"), old), withChild(aws(">= 5"), now))).toBe(
    `${only} It now needs aws >= 5. Submodules now need OpenTofu or Terraform >= 1.3.`,
  );
  expect(await verdict(old, now + input(""))).toMatch(/^true 3 breaking changes/);
  expect(await verdict(old, withChild(now, "{"))).toMatch(/^true 2 breaking changes/);
});

test("the JSON syntax is no change", async () => {
  const validation = block("validation", 'condition = length(var.x) > 0;error_message = "Empty."');
  const native = input(`type = map(string);default = { a = "/$\${b}" };${validation}`) + A + resource("c");
  const json = `{
    "variable": { "x": { "type": "map(string)", "default": { "a":\n"\\/\${b}" },
      "validation": { "condition": "\${length(var.x)>0}", "error_message": "Empty." } } },
    "resource": { "r": { "b": {} } }, "moved": [{ "from": "r.a", "to": "r.b" }],
    "removed": { "from": "r.c", "lifecycle": { "destroy": false } } }`;
  expect(brief(await compare(native, { "main.tf.json": json }))).toEqual([
    "review resource-removed r.c",
    "safe resource-moved r.a",
  ]);
});

describe("what was not read is neither a change nor a promise", () => {
  const whole = {
    "main.tf": block("output o"),
    "rest.tf": input("") + A + engine(">= 1.0"),
    "modules/z/a.tf": input(""),
  };
  const many = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`examples/${at}/a.tf`, "{"]));
  test.each<[string, Source]>([
    ["a syntax error", { ...whole, "rest.tf": "variable {" }],
    ["a large file", { ...whole, "rest.tf": " ".repeat(DOCS_LIMITS.codeFileBytes + 1) }],
    ["more files than are named", { ...whole, ...many, "rest.tf": "", "modules/z/a.tf": "{" }],
    ["an override", { ...whole, "rest.tf": input("default = 1"), "override.tf": "{" }],
  ])("%s", async (_, partial) => {
    for (const comparison of [await compare(whole, partial), await compare(partial, whole)]) {
      expect(comparison).toMatchObject({ breaking: false, complete: false });
      expect(brief(comparison)).toEqual([]);
      expect(verdictOf(comparison, "module").headline).toContain("incomplete");
    }
  });

  test("another folder is still compared", async () => {
    const comparison = await compare(withChild(input(""), A), withChild("", "{"));
    expect(brief(comparison)).toEqual(["breaking input-removed x"]);
    expect(comparison.notes).toEqual([expect.stringMatching(/^2\.0\.0: modules\/m\/main\.tf was left out/)]);
  });

  test("a symbolic link", async () => {
    const linked = await read("a/b/c", "", { name: "variables.tf", type: "symlink", linkname: "shared/variables.tf" });
    const comparison = await compareRead("a/b/c", await read("a/b/c", input("")), linked);
    expect(comparison).toMatchObject({ changes: [], complete: false });
  });

  test("a called folder outside modules/", async () => {
    const { notes } = await compare("", { "main.tf": call("m", "./inner"), "inner/a.tf": A });
    expect(notes).toEqual(['2.0.0: module.m calls "./inner", which was not read.']);
  });

  test("modules and defaults that multiply without end", async () => {
    const calls = (source: string) => Array.from({ length: 20 }, (_, at) => call(`c${at}`, source)).join("");
    const type = Array.from({ length: 15 }).reduce(
      (inner) => `list(object({ a = optional(${inner}, [${"{},".repeat(20)}]) }))`,
      "any",
    );
    const [before, after] = ["[{}]", "[{ a = [] }]"].map((value) => input(`type = ${type};default = ${value}`));
    expect(brief(await compare(before, after))).toEqual(["review input-default-changed x"]);
    expect((await compare(calls("./"), "")).notes).toEqual([expect.stringContaining("too large")]);
  });

  test("docs of the first format", async () => {
    const now = await read("a/b/c", B + moved("r.a", "r.b"));
    const old = { ...now, format: undefined, folders: now.folders.map((folder) => ({ ...folder, moves: undefined })) };
    const comparison = await compareRead("a/b/c", await read("a/b/c", A), old);
    expect(comparison).toMatchObject({ breaking: false, complete: false });
  });
});

test("a provider is compared by its docs, wherever they are", async () => {
  const before = {
    "website/docs/r/zone.html.md": "",
    "website/docs/r/old.html.md": "",
    "website/docs/d/old.html.md": "",
  };
  const after = {
    "docs/resources/dns_zone.md": "",
    "docs/data-sources/old.md": "",
    "docs/functions/f.md": "",
    "docs/guides/g.md": "",
  };
  expect(brief(await compare(before, after, "a/dns"))).toEqual([
    "breaking resource-removed dns_old",
    "safe function-added f",
  ]);
  expect(await compare(before, { "README.md": "" }, "a/dns")).toMatchObject({ changes: [], complete: false });
  expect(verdictOf(await compare(after, after, "a/dns"), "provider")).toMatchObject({
    tone: "warning",
    headline: "No resource or data source is removed from 1.0.0 to 2.0.0.",
  });
});

test("a break is hidden only where the version number promises none", async () => {
  const [before, after] = [await read("a/b/c", ""), await read("a/b/c", input(""))];
  const steps = {
    "1.9.0 1.10.0": "minor true",
    "1.0.0 1.0.1": "patch true",
    "1.0.0 2.0.0": "major false",
    "0.3.0 0.4.0": "minor false",
    "0.3.0 0.3.1": "patch true",
    "0.0.1 0.0.2": "patch false",
    "2.0.0-rc1 2.0.0": "prerelease false",
    "1.1.0 1.0.0": "downgrade false",
  };
  for (const [versions, expected] of Object.entries(steps)) {
    const { step, hidden_breaking } = await compareRead("a/b/c", before, after, ...versions.split(" "));
    expect(`${step} ${hidden_breaking}`, versions).toBe(expected);
  }
});

test("a constraint narrows just when trying every version shows it", () => {
  const numbers = fc.array(fc.integer({ min: 0, max: 2 }), { minLength: 1, maxLength: 3 });
  const bound = fc.tuple(fc.constantFrom("=", "!=", ">", ">=", "<", "<=", "~>"), numbers);
  const bounds = fc
    .array(bound, { minLength: 1, maxLength: 3 })
    .map((all) => parseConstraint(all.map(([operator, parts]) => operator + parts.join(".")).join()) as Bound[]);
  const versions = Array.from({ length: 63 }, (_, at) => [...(at + 1).toString(4).padStart(3, "0")].join("."));
  const property = fc.property(bounds, bounds, fc.constantFrom("module", "provider"), (old, now, kind) => {
    const fits = (some: Bound[], version: string) => some.every((one) => allows(one, version, kind));
    expect(firstExcluded(old, now, kind)).toBe(versions.find((version) => fits(old, version) && !fits(now, version)));
  });
  fc.assert(property, SEED);
});

test("a value reads the same in any layout, and any text is read without an error", () => {
  const spelled = (source: string) => spellValue(readTerm(source) ?? expect.fail(source), ANY);
  const keepsValue = fc.property(fc.jsonValue(), (value) => {
    fc.pre(!/[$%]\{/.test(JSON.stringify(value)));
    const once = spelled(JSON.stringify(value));
    expect([spelled(JSON.stringify(value, null, 2)), spelled(once)]).toEqual([once, once]);
  });
  fc.assert(keepsValue, SEED);
  const text = fc.string({ unit: fc.constantFrom(...'[]{}(),=:-"\\$ a1\n') });
  fc.assert(
    fc.property(text, (source) => void expect(() => readTerm(source)).not.toThrow()),
    SEED,
  );
  expect(readTerm("[".repeat(50_000))).toBeUndefined();
});
