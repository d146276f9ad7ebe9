// @module-tag quick
import { chmodSync, symlinkSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { listModuleFiles, packModule } from "../../node/publish/pack-module.ts";
import { streamOf } from "../../registry/domain/bytes.ts";
import { needsOfFile, needsOfFolder } from "../../registry/domain/modules/module-needs.ts";
import { resolveWithin } from "../../registry/domain/modules/module-paths.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { readModuleArchive } from "../../registry/verify/module-archive.ts";
import { useModule } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";

const pathsIn = (folder: string) => [...listModuleFiles(folder).files.keys()];
const empty = (...paths: string[]) => Object.fromEntries(paths.map((path) => [path, ""]));
const calling = (source: string) => `module "m" {\n  source = "${source}"\n}\n`;

describe("packing a module", () => {
  test("leaves out state and working folders, whatever .terraformignore says", () => {
    const kept = [".terraform.lock.hcl", ".terraformignore", "main.tf", "remote.tfstate.tf"];
    const secret = [
      "terraform.tfstate",
      "a/x.TFSTATE.backup",
      "terraform.tfstate.d/dev/x",
      ".git/config",
      "a/.terraform/m.tf",
      ".terraform.tfstate.lock.info",
    ];
    expect(pathsIn(folderWith({ ...empty(...kept, ...secret), ".terraformignore": "!*.tfstate\n!.git/\n" }))).toEqual(
      kept,
    );
  });

  const rules = "tests/\n# notes\n*.md\n!README.md\n\n/top.txt\n.terraformignore";
  test.each([
    ["plainly", Buffer.from(rules)],
    ["with a BOM and CRLF", Buffer.from(`\ufeff${rules.replaceAll("\n", "\r\n")}`)],
    ["with stray spaces", Buffer.from(rules.replace(/^.+$/gm, "  $& "))],
  ])("honours .terraformignore saved %s", (_, content) => {
    const kept = ["README.md", "a/tests", "a/top.txt", "main.tf"];
    const folder = folderWith({
      ...empty(...kept, "tests/t.tf", "b/tests/x", "a/NOTES.md", "top.txt"),
      ".terraformignore": content,
    });
    expect(pathsIn(folder)).toEqual(kept);
  });

  test.each([".terraformignore", "main.tf"])("packs nothing while %s is not UTF-8", (name) => {
    const folder = folderWith({ "main.tf": "", [name]: Buffer.from("\ufeff# notes", "utf16le") });
    expect(() => pathsIn(folder)).toThrow(`${name} is not valid UTF-8. Save it as UTF-8`);
  });

  test("gives the same bytes whatever the times, modes and order of creation", async () => {
    const long = `${"deep/".repeat(60)}größe.txt`;
    const files = { "main.tf": "# a", "run.sh": "echo", [long]: "b" };
    const [a, b] = [folderWith(files), folderWith(Object.fromEntries(Object.entries(files).reverse()))];
    chmodSync(join(a, "run.sh"), 0o755);
    chmodSync(join(b, "run.sh"), 0o700);
    chmodSync(join(b, "main.tf"), 0o600);
    utimesSync(join(b, "main.tf"), 1, 1);
    const archive = await packModule(listModuleFiles(a));
    expect(await packModule(listModuleFiles(b))).toEqual(archive);
    const read = await readModuleArchive({ stream: async () => streamOf(archive) }, nodeHasher);
    expect([...read.files].map(([path, facts]) => path + facts.slice(64))).toEqual([
      `${long} -`,
      "main.tf -",
      "run.sh x",
    ]);
  });

  test("takes from a monorepo the module, what it calls, and nothing else", () => {
    const repository = folderWith({
      ...empty(
        ".git/HEAD",
        "modules/other/main.tf",
        "modules/vpc/debug.log",
        "modules/vpc/keep.log",
        "shared/names/main.tf",
      ),
      ".terraformignore": "*.log",
      "modules/vpc/.terraformignore": "!keep.log\n.terraformignore",
      "modules/vpc/main.tf": calling("../tags"),
      "modules/vpc/examples/all/main.tf": calling("../../../other"),
      "modules/tags/main.tf.json": JSON.stringify({ module: { m: { source: "../../shared/names" } } }),
    });
    const { files, root } = listModuleFiles(join(repository, "modules/vpc"));
    expect(root).toBe("modules/vpc");
    expect([...files.keys()]).toEqual([
      "modules/tags/main.tf.json",
      "modules/vpc/examples/all/main.tf",
      "modules/vpc/keep.log",
      "modules/vpc/main.tf",
      "shared/names/main.tf",
    ]);
    expect(listModuleFiles(join(repository, "modules/other"))).toMatchObject({
      root: "",
      files: new Map([["main.tf", expect.anything()]]),
    });
  });

  test("never reaches out of the repository", () => {
    const outer = folderWith({ "repo/.git/HEAD": "", "repo/main.tf": calling("../secret"), "secret/main.tf": "" });
    expect(() => listModuleFiles(join(outer, "repo"))).toThrow(/"\.\.\/secret", which is no folder within/);
  });

  test.each(["../../secret", "missing", ".", "link", "../.git/HEAD", "../terraform.tfstate"])(
    "refuses a link to %s, and follows a sound one",
    (target) => {
      const outer = folderWith({
        ...empty("repo/.git/HEAD", "repo/terraform.tfstate", "repo/m/main.tf", "secret"),
        "repo/versions.tf": "# shared",
      });
      const module = join(outer, "repo/m");
      symlinkSync("../versions.tf", join(module, "versions.tf"));
      expect(listModuleFiles(module).files.get("versions.tf")?.size).toBe(8);
      symlinkSync(target, join(module, "link"));
      expect(() => listModuleFiles(module)).toThrow(/m\/link is a link/);
    },
  );

  test("names the largest file of a module that is too large", async () => {
    const folder = folderWith(empty("main.tf", "disk.img"));
    truncateSync(join(folder, "disk.img"), 513 * 2 ** 20);
    await expect(packModule(listModuleFiles(folder))).rejects.toThrow(/512 MiB.*disk\.img \(513 MiB\)/);
  });
});

describe("what a folder needs", () => {
  const needsOf = (files: Record<string, string>) =>
    needsOfFolder(new Map(Object.entries(files).map(([path, text]) => [path, needsOfFile(path, Buffer.from(text))])));

  test("is the same in both syntaxes", () => {
    const native = needsOf({
      "a.tf": `${useModule("a/b/c", "~> 1.0")}resource "null_resource" "x" {}\ndata "a_b" "y" { provider = other.east }\nterraform {\n required_providers {\n other = { source = "x/y", version = "1.0.0" }\n }\n}\n`,
    });
    const json = needsOf({
      "a.tf.json": JSON.stringify({
        module: { "//": "a comment", under_test: [{ source: "a/b/c", version: "~> 1.0" }] },
        resource: { null_resource: { x: {} } },
        data: [{ a_b: { y: { provider: "other.east" } } }],
        terraform: { required_providers: { other: { source: "x/y", version: "1.0.0" } } },
      }),
    });
    expect(json).toEqual(native);
    expect(native).toMatchObject({
      calls: [{ source: "a/b/c", version: "~> 1.0" }],
      providers: [{ name: "null" }, { name: "other", source: "x/y" }],
    });
  });

  test("follows overrides and .tofu files, and survives a broken file", () => {
    const needs = needsOf({
      "a_override.tf": 'module "under_test" { version = "2.0.0" }',
      "m.tf": calling("hidden"),
      "m.tofu": useModule("a/b/c", "1.0.0"),
      "z.tf": "module {",
    });
    expect(needs.calls).toMatchObject([{ source: "a/b/c", version: "2.0.0" }]);
    expect(needs.problems).toEqual([expect.stringMatching(/^z\.tf: line 1/)]);
  });

  test("is read from any JSON without a crash, and no path leads out", () => {
    const key = fc.constantFrom("module", "terraform", "required_providers", "resource", "source", "provider", "run");
    fc.assert(
      fc.property(
        fc.object({ key, maxDepth: 5 }),
        (json) => needsOf({ "a.tf.json": JSON.stringify(json) }).problems.length === 0,
      ),
      { seed: 1 },
    );
    const path = fc.array(fc.constantFrom("a", "..", ".", "", "..\\b")).map((parts) => parts.join("/"));
    fc.assert(
      fc.property(path, (text) => !/(^|\/)\.\.?(\/|$)|^\/|\\/.test(resolveWithin("x/y", text) ?? "")),
      { seed: 1 },
    );
  });
});
