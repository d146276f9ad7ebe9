// @module-tag quick
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject, HOST, useModule } from "../../testkit/clients.ts";
import { filesIn, folderWith } from "../../testkit/files.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { tarGz } from "../../testkit/tar.ts";
import { lacks } from "../../testkit/tools.ts";
import { ADMIN_TOKEN } from "../http/runtimes.ts";
import { runWarm } from "../support/warm.ts";
import { AS_ADMIN, datesIn, makePrivate, moveIn, servedFiles, sharedRegistry } from "./support.ts";

const registry = sharedRegistry();

function createClone() {
  const folder = temporaryFolder();
  const git = (args: string[], date = "2020-01-01T00:00:00Z") =>
    execFileSync("git", ["-c", "user.name=A", "-c", "user.email=a@example.test", ...args], {
      cwd: folder,
      env: { PATH: process.env.PATH, GIT_COMMITTER_DATE: date, GIT_AUTHOR_DATE: date },
      stdio: "pipe",
    });
  git(["init"]);
  function release(tag: string, files: Record<string, string>, date?: string) {
    folderWith(files, folder);
    git(["add", "--all", "--force"]);
    git(["commit", "--allow-empty", "-m", tag], date);
    git(["tag", "--force", tag]);
  }
  return { folder, git, release };
}

const publish = (folder: string, address: string, flags: string[] = [], env = {}) =>
  moveIn(
    ["publish", "module", folder, "--address", address, "--all-tags", "--public", "--registry", registry.url, ...flags],
    env,
  );

test("each tag gives its checkout and its date, a bad one stops no other, and the clone is not touched", async () => {
  const { folder, git, release } = createClone();
  const attributes = "kept.txt export-ignore\n*.bat eol=crlf\n";
  release("v1.0.0", { "main.tf": "", ".gitattributes": attributes, "kept.txt": "k", "run.bat": "a\n" });
  release("v1.1.0", { "main.tf": "module {" });
  release("v1.2", { "main.tf": "# short" });
  release("1.2.0", { "main.tf": "# full", ".terraformignore": "*.txt\n*.bat\n.*\n" });
  git(["tag", "--force", "--annotate", "-m", "later", "1.2.0"], "2021-02-03T04:05:06+02:00");
  git(["tag", "nightly"]);
  git(["tag", "v9.0.0", "HEAD^{tree}"]);
  folderWith({ "main.tf": "# not committed", "secret.tf": "" }, folder);
  const snapshot = () => filesIn(folder).map((path) => [path, sha256(readFileSync(join(folder, path)))]);
  const before = snapshot();
  const outcomes = (good: string) => ({
    "one/net/aws 1.0.0": good,
    "one/net/aws 1.1.0": "refused",
    "one/net/aws 1.2.0": good,
    "one/net/aws 9.0.0": "refused",
  });

  const dry = await publish(folder, "one/net/aws", ["--dry-run"]);
  expect(dry).toMatchObject({ code: 1, outcomes: outcomes("imported") });
  expect((await registry.get("/v1/modules/one/net/aws/versions")).status).toBe(404);

  const token = await registry.token("one", "publish", ["one"]);
  const first = await publish(folder, "one/net/aws", [], { TOFU_REGISTRY_TOKEN: token });
  expect(first).toMatchObject({ code: 1, outcomes: outcomes("imported"), totals: { imported: 2, refused: 2 } });
  expect(first.of("1.1.0").reason).toMatch(/Clients cannot load the module.*main\.tf/);
  expect(first.packages[0].notes).toEqual([expect.stringContaining("nightly"), expect.stringContaining("v1.2.")]);
  expect(await datesIn(registry, "one/net/aws")).toEqual({
    "1.0.0": "2020-01-01T00:00:00.000Z",
    "1.2.0": "2021-02-03T02:05:06.000Z",
  });
  expect((await servedFiles(registry, "one/net/aws", "1.0.0")).files).toMatchObject({
    "kept.txt": "k",
    "run.bat": "a\r\n",
  });
  expect((await servedFiles(registry, "one/net/aws", "1.2.0")).files).toEqual({ "main.tf": "# full" });
  expect((await publish(folder, "one/net/aws")).outcomes).toEqual(outcomes("present"));
  // As in a hook.
  const hook = { GIT_COMMON_DIR: join(folder, ".git"), GIT_OBJECT_DIRECTORY: join(folder, ".git", "objects") };
  expect((await publish(folder, "one/net/aws", ["--compare"], hook)).outcomes).toEqual(outcomes("present"));
  expect(snapshot()).toEqual(before);
});

