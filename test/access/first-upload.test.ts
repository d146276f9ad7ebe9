import { expect, test } from "vitest";
import { folderWith } from "../../testkit/files.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { bearer } from "../../testkit/servers.ts";
import { importedModule } from "../../testkit/trees.ts";
import { ADMIN_TOKEN, RUNTIMES, registryForTest } from "../http/runtimes.ts";
import { startSite, tarball, UP } from "../mirror/support.ts";
import { registryInProcess } from "../support/registry.ts";
import { moduleArchive, moduleFolder } from "./support.ts";

test.each(RUNTIMES)("on %s, a namespace's first public package has to be asked for", async (runtime) => {
  const registry = await registryForTest(runtime);
  const env = { TOFU_REGISTRY_TOKEN: ADMIN_TOKEN };
  const put = async (address: string, query = "") =>
    registry.get(`/api/v1/modules/${address}/1.0.0${query}`, {
      method: "PUT",
      body: await moduleArchive(),
      ...bearer(ADMIN_TOKEN),
    });
  const dist = folderWith(
    providerAssets({ repository: "terraform-provider-cloud", version: "1.0.0", platforms: ["linux_amd64"] }),
  );
  const provider = ["publish", "provider", dist, "--namespace", "acme"];
  const module = ["publish", "module", moduleFolder(), "--address", "acme/vpc/aws", "--version", "1.0.0"];
  // Neither a key nor a namespace with a longer name says that this one's packages are public.
  await registry.write({ "modules/a/acme-labs/vpc/aws.json": importedModule("1.0.0"), "namespaces/a/acme.json": {} });

  for (const command of [module, provider]) {
    const { code, output } = await registry.command(command, env);
    expect([code, output]).toEqual([1, expect.stringMatching(/`private add acme`.*--public \(\?public=true/)]);
  }
  expect([
    (await put("acme/vpc/aws", "?public=false")).status,
    (await put("acme/vpc/aws", "?public=ture")).status,
  ]).toEqual([409, 400]);
  expect((await (await registry.admin("/tree")).json()).files).toHaveLength(2);

  expect((await registry.command([...provider, "--public"], env)).output).toContain("The package is public");
  expect((await registry.command(module, env)).code).toBe(0);
  expect(await registry.versions("acme/vpc/aws")).toEqual(["1.0.0"]);

  await registry.command(["private", "add", "vault"], env);
  expect(await (await put("vault/a/aws")).json()).toMatchObject({ outcome: "published", private: true });
  expect(await (await put("vault/b/aws", "?public=true")).json()).toMatchObject({ private: true });
  expect((await registry.get("/v1/modules/vault/b/aws/versions")).status).toBe(404);
});

test("an upload that would hide an upstream's versions has to be asked for, also while the upstream is down", async () => {
  const site = await startSite();
  site.files.set("/module.tgz", await tarball({ "main.tf": "" }));
  for (const address of ["acme/used/aws", "acme/unused/aws"])
    for (const version of ["1.0.0", "1.1.0"]) site.module(address, version, "/module.tgz");
  const { request } = await registryInProcess({
    variables: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN, TOFU_REGISTRY_UPSTREAM: `${UP}=${site.url}` },
  });
  const put = async (path: string, query = "") =>
    request(`/api/v1/modules/acme/${path}?public=true${query}`, {
      method: "PUT",
      body: await moduleArchive(),
      ...bearer(ADMIN_TOKEN),
    });
  const versionsOf = async (name: string) =>
    (await (await request(`/v1/modules/acme/${name}/aws/versions`)).json()).modules[0].versions
      .map(({ version }) => version)
      .sort();

  const refused = await put("unused/aws/2.0.0");
  expect([refused.status, await refused.text()]).toEqual([
    409,
    expect.stringMatching(/up.example.test.*\(2\).*--hide-upstream/),
  ]);
  expect(await versionsOf("unused")).toEqual(["1.0.0", "1.1.0"]);
  expect((await put("own/aws/1.0.0")).status).toBe(201);

  expect((await request("/v1/modules/acme/used/aws/1.0.0/download")).status).toBe(200);
  site.stop();
  expect((await put("used/aws/2.0.0")).status).toBe(409);
  expect([(await put("used/aws/2.0.0", "&hide_upstream=true")).status, (await put("used/aws/2.1.0")).status]).toEqual([
    201, 201,
  ]);
  expect(await versionsOf("used")).toEqual(["2.0.0", "2.1.0"]);
});
