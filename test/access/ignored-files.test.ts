// @module-tag quick
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { listModuleFiles } from "../../node/publish/pack-module.ts";
import { type Content, folderWith } from "../../testkit/files.ts";
import { runGit } from "../../testkit/git/run-git.ts";
import { runWarm } from "../support/warm.ts";

const git = async (folder: string, ...args: string[]) => (await runGit(["-C", folder, ...args])).toString();
const empty = (...paths: string[]) => Object.fromEntries(paths.map((path) => [path, ""]));
const pathsIn = (folder: string, ...include: string[]) => {
  const included = include.map((path) => join(folder, path));
  return [...listModuleFiles(folder, included).files.keys()].filter((path) => !path.endsWith("ignore"));
};

async function repositoryWith(files: Record<string, Content>, ...tracked: string[]) {
  const folder = folderWith({ "main.tf": "", ...files });
  await git(folder, "init", "--quiet");
  await git(folder, "add", "--force", "main.tf", ...tracked);
  return folder;
}

async function dryRun(cwd: string, env: Record<string, string> = {}, ...flags: string[]) {
  const target = ["--address", "acme/net/aws", "--version", "1.0.0", "--registry", "http://127.0.0.1:1"];
  const { code, stdout, output } = await runWarm(["publish", "module", ".", ...target, "--dry-run", ...flags], {
    cwd,
    env: { HOME: folderWith({}), ...env },
  });
  const lines = stdout.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
  const [packed, ignored] = [lines.flatMap(({ path }) => path ?? []), lines.flatMap(({ ignored }) => ignored ?? [])];
  return { code, output, packed, ignored };
}

describe("publish module", () => {
  const secrets = [".env", "a/nested.key", "local.txt", "mine.txt", "prod.auto.tfvars"];
  const files = {
    ...empty(...secrets, "example.auto.tfvars", "new.txt"),
    ".gitignore": ".env\n*.auto.tfvars\n",
    "a/.gitignore": "*.key",
    ".git/info/exclude": "local.txt",
  };
  const home = () => folderWith({ ".config/git/ignore": "mine.txt" });

  test("leaves out what git ignores, says so, and keeps what git tracks", async () => {
    const folder = await repositoryWith(files, "example.auto.tfvars", "a/.gitignore");
    const HOME = folderWith({ ".gitconfig": "[core]\nexcludesFile = ~/excludes", excludes: "mine.txt" });
    expect(await dryRun(folder, { HOME })).toMatchObject({
      code: 0,
      packed: [".gitignore", "a/.gitignore", "example.auto.tfvars", "main.tf", "new.txt"],
      ignored: secrets,
      output: expect.stringContaining(
        "Left out, because git ignores it, or it is untracked and may hold secrets: .env, a/nested.key",
      ),
    });
  });

  test("leaves out likely secrets that no rule names, unless git tracks them", async () => {
    const untracked = [".env", ".env.local", "a/prod.tfvars", "b.auto.tfvars.json"];
    const folder = await repositoryWith(empty(...untracked, ".env.example", "demo.tfvars"), "demo.tfvars");
    expect(await dryRun(folder)).toMatchObject({
      packed: [".env.example", "demo.tfvars", "main.tf"],
      ignored: untracked,
    });
    expect(pathsIn(folder, ".env")).toContain(".env");
  });

  test.each([
    ["is not installed", { PATH: "" }, "git is not installed"],
    ["refuses the folder", { GIT_TEST_ASSUME_DIFFERENT_OWNER: "1" }, "dubious ownership"],
  ])("applies every rule where git %s", async (_, env, problem) => {
    const folder = await repositoryWith(files, "example.auto.tfvars");
    expect(await dryRun(folder, { HOME: home(), ...env })).toMatchObject({
      code: 0,
      packed: [".gitignore", "a/.gitignore", "main.tf", "new.txt"],
      output: expect.stringContaining(problem),
    });
  });

  test("applies .gitignore without a repository", async () => {
    const folder = folderWith({ ...empty("main.tf", ".env"), ".gitignore": ".env" });
    expect(await dryRun(folder)).toMatchObject({ code: 0, packed: [".gitignore", "main.tf"], ignored: [".env"] });
  });

  test("refuses a module without the generated file that it reads, until that is included", async () => {
    const folder = await repositoryWith({
      ...empty("build/hook.zip", "build/.env"),
      ".gitignore": "build/",
      "main.tf": `output "hash" { value = filesha256("\${path.module}/build/hook.zip") }`,
    });
    expect(await dryRun(folder)).toMatchObject({
      code: 1,
      output: expect.stringMatching(/build\/ is ignored, but main.tf reads it. Pack it with --include/),
    });
    expect(await dryRun(folder, {}, "--include", "build/hook.zip")).toMatchObject({
      code: 0,
      packed: [".gitignore", "build/hook.zip", "main.tf"],
      ignored: ["build/.env"],
    });
  });
});

