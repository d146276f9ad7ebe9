import { execFileSync } from "node:child_process";
import { closeSync, openSync, readdirSync, readFileSync, rmSync, statSync, writeSync } from "node:fs";
import { dirname, join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually, type Server, type World } from "../support/world.ts";

const DOWNLOAD = "/v1/providers/acme/cloud/1.0.0/download/linux/amd64";

async function worldWithPackages(modules = 1) {
  const world = await createWarmWorld();
  world.write(world.pathOf("acme/cloud"), importedProvider("acme/cloud", "1.0.0"));
  for (let number = 0; number < modules; number++)
    world.write(world.pathOf(`acme/m${number}/aws`), importedModule("v1.0.0"));
  return world;
}

/** Keeps asking until stopped, and returns the distinct statuses. */
function hammer(server: Server, paths: string[]) {
  const statuses = new Set<number>();
  let running = true;
  const loops = paths.map(async (path) => {
    for (let count = 0; running; count++) {
      // A new query each time gets past the cache's shortcut.
      const response = await server.get(`${path}?${count}`);
      await response.arrayBuffer();
      statuses.add(response.status);
    }
  });
  return async () => {
    running = false;
    await Promise.all(loops);
    return [...statuses];
  };
}

const indexOf = (world: World) => join(world.data, ".registry/index.db");

test("a git pull, a crawl by another process and a new key are picked up with no failed request", async () => {
  const world = await worldWithPackages(300);
  const git = (cwd: string, ...args: string[]) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.test", ...args], {
      cwd,
      stdio: "pipe",
    });
  const commitAll = (cwd: string) => [git(cwd, "add", "-A"), git(cwd, "commit", "-m", "Change")];
  git(world.data, "init", "-b", "main");
  commitAll(world.data);
  const upstream = temporaryFolder();
  git(upstream, "clone", world.data, ".");
  const server = await world.serve();
  const stop = hammer(server, [
    DOWNLOAD,
    "/v1/modules/acme/m7/aws/versions",
    "/v1/modules/acme/m299/aws/1.0.0/download",
  ]);

  execFileSync("sh", ["-c", 'sed -i \'s/"versions": \\[/&{"version": "v2.0.0"},/\' modules/a/acme/*/aws.json'], {
    cwd: upstream,
  });
  git(upstream, "rm", world.pathOf("acme/m0/aws"), "--force");
  commitAll(upstream);
  git(world.data, "pull", upstream, "main");
  await eventually(async () => expect(await server.versions("acme/m299/aws")).toEqual(["2.0.0", "1.0.0"]));
  await eventually(async () => expect((await server.get("/v1/modules/acme/m0/aws/versions")).status).toBe(404));
  expect(git(world.data, "status", "--short").toString()).toBe("");

  world.github.createRepo("acme/terraform-aws-fresh").tag("v0.1.0");
  await world.ok("add", "acme/terraform-aws-fresh");
  await eventually(async () => expect(await server.versions("acme/fresh/aws")).toEqual(["0.1.0"]));

  const signer = createSigner();
  world.write("keys/a/acme/by-hand.asc", signer.publicKey());
  await eventually(async () =>
    expect((await server.json(DOWNLOAD)).signing_keys.gpg_public_keys[0].key_id).toBe(signer.keyId),
  );
  expect(await stop()).toEqual([200]);
});

test("a file that turns invalid keeps its last good answer, across a restart, and is reported", async () => {
  const world = await worldWithPackages();
  const server = await world.serve();
  const good = await server.json(DOWNLOAD);
  world.write(world.pathOf("acme/cloud"), '{\n  "versions": [\n<<<<<<< HEAD\n');
  await eventually(() => expect(server.output()).toMatch(/providers\/a\/acme\/cloud.json: Not valid JSON.* line 3/));
  expect(await server.json(DOWNLOAD)).toEqual(good);
  expect(await (await server.get("/metrics")).text()).toContain("tofu_registry_invalid_files 1\n");
  await server.stop();

  const restarted = await world.serve();
  expect(await restarted.json(DOWNLOAD)).toEqual(good);
  expect(restarted.output()).toContain("1 files are invalid");
  world.write(world.pathOf("acme/cloud"), importedProvider("acme/cloud", "1.1.0", "1.0.0"));
  await eventually(async () => expect(await restarted.versions("acme/cloud")).toEqual(["1.1.0", "1.0.0"]));
  expect(await (await restarted.get("/metrics")).text()).toContain("tofu_registry_invalid_files 0\n");
});

function overwrite(file: string, from: number) {
  const descriptor = openSync(file, "r+");
  writeSync(descriptor, Buffer.alloc(statSync(file).size - from, 0xa5), 0, undefined, from);
  closeSync(descriptor);
}

/** Damages only the page that holds a text, which a start does not read. */
function damagePageWith(file: string, text: string) {
  const bytes = readFileSync(file);
  const pageSize = bytes.readUInt16BE(16);
  const descriptor = openSync(file, "r+");
  writeSync(
    descriptor,
    Buffer.alloc(pageSize, 0xa5),
    0,
    pageSize,
    Math.floor(bytes.indexOf(text) / pageSize) * pageSize,
  );
  closeSync(descriptor);
}

