import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { packTar, type TarHeader } from "modern-tar";
import { onTestFinished } from "vitest";
import { type Environment, jsonLines, temporaryFolder } from "../../testkit/processes.ts";
import { createWarmWorld, runWarm } from "../support/warm.ts";

export const ADMIN_TOKEN = "an-admin-token-that-is-never-shown";

export type Files = Record<string, string | Uint8Array>;

export const sha256 = (content: string | Uint8Array) => createHash("sha256").update(content).digest("hex");

export function folderWith(files: Files, folder = temporaryFolder()) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export async function tarGz(files: Files, ...others: Partial<TarHeader>[]) {
  const entries = Object.entries(files).map(([name, body]) => ({
    header: { name, size: Buffer.byteLength(body) },
    body,
  }));
  return gzipSync(
    await packTar([...entries, ...others.map((header) => ({ header: { name: "", size: 0, ...header } }))]),
  );
}

/** Runs the program as on a user's machine, with an empty home. `text` has the messages alone. */
export async function cli(args: string[], { cwd = temporaryFolder(), env }: { cwd?: string; env?: Environment } = {}) {
  const result = await runWarm(args, { cwd, env: { HOME: temporaryFolder(), ...env } });
  const lines = jsonLines(result.output);
  return { ...result, lines, text: lines.map(({ msg }) => msg).join("\n") };
}

export async function listenOn(listener: RequestListener, tls?: { cert: Buffer; key: Buffer }) {
  const server = tls ? createSecureServer(tls, listener) : createServer(listener);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  let connections = 0;
  server.on("connection", () => connections++);
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  onTestFinished(close);
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { host, url: `${tls ? "https" : "http"}://${host}`, close, connections: () => connections };
}

/** Calls the publishing API directly. */
export function uploader(send: (path: string, init: RequestInit) => Promise<Response>, token = ADMIN_TOKEN) {
  async function put(path: string, body: string | Uint8Array) {
    const response = await send(`/api/v1/${path}`, {
      method: "PUT",
      body,
      headers: { authorization: `Bearer ${token}` },
    });
    const text = await response.text();
    return { status: response.status, text, ...(text && JSON.parse(text)) };
  }
  const listOf = (assets: Files) =>
    JSON.stringify({ files: Object.entries(assets).map(([name, content]) => ({ name, parts: [sha256(content)] })) });
  return {
    put,
    listOf,
    module: async (address: string, version: string, files: Files) =>
      put(`modules/${address}/${version}`, await tarGz(files)),
    async provider(address: string, version: string, assets: Files) {
      for (const content of Object.values(assets)) await put(`providers/${address}/parts/${sha256(content)}`, content);
      return put(`providers/${address}/${version}`, listOf(assets));
    },
  };
}

export async function startRegistry(flags: string[] = []) {
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  const server = await world.serve(flags);
  return {
    world,
    server,
    ...uploader(server.get),
    publish: (args: string[], options: { cwd?: string; env?: Environment } = {}) =>
      cli(["publish", ...args, "--registry", server.url], {
        ...options,
        env: { TOFU_REGISTRY_TOKEN: ADMIN_TOKEN, ...options.env },
      }),
    /** The files below a folder of the state. */
    stateFiles(name: string) {
      const folder = join(world.data, ".registry", name);
      return existsSync(folder)
        ? readdirSync(folder, { recursive: true, withFileTypes: true })
            .filter((entry) => entry.isFile())
            .map((entry) => entry.name)
        : [];
    },
  };
}
