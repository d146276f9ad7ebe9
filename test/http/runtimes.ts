import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chunk } from "es-toolkit";
import { expect, onTestFinished, vi } from "vitest";
import { packBatch, unpackBatch } from "../../registry/admin/file-batch.ts";
import { bytesOfContent, type Content } from "../../testkit/files.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { type Environment, jsonLines, launch } from "../../testkit/processes.ts";
import { PROGRAM, urlWhenReady } from "../../testkit/program.ts";
import { bearer } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { type LimitedWorker, NO_REUSE, startLimitedWorker } from "../../testkit/worker/limited-worker.ts";
import { runWarm } from "../support/warm.ts";
import { TOKEN } from "../support/world.ts";

export const RUNTIMES = ["node", "workerd"] as const;
export type Runtime = (typeof RUNTIMES)[number];
export type Registry = Awaited<ReturnType<typeof startRegistry>>;
export type Variables = Record<string, string>;
/** Undefined removes the file. */
export type Files = Record<string, Content | undefined>;

export const ADMIN_TOKEN = "admin-token-that-must-never-be-logged";

/** Nothing listens there, so a registry that was given no stand-in reaches nobody. */
const NO_GITHUB = { GITHUB_SERVER_URL: "http://127.0.0.1:1" };

async function startNode({ TOFU_REGISTRY_SIGNING_KEY: key, ...variables }: Variables) {
  const data = mkdtempSync(join(tmpdir(), "registry-test-"));
  // On a Worker the variable holds the key, and here it names a file.
  if (key) writeFileSync(join(data, "signing-key"), key);
  const args = [PROGRAM, "serve", "--port", "0", ...(key ? ["--signing-key", "signing-key"] : [])];
  const server = launch(process.execPath, args, { cwd: data, env: variables });
  return {
    url: await urlWhenReady(server),
    data,
    pid: server.child.pid,
    output: server.output,
    async stop() {
      await server.kill();
      rmSync(data, { recursive: true, force: true });
    },
  };
}

/** An empty registry, set up by TOFU_REGISTRY_* variables and filled through its admin API. The caller stops it. */
export async function startRegistry(runtime: Runtime, given: Variables = {}) {
  const variables = { ...NO_GITHUB, TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN, ...given };
  const server = await (runtime === "node" ? startNode(variables) : startLimitedWorker(variables));
  const get = (path: string, init?: RequestInit) =>
    fetch(new URL(path, server.url), { ...init, headers: { ...NO_REUSE, ...init?.headers } });
  const admin = (path: string, init?: RequestInit, side = "") =>
    get(`${side}/api/v1/admin${path}`, { ...init, ...bearer(ADMIN_TOKEN) });

  async function json(path: string, init?: RequestInit) {
    const response = await get(path, init);
    const text = await response.text();
    expect(response.status, `${path}: ${text}`).toBe(200);
    return JSON.parse(text);
  }

  async function read(paths: string[], side?: string) {
    const response = await admin("/tree/read", { method: "POST", body: JSON.stringify(paths) }, side);
    return new Map(unpackBatch(new Uint8Array(await response.arrayBuffer())).map(({ path, bytes }) => [path, bytes]));
  }

  /** `side` is "/private" for the private tree. */
  async function write(files: Files, side?: string) {
    for (const paths of chunk(Object.keys(files), 100)) {
      const before = await read(paths, side);
      const batch = paths.map((path) => {
        const old = before.get(path);
        return {
          path,
          bytes: files[path] === undefined ? undefined : bytesOfContent(files[path]),
          replaces: old && sha256(old),
        };
      });
      const response = await admin("/tree/write", { method: "POST", body: packBatch(batch) }, side);
      expect(await response.json()).toEqual({ rejected: [] });
    }
  }

  await vi.waitFor(() => json("/readyz"), { timeout: 60_000, interval: 20 });
  return {
    url: server.url,
    /** Only on Node. */
    data: "data" in server ? server.data : "",
    pid: "pid" in server ? server.pid : undefined,
    /** Only on workerd. */
    worker: (runtime === "workerd" ? server : undefined) as LimitedWorker,
    output: server.output,
    /** Runs a command that talks to this registry. */
    async command(args: string[], env: Environment = {}) {
      const options = { env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN, ...env } };
      const result = await runWarm([...args, "--registry", server.url], options);
      expect(result.output).not.toContain(ADMIN_TOKEN);
      return { ...result, lines: jsonLines(result.output) };
    },
    async token(name: string, scope: string, targets?: string[]): Promise<string> {
      const body = JSON.stringify({ name, scope, targets });
      return (await (await get("/api/v1/access/tokens", { ...bearer(ADMIN_TOKEN), method: "POST", body })).json())
        .token;
    },
    get,
    json,
    admin,
    write,
    bytes: async (path: string) => new Uint8Array(await (await get(path)).arrayBuffer()),
    /** The JSON in a file of the tree. */
    file: async (path: string) => JSON.parse(Buffer.from((await read([path])).get(path) ?? "null").toString()),
    async keep(content: string | Uint8Array) {
      expect((await admin(`/files/${sha256(content)}`, { method: "PUT", body: content })).status).toBe(204);
      return `sha256:${sha256(content)}`;
    },
    async versions(address: string, init?: RequestInit): Promise<string[]> {
      const isProvider = address.split("/").length === 2;
      const body = await json(`/v1/${isProvider ? "providers" : "modules"}/${address}/versions`, init);
      return (isProvider ? body : body.modules[0]).versions.map(({ version }) => version);
    },
    async stop() {
      await server.stop();
      for (const secret of [ADMIN_TOKEN, TOKEN]) expect(server.output()).not.toContain(secret);
    },
  };
}

/** A registry that ends with the test. */
export async function registryForTest(runtime: Runtime, variables?: Variables) {
  const registry = await startRegistry(runtime, variables);
  onTestFinished(() => registry.stop());
  return registry;
}

/** A registry and a GitHub stand-in that end with the test. */
export async function registryWithGitHub(runtime: Runtime, variables?: Variables) {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  return { github, registry: await registryForTest(runtime, { ...github.env, GH_TOKEN: TOKEN, ...variables }) };
}

/** Expects the protocols' error body, which no cache may keep, and returns its message. */
export async function refusal(answer: Response | Promise<Response>, status: number): Promise<string> {
  const response = await answer;
  const text = await response.text();
  expect(response.status, text).toBe(status);
  expect(response.headers.get("content-type")).toContain("application/json");
  expect(response.headers.get("cache-control")).toContain("no-store");
  expect(JSON.parse(text)).toMatchObject({ errors: [expect.any(String)], code: expect.any(String) });
  return JSON.parse(text).errors[0];
}
