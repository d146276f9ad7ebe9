// @module-tag quick
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: HCL writes its interpolations so.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readModuleFacts } from "../../registry/docs/module-facts.ts";
import { decodeText } from "../../registry/domain/bytes.ts";
import { RegistryError, unlessThrown } from "../../registry/domain/errors.ts";
import { parseHcl } from "../../registry/domain/hcl/parser.ts";
import { needsOfFile, readConfiguration } from "../../registry/domain/modules/module-needs.ts";
import { atOnce } from "../../registry/domain/turns.ts";
import { highlightHcl } from "../../registry/web/highlight.ts";
import { run, temporaryFolder } from "../../testkit/processes.ts";
import { findTool, lacks } from "../../testkit/tools.ts";

const factsOf = (files: Map<string, string>) => atOnce(readModuleFacts(files));

const SEEDED = { seed: 7, numRuns: 300 };

const name = fc.constantFrom("a", "var.b-c", "é", "x.0.y", "list[*].id", "list.*.id", "format", "null");
const gap = fc.constantFrom(" ", "\n", "\r\n", " # }\n", " /* ) \n */ ", ' // "\n');
const { expression } = fc.letrec<{ expression: string; term: string }>((tie) => {
  const [any, term] = [tie("expression"), tie("term")];
  const form = (parts: fc.Arbitrary<string>[], write: (...texts: string[]) => string) =>
    fc.tuple(...parts).map((texts) => write(...texts));
  return {
    term: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(name, fc.constantFrom("1", "2.5e-3", '"}"', '"\\"#"', '"$${"', '"%%{ $"')),
      form([gap, any, gap], (a, inner, b) => `(${a}${inner}${b})`),
      form([any, gap, any], (a, space, b) => `[${a},${space}${b},]`),
      form([any, any], (a, b) => `{\n  k = ${a}\n  "l" : ${b}, (m) = 1\n}`),
      form([any, gap, any], (a, space, b) => `provider::p::f(${a},${space}[${b}]...)`),
      form([any, gap, any], (a, space, b) => `[for i, v in ${a} :${space}v if ${b}]`),
      form([gap, any], (space, a) => `{${space}for v in ${a} :${space}v => v...${space}}`),
      form([any], (a) => `"a\${${a}}%{ if true ~}b%{ endif }"`),
      form([any], (a) => `(<<-END\n  } "\n  \${length([${a.replace(/END/g, "IN")}])}\n  END\n)`),
    ),
    expression: fc.oneof(
      { maxDepth: 4 },
      term,
      form([term, fc.constantFrom("+", "-", "&&", "<=", "!=", "%"), term], (a, sign, b) => `${a} ${sign} !${b}`),
      form([term, any, any], (a, b, c) => `${a} ? ${b} : ${c}`),
    ),
  };
});
const fileWith = (value: string) => `locals {\n  first = ${value}\n  second = "found"\n}\n`;
const noise = fc.string({ unit: fc.constantFrom(...'{}[]()"\\$%<>-=#/*,.:?\n aE1é'), maxLength: 40 });

function parses(source: string) {
  try {
    return Boolean(parseHcl(source));
  } catch (error) {
    expect(error).toBeInstanceOf(RegistryError);
    expect((error as Error).message).toMatch(/^line \d+: expected /);
    return false;
  }
}

test("an expression ends where it ends, whatever it holds", () => {
  fc.assert(
    fc.property(expression, (value) => {
      const { attributes } = parseHcl(fileWith(value)).blocks[0];
      expect([attributes.get("first")?.source, attributes.get("second")?.text]).toEqual([value, "found"]);
    }),
    SEEDED,
  );
});

