import { partition } from "es-toolkit";
import { expect, onTestFinished, test } from "vitest";
import { MIRROR_PATH } from "../../registry/mirror/paths.ts";
import { CLIENTS, createProject, HOST, requireProvider, THIS_PLATFORM, useModule } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { startNginx } from "../../testkit/nginx.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { urlWhenReady } from "../../testkit/program.ts";
import { createCertificate } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { importedModule, importedVersion } from "../../testkit/trees.ts";
import { from, openRegistry, startSite, UP } from "../mirror/support.ts";
import { createWarmWorld } from "../support/warm.ts";

const AS_CLIENT = { headers: { "x-terraform-version": "1.11.5" } };
const gone = (reason: string, by = "operator") => ({ withdrawn: { reason, by } });
const release = (name: string, version: string, fields = {}) => ({
  ...importedVersion(`acme/${name}`, version, [THIS_PLATFORM]),
  ...fields,
});

/** Packages whose wanted version is unlisted, each for another cause, and what a user must read of each. */
async function createUnlisted() {
  const world = await createWarmWorld();
  const signer = createSigner();
  const write = (address: string, ...versions: object[]) => world.write(world.pathOf(address), { versions });
  write("acme/person", release("person", "1.0.0", gone("It deletes the database.")));
  write("acme/crawler", release("crawler", "1.0.0", gone("Its release was deleted.", "crawler")));
  write("acme/banned", release("banned", "1.0.0"));
  write("acme/flawed", release("flawed", "1.0.0", { shasums_url: "nowhere" }));
  write("acme/pinned", release("pinned", "2.0.0"), release("pinned", "1.0.0"));
  write("acme/revoked", release("revoked", "1.0.0", { signer: signer.fingerprint }));
  world.write("keys/a/acme/revoked/provider.asc", signer.publicKey());
  const revocation = { fingerprint: signer.fingerprint, status: "revoked", reason: "The laptop was stolen." };
  world.write("namespaces/a/acme.json", { keys: [revocation] });
  write("acme/keyless", release("keyless", "1.0.0"));
  world.write("keys/a/acme/keyless/provider.asc", "oops");
  write("acme/person/aws", { version: "1.0.0", ...gone("It opens every port.") });
  write("acme/pinned/aws", { version: "2.0.0" }, { version: "1.0.0", ...gone("It loses the state.") });
  world.write(world.pathOf("acme/banned/aws"), importedModule("1.0.0"));
  const ban = (name: string, reason: string) => ({ namespace: "acme", name, version: "1.0.0", reason });
  world.write("versions_blacklist.json", {
    providers: [ban("banned", "It mines coins."), ban("pinned", "It leaks tokens.")],
    modules: [{ ...ban("banned", "It sends spam."), target_system: "aws" }],
  });
  const reasons: Record<string, string> = {
    "acme/person": "It deletes the database.",
    "acme/crawler": "Its release was deleted.",
    "acme/banned": "It mines coins.",
    "acme/flawed": "versions[0].shasums_url: must be an http or https URL",
    "acme/pinned": "It leaks tokens.",
    "acme/revoked": "The laptop was stolen.",
    "acme/keyless": "keys/a/acme/keyless/provider.asc cannot be used.",
    "acme/person/aws": "It opens every port.",
    "acme/pinned/aws": "It loses the state.",
    "acme/banned/aws": "It sends spam.",
  };
  return { world, reasons };
}

/** Providers share an `init`. Each module has its own, since a client prints one warning for all of them. */
async function expectPrinted(registryUrl: string, reasons: Record<string, string>) {
  const versionOf = (address: string) => (address.includes("pinned") ? "1.0.0" : ">= 0.0.1");
  const [modules, providers] = partition(Object.keys(reasons), (address) => address.endsWith("/aws"));
  const required = providers.map(
    (address) => `${address.split("/")[1]} = { source = "${HOST}/${address}", version = "${versionOf(address)}" }\n`,
  );
  const projects: [string, string[]][] = [
    [`terraform {\nrequired_providers {\n${required.join("")}}\n}\n`, providers],
    ...modules.map((address): [string, string[]] => [useModule(`${HOST}/${address}`, versionOf(address)), [address]]),
  ];
  for (const client of CLIENTS) {
    for (const [text, addresses] of projects) {
      const { code, output } = await createProject(client, text, { registryUrl }).init();
      expect(code, output).toBe(1);
      for (const address of addresses) expect(output, `${client} ${address}`).toContain(reasons[address]);
    }
  }
}

test.skipIf(lacks("tofu", "terraform"))("both clients print why a version is gone, or a file is invalid", async () => {
  const { world, reasons } = await createUnlisted();
  world.write(world.pathOf("acme/broken"), '{"versions": [,]}');
  world.write(world.pathOf("acme/broken/aws"), Buffer.from('{"warnings": ["été"], "versions": []}', "latin1"));
  const { url } = await world.serve();
  await expectPrinted(url, {
    ...reasons,
    "acme/broken": "providers/a/acme/broken.json: Not valid JSON: value expected at line 1, column 15",
    "acme/broken/aws": "modules/a/acme/broken/aws.json: The text is not valid UTF-8",
  });
});

