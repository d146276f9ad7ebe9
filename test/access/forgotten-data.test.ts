// @module-tag quick

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../../testkit/files.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { importedModule } from "../../testkit/trees.ts";
import { createWarmWorld, runWarm } from "../support/warm.ts";

test.each([
  "private add acme",
  "private close",
  "token create ci --scope read",
  "token list",
  "trust remove 1",
  "status",
  "crawl",
  "sync push --registry http://127.0.0.1:1",
])("`%s` says that no data folder was named, and makes nothing", async (line) => {
  const cwd = folderWith({ "modules/network/main.tf": "" }, temporaryFolder());
  expect(await runWarm(line.split(" "), { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/No data folder was named.*--data/),
  });
  expect(readdirSync(cwd)).toEqual(["modules"]);
});

test("a folder that is named, or that holds a tree, needs no more", async () => {
  const add = ["private", "add", "corp"];
  const tree = folderWith({ "modules/a/acme/vpc/aws.json": importedModule("v1.0.0") }, temporaryFolder());
  for (const [args, options] of [
    [[...add, "--data", "."], { cwd: temporaryFolder() }],
    [add, { cwd: temporaryFolder(), env: { TOFU_REGISTRY_DATA: "." } }],
    [add, { cwd: tree }],
  ] as const) {
    expect((await runWarm([...args], options)).code).toBe(0);
    expect((await runWarm(["private", "list"], { cwd: options.cwd })).stdout).toContain("corp");
  }
});

test("`add` starts a registry in one step, and says so once", async () => {
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_DATA: undefined } });
  world.github.createRepo("acme/terraform-aws-vpc").tagMany(["v1.0.0"]);
  expect((await world.ok("add", "acme/terraform-aws-vpc")).stdout).toContain("Starting a new registry");
  expect(existsSync(join(world.data, world.pathOf("acme/vpc/aws")))).toBe(true);
  expect((await world.ok("add", "acme/terraform-aws-vpc")).stdout).not.toContain("Starting");
});

test("--state is not dropped either, nor taken for the filter of `list`", async () => {
  const list = (state: string) => runWarm(["list", "--state", state, "--registry", "http://127.0.0.1:1"], {});
  expect(await list(temporaryFolder())).toMatchObject({ code: 2, stderr: expect.stringContaining("two registries") });
  expect(await list("pending")).toMatchObject({ code: 2, stderr: expect.stringContaining("write --status pending") });
});

test("--data is not dropped in favour of a registry elsewhere", async () => {
  const [data, url] = [temporaryFolder(), "http://127.0.0.1:1"];
  const add = ["private", "add", "corp", "--data", data];
  const both = await runWarm([...add, "--registry", url], {});
  expect(both).toMatchObject({ code: 2, stderr: expect.stringContaining("name two registries") });
  expect((await runWarm(add, { env: { TOFU_REGISTRY_REGISTRY: url } })).code).toBe(0);
  expect((await runWarm(["private", "list", "--data", data], {})).stdout).toContain("corp");
});
