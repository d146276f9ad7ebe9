import { join } from "node:path";
import { expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { bearer } from "../../testkit/servers.ts";
import { from, startSite, tarball, UP } from "../mirror/support.ts";
import { uploader } from "../publish/support.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";
import { ADMIN_TOKEN, apiOf } from "./support.ts";

test("a restore undoes no withdrawal, key revocation or move that was made after the backup", async () => {
  const [world, site] = [await createWarmWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } }), await startSite()];
  const signer = createSigner();
  await world.addKey(signer.publicKey(), "acme");
  await world.ok("private", "add", "vault");
  site.files.set("/a.tgz", await tarball({ "main.tf": "" }));
  const server = await world.serve(from(site));
  const upload = async (version: string) => {
    const release = { repository: "terraform-provider-cloud", version, platforms: ["linux_amd64"], signer };
    return (await uploader(server.get, ADMIN_TOKEN).provider("acme/cloud", version, providerAssets(release))).status;
  };
  expect(await upload("1.0.0")).toBe(201);
  const own = ["acme/vpc/aws", "vault/vpc/aws", "moved/vpc/aws"];
  for (const version of ["1.0.0", "2.0.0"]) {
    for (const address of own) await apiOf(server.url).publish(ADMIN_TOKEN, address, version, address + version);
    site.module("far/vpc/aws", version, "/a.tgz");
  }
  expect((await server.get("/v1/modules/far/vpc/aws/1.0.0/download")).status).toBe(200);
  site.provider("far/away", "1.0.0", { signer });
  const mirrored = `/v1/mirror/${UP}/far/away/1.0.0`;
  expect((await server.get(`${mirrored}/linux_amd64.zip`)).status).toBe(200);
  const { location } = await server.json("/v1/modules/moved/vpc/aws/2.0.0/download");
  const file = join(temporaryFolder(), "backup.tar.gz");
  await world.ok("backup", file);

  await world.ok("private", "add", "moved", "--move");
  await world.ok("key", "revoke", signer.keyId, "--namespace", "acme", "--reason", "Leaked.");
  const withdraw = ["1.0.0", "--reason", "It holds a secret."];
  for (const address of own) await world.ok("withdraw", address, ...withdraw);
  await world.ok("withdraw", "far/vpc/aws", ...withdraw, "--data", join(world.data, ".registry/upstreams", UP));
  await apiOf(server.url).publish(ADMIN_TOKEN, "acme/later/aws");
  expect((await world.ok("restore", file, "--replace")).stdout).not.toContain("WARN");

  expect((await server.get(location)).status).toBe(404);
  await eventually(async () => {
    expect((await server.get("/v1/modules/acme/later/aws/versions")).status).toBe(404);
    for (const address of [...own, "far/vpc/aws"]) {
      const { modules } = await (await server.get(`/v1/modules/${address}/versions`, bearer(ADMIN_TOKEN))).json();
      expect(modules?.[0].versions, address).toMatchObject([{ version: "2.0.0" }]);
    }
  });
  expect([await server.versions("acme/cloud"), await upload("2.0.0")]).toEqual([[], 422]);
  expect((await server.get(`${mirrored}.json`)).ok).toBe(false);
  expect((await world.ok("key", "list", "--namespace", `${UP}/far`)).lines).toMatchObject([{ state: "revoked" }]);
  expect(await (await server.get("/health")).text()).not.toContain("moved/");
  await world.ok("verify");
});
