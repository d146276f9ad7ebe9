import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject, requireProvider, THIS_PLATFORM } from "../../testkit/clients.ts";
import { createSigner, gpgVerify } from "../../testkit/gpg.ts";
import { bytesOf, from, openRegistry, type Registry, startSite, UP } from "../mirror/support.ts";
import { quickWorld } from "../mirror/world.ts";
import { ODD_PROVIDERS, PLATFORMS, perPlatform } from "./odd-upstreams.ts";

// Releases that have a SHA256SUMS for each platform.

const downloadPath = (platform: string) => `/v1/providers/acme/net/1.0.0/download/${platform.replace("_", "/")}`;
const platformsIn = async ({ json }: Registry) =>
  Object.keys((await json(`/v1/mirror/${UP}/acme/net/1.0.0.json`)).archives);

/** Checks a download answer as clients do. */
async function expectVouchedFor({ get, json }: Registry, platform: string) {
  const download = await json(downloadPath(platform));
  const [sums, signature] = [await get(download.shasums_url), await get(download.shasums_signature_url)];
  const checksums = await bytesOf(sums);
  const line = String(checksums)
    .split("\n")
    .find((text) => text.split("  ")[1] === download.filename);
  expect(line).toBe(`${download.shasum}  ${download.filename}`);
  const [{ ascii_armor }] = download.signing_keys.gpg_public_keys;
  expect(gpgVerify(ascii_armor, checksums, await bytesOf(signature))).toBe(true);
}

test("bundles add up to all platforms, whether one brings several or each brings one", async () => {
  const site = await startSite();
  ODD_PROVIDERS["one-zip-name"](site, "acme/net", createSigner());
  const { folder } = createProject("tofu", requireProvider(`${UP}/acme/net`));
  for (const bundles of [[PLATFORMS], PLATFORMS.map((platform) => [platform])]) {
    const world = await quickWorld();
    const file = join(folder, "net.bundle");
    for (const platforms of bundles) {
      const flags = platforms.flatMap((platform) => ["--platform", platform]);
      await world.ok("bundle", "create", folder, ...flags, "--registry", `${UP}=${site.url}`, "--output", file);
      await world.ok("bundle", "import", file);
    }
    const registry = await openRegistry([], { data: world.data });
    for (const platform of PLATFORMS) await expectVouchedFor(registry, platform);
  }
});

test("with no key, the registry countersigns each zip, though all have one name", async () => {
  const site = await startSite();
  ODD_PROVIDERS["one-zip-name"](site, "acme/net", createSigner());
  for (const platform of PLATFORMS)
    site.files.get(downloadPath(platform).replace("/v1/providers", "/p")).signing_keys = null;
  const registry = await openRegistry(from(site));
  for (const platform of PLATFORMS) await expectVouchedFor(registry, platform);
});

test.each([
  ["has a forged signature", (site) => site.files.set("/sums/acme/net/own", Buffer.from("other"))],
  [
    "is unsigned beside a signed one",
    (_, answer) => Object.assign(answer, { signing_keys: null, shasums_signature_url: "" }),
  ],
])("a platform that %s is refused, and its version leaves the list", async (_, spoil) => {
  const site = await startSite();
  perPlatform()(site, "acme/net", createSigner());
  const answer = site.files.get(downloadPath(THIS_PLATFORM).replace("/v1/providers", "/p"));
  site.files.set("/sums/acme/net/own", site.files.get(answer.shasums_url));
  answer.shasums_url = "/sums/acme/net/own";
  spoil(site, answer);
  const registry = await openRegistry(from(site));
  expect(await platformsIn(registry)).toEqual([PLATFORMS[0]]);
  expect(await registry.failure(downloadPath(THIS_PLATFORM))).toMatch(/^502 .*was refused/);
  expect(await registry.mirrored("acme/net")).toEqual([]);
});

test("a platform goes when its own key is revoked", async () => {
  const [site, own, world] = [await startSite(), createSigner(), await quickWorld()];
  perPlatform(({ os }) => (os === "plan9" ? undefined : own))(site, "acme/net", createSigner());
  const registry = await openRegistry(from(site), { data: world.data });
  expect(await platformsIn(registry)).toEqual(PLATFORMS);
  const tree = join(world.data, ".registry/upstreams", UP);
  await world.ok("key", "revoke", own.fingerprint, "--namespace", "acme", "--reason", "Leaked.", "--data", tree);
  expect(await platformsIn(registry)).toEqual([PLATFORMS[0]]);
  expect((await registry.zip("acme/net", "1.0.0", THIS_PLATFORM)).ok).toBe(false);
});
