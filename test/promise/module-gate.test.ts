import { gzipSync } from "node:zlib";
import { packTar } from "modern-tar";
import { expect, test } from "vitest";
import { streamOf } from "../../registry/domain/bytes.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { readModuleArchive } from "../../registry/verify/module-archive.ts";
import { CLIENTS, createProject, HOST, useModule } from "../../testkit/clients.ts";
import { describeFile } from "../../testkit/file-tree.ts";
import { calling, filesServed, lfsPointer, type ModuleTree } from "../../testkit/module-trees.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { tarGz } from "../../testkit/tar.ts";
import { lacks } from "../../testkit/tools.ts";
import { registryWithGitHub } from "../http/runtimes.ts";
import { from, openRegistry, startSite, tarball } from "../mirror/support.ts";
import { ADMIN_TOKEN, startRegistry } from "../publish/support.ts";
import { eventually } from "../support/world.ts";

const MODULE = "acme/net/aws";
const MAIN = { "main.tf": 'output "a" {\n  value = 1\n}\n' };
const AUTHORIZED = { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } };
const plain = (files: Record<string, string>) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [path, describeFile(text)]));

const HIDING = { ".gitattributes": ".gitattributes export-ignore\nhidden.tf export-ignore\n", "hidden.tf": "# hidden" };
const LFS = { ".gitattributes": "*.zip filter=lfs diff=lfs merge=lfs -text\n" };
const SUBMODULE = { ".gitmodules": '[submodule "lib"]\n\tpath = lib\n', lib: { submodule: "1".repeat(40) } };

/** What a repository has beside MAIN, and the files that are served, or why there is no copy or no version. */
const REPOSITORIES: [ModuleTree, Record<string, string> | { noCopy: RegExp } | { refused: RegExp }][] = [
  [
    { "a.tf": { link: "b/c.txt" }, "b/c.txt": "# c" },
    { "a.tf": "# c", "b/c.txt": "# c" },
  ],
  [HIDING, HIDING],
  [{ ".gitattributes": "* export-ignore\n" }, { ".gitattributes": "* export-ignore\n" }],
  [
    { ...LFS, "code.zip": lfsPointer("stored") },
    { ...LFS, "code.zip": "stored" },
  ],
  [{ "fixture.txt": lfsPointer("absent") }, { "fixture.txt": lfsPointer("absent") }],
  [
    { "examples/main.tf": "{", "modules/a/main.tf": "{" },
    { "examples/main.tf": "{", "modules/a/main.tf": "{" },
  ],
  [
    { "a.tf": "{", "a.tofu": "" },
    { "a.tf": "{", "a.tofu": "" },
  ],
  [{ ...LFS, "code.zip": lfsPointer("absent") }, { noCopy: /"code\.zip" is in Git LFS/ }],
  [{ ...SUBMODULE, "a.tf": calling("./lib/net") }, { noCopy: /"lib" is a git submodule/ }],
  [
    { "a.tf": calling("./a"), a: { link: "m/a" }, "m/a/main.tf": calling("../b"), "m/b/main.tf": "" },
    { noCopy: /"\.\.\/b" only by way of a link/ },
  ],
  [{ lib: SUBMODULE.lib }, { refused: /\.gitmodules does not name/ }],
  [{ ...HIDING, "hidden.tf": "\n}" }, { refused: /hidden\.tf: line 2/ }],
  [{ "a.tf": { link: "a.txt" }, "a.txt": "}" }, { refused: /a\.tf: line 1/ }],
  [{ "a.tf": calling("./a"), "a/a.tf": Buffer.from("\ufeff", "utf16le") }, { refused: /a\/a\.tf.*not valid UTF-8/ }],
  [{ [`docs/${"é".repeat(128)}`]: "" }, { refused: /over 255 bytes/ }],
  [{ a: "", "a/b": "" }, { refused: /both a file and a folder/ }],
];

test.each([false, true])("a crawl serves a clone's files, or says why not (private: %s)", async (isPrivate) => {
  const { world, server } = await startRegistry();
  const repo = world.github.createRepo("acme/terraform-aws-net", { private: isPrivate });
  repo.lfsObjects.set(sha256("stored"), "stored");
  for (const [minor, [tree]] of REPOSITORIES.entries()) {
    repo.tag(`1.${minor}.0`, { commit: repo.commit({ ...MAIN, ...tree }, { replacesAll: true }) });
  }
  await world.ok("add", repo.fullName);
  expect(world.github.requests.filter(({ kind, authorized }) => kind === "storage" && authorized)).toEqual([]);
  const download = (minor: number) => server.get(`/v1/modules/${MODULE}/1.${minor}.0/download`, AUTHORIZED);
  await eventually(async () => expect((await download(0)).status).toBe(200));
  const { versions } = await (await server.get(`/api/v1/modules/${MODULE}/status`, AUTHORIZED)).json();
  for (const [minor, [, expected]] of REPOSITORIES.entries()) {
    const [answer, status] = [await download(minor), versions.find(({ version }) => version === `1.${minor}.0`)];
    const reason = expected.refused ?? (isPrivate && expected.noCopy);
    if (reason) expect([answer.status, status.reason]).toEqual([404, expect.stringMatching(reason)]);
    else if (expected.noCopy) {
      expect(await filesServed(server.get, answer)).toMatch(/^git::/);
      expect(status).toMatchObject({ kept: false, notes: [expect.stringMatching(expected.noCopy)] });
    } else expect(await filesServed(server.get, answer), status.version).toEqual(plain({ ...MAIN, ...expected }));
  }
});

