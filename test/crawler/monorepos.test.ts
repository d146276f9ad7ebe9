// @module-tag quick

import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "es-toolkit";
import fc from "fast-check";
import { expect, test } from "vitest";
import { resolveWithin } from "../../registry/domain/modules/module-paths.ts";
import { pathsUpIn } from "../../registry/domain/modules/paths-up.ts";
import { versionInTag } from "../../registry/domain/monorepo.ts";
import { tarGzEntries } from "../../registry/domain/tar.ts";
import { atOnce } from "../../registry/domain/turns.ts";
import { filesIn } from "../../testkit/files.ts";
import { lacks } from "../../testkit/tools.ts";
import { createWarmWorld } from "../support/warm.ts";
import { createHarness, type Harness } from "./harness.ts";

const [NET, DB] = ["acme/net/aws", "acme/db/aws"];

const filesOf = (text: string) => ({
  "modules/net/main.tf": `# net ${text}\nmodule "tags" {\n  source = "../tags"\n}\n`,
  "modules/db/main.tf": `# db ${text}\n`,
  "modules/tags/main.tf": `# tags ${text}\n`,
});

async function monorepo(options?: Parameters<typeof createHarness>[0]) {
  const h = await createHarness(options);
  const repo = h.github.createRepo("acme/infrastructure");
  repo.commit(filesOf("one"));
  for (const tag of ["net-v1.0.0", "net-extra-v9.0.0", "net-2-v8.0.0", "net-v1", "db/2.0.0", "v7.0.0"]) repo.tag(tag);
  await h.ok("add", repo.fullName, "--address", NET, "--directory", "./modules/net/", "--tag-prefix", "net-");
  await h.ok("add", repo.fullName, "--address", DB, "--directory", "modules/db", "--tag-prefix", "db/");
  return { h, repo };
}

const moves = (h: Harness, ...flags: string[]) => h.run(["add", "acme/infrastructure", "--address", NET, ...flags]);

test("a prefix takes a tag only if all that follows it is a version", () => {
  const number = fc.nat(99);
  const version = fc.tuple(fc.constantFrom("", "v"), number, number, number).map(([v, ...all]) => v + all.join("."));
  const word = fc.stringMatching(/^[a-z0-9]{1,6}$/);
  fc.assert(
    fc.property(word, word, fc.constantFrom("-", "/", "_"), version, (name, more, joint, spelled) => {
      expect(versionInTag(name + joint + spelled, name + joint)).toBe(spelled);
      expect(versionInTag([name, more, spelled].join(joint), name + joint)).toBeUndefined();
      expect(versionInTag(spelled, name + joint)).toBeUndefined();
    }),
    { seed: 17 },
  );
});

test("each module lists its own tags, and a sweep asks once about their repository", async () => {
  const { h, repo } = await monorepo();
  expect([await h.listed(NET), await h.listed(DB)]).toEqual([["1.0.0"], ["2.0.0"]]);
  expect(h.file(NET)).toMatchObject({
    directory: "modules/net",
    tag_prefix: "net-",
    versions: [{ version: "v1.0.0", tag: "net-v1.0.0", directory: "modules/net" }],
  });
  const asked = () => h.github.requests.filter(({ path }) => path.includes("infrastructure")).length;
  for (const _ of ["first", "second"]) {
    await h.sweep();
    expect(asked()).toBe(1);
  }

  repo.tag("other-v1.0.0");
  await h.sweep();
  expect(asked()).toBe(1);

  repo.commit(filesOf("two"));
  repo.tag("db/2.1.0");
  expect(await h.sweep()).toMatchObject({ added: 1, withdrawn: 0 });
  expect([await h.listed(NET), await h.listed(DB)]).toEqual([["1.0.0"], ["2.1.0", "2.0.0"]]);
  expect(await h.audit(NET)).toMatchObject({ drift: [], error: undefined });
});

test.skipIf(lacks("tofu", "terraform")).for([
  ["a clone", false, "git::"],
  ["a kept archive", true, ".tar.gz//"],
] as const)("a module that calls its sibling installs from %s", async ([, keepArchives, location]) => {
  const { h } = await monorepo({ keepArchives });
  expect(h.file(NET).versions[0].kept !== undefined, location).toBe(keepArchives);
  for (const client of ["tofu", "terraform"] as const) {
    const { project } = await h.installs(NET, "1.0.0", client);
    const read = (...path: string[]) => readFileSync(join(project.folder, ...path), "utf8").split("\n")[0];
    const { Modules } = JSON.parse(read(".terraform/modules/modules.json"));
    const texts = Modules.filter(({ Key }) => Key).map(({ Dir }) => read(Dir, "main.tf"));
    expect(texts.sort()).toEqual(["# net one", "# tags one"]);
  }
});

