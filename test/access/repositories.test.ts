import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CLIENTS, createProject, HOST, requireProvider, THIS_PLATFORM, useModule } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { bearer } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";
import { createToken, privateFile, TOKEN_VARIABLE } from "./support.ts";

const repository = "terraform-provider-vault";

describe.skipIf(lacks("tofu", "terraform"))("private repositories", () => {
  test("are private even in a public namespace, and install with no access to GitHub", async () => {
    const world = await createWarmWorld();
    const signer = createSigner();
    const provider = world.github.createRepo(`acme/${repository}`, { private: true });
    // Longer histories than a public package's copies are kept of.
    const versions = Array.from({ length: 22 }, (_, minor) => `1.${minor}.0`);
    for (const version of versions.slice(0, 5)) {
      provider.release(`v${version}`, providerAssets({ repository, version, platforms: [THIS_PLATFORM], signer }));
    }
    const module = world.github.createRepo("acme/terraform-null-plans", { private: true });
    module.commit({ "main.tf": 'output "plan" { value = 1 }', ".gitattributes": "docs export-ignore" });
    for (const version of versions) module.tag(`v${version}`);

    await world.addKey(signer.publicKey(), "acme");
    world.write(world.pathOf("acme/open/null"), { versions: [{ version: "1.0.0" }] });
    const before = world.snapshot();
    for (const repo of [provider, module])
      expect((await world.ok("add", repo.fullName)).output).toContain("in private");
    expect(world.snapshot()).toEqual(before);
    expect(privateFile(world, "acme/plans/null").versions.filter(({ kept }) => kept)).toHaveLength(22);
    expect(world.github.requests.filter(({ kind, authorized }) => kind === "storage" && authorized)).toEqual([]);

    const site = temporaryFolder();
    await world.ok("generate", "--destination", site, "--unsigned", "hide");
    const exported = readdirSync(site, { recursive: true }).join();
    expect(exported).toContain("acme/open");
    expect(exported).not.toMatch(/vault|plans/);

    for (const repo of [provider, module]) repo.delete();
    await world.run(["crawl"]);
    const [token, server] = await Promise.all([createToken(world, "read", "--namespace", "acme"), world.serve()]);
    world.github.resetRequests();
    const main = requireProvider(`${HOST}/acme/vault`, "1.0.0") + useModule(`${HOST}/acme/plans/null`, "1.0.0");
    for (const client of CLIENTS) {
      const project = createProject(client, main, { registryUrl: server.url, env: { [TOKEN_VARIABLE]: token } });
      const init = await project.init();
      expect(init.code, init.output).toBe(0);
      expect(init.output).toContain(signer.keyId);
      expect(readdirSync(join(project.folder, ".terraform/modules"), { recursive: true }).join()).toContain("main.tf");
    }
    expect(world.github.requests).toEqual([]);
    expect((await server.get("/v1/providers/acme/vault/versions")).status).toBe(404);

    // The key is the public namespace's, so revoking it there stops the private provider too.
    await world.ok("key", "revoke", signer.keyId, "--namespace", "acme", "--reason", "Stolen.");
    await eventually(async () => {
      const listing = await server.get("/v1/providers/acme/vault/versions", bearer(token));
      expect((await listing.json()).versions).toEqual([]);
    });
  });
});

test("without credentials, a private repository is a missing one", async () => {
  const world = await createWarmWorld({ token: false });
  world.github.createRepo("acme/terraform-null-plans", { private: true });
  const added = await world.run(["add", "acme/terraform-null-plans"]);
  expect([added.code, added.output]).toEqual([1, expect.stringContaining("no public repository")]);
  expect(world.exists(".registry/private")).toBe(false);
});

test("the local commands, polling and webhooks work on a private namespace", async () => {
  const secret = "webhook secret";
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_WEBHOOK_SECRET: secret } });
  const signer = createSigner();
  const provider = world.github.createRepo(`acme/${repository}`, { private: true });
  const release = (version: string) =>
    provider.release(`v${version}`, providerAssets({ repository, version, platforms: [THIS_PLATFORM], signer }));
  release("1.0.0");
  await world.ok("private", "add", "Acme");
  await world.addKey(signer.publicKey(), "acme");
  await world.ok("add", "acme");
  release("1.1.0");
  expect((await world.ok("crawl")).output).toContain("Checked 1 packages");
  await world.ok("withdraw", "acme/vault", "1.0.0", "--reason", "Broken.");

  const [status, keys, log, overview] = await Promise.all([
    world.ok("status", "acme/vault"),
    world.ok("key", "list"),
    world.ok("log", "acme"),
    world.ok("status"),
  ]);
  expect(status.lines[0].versions).toMatchObject([
    { version: "1.1.0", state: "listed", signer: signer.fingerprint },
    { version: "1.0.0", state: "withdrawn" },
  ]);
  expect(keys.lines).toMatchObject([{ namespace: "acme", key_id: signer.keyId }]);
  expect(log.lines[0]).toMatchObject({ subject: "acme/vault", version: "1.0.0", private: true });
  expect(overview.lines).toMatchObject([{ totals: { providers: 1 }, private_totals: { providers: 1 } }]);
  await world.ok("reindex", "acme/vault", "1.0.0", "--reason", "It was fine.");
  await world.ok("audit");
  expect(world.snapshot()).toEqual({});

  const [token, server] = await Promise.all([createToken(world, "read"), world.serve()]);
  const versionsAt = async (at: typeof server) =>
    (await (await at.get("/v1/providers/acme/vault/versions", bearer(token))).json()).versions.map(
      ({ version }) => version,
    );
  release("1.2.0");
  const delivery = await world.github.sendWebhook(`${server.url}/webhooks/github`, secret, "release", provider);
  expect(await delivery.json()).toEqual({ queued: [] });
  await eventually(async () => expect(await versionsAt(server)).toEqual(["1.2.0", "1.1.0", "1.0.0"]));
  await server.stop();

  release("1.3.0");
  const polling = await world.serve(["--poll", "1s"]);
  await eventually(async () => expect(await versionsAt(polling)).toContain("1.3.0"));
});