test("an upload is refused only for what clients could not use", async () => {
  const { put, module } = await startRegistry();
  for (const [files, reason] of [
    [{ ["n".repeat(256)]: "" }, /over 255 bytes/],
    [{ "a.tf": 'variable "a" {' }, /a\.tf: line 1/],
    [{ "a.tf.json": "{,}" }, /a\.tf\.json: line 1/],
    [{ "a.tf": Buffer.from('a { b = "\xe9" }', "latin1") }, /not valid UTF-8/],
    [{ "a.tf": calling("./examples/a"), "examples/a/a.tf": "}" }, /examples\/a\/a\.tf: line 1/],
    [{ "code.zip": lfsPointer("code") }, /git lfs pull/],
  ] as const) {
    expect(await module(MODULE, "1.0.0", { ...MAIN, ...files })).toMatchObject({
      errors: [expect.stringMatching(reason)],
    });
  }
  expect((await module(MODULE, "1.0.0", { "modules/a/a.tf": "}" })).text).toContain("modules/a/a.tf: line 1");

  const doubling = Array.from({ length: 60 }, (_, n) => ({
    name: `d${n >> 1}/${n}`,
    type: "symlink",
    linkname: `../d${(n >> 1) + 1}`,
  }));
  expect((await put(`modules/${MODULE}/1.0.0`, await tarGz(MAIN, ...doubling))).text).toContain("over 10000 files");

  const broken = {
    ...MAIN,
    "examples/a.tf": "}",
    "modules/a/a.tf": "}",
    "deep.tf": `a = ${"[".repeat(99)}${"]".repeat(99)}`,
  };
  const link = { name: "examples/out", type: "symlink", linkname: "../../x" } as const;
  const { status, steps } = await put(`modules/${MODULE}/1.0.0`, await tarGz(broken, link));
  expect([status, JSON.stringify(steps)]).toEqual([201, expect.stringContaining("examples/out")]);
});

test.skipIf(lacks("tofu", "terraform"))("clients can read an upload whatever its modes and links", async () => {
  const { put, server } = await startRegistry();
  const headers = [
    { name: "main.tf", mode: 0, body: 'output "text" {\n  value = local.text\n}\n' },
    { name: "shared/", mode: 0, type: "directory" },
    { name: "shared/locals.tf", mode: 0o200, body: 'locals {\n  text = "linked"\n}\n' },
    { name: "locals.tf", type: "symlink", linkname: "shared/locals.tf" },
    { name: "examples/main.tf", type: "symlink", linkname: "../main.tf" },
  ];
  for (const [version, count] of [
    ["1.0.0", 3],
    ["2.0.0", 5],
  ] as const) {
    const entries = headers
      .slice(0, count)
      .map(({ body = "", ...header }) => ({ header: { ...header, size: body.length }, body }));
    expect((await put(`modules/${MODULE}/${version}`, gzipSync(await packTar(entries)))).status).toBe(201);
    const files = await filesServed(server.get, await server.get(`/v1/modules/${MODULE}/${version}/download`));
    expect(Object.values(files)).toEqual(Array(count - 1).fill(expect.stringMatching(/^a file/)));
  }
  for (const client of CLIENTS) {
    const main = `${useModule(`${HOST}/${MODULE}`, "2.0.0")}output "text" {\n  value = module.under_test.text\n}\n`;
    const project = createProject(client, main, { registryUrl: server.url });
    await project.init();
    expect((await project.apply()).output).toContain('text = "linked"');
  }
});

test("a mirror's repacked archive leaves the cache, and comes back the same", async () => {
  const site = await startSite();
  site.module(MODULE, "1.0.0", "/a.tgz");
  site.files.set("/a.tgz", await tarball({ ...MAIN, "a.txt": { link: "main.tf" } }));
  const registry = await openRegistry(from(site));
  const served = async () => filesServed(registry.get, await registry.get(`/v1/modules/${MODULE}/1.0.0/download`));
  const expected = plain({ ...MAIN, "a.txt": MAIN["main.tf"] });
  expect(await served()).toEqual(expected);
  expect((await registry.gc({ cap: 0 })).removed).toHaveLength(1);
  expect(await served()).toEqual(expected);
});

test("a Worker makes the same copy from git, Git LFS and links", async () => {
  const { github, registry } = await registryWithGitHub("workerd", {
    TOFU_REGISTRY_POLL: "1s",
  });
  const repo = github.createRepo("acme/terraform-aws-net");
  repo.lfsObjects.set(sha256("stored"), "stored");
  const files = { ...MAIN, ...HIDING, "zips/.gitattributes": LFS[".gitattributes"] };
  repo.commit({ ...files, "zips/code.zip": lfsPointer("stored"), "a.txt": { link: "hidden.tf" } });
  repo.tag("v1.0.0");
  await registry.write({ [`modules/a/${MODULE}.json`]: { versions: [] } });
  await registry.worker.cron();
  await eventually(async () => expect(await registry.versions(MODULE)).toEqual(["1.0.0"]));
  expect(await filesServed(registry.get, await registry.get(`/v1/modules/${MODULE}/1.0.0/download`))).toEqual(
    plain({ ...files, "zips/code.zip": "stored", "a.txt": HIDING["hidden.tf"] }),
  );
  expect((await registry.worker.control()).violations).toEqual([]);
});

test("other work has its turns while the gate reads a large file", async () => {
  const archive = await tarGz({ "main.tf": `locals {\n  a = [${"1,".repeat(500_000)}]\n}\n` });
  let turns = 0;
  const timer = setInterval(() => turns++, 0);
  await readModuleArchive({ stream: async () => streamOf(archive) }, nodeHasher).finally(() => clearInterval(timer));
  expect(turns).toBeGreaterThan(30);
});