test("a tag without the directory is refused, and a module that has moved keeps its earlier versions", async () => {
  const { h, repo } = await monorepo();
  repo.commit({ "aws/network/main.tf": "# moved\n", "modules/net/README.md": "Moved." }, { replacesAll: true });
  repo.tag("net-v2.0.0");
  expect(await h.sweep()).toMatchObject({ added: 0, refused: 1 });
  expect(h.file(NET).versions_errors[0].message).toContain('no .tf or .tofu file in "modules/net"');

  const unasked = await moves(h, "--directory", "aws/network");
  expect([unasked.code, unasked.output]).toEqual([1, expect.stringContaining("--accept-replacement")]);
  expect((await moves(h)).code).toBe(0);
  expect(h.file(NET).directory).toBe("modules/net");

  expect((await moves(h, "--directory", "aws/network", "--accept-replacement")).code).toBe(0);
  expect(h.file(NET).versions.map(({ version, directory }) => `${version} ${directory}`)).toEqual([
    "v2.0.0 aws/network",
    "v1.0.0 modules/net",
  ]);
  repo.tag("network/3.0.0");
  await moves(h, "--tag-prefix", "network/", "--accept-replacement");
  expect([await h.listed(NET), (await h.audit(NET)).drift]).toEqual([["3.0.0", "2.0.0", "1.0.0"], []]);
});

test("a forgotten --directory lists no empty module, and a wrong prefix is pointed out", async () => {
  const h = await createHarness();
  const repo = h.github.createRepo("acme/infrastructure");
  repo.commit(filesOf("one"));
  repo.tag("net-v1.0.0");
  expect((await moves(h, "--tag-prefix", "network-")).output).toContain("No tag is");
  expect((await moves(h, "--tag-prefix", "net-")).output).toContain("no .tf or .tofu file in the root");
  expect(await h.listed(NET)).toEqual([]);
  await moves(h, "--directory", "modules/net");
  expect(await h.listed(NET)).toEqual(["1.0.0"]);
});

test("the copy from a private repository has what the module calls and reads, and nothing else", async () => {
  const h = await createWarmWorld();
  const repo = h.github.createRepo("acme/infrastructure", { private: true });
  const needed = {
    "modules/audit/main.tf": "# called by a submodule\n",
    "modules/legacy/main.tf": "# called from a file that is not UTF-8\n",
    "modules/names/main.tf": "# called from a hidden folder\n",
    "modules/net/.private/main.tf": 'module "names" {\n  source = "../../names"\n}\n',
    "modules/net/calls.tf": `/*\n * source = "../../"\n */\nmodule "own" {\n  source = "./.private" # not ../../live\n}\n`,
    "modules/net/examples/full/main.tf": 'module "live" {\n  source = "../../../../live"\n}\n',
    "modules/net/main.tf": `# See ../../live\nmodule "tags" {\n  source = "../tags"\n}\n`,
    "modules/net/modules/docs/main.tf": 'module "audit" {\n  source = "../../../audit"\n}\n',
    "modules/net/old.tf": Buffer.from('# Zo\xeb\nmodule "legacy" {\n  source = "../legacy"\n}\n', "latin1"),
    "modules/net/versions.tf": { link: "../../versions.tf" },
    "modules/tags/main.tf": `locals {\n  p = file("\${path.module}/../../policies/\${var.name}.json")\n}\n`,
    "policies/read.json": "{}",
  };
  repo.commit({
    ...needed,
    "versions.tf": "# shared\n",
    "live/main.tf": "# production\n",
    "modules/network/main.tf": "# another\n",
    "vendor/tool": { submodule: "1".repeat(40) },
    ".gitmodules": '[submodule "tool"]\npath = vendor/tool\nurl = ../tool\n',
  });
  repo.tag("v1.0.0");
  const { output } = await h.ok("add", repo.fullName, "--address", NET, "--directory", "modules/net");
  expect(output).toContain("1 versions listed");
  const [{ kept, kept_root }] = JSON.parse(
    readFileSync(join(h.data, ".registry/private/tree", h.pathOf(NET)), "utf8"),
  ).versions;
  const blobs = join(h.data, ".registry/private");
  const archive = join(blobs, filesIn(blobs).find((path) => path.includes(kept.slice(-20))) as string);
  const names: string[] = [];
  for await (const { header } of tarGzEntries(new Blob([readFileSync(archive)]).stream(), 1e6, ""))
    if (header.type === "file") names.push(header.name);
  const top = kept_root.replace(/modules\/net$/, "");
  expect(names.sort()).toEqual(Object.keys(needed).map((path) => top + path));
});