test("any text survives being quoted", () => {
  const quote = (text: string) =>
    JSON.stringify(text).replace(/\\([bf])|\\./g, (all, code) => (code ? (code === "b" ? "\\u0008" : "\\u000c") : all));
  const texts = fc.oneof(fc.string({ unit: "grapheme" }), noise).filter((text) => !/[$%]\{/.test(text));
  fc.assert(
    fc.property(texts, (text) => void expect(parseHcl(`a = ${quote(text)}`).attributes.get("a")?.text).toBe(text)),
    SEEDED,
  );
});

test("any text is parsed or refused with its line, and highlighting it changes nothing", () => {
  const plain = (html: string) =>
    html.replace(/<\/?span[^>]*>/g, "").replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
  fc.assert(
    fc.property(noise, (text) => {
      parses(`a = ${text}`);
      expect(plain(highlightHcl(text))).toBe(text);
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test.skipIf(lacks("tofu"))("tofu agrees on which files are valid", async () => {
  const broken = [
    "[1 2]",
    "{ a = 1 b = 2 }",
    "(1",
    '"a',
    '"${1"',
    "1 +",
    "a.",
    "<<E\nx",
    "f(,)",
    "a ? b",
    "/* 1",
    "[for a in b]",
    '"${1 +}"',
    '"\\d"',
    '"%{ if true }"',
    '"%{ endfor }"',
    "<<E\n${(}\nE",
    "a.0.0",
    "1\n  first = 2",
    "1 }\nlocals {",
    "1\n}\na { b {} }\nlocals {",
  ];
  const sources = [...fc.sample(expression, { ...SEEDED, numRuns: 150 }), ...broken].map(fileWith);
  const folder = temporaryFolder();
  for (const [at, source] of sources.entries()) writeFileSync(join(folder, `case${at}.tf`), source);
  const { stderr } = await run(findTool("tofu") as string, ["fmt", "-write=false", "-no-color"], {
    cwd: folder,
    env: { HOME: folder },
  });
  expect(sources.filter((source, at) => parses(source) === stderr.includes(`case${at}.tf`))).toEqual([]);
  expect(sources.filter((source) => !parses(source))).toHaveLength(broken.length);
});

test("a heredoc's word ends it only outside its interpolations", () => {
  expect(parses(fileWith("<<E\n${<<E\nx\nE\n}\nE"))).toBe(true);
});

test.each([
  ["a.tf", "# caf\xe9\n/* \xff */", true],
  ["a.tf", 'a { b = "\xed\xa0\x80" }', true],
  ["a.tf.json", '{ "locals": { "a": "caf\xe9" } }', true],
  ["a.tf", 'a { b = "caf\xe9" }', false],
  ["a.tf", "a {\n b = <<E\n\xe9\nE\n}", false],
  ["a.tf", "\xff\xfea\0", false],
  ["a.tf.json", "\xef\xbb\xbf{}", false],
])("as for clients, %s with the bytes %j loads: %s", (path, text, loads) => {
  expect(needsOfFile(path, Buffer.from(text, "latin1")).fault).toEqual(
    loads ? undefined : expect.stringMatching(/Save it/),
  );
});

test("the JSON syntax takes what JSON.parse does", () => {
  const noisy = fc.string({ unit: fc.constantFrom(...'{}[]",:\\01.e-u \n\t', "null", '"a"'), maxLength: 12 });
  fc.assert(
    fc.property(fc.oneof(fc.json(), noisy), (value) => {
      const json = `{ "a": ${value} }`;
      const isValid = unlessThrown(() => JSON.parse(json)) !== undefined;
      expect(needsOfFile("a.tf.json", Buffer.from(json)).fault === undefined).toBe(isValid);
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test.each([
  ["a.tf", `a = [${"1,".repeat(100_000)}]`],
  ["a.tf", `a = "${"${1}".repeat(100_000)}"`],
  ["a.tf", `a = <<E\n${"x\n".repeat(100_000)}E\n`],
  ["a.tf", "a {}\n".repeat(100_000)],
  ["a.tf.json", `{ "a": [${"1,".repeat(100_000)}1] }`],
])("a large %s is read in many turns (%#)", (path, text) => {
  expect([...readConfiguration(path, text)].length).toBeGreaterThan(10);
});

test.each(["[", "(", "{a=", '"${', "f(", "a?"])("nesting %s without end is refused", (opening) => {
  expect(parses(`a = ${opening.repeat(100_000)}`)).toBe(false);
});

const VARIABLES = `variable "size" {
  description = <<-EOT
    How many.
      Indented.
  EOT
  type = object({
    n = number
  })
}
variable bare { default = null }
`;

test("a module's facts are read as OpenTofu loads its files", () => {
  const { facts, notes } = factsOf(
    new Map(
      Object.entries({
        "variables.tf": VARIABLES,
        "main.tf": 'output "hidden" { value = 1 }',
        "main.tofu": `terraform {\n required_version = ">= 1.6"\n required_providers {\n old = "~> 1.0"\n dns = { source = "acme/dns", configuration_aliases = [dns.b] }\n}\n}
          resource "aws_vpc" "main" {}\ndata "x_y" "z" { provider = dns.b }\nmodule "m" { source = "./m" }\noutput "shown" { sensitive = true }`,
        "a_override.tf": 'variable "bare" { default = 2 }',
        "broken.tf": '\nvariable "lost" {',
      }),
    ),
  );
  expect(facts).toEqual({
    moves: [],
    inputs: [
      { name: "bare", default: "2" },
      { name: "size", description: "How many.\n  Indented.", type: "object({\n  n = number\n})" },
    ],
    outputs: [{ name: "shown", sensitive: true }],
    providers: [
      { name: "aws", source: "hashicorp/aws" },
      { name: "dns", source: "acme/dns", aliases: ["dns.b"] },
      { name: "old", source: "hashicorp/old", version: "~> 1.0" },
    ],
    calls: [{ name: "m", source: "./m" }],
    resources: [
      { mode: "resource", type: "aws_vpc", name: "main" },
      { mode: "data", type: "x_y", name: "z" },
    ],
    requiredVersion: ">= 1.6",
  });
  expect(notes).toEqual([expect.stringContaining("broken.tf was left out, at line 2")]);
});

test("the JSON syntax gives the same facts as the native one", () => {
  const native = `terraform {
      required_version = ">= 1.6"
      required_providers { dns = { source = "acme/dns", version = "~> 1.0" } }
    }
    provider "old" { version = "2.0" }
    variable "names" {
      type = list(string)
      default = ["a", 12345678901234567890]
    }
    variable "label" { default = "x" }
    output "id" { sensitive = true }
    data "x_y" "z" { provider = dns.b }
    module "m" { source = "./m" }`;
  const json = `\uFEFF{ "//": "A comment",
    "terraform": { "required_version": "< 1", "required_providers": [{ "dns": { "source": "acme/dns", "version": "~> 1.0" } }] },
    "provider": { "old": [{ "version": "2.0" }] },
    "variable": { "names": { "type": "list(string)", "default": ["a", 12345678901234567890] } },
    "variable": [{ "label": { "default": "x" } }],
    "output": { "id": { "sensitive": true } },
    "data": { "x_y": { "z": { "provider": "dns.b" } } },
    "module": { "m": { "source": "./m" } } }`;
  const { facts, notes } = factsOf(
    new Map([
      ["main.tofu.json", decodeText(Buffer.from(json))],
      ["main.tf.json", '{ "variable": { "hidden": {} } }'],
      ["override.tf.json", '{ "terraform": { "required_version": ">= 1.6" } }'],
      ["broken.tf.json", '{\n"variable": { "lost": {}, } }'],
      ["deep.tf.json", "[".repeat(100_000)],
    ]),
  );
  expect(facts).toEqual(factsOf(new Map([["main.tf", native]])).facts);
  expect(facts.providers).toContainEqual({ name: "old", source: "hashicorp/old", version: "2.0" });
  expect(notes.join()).toMatch(/^broken.* line 2: not valid JSON.*deep.* levels of nesting/);
});

test("a file saved on Windows gives the same facts", () => {
  const read = (text: string) => factsOf(new Map([["a.tf", decodeText(Buffer.from(text))]]));
  expect(read(`\uFEFF${VARIABLES.trim().replaceAll("\n", "\r\n")}`)).toEqual(read(VARIABLES));
});
