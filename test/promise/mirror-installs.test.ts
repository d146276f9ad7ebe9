import { readFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { join } from "node:path";
import { once } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { CLIENTS, type Client, createProject, HOST, THIS_PLATFORM } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { createCertificate, listenOn, tlsOf } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { type Site, startSite } from "../mirror/support.ts";
import { quickWorld } from "../mirror/world.ts";
import { eventually, type World } from "../support/world.ts";
import { GREETING, moduleArchive, ODD_MODULES, ODD_PROVIDERS, PLATFORMS } from "./odd-upstreams.ts";

// What the real clients install straight from an upstream, they must install through the registry.

const WAYS = ["mirror", "stand-in"] as const;

function configuration(host: string, addresses: string[]) {
  const [providers, modules] = [2, 3].map((parts) => addresses.filter((text) => text.split("/").length === parts));
  const nameOf = (address: string) => address.split("/")[1];
  return [
    "terraform {\n required_providers {",
    ...providers.map((address) => `${nameOf(address)} = { source = "${host}/${address}" }`),
    "}\n}",
    ...modules.map((address) => `module "${nameOf(address)}" { source = "${host}/${address}" }`),
    "",
  ].join("\n");
}

/** A site with TLS, so that clients discover it by its address. */
async function startUpstream() {
  const certificate = createCertificate();
  const site = await startSite(tlsOf(certificate));
  const env = { SSL_CERT_FILE: certificate.cert };
  const host = new URL(site.url).host;

  async function installs(client: Client, source: string, addresses: string[], cliConfig = "") {
    const project = createProject(client, configuration(source, addresses), { cliConfig, env });
    const { code, output } = await project.init();
    expect.soft(code, `${client}: ${output.slice(output.indexOf("Error"))}`).toBe(0);
    return project;
  }

  /** A registry that knows the site as HOST, or with no `upstream` only what it has stored. */
  async function serve(world: World, args = ["--upstream", `${HOST}=${site.url}`], variables = {}) {
    const tls = ["--tls-cert", certificate.cert, "--tls-key", certificate.key];
    const server = await world.serve([...tls, ...args], { env: { ...env, ...variables } });
    const configs = new Map<string, string>();
    async function through(client: Client, way: string, addresses: string[], { source = HOST, more = "" } = {}) {
      const flags = ["--registry", server.url, "--upstream", source];
      if (!configs.has(way)) configs.set(way, (await world.ok("client-config", way, ...flags)).stdout);
      return installs(client, source, addresses, configs.get(way) + more);
    }
    return { ...server, through };
  }
  const direct = (client: Client, addresses: string[], cliConfig?: string) =>
    installs(client, host, addresses, cliConfig);
  return { site, host, env, certificate, direct, serve };
}

async function offerOddities(site: Site) {
  const gpg = createSigner();
  const signer = { ...gpg, publicKey: once(gpg.publicKey) };
  for (const [name, offer] of Object.entries(ODD_PROVIDERS)) offer(site, `acme/${name}`, signer);
  for (const [name, offer] of Object.entries(ODD_MODULES)) await offer(site, `acme/${name}/aws`);
  return [
    ...Object.keys(ODD_PROVIDERS).map((name) => `acme/${name}`),
    ...Object.keys(ODD_MODULES).map((name) => `acme/${name}/aws`),
  ];
}

async function offerPlain(site: Site, name: string, signer = createSigner()) {
  site.provider(`acme/${name}`, "1.0.0", { signer, platforms: PLATFORMS });
  site.module(`acme/${name}/aws`, "1.0.0", `/${name}.tgz//modules/a`);
  site.files.set(`/${name}.tgz`, await moduleArchive());
  return [`acme/${name}`, `acme/${name}/aws`];
}

/** Holds an answer back until the client has been told to wait for that module. */
const whenWaiting =
  (server: { output(): string }, address: string, answer: (response: ServerResponse) => void) =>
  (response: ServerResponse) =>
    void eventually(() => expect(server.output()).toContain(`${address} 1.0.0 is slow`)).then(
      () => answer(response),
      () => response.destroy(),
    );

function installedFile({ folder }: { folder: string }, key: string) {
  const { Modules } = JSON.parse(readFileSync(join(folder, ".terraform/modules/modules.json"), "utf8"));
  return readFileSync(join(folder, Modules.find(({ Key }) => Key === key).Dir, "main.tf"), "utf8");
}

describe.skipIf(lacks("tofu", "terraform"))("the mirror installs whatever its upstream installs", () => {
  test("odd packages, by both protocols, and again with the upstream gone", async () => {
    const { site, direct, serve } = await startUpstream();
    const addresses = await offerOddities(site);
    for (const client of CLIENTS) await direct(client, addresses);
    const servers = [await serve(await quickWorld()), await serve(await quickWorld())];
    for (const [position, way] of WAYS.entries()) await servers[position].through("tofu", way, addresses);
    site.stop();
    for (const [position, way] of WAYS.entries()) {
      await servers[position].through("terraform", way, addresses);
      expect(servers[position].output()).not.toMatch(/se(@|%40)cret/);
    }
  });

  test("odd packages, by way of a bundle, and `doctor` finds no fault in them", async () => {
    const { site, host, env, serve } = await startUpstream();
    const addresses = await offerOddities(site);
    const [world, file] = [await quickWorld(), join(temporaryFolder(), "odd.bundle")];
    const { folder } = createProject("tofu", configuration(host, addresses));
    const create = ["bundle", "create", folder, "--platform", THIS_PLATFORM, "--output", file];
    const created = await world.run(create, { env });
    expect(created.code, created.output).toBe(0);
    await world.ok("bundle", "import", file);
    await (await serve(world, [])).through("tofu", "stand-in", addresses, { source: host });
    for (const address of ["acme/sums-in-latin1", "acme/zips-in-folders", "acme/sums-with-bom"]) {
      const { code, output } = await world.run(["doctor", `${host}/${address}`], { env });
      expect.soft(code, output).toBe(0);
    }
  });

  test("every request fails once, with 502 or with 429", async () => {
    const { site, host, env, serve } = await startUpstream();
    const [signer, world] = [createSigner(), await quickWorld()];
    async function offerFailing(name: string, status: number) {
      const addresses = await offerPlain(site, name, signer);
      const paths = [...site.files.keys()].filter((path) => path.includes(name) || path.includes("well-known"));
      for (const path of paths) site.once(path, (response) => response.writeHead(status).end());
      return addresses;
    }
    await (await serve(world)).through("tofu", "mirror", await offerFailing("first", 502));
    await (await serve(await quickWorld())).through("terraform", "stand-in", await offerFailing("second", 429));
    const { folder } = createProject("tofu", configuration(host, await offerFailing("third", 502)));
    const create = ["bundle", "create", folder, "--platform", THIS_PLATFORM, "--output", "third.bundle"];
    const created = await world.run(create, { env });
    expect(created.code, created.output).toBe(0);
  });

  test("services on another origin that need the token", async () => {
    const { site, host, env, certificate, direct, serve } = await startUpstream();
    const addresses = await offerPlain(site, "closed");
    const tokens = new Map<string, string | undefined>();
    const services = await listenOn(({ url, headers }, response) => {
      // A bundle also asks without the token, to learn whether a package needs it.
      tokens.set(url, headers.authorization ?? tokens.get(url));
      const content = site.files.get(url);
      if (content instanceof Uint8Array) response.end(content);
      else if (headers.authorization !== "Bearer secret") response.writeHead(401).end();
      else if (!content) response.writeHead(404).end();
      else response.writeHead(200, { "x-terraform-get": content.location ?? "" }).end(JSON.stringify(content));
    }, tlsOf(certificate));
    const document = { "providers.v1": `${services.url}/p/`, "modules.v1": `${services.url}/m/` };
    site.files.set("/.well-known/terraform.json", document);
    const credentials = `credentials "${host}" { token = "secret" }\n`;
    const project = await direct("tofu", addresses, credentials);

    const world = await quickWorld();
    const flags = ["--upstream", `${HOST}=${site.url}`, "--upstream-origin", services.url, "--upstream-public", HOST];
    const server = await serve(world, flags, { TF_TOKEN_registry_example_test: "secret" });
    for (const [position, way] of WAYS.entries()) await server.through(CLIENTS[position], way, addresses);
    const create = ["bundle", "create", project.folder, "--platform", THIS_PLATFORM, "--output", "closed.bundle"];
    const created = await world.run(create, { env: { ...env, TF_CLI_CONFIG_FILE: project.env.TF_CLI_CONFIG_FILE } });
    expect(created.code, created.output).toBe(0);
    for (const [path, token] of tokens) expect(token, path).toBe(/^\/[pm]\//.test(path) ? "Bearer secret" : undefined);
  });

  test("a module in git keeps its code when its tag moves, whether it is archived or cloned", async () => {
    const { site, env, serve } = await startUpstream();
    const world = await quickWorld();
    const { github } = world;
    const names = ["archived", "unarchived"];
    const repositories = names.map((name) => {
      const repository = github.createRepo(`acme/${name}`);
      repository.commit({ "main.tf": GREETING });
      repository.tag("v1", { annotated: true });
      const origin = name === "unarchived" ? site.url : github.url;
      site.module(`acme/${name}/aws`, "1.0.0", `git::${origin}/acme/${name}.git?ref=v1`);
      return repository;
    });
    const location = `${github.url}/acme/unarchived.git/info/refs?service=git-upload-pack`;
    site.files.set("/acme/unarchived.git/info/refs", (response) => response.writeHead(302, { location }).end());
    Object.assign(env, { GIT_SSL_CAINFO: env.SSL_CERT_FILE });
    const origins = `${github.url},${github.storageUrl}`;
    const server = await serve(world, ["--upstream", `${HOST}=${site.url}`, "--upstream-origin", origins]);
    const addresses = names.map((name) => `acme/${name}/aws`);
    site.once(
      "/acme/unarchived/archive/v1.tar.gz",
      whenWaiting(server, addresses[1], (response) => response.writeHead(404).end()),
    );
    await server.through("tofu", "mirror", addresses);

    for (const repository of repositories) {
      repository.commit({ "main.tf": "# moved\n" });
      repository.deleteTag("v1");
      repository.tag("v1");
    }
    for (const path of [...site.files.keys()].filter((path) => path.startsWith("/m/")))
      site.files.set(path, (response) => response.writeHead(501).end());
    const project = await server.through("terraform", "stand-in", addresses);
    expect(names.map((name) => installedFile(project, name))).toEqual(names.map(() => GREETING));
  });

  test("modules whose archives come only after the clients were told where to wait for them", async () => {
    const { site, serve } = await startUpstream();
    const world = await quickWorld();
    const token = (await world.ok("token", "create", "ci", "--scope", "read", "--namespace", "acme")).stdout.trim();
    const server = await serve(world, ["--private", "--upstream", `${HOST}=${site.url}`]);
    const more = `credentials "${HOST}" { token = "${token}" }\n`;
    const [gitArchive, plainArchive] = [await moduleArchive("top/"), await moduleArchive()];
    const cases = [
      ["tofu", "mirror", `git::${site.url}/o/r.git//modules/a?ref=v1`, "/o/r/archive/v1.tar.gz", gitArchive],
      ["terraform", "stand-in", "/slow.tgz//modules/a", "/slow.tgz", plainArchive],
    ] as const;
    const install = async ([client, way, location, path, archive]: (typeof cases)[number]) => {
      const address = `acme/${client}/aws`;
      site.module(address, "1.0.0", location);
      site.files.set(
        path,
        whenWaiting(server, address, (response) => response.end(archive)),
      );
      const installing = server.through(client, way, [address], { more });
      expect(installedFile(await installing, `${client}.b`)).toBe(GREETING);
      expect(site.count(path)).toBe(1);
    };
    await Promise.all(cases.map(install));
  });
});
