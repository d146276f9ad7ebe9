import { randomBytes } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { UPLOAD_PART_BYTES } from "../../registry/admin/file-batch.ts";
import { keepVerified } from "../../registry/admin/receive-files.ts";
import { streamOf } from "../../registry/domain/bytes.ts";
import { createFileBlobs } from "../../registry/storage/node/file-blobs.ts";
import { filesIn, folderWith } from "../../testkit/files.ts";
import { run, temporaryFolder } from "../../testkit/processes.ts";
import { PROGRAM } from "../../testkit/program.ts";
import { bearer, listenOn } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { importedModule } from "../../testkit/trees.ts";
import { ADMIN_TOKEN, type Registry, RUNTIMES, refusal, registryForTest } from "./runtimes.ts";

const moduleFile = (...versions: string[]) => JSON.stringify(importedModule(...versions));
const pathOf = (name: string) => `modules/a/acme/${name}/aws.json`;

function localCopy(registry: Registry, files: Record<string, string | Uint8Array> = {}) {
  const data = folderWith(files);
  return {
    data,
    write: (path: string, content: string | Uint8Array) => folderWith({ [path]: content }, data),
    async sync(direction: string, flags: string[] = [], code = 0) {
      const result = await registry.command(["sync", direction, "--data", data, ...flags]);
      expect(result.code, result.output).toBe(code);
      return { ...result, summary: result.lines.find((line) => "copied" in line) };
    },
    /** The hash of every file of the trees, and of every kept file. */
    hashes() {
      const isCopied = (path: string) => /^(?!\.registry)|^\.registry\/(private\/)?(blobs|tree)\//.test(path);
      const files = filesIn(data).filter(isCopied);
      return Object.fromEntries(files.map((path) => [path, sha256(readFileSync(join(data, path)))]));
    },
    async keep(content: Uint8Array, state = ".registry") {
      await keepVerified(createFileBlobs(join(data, state, "blobs")), sha256(content), streamOf(content));
      return JSON.stringify({ versions: [{ version: "v1.0.0", kept: `sha256:${sha256(content)}` }] });
    },
  };
}

/** Passes requests on, but after a few writes drops every connection until it is mended. */
async function failingProxy(target: string, writes: number) {
  let left = writes;
  const { url } = await listenOn((incoming, outgoing) => {
    if (incoming.url.endsWith("/write") && left-- <= 0) return void incoming.socket.destroy();
    const { method, headers } = incoming;
    const forward = (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    incoming.pipe(request(target + incoming.url, { method, headers }, forward));
  });
  const mend = () => {
    left = Infinity;
  };
  return { url, mend };
}

describe.each(RUNTIMES)("on %s", (runtime) => {
  test("a round trip is byte for byte, with kept files and private packages", async () => {
    const registry = await registryForTest(runtime);
    const source = localCopy(registry, {
      LICENSE: "The data's licence\r\n",
      "aliases.json": "\ufeff{ }",
      "keys/a/Acme/Odd name é.asc": randomBytes(100),
      "providers/a/acme/broken.json": "{",
      "providers/.gitkeep": "",
      [pathOf("plain")]: moduleFile("v1.0.0"),
    });
    source.write(pathOf("large"), await source.keep(randomBytes(UPLOAD_PART_BYTES + 1)));
    expect((await run(process.execPath, [PROGRAM, "private", "add", "corp", "--data", source.data])).code).toBe(0);
    source.write(
      ".registry/private/tree/modules/c/corp/secret/aws.json",
      await source.keep(randomBytes(9), ".registry/private"),
    );

    expect((await source.sync("push")).summary).toMatchObject({ copied: 7, keptFiles: 1 });
    expect(await registry.versions("acme/plain/aws")).toEqual(["1.0.0"]);
    expect(await registry.versions("corp/secret/aws", bearer(ADMIN_TOKEN))).toEqual(["1.0.0"]);
    await refusal(registry.get("/v1/modules/corp/secret/aws/versions"), 404);
    expect((await source.sync("push")).summary).toMatchObject({ copied: 0, keptFiles: 0, unchanged: 7 });

    const copy = localCopy(registry);
    await copy.sync("pull");
    expect(copy.hashes()).toEqual(source.hashes());
    expect(Object.keys(copy.hashes())).toHaveLength(10);
    expect((await run(process.execPath, [PROGRAM, "private", "list", "--data", copy.data])).output).toContain("corp");
  });

  test("a push never undoes what the registry has changed, unless it is forced", async () => {
    const registry = await registryForTest(runtime);
    const names = ["ours", "theirs", "both", "removed"];
    const local = localCopy(registry, Object.fromEntries(names.map((name) => [pathOf(name), moduleFile("1.0.0")])));
    const newest = () =>
      Promise.all(names.map(async (name) => (await registry.file(pathOf(name)))?.versions[0].version));
    await local.sync("push");
    for (const name of ["ours", "both"]) local.write(pathOf(name), moduleFile("2.0.0"));
    rmSync(join(local.data, pathOf("removed")));
    await registry.write({ [pathOf("theirs")]: moduleFile("3.0.0"), [pathOf("both")]: moduleFile("3.0.0") });

    expect((await local.sync("push", ["--dry-run", "--force", "--delete"])).output).toContain(
      `Would remove ${pathOf("removed")}`,
    );
    expect(await newest()).toEqual(["1.0.0", "3.0.0", "3.0.0", "1.0.0"]);
    expect((await local.sync("push", [], 1)).stderr).toContain(`${pathOf("both")}: It differs on both sides`);
    expect(await newest()).toEqual(["2.0.0", "3.0.0", "3.0.0", "1.0.0"]);
    await local.sync("push", ["--force", "--delete"]);
    expect(await newest()).toEqual(["2.0.0", "1.0.0", "2.0.0", undefined]);
    const { events } = await (await registry.admin("/log?subject=acme/removed/aws")).json();
    expect(events.map(({ action }) => action)).toEqual(["file-removed", "file-synced"]);
  });

  test("the admin API takes only an admin's token, and refuses bad input", async () => {
    const registry = await registryForTest(runtime);
    const [publisher, admin] = [await registry.token("ci", "publish"), await registry.token("ops", "admin")];
    const { paths } = await registry.json("/api/v1/openapi.json");
    const routes = Object.keys(paths).filter((path) => path.includes("/admin/"));
    expect(routes.length).toBeGreaterThan(10);
    for (const [route, side] of routes.flatMap((route) => ["", "/private"].map((side) => [route, side]))) {
      const [path, method] = [`${side}/api/v1${route}`, Object.keys(paths[route])[0].toUpperCase()];
      await refusal(registry.get(path, { method }), 401);
      await refusal(registry.get(path, { method, ...bearer(publisher) }), 403);
    }
    expect(await registry.json("/api/v1/admin/tree", bearer(admin))).toEqual({ files: [] });

    const post = (path: string, body: string) => registry.admin(path, { method: "POST", body });
    await refusal(post("/tree/write", '[{"path": "keys/a", "size": 5}]\nabc'), 400);
    await refusal(post("/tree/read", '[".registry/signing-key.asc"]'), 400);
    const { rejected } = await (
      await post("/tree/write", '[{"path": "../a", "size": 1}, {"path": "keys/b", "size": 1}]\nab')
    ).json();
    expect(rejected).toEqual([{ path: "../a", reason: expect.stringContaining("not a path inside") }]);
    await refusal(registry.admin(`/files/${sha256("a")}`, { method: "PUT", body: "b" }), 422);
    await refusal(registry.admin(`/files/${sha256("a")}`), 404);

    const args = ["sync", "pull", "--data", temporaryFolder()];
    expect(await registry.command(args, { TOFU_REGISTRY_ADMIN_TOKEN: publisher })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("403"),
    });
    expect(await registry.command(args, { TOFU_REGISTRY_ADMIN_TOKEN: "" })).toMatchObject({ code: 2 });
  });
});

