import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { KIB, MIB } from "../../registry/domain/limits.ts";
import { bearer } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { importedModule } from "../../testkit/trees.ts";
import { ADMIN_TOKEN, type Registry, startRegistry } from "../http/runtimes.ts";
import { eventually } from "../support/world.ts";
import { faultsIn, headOf, openConnection, statusesOf } from "./raw-http.ts";

const HASH = "0".repeat(64);
const SIGNED = { ...bearer(ADMIN_TOKEN).headers, "x-hub-signature-256": `sha256=${HASH}` };
const LAST = headOf("GET", "/healthz", { connection: "close" });
let registry: Registry;

beforeAll(async () => {
  registry = await startRegistry("node", { TOFU_REGISTRY_WEBHOOK_SECRET: "secret", TOFU_REGISTRY_DOCS_BUDGET: "0" });
  await registry.write({ "modules/a/acme/crawled/aws.json": importedModule("v1.0.0") });
  await registry.write({ "modules/c/corp/vpc/aws.json": importedModule("v1.0.0") }, "/private");
});
afterAll(() => registry.stop());

const chunked = (body: Buffer) => [`${body.length.toString(16)}\r\n`, body, "\r\n0\r\n\r\n"];

test.each([
  ["PUT", "/api/v1/providers/acme/cloud/1.0.0", 413, 64 * KIB],
  ["POST", "/private/api/v1/admin/nothing", 404, 0],
  ["POST", "/webhooks/github", 413, 5 * MIB],
  ["POST", "/login", 413, 8 * KIB],
])("%s %s, refused before its end, leaves the connection usable", async (method, path, status, limit) => {
  const head = headOf(method, path, { ...SIGNED, "transfer-encoding": "chunked" });
  expect(await statusesOf(registry.url, head, ...chunked(Buffer.alloc(limit + 300 * KIB)), LAST)).toEqual([
    status,
    200,
  ]);
});

test("clients that hang up leave no error in the log, and no file open or half written", async () => {
  const content = randomBytes(8_000_000);
  await registry.keep(content);
  for (const [method, path] of [
    ["PUT", "/api/v1/modules/acme/new/aws/1.0.0"],
    ["PUT", "/api/v1/providers/acme/cloud/1.0.0"],
    ["PUT", `/api/v1/providers/acme/cloud/parts/${HASH}`],
    ["PUT", `/api/v1/admin/files/${HASH}`],
    ["PUT", `/private/api/v1/admin/files/${HASH}`],
    ["POST", "/api/v1/admin/tree/write"],
    ["POST", "/webhooks/github"],
    ["POST", "/login"],
  ]) {
    const { socket, received } = await openConnection(registry.url);
    socket.write(headOf(method, path, { ...SIGNED, "content-length": 8000 }) + "x".repeat(4000));
    // By the end of another request, this one is being read.
    await registry.admin("/status");
    socket.resetAndDestroy();
    await received;
  }
  for (const range of ["bytes=0-", "bytes=1000-7000000", "none"]) {
    const { socket } = await openConnection(registry.url);
    socket.write(headOf("GET", `/v1/files/${sha256(content)}/big.zip`, { range }));
    await once(socket, "data");
    socket.resetAndDestroy();
  }

  expect(await registry.versions("acme/crawled/aws")).toEqual(["1.0.0"]);
  await eventually(() => {
    const files = readdirSync(join(registry.data, ".registry"), { recursive: true }).map(String);
    expect(files.filter((path) => /(staging|uploads)\/./.test(path))).toEqual([]);
    if (process.platform !== "linux") return;
    const folder = `/proc/${registry.pid}/fd`;
    expect(
      readdirSync(folder)
        .map((name) => readlinkSync(join(folder, name)))
        .join("\n"),
    ).not.toMatch(/blobs|uploads/);
  });
  expect(faultsIn(registry.output())).toEqual([]);
});