test.for([
  ['source = "../tags"', ["modules/tags"]],
  ['"source": "..\\\\tags"', ["modules/tags"]],
  ['x = file("\u0024{path.module}/../shared/a b.json")', ["modules/shared/a b.json", "modules/shared/a"]],
  ['x = file("\u0024{path.module}/../shared/env-\u0024{var.name}.json")', ["modules/shared"]],
  ['x = fileset(path.module, "../shared/*.json")', ["modules/shared"]],
  ['x = "\u0024{path.module}/.."', ["modules"]],
  ["x = dirname(dirname(path.module))", [""]],
  ['x = file("\u0024{path.module}/files/../../shared/a.json")', ["modules/shared/a.json"]],
  ['x = "https://example.test/#\u0024{file("../a.json")}"', ["modules/a.json"]],
  ['x = "../../../outside"', []],
  ["x = 1 // as in ../../live", []],
  ['description = "A folder, such as ../../live"', []],
  ["x = concat(var.lists...)", []],
  ['description = "And so on..."', []],
] as const)("%s names %j", ([line, paths]) => {
  expect([...atOnce(pathsUpIn(line))].flatMap((path) => resolveWithin("modules/net", path) ?? [])).toEqual(paths);
});

test("links that multiply a private repository's paths are refused", async () => {
  const h = await createWarmWorld();
  const repo = h.github.createRepo("acme/infrastructure", { private: true });
  const links = range(300).map((at) => [`modules/m${at}/paths.tf`, { link: "../net/main.tf" }]);
  const paths = JSON.stringify(range(1000).map((at) => `../p${at}`));
  repo.commit({ "modules/net/main.tf": `locals {\n  paths = ${paths}\n}\n`, ...Object.fromEntries(links) });
  repo.tag("v1.0.0");
  const { output } = await h.ok("add", repo.fullName, "--address", NET, "--directory", "modules/net");
  expect(output).toContain("names over 200000 paths");
});

test("a webhook for a tag queues that tag's module, also when the state is new", async () => {
  const { h, repo } = await monorepo({ env: { TOFU_REGISTRY_WEBHOOK_SECRET: "secret" } });
  await h.ports.crawlStore.forget([NET, DB]);
  await h.sweep();
  const server = await h.serve();
  const body = JSON.stringify({ ref: "db/2.0.0", repository: { id: repo.id, full_name: repo.fullName } });
  const signature = `sha256=${createHmac("sha256", "secret").update(body).digest("hex")}`;
  const headers = { "x-github-event": "create", "x-hub-signature-256": signature };
  expect(await (await server.get("/webhooks/github", { method: "POST", headers, body })).json()).toEqual({
    queued: [DB],
  });
});

test.for([
  [["--directory", "../net"], "cannot be a module's directory"],
  [["--directory", "net?ref=main"], "cannot be a module's directory"],
  [["--tag-prefix", "net-*"], "It is not a pattern"],
  [["--address", "acme/net", "--directory", "net"], "are for modules"],
  [["--address", "acme/net/a-b"], "cannot be an address"],
  [[], "--address"],
] as const)("add %j is refused, and writes nothing", async ([flags, message]) => {
  const h = await createHarness({ rotation: true });
  const { code, output } = await h.run(["add", "acme/infrastructure", ...flags]);
  expect([code, output, h.snapshot()]).toEqual([2, expect.stringContaining(message), {}]);
});

test("a folder in a pasted URL is not taken for --directory, and that is said", async () => {
  const { h, repo } = await monorepo();
  const isWarned = async (path: string, ...flags: string[]) => {
    const url = `${h.github.url}/${repo.fullName}${path}`;
    const { output } = await h.ok("add", url, "--address", "acme/tags/aws", "--dry-run", ...flags);
    return output.includes("give --directory");
  };
  for (const path of ["/tree/v1.0.0/modules/tags", ".git//modules/tags?ref=v1.0.0"])
    expect([path, await isWarned(path), await isWarned(path, "--directory", "modules/tags")]).toEqual([
      path,
      true,
      false,
    ]);
  for (const path of ["/", "/tree/main/", "/tree/db/2.0.0", "/blob/main/README.md"])
    expect([path, await isWarned(path)]).toEqual([path, false]);
});