test("a stale copy does not bring back a removed file, but fills a registry that was emptied", async () => {
  const registry = await registryForTest("node");
  const local = localCopy(registry, { "keys/a/acme/stolen.asc": "a key", [pathOf("vpc")]: moduleFile("1.0.0") });
  await local.sync("push");
  await registry.write({ "keys/a/acme/stolen.asc": undefined });
  expect((await local.sync("push")).summary).toMatchObject({ copied: 0, leftAlone: 1 });
  await registry.write({ [pathOf("vpc")]: undefined });
  expect((await local.sync("push")).summary).toMatchObject({ copied: 2 });
});

test("a package is not copied ahead of its kept file, and one that neither side has is reported", async () => {
  const registry = await registryForTest("node");
  const local = localCopy(registry);
  const naming = (kept: string) => JSON.stringify({ versions: [{ version: "1.0.0", kept }] });
  const damage = (data: string, content: string) =>
    writeFileSync(join(data, ".registry/blobs/sha256", sha256(content).slice(0, 2), sha256(content)), "rot");
  local.write(pathOf("ours"), await local.keep(Buffer.from("ours")));
  local.write(pathOf("lost"), naming(`sha256:${sha256("lost")}`));
  damage(local.data, "ours");
  expect((await local.sync("push", [], 1)).output).toContain("Neither side has 1 of the kept files");
  expect([await registry.file(pathOf("ours")), await registry.versions("acme/lost/aws")]).toEqual([null, ["1.0.0"]]);

  await registry.write({ [pathOf("theirs")]: naming(await registry.keep("theirs")) });
  damage(registry.data, "theirs");
  const copy = localCopy(registry);
  expect((await copy.sync("pull", [], 1)).stderr).toContain(`${pathOf("theirs")}: It is held back`);
  expect(Object.keys(copy.hashes())).toEqual([pathOf("lost")]);
});

test("a push that is cut off goes on where it stopped, and a pull reads every page", async () => {
  const registry = await registryForTest("node");
  const local = localCopy(
    registry,
    Object.fromEntries(Array.from({ length: 1050 }, (_, n) => [`providers/notes/${n}`, `${n}`])),
  );
  const proxy = await failingProxy(registry.url, 3);
  const args = [PROGRAM, "sync", "push", "--data", local.data, "--registry", proxy.url];
  const push = () => run(process.execPath, args, { env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  expect(await push()).toMatchObject({ code: 1, stderr: expect.stringContaining("Run the command again") });
  proxy.mend();
  expect(await push()).toMatchObject({ code: 0, stdout: expect.stringContaining("Copied 750 files") });
  const copy = localCopy(registry);
  await copy.sync("pull");
  expect(copy.hashes()).toEqual(local.hashes());
});
