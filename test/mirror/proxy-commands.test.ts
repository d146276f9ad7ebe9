import { expect, test, vi } from "vitest";
import { archiveName, engineAssets, keyFlags } from "../../testkit/engine-assets.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { startProxy } from "../../testkit/proxy-server.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { startSite, UP } from "./support.ts";
import { quickWorld } from "./world.ts";

test("key import, a crawl and the engine all go out through the proxy, and a silent one delays no stop", async () => {
  const [world, site, signer] = [await quickWorld(), await startSite(), createSigner()];
  const { github } = world;
  const repository = "terraform-provider-net";
  github.createRepo(`acme/${repository}`).release("v1.0.0", providerAssets({ repository, version: "1.0.0", signer }));
  github.createRepo("opentofu/opentofu").release("v1.9.0", engineAssets("1.9.0", signer));
  site.provider("acme/net", "1.0.0", { signer });
  const origins = { "github.example.test": github.url, "storage.example.test": github.storageUrl };
  const proxy = await startProxy({ [UP]: site.url, ...origins });
  for (const [name, value] of Object.entries(github.env))
    world.env[name] = value.replace(github.url, "https://github.example.test");
  Object.assign(world.env, proxy.env);

  await world.ok("key", "import", "acme/net", "--from", `${UP}=https://${UP}`);
  await world.ok("add", `acme/${repository}`);
  expect(world.file("acme/net").versions[0].signer).toBe(signer.fingerprint);
  const server = await world.serve([
    ...keyFlags(signer),
    "--upstream",
    "silent.example.test=https://silent.example.test",
  ]);
  expect(await (await server.get(`/engine/v1.9.0/${archiveName("1.9.0")}`)).text()).toBe("tofu 1.9.0");
  const targets = () => new Set(proxy.tunnels.map(({ target }) => target.replace(":443", "")));
  expect(targets()).toEqual(new Set([UP, ...Object.keys(origins)]));

  const leaving = new AbortController();
  const asking = server.get("/v1/providers/acme/other/versions", { signal: leaving.signal }).catch(() => undefined);
  await vi.waitFor(() => expect(targets()).toContain("silent.example.test"), 30_000);
  leaving.abort();
  await asking;
  expect(await server.stop()).toMatchObject({ code: 0, output: expect.not.stringMatching(/silent for|secret/) });

  const HTTPS_PROXY = proxy.env.HTTPS_PROXY.replace("me:", "you:");
  const refused = await world.run(["crawl"], { env: { HTTPS_PROXY } });
  expect(refused).toMatchObject({ code: 1, output: expect.stringMatching(/cannot be reached \(the proxy .* 407/) });
});
