// @module-tag quick
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { RegistryError } from "../../registry/domain/errors.ts";
import { formatJson, parseJson } from "../../registry/domain/json-file.ts";
import { PackageEdit } from "../../registry/domain/package-edit.ts";
import { run, temporaryFolder } from "../../testkit/processes.ts";
import { ROOT } from "../../testkit/tools.ts";
import { importedVersion } from "../../testkit/trees.ts";

const SEEDED = { seed: 3, numRuns: 300 };

const rewritten = (text: string, change = (json: unknown) => json) =>
  String(Buffer.from(formatJson(change(parseJson(Buffer.from(text))), Buffer.from(text))));

const withVersion = (kind: "provider" | "module", entry: { version: string }) => (json: unknown) => {
  const edit = new PackageEdit(kind, json);
  edit.addVersion(entry);
  return edit.json;
};

/** Whether every line of the old text is still there, in order. */
function keepsLines(before: string, after: string) {
  const lines = after.split("\n");
  let position = -1;
  return before.split("\n").every((line) => {
    position = lines.indexOf(line, position + 1);
    return position >= 0;
  });
}

const PROVIDER = JSON.stringify(
  {
    warnings: ["Use acme/new >= 2 & later"],
    versions: [
      { ...importedVersion("acme/cloud", "2.0.0"), discovered: "2026-03-01T10:20:30.123456789Z", future: { a: [] } },
      importedVersion("acme/cloud", "1.0"),
    ],
    versions_errors: [{ version: "0.1.0", message: "no sums", utc_time: "2026-03-01T10:20:30.000000001Z" }],
  },
  null,
  2,
)
  .replace(">", "\\u003e")
  .replace("&", "\\u0026");

const SAVED_AS = {
  "the public registry's tools": PROVIDER,
  "a Windows editor": `\ufeff${PROVIDER.replaceAll("\n", "\r\n")}\r\n`,
  tabs: `${PROVIDER.replace(/^ +/gm, (spaces) => "\t".repeat(spaces.length / 2))}\n`,
  jq: `${PROVIDER.replace("\\u003e", ">").replace("\\u0026", "&")}\n`,
  "a formatter that joins short lists": PROVIDER.replace(/\[\s+("[^\n]*")\s+\]/g, "[$1]"),
  "a person, with escapes and long numbers": PROVIDER.replace(
    '"a": []',
    '"a": [1.0, 12345678901234567890, "\\u00e9\\/"]',
  ),
};

describe.each(Object.entries(SAVED_AS))("a file saved by %s", (_, text) => {
  test("survives a rewrite byte for byte", () => {
    expect(rewritten(text)).toBe(text);
  });

  test.each(["3.0.0", "1.5.0"])("gains only the lines of version %s", (version) => {
    const entry = importedVersion("acme/cloud", version);
    const after = rewritten(text, withVersion("provider", entry));
    expect(keepsLines(text, after), after).toBe(true);
    expect(after.split("\n").length - text.split("\n").length).toBe(JSON.stringify(entry, null, 2).split("\n").length);
    expect(parseJson(Buffer.from(after))).toMatchObject({ versions: expect.arrayContaining([entry]) });
    expect(/[^\r]\n/.test(after)).toBe(!text.includes("\r\n"));
  });

  test("keeps its other lines when a version gains a field", () => {
    const after = rewritten(text, (json) => {
      const edit = new PackageEdit("provider", json);
      edit.amendVersion("2.0.0", { shasums_url: "https://example.com/sums" });
      return edit.json;
    });
    expect(after).toBe(text.replace(/https:[^"]*2\.0\.0_SHA256SUMS"/, 'https://example.com/sums"'));
  });
});

test.each(['{"versions": []}', '{"versions":[]}', '{\n  "versions": null\n}'])(
  "the placeholder %j grows into the usual layout",
  (text) => {
    const after = rewritten(text, withVersion("module", { version: "v1.0.0" }));
    expect(after).toBe('{\n  "versions": [\n    {\n      "version": "v1.0.0"\n    }\n  ]\n}');
  },
);

test("a new file is written as Go writes it", () => {
  expect(String(Buffer.from(formatJson({ a: "<é>&\u2028" })))).toBe('{\n  "a": "\\u003cé\\u003e\\u0026\\u2028"\n}');
});

describe("any JSON", () => {
  const value = fc.jsonValue({ maxDepth: 3, stringUnit: "binary" });
  const space = fc.constantFrom("", " ", "\n", "\r\n", "\n\t", "\n    ");
  const text = fc
    .tuple(value, fc.infiniteStream(space), fc.boolean())
    .map(
      ([json, spaces, bom]) =>
        (bom ? "\ufeff" : "") + JSON.stringify(json, null, 1).replace(/^|\n *|$/g, () => spaces.next().value),
    );

  test("survives a rewrite, however it is spaced", () => {
    fc.assert(
      fc.property(text, (before) => rewritten(before) === before),
      SEEDED,
    );
  });

  test("reads back as it was written, whatever it replaces", () => {
    fc.assert(
      fc.property(text, value, (before, json) => {
        expect(parseJson(formatJson(json, Buffer.from(before)))).toEqual(JSON.parse(JSON.stringify(json)));
      }),
      SEEDED,
    );
  });

  test("reads back after items are added, moved and removed", () => {
    const lists = fc
      .array(value)
      .chain((items) => fc.tuple(fc.constant(items), fc.shuffledSubarray([...items, ...items, "new"])));
    fc.assert(
      fc.property(lists, ([before, after]) => {
        const previous = Buffer.from(JSON.stringify({ items: before }));
        expect(JSON.stringify(parseJson(formatJson({ items: after }, previous)))).toBe(
          JSON.stringify({ items: after }),
        );
      }),
      SEEDED,
    );
  });

  test("that is cut short or damaged is read, or refused with its place", () => {
    fc.assert(
      fc.property(text, fc.nat(), fc.string({ maxLength: 3 }), (whole, cut, noise) => {
        try {
          parseJson(Buffer.from(whole.slice(0, cut % whole.length) + noise));
        } catch (error) {
          expect(error).toBeInstanceOf(RegistryError);
          expect(String(error)).toMatch(/at line \d+, column \d+|is empty/);
        }
      }),
      SEEDED,
    );
  });
});

test("the check of a whole tree passes good files, and names one that does not survive", async () => {
  const data = temporaryFolder();
  mkdirSync(join(data, "providers/a/acme"), { recursive: true });
  writeFileSync(join(data, "providers/a/acme/cloud.json"), PROVIDER);
  writeFileSync(join(data, "providers/a/acme/latin.json"), PROVIDER.replace("later", "später"), "latin1");
  const result = await run(process.execPath, ["--import", "tsx", "bench/rewrite.ts", data], { cwd: ROOT });
  expect(result.stdout).toContain("1 of 2 files survive, and 1 took a version");
  expect(result.stderr).toContain("latin.json");
  expect(result.code).toBe(1);
});