test.each<[string, (file: string) => void]>([
  ["missing", (file) => rmSync(file)],
  ["no database", (file) => overwrite(file, 0)],
  ["damaged past its header", (file) => overwrite(file, 4096)],
  ["damaged in one page", (file) => damagePageWith(file, "cloud_1.0.0_SHA256SUMS")],
  ["garbled inside a row", (file) => new Database(file).exec("UPDATE index_releases SET packed = '[{'").close()],
  ["short of a column", (file) => new Database(file).exec("ALTER TABLE index_meta DROP generation").close()],
  [
    "of another format",
    (file) =>
      new Database(file).exec("UPDATE index_meta SET format = 0; UPDATE index_files SET content = '{}'").close(),
  ],
])("an index that is %s is rebuilt, with no failed request", async (_, damage) => {
  const world = await worldWithPackages();
  await world.ok("index");
  damage(indexOf(world));
  const server = await world.serve();
  expect((await server.json(DOWNLOAD)).filename).toBe("terraform-provider-cloud_1.0.0_linux_amd64.zip");
  expect(await server.versions("acme/m0/aws")).toEqual(["1.0.0"]);
});

test("an index that is deleted under a running server comes back", async () => {
  const world = await worldWithPackages(50);
  const server = await world.serve();
  const stop = hammer(server, [DOWNLOAD, "/v1/modules/acme/m7/aws/versions"]);
  rmSync(indexOf(world));
  await eventually(() => expect(world.exists(".registry/index.db")).toBe(true));
  world.write(world.pathOf("acme/m7/aws"), importedModule("v3.0.0"));
  await eventually(async () => expect(await server.versions("acme/m7/aws")).toEqual(["3.0.0"]));
  expect(await stop()).toEqual([200]);
});

test("indexing that is killed part way loses nothing", async () => {
  const world = await worldWithPackages(3000);
  const indexed = () => {
    const database = new Database(indexOf(world), { fileMustExist: true });
    try {
      return database.prepare("SELECT count(*) FROM index_files").pluck().get() as number;
    } finally {
      database.close();
    }
  };
  const drafts = () => readdirSync(dirname(indexOf(world))).filter((name) => name.includes("-draft-"));
  const first = world.spawn(["index"]);
  await expect.poll(drafts, { interval: 2, timeout: 45_000 }).not.toEqual([]);
  first.child.kill("SIGKILL");
  await first.finished;
  expect((await world.ok("index")).lines.at(-1)).toMatchObject({ providers: 1, modules: 3000 });
  expect(drafts()).toEqual([]);

  // An index that exists is filled in place.
  new Database(indexOf(world)).exec("DELETE FROM index_files; DROP TABLE tree_snapshot").close();
  let before = 0;
  for (let round = 0; round < 2 && before < 3001; round++) {
    const { child, finished } = world.spawn(["index"]);
    await expect.poll(indexed, { interval: 2, timeout: 45_000 }).toBeGreaterThan(before);
    child.kill("SIGKILL");
    await finished;
    before = indexed();
  }
  const { lines } = await world.ok("index");
  expect(lines.at(-1)).toMatchObject({ providers: 1, modules: 3000, moduleVersions: 3000, invalidFiles: 0 });
});

test("files with a BOM, CRLF or capitals in their names are served, and crawled in place", async () => {
  const world = await createWarmWorld();
  const windowsText = (value: object) => `\ufeff${JSON.stringify(value, null, 2).replaceAll("\n", "\r\n")}\r\n`;
  world.write("modules/A/Acme/VPC/AWS.JSON", windowsText(importedModule("v1.0.0")));
  world.write("modules/a/acme/dns/aws.json", windowsText(importedModule("v0.1.0")));
  const repo = world.github.createRepo("acme/terraform-aws-vpc");
  repo.tagMany(["v1.0.0", "v1.1.0"]);
  world.github.createRepo("acme/terraform-aws-dns").tag("v0.1.0");
  const server = await world.serve();
  expect(await server.versions("acme/vpc/aws")).toEqual(["1.0.0"]);
  expect(await server.versions("acme/dns/aws")).toEqual(["0.1.0"]);

  await world.ok("crawl");
  expect(Object.keys(world.snapshot())).toEqual(["modules/A/Acme/VPC/AWS.JSON", "modules/a/acme/dns/aws.json"]);
  await eventually(async () => expect(await server.versions("acme/vpc/aws")).toEqual(["1.1.0", "1.0.0"]));
});

test("a file that is not UTF-8 is named and left out, and lifts no ban", async () => {
  const world = await createWarmWorld();
  const utf16 = (value: object) => Buffer.from(`\ufeff${JSON.stringify(value)}`, "utf16le");
  const ban = { namespace: "acme", name: "vpc", target_system: "aws", version: "1.1.0", reason: "fêlé" };
  world.write("modules/a/acme/vpc/aws.json", importedModule("v1.1.0", "v1.0.0"));
  world.write("modules/a/acme/dns/aws.json", utf16(importedModule("v0.1.0")));
  world.write("versions_blacklist.json", utf16({ modules: [ban] }));
  const server = await world.serve();
  expect(await server.versions("acme/vpc/aws")).toEqual(["1.0.0"]);
  const { stdout, stderr } = await world.run(["status"]);
  expect(stdout + stderr).toMatch(/dns\/aws\.json.*not valid UTF-8\. Save it as UTF-8/);

  world.write("modules/a/acme/dns/aws.json", importedModule("v0.1.0"));
  await eventually(async () => expect(await server.versions("acme/dns/aws")).toEqual(["0.1.0"]));
});