describe("an ignored file", () => {
  test.each([
    ["generated.tf", "", /it is part of the configuration/],
    ["generated/main.tf", 'module "m" { source = "./generated" }', /the module calls it/],
  ])("stops the packing if the module needs it: %s", async (path, configuration, message) => {
    const folder = await repositoryWith({ [path]: "", "main.tf": configuration, ".gitignore": "generated*" });
    expect(() => pathsIn(folder)).toThrow(message);
    expect(pathsIn(folder, path)).toEqual([path, "main.tf"]);
  });

  test("does not if it is an override, an output, or named in .terraformignore", async () => {
    const folder = await repositoryWith({
      ...empty("my_override.tf", "out.zip", "backend.tf"),
      "main.tf": `data "archive_file" "a" {\n output_path = "\${path.module}/out.zip"\n}`,
      ".gitignore": "*_override.tf\n*.zip\nbackend.tf",
      ".terraformignore": "backend.tf",
    });
    expect(pathsIn(folder)).toEqual(["main.tf"]);
    expect(() => pathsIn(folder, "backend.tf")).toThrow(/backend\.tf, which cannot be packed/);
    expect(() => pathsIn(folder, "absent.zip")).toThrow(/absent\.zip, which is nothing within/);
  });

  test("is not reached through a link, a submodule, or an allow list in .terraformignore", async () => {
    const folder = await repositoryWith({
      ...empty("m/main.tf", "m/.env", "shared/a.txt", "shared/.env", "m/sub/b.txt", "m/sub/b.key", "m/clone/c.txt"),
      ".gitignore": ".env\nclone/\nresult",
      "m/.terraformignore": "!*",
      "m/sub/.gitignore": "*.key",
    });
    for (const inner of ["m/sub", "m/clone"]) await git(join(folder, inner), "init", "--quiet");
    await git(folder, "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},m/sub`);
    const links = { shared: "../shared", settings: "../shared/.env", result: "/nowhere", c: "clone/c.txt" };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, "m", name));
    expect(pathsIn(join(folder, "m"))).toEqual(["main.tf", "shared/a.txt", "sub/b.txt"]);
    expect(pathsIn(join(folder, "m"), "settings")).toContain("settings");
  });

  test("stays out of a folder that is itself ignored, and published by name", async () => {
    const folder = await repositoryWith({ ...empty("dist/main.tf", "dist/.env"), ".gitignore": "dist/\n.env" });
    expect(pathsIn(join(folder, "dist"))).toEqual(["main.tf"]);
  });
});

describe.each([".gitignore", ".git/info/exclude", ".terraformignore"])("%s", (name) => {
  test.each([
    ["NFD", "NFC"],
    ["NFC", "NFD"],
  ])("in %s matches a name in %s", async (rule, file) => {
    const secret = "données/clés.tfvars";
    const folder = await repositoryWith({ [name]: secret.normalize(rule), [secret.normalize(file)]: "" });
    expect(pathsIn(folder)).toEqual(["main.tf"]);
  });

  test.each(["latin1", "utf16le"] as const)("is refused in %s", async (encoding) => {
    const rule = encoding === "latin1" ? "clés.tfvars" : "*.tfvars";
    const folder = await repositoryWith({ [name]: Buffer.from(rule, encoding), "clés.tfvars": "" });
    expect(() => pathsIn(folder)).toThrow(new RegExp(`${name} .*Save it as UTF-8`));
  });
});

test("any rules leave out what git says, with the repository and without", async () => {
  const paths = ["a/a/x", "a/b/x.k", "a/b/y", "a/x", "b/a/b/x", "b/y.k", "x", "y.k"];
  const segments = fc.array(fc.constantFrom("a", "b", "x", "*", "**", "*.k", "[xy]"), { minLength: 1, maxLength: 2 });
  const rule = fc
    .tuple(fc.constantFrom("", "", "!", "/", "!/"), segments, fc.constantFrom("", "/"))
    .map(([start, parts, end]) => start + parts.join("/") + end);
  const rules = fc.array(rule, { maxLength: 3 }).map((lines) => lines.join("\n"));
  const property = fc.asyncProperty(rules, rules, async (top, nested) => {
    const folder = folderWith({ ...empty(...paths), ".gitignore": top, "a/.gitignore": nested });
    await git(folder, "init", "--quiet");
    const seen = (await git(folder, "ls-files", "--others", "--exclude-standard")).split("\n");
    const expected = paths.filter((path) => seen.includes(path));
    expect(pathsIn(folder)).toEqual(expected);
    rmSync(join(folder, ".git"), { recursive: true });
    expect(pathsIn(folder)).toEqual(expected);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});
