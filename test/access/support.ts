import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listModuleFiles, packModule } from "../../node/publish/pack-module.ts";
import { HOST } from "../../testkit/clients.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { bearer, freePort } from "../../testkit/servers.ts";
import type { World } from "../support/world.ts";

export const TOKEN_VARIABLE = `TF_TOKEN_${HOST.replaceAll(".", "_")}`;
export const ADMIN_TOKEN = "an-admin-token-from-the-environment";

export async function createToken(world: World, scope: string, ...flags: string[]) {
  return (await world.ok("token", "create", randomUUID(), "--scope", scope, ...flags)).stdout.trim();
}

export function privateFile(world: World, address: string) {
  return JSON.parse(readFileSync(join(world.data, ".registry/private/tree", world.pathOf(address)), "utf8"));
}

/** For a server that must know its URL before it starts. */

export async function serveAtKnownUrl(world: World, flags: string[] = []) {
  const port = await freePort();
  const url = `${flags.includes("--tls-cert") ? "https" : "http"}://127.0.0.1:${port}`;
  return world.serve([...flags, "--port", String(port), "--public-url", url]);
}

export function moduleFolder(greeting = "hello") {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "main.tf"), `output "greeting" { value = "${greeting}" }\n`);
  writeFileSync(join(folder, "README.md"), `# A module\n\n${greeting}\n`);
  return folder;
}

export const moduleArchive = (greeting?: string) => packModule(listModuleFiles(moduleFolder(greeting)));

/** The API of one server. Each call is made with the token given. */
export function apiOf(url: string, send: typeof fetch = fetch) {
  const call = (token: string, method: string, path: string, body?: BodyInit) =>
    send(url + path, { method, body, ...bearer(token) });
  async function admin(method: string, path: string, body?: object) {
    const response = await call(ADMIN_TOKEN, method, `/api/v1/access/${path}`, JSON.stringify(body));
    if (!response.ok) throw new Error(await response.text());
    return response.status === 204 ? undefined : response.json();
  }
  return {
    call,
    admin,
    token: async (scope: string, targets?: string[], more?: object): Promise<string> =>
      (await admin("POST", "tokens", { name: randomUUID(), scope, targets, ...more })).token,
    publish: async (token: string, address: string, version = "1.0.0", greeting?: string) =>
      call(token, "PUT", `/api/v1/modules/${address}/${version}?public=true`, await moduleArchive(greeting)),
    read: (token: string, address: string) => call(token, "GET", `/v1/modules/${address}/versions`),
  };
}

/** Holds something up until the test lets it go on. */
export function gate() {
  let open = () => undefined;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
