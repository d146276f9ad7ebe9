import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { filesIn } from "../../testkit/files.ts";
import { type Environment, jsonLines, temporaryFolder } from "../../testkit/processes.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { tarGz } from "../../testkit/tar.ts";
import { createWarmWorld, runWarm } from "../support/warm.ts";

export const ADMIN_TOKEN = "an-admin-token-that-is-never-shown";

export type Files = Record<string, string | Uint8Array>;

/** Runs the program as on a user's machine, with an empty home. `text` has the messages alone. */
export async function cli(args: string[], { cwd = temporaryFolder(), env }: { cwd?: string; env?: Environment } = {}) {
  const result = await runWarm(args, { cwd, env: { HOME: temporaryFolder(), TOFU_REGISTRY_PUBLIC: "true", ...env } });
  const lines = jsonLines(result.output);
  return { ...result, lines, text: lines.map(({ msg }) => msg).join("\n") };
}

/** Calls the publishing API directly. What it uploads to a namespace that is not private is public. */
export function uploader(send: (path: string, init: RequestInit) => Promise<Response>, token = ADMIN_TOKEN) {
  async function put(path: string, body: string | Uint8Array) {
    const response = await send(`/api/v1/${path}${path.includes("?") ? "&" : "?"}public=true`, {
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
      return existsSync(folder) ? filesIn(folder).map((path) => basename(path)) : [];
    },
  };
}
