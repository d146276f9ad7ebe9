import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hostBlock } from "../../registry/client/client-config.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { servedKeys } from "../../registry/mirror/served-keys.ts";
import { RegistryClient } from "../../registry/net/registry-client.ts";
import { requireProvider } from "../../testkit/clients.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { from, openRegistry, startSite, tarball, UP } from "./support.ts";
import { quickWorld } from "./world.ts";

test("key import shows a provider's key, and registers it where the crawler will look", async () => {
  const [world, site, signer] = [await quickWorld(), await startSite(), createSigner()];
  site.provider("hashicorp/null", "1.0.0", { signer });
  site.provider("acme/keyless", "1.0.0");
  const importing = (...args: string[]) => world.run(["key", "import", ...args, "--from", `${UP}=${site.url}`]);

  expect(await importing("hashicorp/null", "--dry-run")).toMatchObject({
    code: 0,
    output: expect.stringContaining(signer.fingerprint),
  });
  expect(await importing("acme/keyless")).toMatchObject({ code: 1, output: expect.stringContaining("serves no key") });
  expect(world.snapshot()).toEqual({});
  expect((await importing("hashicorp/null")).code).toBe(0);
  expect(Object.keys(world.snapshot())).toEqual([expect.stringMatching(/^keys\/o\/opentofu\/null\//)]);
});

test("key import takes neither a key that did not sign, nor a registry's countersigning key", async () => {
  const site = await startSite();
  site.provider("acme/wrong", "1.0.0", { signer: createSigner(), keys: [createSigner().publicKey()] });
  site.provider("acme/keyless", "1.0.0");
  const { get } = await openRegistry(from(site));
  const ours = new RegistryClient({ url: "http://localhost", outbound: (url) => get(url.href) });
  for (const [client, address, reason] of [
    [new RegistryClient(site), "acme/wrong", "None of the keys"],
    [ours, "acme/keyless", "countersigns"],
  ] as const) {
    const { keys, steps } = await servedKeys(client, parseAddress(address));
    expect([keys, JSON.stringify(steps)]).toEqual([[], expect.stringContaining(reason)]);
  }
  await expect(servedKeys(ours, parseAddress("acme/absent"))).rejects.toThrow("lists no acme/absent");
});

test.each([
  [["client-config", "mirror"], "HTTPS only"],
  [["gc"], "--cache-size"],
  [["gc", "--cache-size", "0", "--upstream", "a.test=http://127.0.0.1:1,A.test=http://127.0.0.1:2"], "twice"],
])("%j is wrong usage", async (args, message) => {
  expect(await (await quickWorld()).run(args)).toMatchObject({ code: 2, output: expect.stringContaining(message) });
});

test("an upstream's tree is valid, and a withdrawal or a revocation in it holds against the upstream", async () => {
  const [world, site, signer] = [await quickWorld(), await startSite(), createSigner()];
  for (const version of ["1.0.0", "2.0.0", "3.0.0"]) site.provider("hashicorp/null", version, { signer });
  site.module("acme/net/aws", "1.0.0", "/a.tgz");
  site.files.set("/a.tgz", await tarball({ "main.tf": "" }));
  const registry = await openRegistry(from(site), { data: world.data });
  for (const version of ["1.0.0", "2.0.0"]) await registry.zip("hashicorp/null", version);
  await registry.get("/v1/modules/acme/net/aws/1.0.0/download");
  const tree = ["--data", `.registry/upstreams/${UP}`];
  await world.ok("validate", ...tree);

  await world.ok("withdraw", "hashicorp/null", "2.0.0", "--reason", "It leaks.", ...tree);
  expect(await registry.mirrored("hashicorp/null")).toEqual(["3.0.0", "1.0.0"]);
  expect(await registry.failure(`/v1/mirror/${UP}/hashicorp/null/2.0.0/linux_amd64.zip`)).toMatch(/^404 .*It leaks/);
  await world.ok(
    "key",
    "revoke",
    signer.keyId,
    "--namespace",
    "hashicorp",
    "--provider",
    "null",
    "--reason",
    "Stolen.",
    ...tree,
  );
  expect(await registry.failure(`/v1/mirror/${UP}/hashicorp/null/3.0.0.json`)).toMatch(/^502 .*revoked/);
  expect(await registry.mirrored("hashicorp/null")).toEqual([]);
});

test("a server lets a private package shadow the upstream's for all, and does not wait out a silent upstream", async () => {
  const [world, site] = [await quickWorld(), await startSite()];
  for (const name of ["secret", "open", "net"]) site.provider(`acme/${name}`, "1.0.0");
  await (await openRegistry(from(site), { data: world.data })).zip("acme/net", "1.0.0");
  world.write(".registry/private/tree/providers/a/acme/secret.json", { versions: [] });
  const server = await world.serve([], { env: { TOFU_REGISTRY_UPSTREAM: `${UP}=${site.url}` } });
  expect(await server.versions("acme/open")).toEqual(["1.0.0"]);
  expect((await server.get("/v1/providers/acme/secret/versions")).status).toBe(404);

  site.files.set("/p/acme/net/versions", () => undefined);
  expect(await server.versions("acme/net")).toEqual(["1.0.0"]);
  expect(await server.stop()).toMatchObject({ code: 0, output: expect.not.stringContaining("silent for") });
});

test("a bundle made through a mirror of two hosts has what `init` would get on that machine", async () => {
  const [world, first, second, folder] = [await quickWorld(), await startSite(), await startSite(), temporaryFolder()];
  first.provider("acme/net", "1.0.0");
  second.provider("acme/net", "2.0.0");
  const { url } = await world.serve([
    ...from(first, "registry.opentofu.org"),
    ...from(second, "registry.terraform.io"),
  ]);
  writeFileSync(join(folder, "main.tf"), requireProvider("registry.terraform.io/acme/net"));
  const env = { TF_CLI_CONFIG_FILE: join(folder, "cli.tfrc") };
  const args = ["bundle", "create", ".", "--platform", "linux_amd64", "--registry", url, "--output", "bundle"];
  for (const [cliConfig, version] of [
    ["", "2.0.0"],
    [hostBlock("registry.terraform.io", url), "1.0.0"],
  ]) {
    writeFileSync(env.TF_CLI_CONFIG_FILE, cliConfig);
    expect((await world.run(args, { cwd: folder, env })).output).toContain(
      `Gathered registry.terraform.io/acme/net ${version}`,
    );
  }
});