test("a tag that has moved is a conflict unless its files are the same, and a withdrawn version stays so", async () => {
  const { folder, release } = createClone();
  for (const tag of ["v1.0.0", "v2.0.0", "v3.0.0"]) release(tag, { "main.tf": `# ${tag}` });
  expect((await publish(folder, "two/net/aws")).code).toBe(0);
  await registry.command(["withdraw", "two/net/aws", "3.0.0", "--reason", "It is unsafe."]);
  release("v1.0.0", { "main.tf": "# v1.0.0" }, "2022-01-01T00:00:00Z");
  release("v2.0.0", { "main.tf": "# other" });
  const again = await publish(folder, "two/net/aws");
  expect(again.code).toBe(1);
  expect(again.packages[0].versions).toMatchObject([
    { version: "3.0.0", outcome: "skipped", reason: "It is withdrawn here: It is unsafe." },
    { version: "2.0.0", outcome: "conflict" },
    { version: "1.0.0", outcome: "present", compared: true },
  ]);
});

test.skipIf(lacks("tofu"))(
  "a monorepo's module takes its own tags and its neighbour, from a bare clone too",
  async () => {
    const { folder, git, release } = createClone();
    release("net-v0.1.0", { "modules/tags/main.tf": 'output "name" { value = "old" }', "modules/db/main.tf": "" });
    const net = 'module "tags" { source = "../tags" }\noutput "name" { value = module.tags.name }';
    release("net-v1.0.0", { "modules/net/main.tf": net });
    release("net-extra-v9.0.0", { "modules/tags/main.tf": 'output "name" { value = "new" }' });
    rmSync(join(folder, "modules/net"), { recursive: true });
    symlinkSync(folderWith({ "main.tf": "# outside" }), join(folder, "modules/net"));
    release("net-v2.0.0", {});
    const bare = temporaryFolder();
    git(["clone", "--bare", ".", bare]);
    await makePrivate(registry, "three");

    const result = await publish(bare, "three/net/aws", ["--directory", "modules/net/", "--tag-prefix", "net-"]);
    expect(result.outcomes).toEqual({
      "three/net/aws 0.1.0": "skipped",
      "three/net/aws 1.0.0": "imported",
      "three/net/aws 2.0.0": "refused",
    });
    expect(Object.keys((await servedFiles(registry, "three/net/aws", "1.0.0")).files)).toEqual([
      "net/main.tf",
      "tags/main.tf",
    ]);
    const configuration = `${useModule(`${HOST}/three/net/aws`)}output "name" { value = module.under_test.name }`;
    const env = { TF_TOKEN_registry_example_test: await registry.token("three", "read", ["three"]) };
    const project = createProject("tofu", configuration, { registryUrl: registry.url, env });
    await project.init();
    expect((await project.apply()).output).toContain('name = "old"');

    const fromInside = await publish(join(folder, "modules/db"), "three/db/aws", ["--tag-prefix", "net-extra-"]);
    expect(fromInside).toMatchObject({ code: 0, outcomes: { "three/db/aws 9.0.0": "imported" } });
    const mistyped = await publish(bare, "three/x/aws", ["--directory", "nett", "--tag-prefix", "net-extra-"]);
    expect(mistyped).toMatchObject({
      code: 1,
      packages: [{ problem: expect.stringContaining("No tag has the folder nett") }],
    });
  },
);