test.skipIf(lacks("tofu", "terraform", "nginx"))("both print it from nginx over an export", async () => {
  const { world, reasons } = await createUnlisted();
  const site = temporaryFolder();
  await world.ok("generate", "--destination", site, "--unsigned", "as-is");
  const nginx = await startNginx(site);
  onTestFinished(nginx.stop);
  await expectPrinted(nginx.url, reasons);
  const plain = await fetch(`${nginx.url}/v1/providers/acme/person/versions`);
  expect(plain.headers.get("vary")).toBe("X-Terraform-Version");
  expect((await plain.json()).versions).toEqual([]);

  world.write("versions_blacklist.json", {});
  await world.ok("generate", "--destination", site, "--unsigned", "as-is");
  const restored = await fetch(`${nginx.url}/v1/providers/acme/banned/versions`, AS_CLIENT);
  expect(await restored.json()).toMatchObject({ versions: [{ version: "1.0.0" }] });
});

test.skipIf(lacks("tofu", "terraform"))("both print it through the network mirror", async () => {
  const { world } = await createUnlisted();
  const tls = createCertificate();
  const started = world.spawn([
    "serve",
    "--port",
    "0",
    "--public-url",
    `https://${HOST}`,
    "--tls-cert",
    tls.cert,
    "--tls-key",
    tls.key,
  ]);
  const url = await urlWhenReady(started);
  for (const client of CLIENTS) {
    const { output } = await createProject(client, requireProvider(`${HOST}/acme/revoked`), {
      cliConfig: `provider_installation {\n network_mirror {\n url = "${url}${MIRROR_PATH}/"\n }\n}`,
      env: { SSL_CERT_FILE: tls.cert },
    }).init();
    expect(output).toContain("The laptop was stolen.");
  }
});

test.skipIf(lacks("tofu", "terraform"))("the reason stops no install of another version", async () => {
  const world = await createWarmWorld();
  const repo = world.github.createRepo("acme/terraform-null-vpc");
  for (const tag of ["v1.0.0", "v1.1.0"]) {
    repo.commit({ "main.tf": `# ${tag}` });
    repo.tag(tag);
  }
  await world.ok("add", repo.fullName);
  await world.ok("withdraw", "acme/vpc/null", "1.1.0", "--reason", "It loses the state.");
  const { url } = await world.serve();
  for (const client of CLIENTS) {
    const { code, output } = await createProject(client, useModule(`${HOST}/acme/vpc/null`), {
      registryUrl: url,
    }).init();
    expect([code, output]).toEqual([0, expect.stringContaining("acme/vpc/null 1.0.0")]);
  }
});

test("other tools get only versions that install, in whatever order the cache is asked", async () => {
  const { world } = await createUnlisted();
  world.watch("acme/empty");
  const server = await world.serve();
  for (let round = 0; round < 2; round++) {
    const told = await server.get("/v1/providers/acme/person/versions", AS_CLIENT);
    expect([told.headers.get("cache-control"), (await told.json()).versions.length]).toEqual(["private, no-cache", 1]);
    const plain = await server.get("/v1/providers/acme/person/versions");
    expect(plain.headers.get("vary")).toContain("X-Terraform-Version");
    expect((await plain.json()).versions).toEqual([]);
    expect(await server.versions("acme/pinned/aws")).toEqual(["2.0.0"]);
    expect(await (await server.get("/v1/providers/acme/empty/versions", AS_CLIENT)).json()).toEqual({ versions: [] });
  }
});

test("clients are told why an upstream has no version left, and why one of its versions is banned here", async () => {
  const site = await startSite();
  const warnings = ["Version 1.0.0 was withdrawn. It leaks."];
  site.files.set("/p/acme/gone/versions", { versions: [], warnings });
  site.files.set("/m/acme/gone/aws/versions", { modules: [{ versions: [] }], warnings });
  for (const version of ["1.0.0", "2.0.0"]) site.module("acme/net/aws", version, "/a.tgz");
  const ban = { namespace: "acme", name: "net", target_system: "aws", version: "1.0.0", reason: "It sends spam." };
  const data = folderWith({ "versions_blacklist.json": { modules: [ban] } });
  const registry = await openRegistry(from(site), { data });
  const told = async (path: string) => (await registry.get(`${path}/versions`, AS_CLIENT)).json();
  expect(await told(`${MIRROR_PATH}/${UP}/providers/acme/gone`)).toMatchObject({ versions: [{}], warnings });
  expect((await told(`${MIRROR_PATH}/${UP}/modules/acme/gone/aws`)).modules[0].versions).toEqual([
    { version: warnings[0] },
  ]);
  expect((await told("/v1/modules/acme/net/aws")).modules[0].versions).toEqual([
    { version: "2.0.0" },
    { version: "Version 1.0.0 was blacklisted. It sends spam." },
  ]);
});
