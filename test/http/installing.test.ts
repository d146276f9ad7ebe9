import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MIRROR_PATH } from "../../registry/mirror/paths.ts";
import { CLIENTS, createProject, HOST, requireProvider, THIS_PLATFORM, useModule } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { bearer } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { importedModule } from "../../testkit/trees.ts";
import { eventually } from "../support/world.ts";
import {
  ADMIN_TOKEN,
  type Registry,
  RUNTIMES,
  refusal,
  registryForTest,
  registryWithGitHub,
  startRegistry,
} from "./runtimes.ts";

const MAIN_TF = requireProvider(`${HOST}/corp/vault`) + useModule(`${HOST}/corp/secret/aws`);
const registryKey = { TOFU_REGISTRY_SIGNING_KEY: createSigner({ algorithm: "rsa2048" }).privateKey() };

function folderOf(files: Record<string, string | Uint8Array>) {
  const folder = temporaryFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

async function publishBoth(registry: Registry, ...flags: string[]) {
  const env = { TOFU_REGISTRY_TOKEN: await registry.token("ci", "publish", ["corp"]) };
  const dist = providerAssets({ repository: "terraform-provider-vault", version: "1.0.0", platforms: [THIS_PLATFORM] });
  const module = folderOf({ "main.tf": 'output "answer" { value = 42 }', "README.md": "# Classified" });
  const results = await Promise.all([
    registry.command(
      ["publish", "module", module, "--address", "corp/secret/aws", "--version", "1.0.0", ...flags],
      env,
    ),
    registry.command(["publish", "provider", folderOf(dist), "--namespace", "corp", ...flags], env),
  ]);
  for (const { code, output } of results) expect(code, output).toBe(0);
}

async function expectInstall(registry: Registry, token?: string) {
  const cliConfig = token && `credentials "${HOST}" { token = "${token}" }`;
  const init = await createProject("tofu", MAIN_TF, { registryUrl: registry.url, cliConfig }).init();
  expect(init.code, init.output).toBe(0);
}

const makePrivate = (registry: Registry) =>
  registry.get("/api/v1/access/namespaces/corp", { ...bearer(ADMIN_TOKEN), method: "PUT" });

describe.skipIf(lacks("tofu")).each(RUNTIMES)("on %s", (runtime) => {
  test("what is published in a public namespace installs for anyone", async () => {
    const registry = await registryForTest(runtime, registryKey);
    await publishBoth(registry, "--public");
    await expectInstall(registry);
    await refusal(registry.get("/api/v1/modules/corp/secret/aws/2.0.0", { method: "PUT", body: "x" }), 401);
  });

  test.skipIf(lacks("terraform"))("a module installs from a repository whose URL is not ASCII", async () => {
    const { github, registry } = await registryWithGitHub(runtime);
    const repo = github.createRepo("café/terraform-aws-模块");
    repo.commit({ "main.tf": 'output "answer" { value = 42 }' });
    repo.tag("v1.0.0");
    const repository = `${github.url}/${repo.fullName}`;
    await registry.write({ "modules/a/acme/odd/aws.json": { repository, ...importedModule("v1.0.0") } });
    for (const client of CLIENTS) {
      const project = createProject(client, useModule(`${HOST}/acme/odd/aws`), { registryUrl: registry.url });
      const init = await project.init();
      expect(init.code, init.output).toBe(0);
      expect(readFileSync(join(project.folder, ".terraform/modules/under_test/main.tf"), "utf8")).toContain("42");
    }
  });

  test("what an upstream has is pulled through, and goes on installing when the upstream is gone", async () => {
    const upstream = await startRegistry("node", registryKey);
    let registry: Registry;
    try {
      await publishBoth(upstream, "--public");
      const namesake = { "modules/c/corp/namesake/aws.json": importedModule("v1.0.0") };
      await upstream.write({ "modules/c/corp/denied/aws.json": importedModule("v1.0.0"), ...namesake });
      const rules = {
        TOFU_REGISTRY_UPSTREAM: `up.example.test=${upstream.url}`,
        TOFU_REGISTRY_UPSTREAM_DENY: "corp/denied/aws",
      };
      registry = await registryForTest(runtime, { ...registryKey, ...rules });
      await expectInstall(registry);
      await refusal(registry.get("/v1/modules/corp/denied/aws/versions"), 404);
      // A client that lacks its token must not get the upstream's code in place of a private package.
      await registry.write(namesake, "/private");
      await refusal(registry.get("/v1/modules/corp/namesake/aws/versions"), 404);
    } finally {
      await upstream.stop();
    }
    await expectInstall(registry, "a token, which no cache answers");
    expect((await registry.json(`${MIRROR_PATH}/up.example.test/corp/vault/index.json`)).versions).toEqual({
      "1.0.0": {},
    });
  });

  test("a private namespace is there only for its readers, and none of it is cached", async () => {
    const registry = await registryForTest(runtime, registryKey);
    await registry.write({ "modules/o/open/secret/aws.json": importedModule("v1.0.0") });
    expect((await makePrivate(registry)).status).toBe(204);
    await publishBoth(registry);
    const [reader, outsider] = [
      await registry.token("reader", "read", ["corp"]),
      await registry.token("other", "read", ["open"]),
    ];
    await expectInstall(registry, reader);

    const found = async (init?: RequestInit) =>
      (await registry.json("/api/v1/search?q=secret", init)).results.map(({ address }) => address).sort();
    await eventually(async () => expect(await found(bearer(reader))).toEqual(["corp/secret/aws", "open/secret/aws"]));
    expect(await (await registry.get("/modules/corp/secret/aws", bearer(reader))).text()).toContain("Classified");
    const { location } = await registry.json("/v1/modules/corp/secret/aws/1.0.0/download", bearer(reader));
    const archive = await registry.get(location);
    expect([archive.status, archive.headers.get("cache-control")]).toEqual([200, expect.stringContaining("no-store")]);

    for (const init of [undefined, bearer(outsider)]) {
      for (const path of [
        "/v1/modules/corp/secret/aws/versions",
        "/v1/providers/corp/vault/versions",
        location.split("?")[0],
      ])
        await refusal(registry.get(path, init), 404);
      expect((await registry.get("/modules/corp/secret/aws", init)).status).toBe(404);
      expect(await found(init)).toEqual(["open/secret/aws"]);
    }
    expect(await registry.versions("open/secret/aws")).toEqual(["1.0.0"]);
    if (!registry.worker) return;
    const { cached } = await registry.worker.control();
    expect(cached).toEqual([expect.stringMatching(/\/v1\/modules\/open\/secret\/aws\/versions$/)]);
  });

  test("a closed registry answers only with a token, and caches nothing", async () => {
    const registry = await registryForTest(runtime, { ...registryKey, TOFU_REGISTRY_PRIVATE: "true" });
    await registry.write({ "modules/o/open/secret/aws.json": importedModule("v1.0.0") });
    await publishBoth(registry);
    const reader = await registry.token("reader", "read");
    await expectInstall(registry, reader);
    for (const address of ["open/secret/aws", "corp/secret/aws"]) {
      expect(await registry.versions(address, bearer(reader))).toEqual(["1.0.0"]);
      await refusal(registry.get(`/v1/modules/${address}/versions`), 401);
    }
    await registry.get("/api/v1/access/tokens/reader", { ...bearer(ADMIN_TOKEN), method: "DELETE" });
    await refusal(registry.get("/v1/modules/corp/secret/aws/versions", bearer(reader)), 401);
    if (registry.worker) expect((await registry.worker.control()).cached).toEqual([]);
  });

  test("a webhook has a private repository crawled into the private tree", async () => {
    const { github, registry } = await registryWithGitHub(runtime, { TOFU_REGISTRY_WEBHOOK_SECRET: "secret" });
    const repo = github.createRepo("corp/terraform-aws-secret", { private: true });
    repo.commit({ "main.tf": "" });
    repo.tag("v1.0.0");
    await makePrivate(registry);
    await registry.write({ "modules/c/corp/secret/aws.json": { versions: [] } }, "/private");
    expect(await (await github.sendWebhook(`${registry.url}/webhooks/github`, "secret", "push", repo)).json()).toEqual({
      queued: [],
    });
    await eventually(async () =>
      expect(await registry.versions("corp/secret/aws", bearer(ADMIN_TOKEN))).toEqual(["1.0.0"]),
    );
    expect((await (await registry.admin("/tree")).json()).files).toEqual([]);
    const { events } = await (await registry.admin("/log?subject=corp")).json();
    expect(events).toMatchObject([{ action: "version-added", private: true }, { private: true }]);
  });
});