test("a submodule that cannot be fetched stops only the modules that need it", async () => {
  const { folder, git } = createClone();
  folderWith(
    {
      ".gitmodules": `[submodule "theme"]\npath = site/theme\nurl = ${temporaryFolder()}\n`,
      "net/main.tf": "",
      "site/main.tf": "",
      "linked/main.tf": "",
      "web/main.tf": 'module "site" { source = "../site" }',
    },
    folder,
  );
  symlinkSync("../site", join(folder, "linked/files"));
  git(["add", "--all"]);
  git(["update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},site/theme`]);
  git(["commit", "-m", "first"]);
  git(["tag", "v1.0.0"]);
  const run = async (name: string) => (await publish(folder, `seven/${name}/aws`, ["--directory", name])).of("1.0.0");
  const failed = { outcome: "failed", reason: expect.stringContaining("site/theme") };
  expect([await run("net"), await run("web"), await run("linked")]).toMatchObject([
    { outcome: "imported" },
    failed,
    failed,
  ]);
});

test("a tag brings the files beside its directory that its module reads", async () => {
  const { folder, release } = createClone();
  release("v1.0.0", {
    "modules/net/main.tf": `locals {
      one = file("\${path.module}/../../policies/net.json")
      any = file("\${path.module}/../../policies/rule-\${terraform.workspace}.json")
    }`,
    "policies/net.json": "{}",
    "policies/rule-a.json": "{}",
    "policies/payroll.json": "{}",
  });
  await publish(folder, "eight/net/aws", ["--directory", "modules/net"]);
  const { files, folder: root } = await servedFiles(registry, "eight/net/aws", "1.0.0");
  expect([root, Object.keys(files)]).toEqual([
    "modules/net",
    ["modules/net/main.tf", "policies/net.json", "policies/rule-a.json"],
  ]);
});

test("versions wait where approval is required, and --approve lists only those with the tags' files", async () => {
  const { folder, git, release } = createClone();
  for (const tag of ["v1.0.0", "v2.0.0"]) release(tag, { "main.tf": `# ${tag}` });
  await registry.command(["approval", "require", "four"]);
  const revision = git(["rev-parse", "v2.0.0"]).toString().trim();
  const claim = new URLSearchParams({ imported_from: "the tag v2.0.0", revision });
  const body = await tarGz({ "main.tf": "# something else" });
  await registry.get(`/api/v1/modules/four/net/aws/2.0.0?public=true&${claim}`, { method: "PUT", body, ...AS_ADMIN });

  expect((await publish(folder, "four/net/aws", ["--dry-run"])).of("1.0.0")).toMatchObject({ pending: true });
  expect((await publish(folder, "four/net/aws")).of("1.0.0")).toMatchObject({ outcome: "imported", pending: true });
  expect(await registry.versions("four/net/aws")).toEqual([]);
  const approved = await publish(folder, "four/net/aws", ["--approve", "They were in use before."]);
  expect(approved.outcomes).toEqual({ "four/net/aws 1.0.0": "present", "four/net/aws 2.0.0": "conflict" });
  expect(await registry.versions("four/net/aws")).toEqual(["1.0.0"]);
});

test("after a package's first day only an admin dates a version, and never into the future", async () => {
  const versions = [{ version: "0.1.0", discovered: new Date(Date.now() - 25 * 3600_000).toISOString() }];
  await registry.write({ "modules/f/five/net/aws.json": { published: true, versions } });
  const { folder, release } = createClone();
  const start = new Date().toISOString();
  release("v1.0.0", { "main.tf": "" });
  const token = await registry.token("five", "publish", ["five"]);
  const undated = (await publish(folder, "five/net/aws", [], { TOFU_REGISTRY_TOKEN: token })).of("1.0.0");
  expect([undated.released, undated.notes]).toEqual([undefined, [expect.stringContaining("only an admin's token")]]);
  release("v2.0.0", {});
  await publish(folder, "five/net/aws");
  const query = "imported_from=elsewhere&released=2999-01-01T00:00:00Z";
  const body = await tarGz({ "main.tf": "" });
  await registry.get(`/api/v1/modules/five/net/aws/3.0.0?${query}`, { method: "PUT", body, ...AS_ADMIN });
  const dates = await datesIn(registry, "five/net/aws");
  expect(dates["2.0.0"]).toBe("2020-01-01T00:00:00.000Z");
  for (const version of ["1.0.0", "3.0.0"])
    expect(dates[version] >= start && dates[version] <= new Date().toISOString()).toBe(true);
});

test("mistakes are named", async () => {
  const { folder, release } = createClone();
  release("net/v1.0.0", { "main.tf": "" });
  const single = ["publish", "module", folder, "--address", "six/net/aws", "--registry", registry.url];
  for (const [run, code, message] of [
    [() => publish(folder, "six/net/aws"), 1, /It has net\/v1\.0\.0.*--tag-prefix/],
    [() => publish(temporaryFolder(), "six/net/aws"), 1, /Name a git clone/],
    [() => publish(folder, "six/net/aws", ["--version", "1.0.0"]), 2, /'--version' cannot be used with '--all-tags'/],
    [() => publish(folder, "six/net/aws", ["--directory", "../x"]), 2, /cannot be a module's directory/],
    [
      () => publish(folder, "six/net/aws", ["--tag-prefix", "net/"], { TOFU_REGISTRY_TOKEN: "wrong" }),
      1,
      /answered 401/,
    ],
    [() => moveIn([...single, "--all-tags", "--tag-prefix", "net/"]), 1, /Anyone could read six\/net\/aws/],
    [() => moveIn([...single, "--version", "1.0.0", "--directory", "x"]), 2, /'--directory' needs '--all-tags'/],
    [() => moveIn(single), 2, /--version.*--all-tags/],
  ] as const)
    expect(await run()).toMatchObject({ code, output: expect.stringMatching(message) });
});

test("--all-tags takes the current clone, and one version needs its folder named", async () => {
  const { folder, release } = createClone();
  release("net-v1.0.0", { "net/main.tf": "" });
  const command = ["publish", "module", "--address", "here/net/aws", "--public", "--registry", registry.url];
  const run = (...flags: string[]) =>
    runWarm([...command, ...flags], { cwd: folder, env: { TOFU_REGISTRY_TOKEN: ADMIN_TOKEN } });
  expect(await run("--version", "2.0.0")).toMatchObject({ code: 2, output: expect.stringContaining("'dir'") });
  expect((await run("--all-tags", "--directory", "net", "--tag-prefix", "net-")).code).toBe(0);
  expect(Object.keys(await datesIn(registry, "here/net/aws"))).toEqual(["1.0.0"]);
});
