import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { expect } from "vitest";
import { type Client, createProject, useModule } from "../../testkit/clients.ts";
import { OAUTH_APP } from "../../testkit/github/oauth.ts";
import { start } from "../../testkit/processes.ts";
import { createCertificate } from "../../testkit/servers.ts";
import { findTool } from "../../testkit/tools.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";
import { ADMIN_TOKEN, apiOf, serveAtKnownUrl } from "./support.ts";
import { createVisitor, fetchTrusting } from "./visitor.ts";

export const GITHUB_APP = {
  TOFU_REGISTRY_GITHUB_CLIENT_ID: OAUTH_APP.id,
  TOFU_REGISTRY_GITHUB_CLIENT_SECRET: OAUTH_APP.secret,
};

/** A server with HTTPS and two private namespaces, each with one module. */
export async function setUp(env: Record<string, string>, flags: string[] = []) {
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN, ...env } });
  const { cert, key } = createCertificate();
  const server = await serveAtKnownUrl(world, ["--tls-cert", cert, "--tls-key", key, ...flags]);
  const send = fetchTrusting(cert);
  const api = apiOf(server.url, send);
  for (const namespace of ["acme", "finance"]) {
    await api.admin("PUT", `namespaces/${namespace}`);
    await api.publish(ADMIN_TOKEN, `${namespace}/vpc/aws`, "1.0.0", `The plans of ${namespace}`);
  }
  const trust = (source: string, kind: string, name: string, scope = "read") =>
    api.admin("POST", "rules", { source, kind, name, scope, targets: ["acme"] });

  /** Starts `login`, and returns the URL that it wants opened. */
  async function startLogin(client: Client) {
    const { host } = new URL(server.url);
    // A CLI configuration of its own would hide the file that `login` writes.
    const project = createProject(client, useModule(`${host}/acme/vpc/aws`), {
      env: { SSL_CERT_FILE: cert, TF_CLI_CONFIG_FILE: undefined },
    });
    // terraform counts on its update check to have made this.
    mkdirSync(join(project.env.HOME, ".terraform.d"));
    // With no PATH it finds no browser to open.
    const options = { cwd: project.folder, env: { ...project.env, PATH: project.folder }, input: "yes\n" };
    const login = start(findTool(client) as string, ["login", host], options);
    const url = await eventually(
      () => /https:\S+\/oauth\/authorize\?\S+(?=\n)/.exec(login.output())?.[0] ?? expect.fail(login.output()),
    );
    const file = join(project.env.HOME, ".terraform.d/credentials.tfrc.json");
    async function finish() {
      const { code, output } = await login.finished;
      expect([code, output]).toEqual([0, expect.stringContaining("Success!")]);
      const init = await project.init();
      expect(init.code, init.output).toBe(0);
      return JSON.parse(readFileSync(file, "utf8")).credentials[host].token;
    }
    /** What it printed, once it has failed. */
    async function refusal() {
      const { code, output } = await login.finished;
      expect([code, existsSync(file)], output).toEqual([1, false]);
      return stripVTControlCharacters(output).replace(/[\s│]+/g, " ");
    }
    return { url, finish, refusal };
  }
  return { world, server, api, trust, startLogin, visitor: () => createVisitor(send), send };
}
