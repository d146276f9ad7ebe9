import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { packTar } from "modern-tar";
import { expect, test } from "vitest";
import { packBatch } from "../../registry/admin/file-batch.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { bearer } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { importedModule, importedProvider } from "../../testkit/trees.ts";
import { ADMIN_TOKEN } from "../http/runtimes.ts";
import { createWarmWorld } from "../support/warm.ts";

const DOWNLOAD = "/v1/providers/acme/tool/1.0.0/download/linux/amd64";

test("a server that is being written to is backed up, and the restored one answers as it did", async () => {
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  world.write("providers/a/acme/tool.json", importedProvider("acme/tool", "1.0.0"));
  await world.ok("private", "add", "corp");
  world.write(".registry/private/tree/modules/c/corp/secret/aws.json", importedModule("v1.0.0"));
  world.write(".registry/upstreams/example.com/modules/x/x/y/z.json", "{}");
  world.write(`.registry/upstreams/example.com/cache/sha256/00/${"0".repeat(64)}`, "may be the only copy");
  const oddNames = ["keys/back\\slash", `keys/${"é".repeat(100)}`, ".registry/private/tree/keys/Thumbs.db"];
  for (const name of oddNames) world.write(name, "odd");
  const token = (await world.ok("token", "create", "reader", "--scope", "read")).stdout.trim();
  const server = await world.serve();
  const download = await server.json(DOWNLOAD);

  const admin = (path: string, method: string, body) =>
    server.get(`/api/v1/admin${path}`, { method, body, ...bearer(ADMIN_TOKEN) });
  async function addKeptModule(n: number) {
    await admin(`/files/${sha256(`${n}`)}`, "PUT", `${n}`);
    const bytes = Buffer.from(JSON.stringify({ versions: [{ version: "1.0.0", kept: `sha256:${sha256(`${n}`)}` }] }));
    await admin("/tree/write", "POST", packBatch([{ path: `modules/a/acme/m${n}/aws.json`, bytes }]));
  }
  await addKeptModule(0);
  const file = join(temporaryFolder(), "backup.tar.gz");
  let isDone = false;
  const backup = world.ok("backup", file).finally(() => {
    isDone = true;
  });
  for (let n = 1; !isDone; n++) await addKeptModule(n);
  await backup;
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const names = execFileSync("tar", ["-tzf", file], { encoding: "utf8" });
  expect(names).toContain("state/upstreams/example.com/modules/x/x/y/z.json");
  expect(names).toContain("state/upstreams/example.com/cache/");
  expect(names).not.toMatch(/index\.db|search\.db|-wal/);

  const data = join(temporaryFolder(), "restored");
  await world.ok("restore", file, "--data", data);
  expect(statSync(join(data, ".registry")).mode & 0o777).toBe(0o700);
  for (const name of oddNames) expect(readFileSync(join(data, name), "utf8")).toBe("odd");
  const restored = await world.serve(["--data", data]);
  expect(await restored.json(DOWNLOAD)).toEqual(download);
  const secret = "/v1/modules/corp/secret/aws/versions";
  expect([(await restored.get(secret)).status, (await restored.get(secret, bearer(token))).status]).toEqual([404, 200]);
  const modules = readdirSync(join(data, "modules/a/acme")).filter((name) =>
    existsSync(join(data, "modules/a/acme", name, "aws.json")),
  );
  expect(modules).toContain("m0");
  for (const name of modules) {
    const { location } = await restored.json(`/v1/modules/acme/${name}/aws/1.0.0/download`);
    expect(await (await restored.get(location)).text()).toBe(name.slice(1));
  }
  expect(await world.run(["restore", file])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("nothing is ever restored over"),
  });
});

test("a backup that is damaged or foreign is refused, and leaves nothing", async () => {
  const world = await createWarmWorld();
  const folder = temporaryFolder();
  const file = join(folder, "backup.tar.gz");
  expect(await world.run(["backup", file])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no registry's state"),
  });
  world.write("providers/a/acme/tool.json", importedProvider("acme/tool", "1.0.0"));
  await world.ok("index");
  await world.ok("backup", file);
  expect(readdirSync(folder)).toEqual(["backup.tar.gz"]);
  const whole = readFileSync(file);
  const entry = (name: string, body: string) => ({ header: { name, size: body.length }, body });
  const label = (format: number) => entry("tofu-registry-backup.json", JSON.stringify({ format }));
  const tarOf = async (...entries) => gzipSync(await packTar(entries));

  for (const [content, told] of [
    [whole.subarray(0, -20), "not a whole backup"],
    [whole.with(-6, whole.at(-6) ^ 1), "not a whole backup"],
    ["plain text", "not a whole backup"],
    [await tarOf(entry("README", "x")), "not made by"],
    [await tarOf(label(2)), "Upgrade"],
    [await tarOf(label(1), entry("data/keys/a", "x"), entry("state/../../../escaped", "x")), "which no backup does"],
  ]) {
    writeFileSync(file, content);
    const data = join(folder, "restored");
    expect(await world.run(["restore", file, "--data", data])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(told),
    });
    expect(readdirSync(folder, { recursive: true }).sort()).toEqual([
      "backup.tar.gz",
      "restored",
      "restored/.registry",
      "restored/.registry/.gitignore",
    ]);
  }
});
