import { describe, expect, test } from "vitest";
import { parseAddress } from "../../registry/domain/address.ts";
import { streamOf } from "../../registry/domain/bytes.ts";
import { parseHost } from "../../registry/domain/host.ts";
import { MINUTE, sleep } from "../../registry/domain/time.ts";
import { verifyModule } from "../../registry/mirror/admit-module.ts";
import { verifyProviderRelease } from "../../registry/mirror/admit-provider.ts";
import { assetOfBytes } from "../../registry/mirror/mirrored-files.ts";
import { fetchOfferedRelease } from "../../registry/mirror/offered-release.ts";
import { RegistryClient } from "../../registry/net/registry-client.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { bytesOf, from, openRegistry, type Registry, type Site, startSite, tarball, UP } from "./support.ts";

const publicStore = ({ stores }: Registry) => ({ ...stores.upstream(parseHost(UP)), needsToken: false });

async function verifyImport(registry: Registry, site: Site, version: string) {
  const offered = await fetchOfferedRelease(new RegistryClient(site), parseAddress("acme/net"), version, [
    "linux_amd64",
  ]);
  return verifyProviderRelease(registry.ports, publicStore(registry), offered, { zips: "import" });
}

describe("imports", () => {
  test("nothing changes until they are stored, and then they are served with no upstream and survive gc", async () => {
    const site = await startSite();
    const { bytes } = site.provider("acme/net", "1.0.0", { signer: createSigner() });
    const registry = await openRegistry([]);
    const before = registry.stateFiles();
    const archive = assetOfBytes("module", "", await tarball({ "main.tf": "" }));
    const module = { address: parseAddress("acme/net/aws"), version: "1.0.0", archive, format: "tar.gz", folder: "" };
    const imports = [
      await verifyImport(registry, site, "1.0.0"),
      await verifyModule(registry.ports, publicStore(registry), module),
    ];
    expect(registry.stateFiles()).toEqual(before);
    for (const isNew of [true, false]) for (const verified of imports) expect(await verified.store("test")).toBe(isNew);

    const online = await openRegistry(from(site), { data: registry.data });
    expect((await online.gc({ cap: 0 })).removed).toEqual([]);
    expect(await bytesOf(await registry.zip("acme/net", "1.0.0"))).toEqual(bytes);
    expect((await registry.get("/v1/modules/acme/net/aws/1.0.0/download")).status).toBe(200);
    const platforms = async ({ json }: Registry) =>
      Object.keys((await json(`/v1/mirror/${UP}/acme/net/1.0.0.json`)).archives);
    expect(await platforms(registry)).toEqual(["linux_amd64"]);
    expect(await platforms(online)).toEqual(["linux_amd64", "darwin_arm64"]);
    expect(await platforms(registry)).toEqual(["linux_amd64"]);
  });

  test("a version that is held with other content is a conflict", async () => {
    const site = await startSite();
    site.provider("acme/net", "1.0.0");
    const registry = await openRegistry(from(site));
    await registry.zip("acme/net", "1.0.0");
    site.provider("acme/net", "1.0.0", { binary: Buffer.from("other") });
    await expect(verifyImport(registry, site, "1.0.0")).rejects.toThrow("with other content");
  });
});

describe("gc", () => {
  async function filled() {
    const site = await startSite();
    const registry = await openRegistry(from(site));
    const releases = ["1.0.0", "2.0.0", "3.0.0"].map((version) => site.provider("acme/net", version));
    for (const version of ["1.0.0", "2.0.0", "3.0.0", "1.0.0"]) {
      await registry.zip("acme/net", version);
      await sleep(15);
    }
    return { site, registry, releases };
  }
  const names = (files: { name: string }[]) => files.map(({ name }) => name.split(" ")[1]);

  test("the least recently used goes first, and comes back on its next use", async () => {
    const { registry, releases } = await filled();
    const cap = 2.5 * releases[0].bytes.length;
    expect(names((await registry.gc({ cap, dryRun: true })).removed)).toEqual(["2.0.0"]);
    expect((await registry.gc({ cap, usedBefore: Date.now() - MINUTE })).removed).toEqual([]);
    expect(names((await registry.gc({ cap })).removed)).toEqual(["2.0.0"]);
    expect(releases.map(({ bytes }) => registry.stateFiles().includes(sha256(bytes)))).toEqual([true, false, true]);
    expect(await bytesOf(await registry.zip("acme/net", "2.0.0"))).toEqual(releases[1].bytes);
  });

  test("the only copy stays: a kept file, one that is gone or changed upstream, and all while it cannot be asked", async () => {
    const { site, registry, releases } = await filled();
    const kept = await registry.ports.blobs.stage(streamOf(releases[2].bytes));
    await kept.keep();
    await kept[Symbol.asyncDispose]();
    for (const version of ["1.0.0", "2.0.0"]) {
      site.module("acme/net/aws", version, `/${version}.tgz`);
      site.files.set(`/${version}.tgz`, await tarball({ "main.tf": version }));
    }
    for (const version of ["1.0.0", "2.0.0"]) await registry.get(`/v1/modules/acme/net/aws/${version}/download`);
    const unnamed = await (await openRegistry([], { data: registry.data })).gc({ cap: 0 });
    expect(unnamed.removed).toEqual([]);
    expect(unnamed.spared.map(({ reason }) => reason)).toEqual(Array(5).fill(`${UP} is not named with --upstream.`));

    site.files.delete(releases[0].zip);
    site.provider("acme/net", "2.0.0", { binary: Buffer.from("other") });
    site.files.set("/2.0.0.tgz", await tarball({ "main.tf": "moved tag" }));
    const { removed } = await registry.gc({ cap: 0 });
    expect(removed.map(({ name }) => name)).toEqual([`${UP}/acme/net 3.0.0 linux_amd64`, `${UP}/acme/net/aws 1.0.0`]);
    expect(await registry.ports.blobs.sizeOf(kept.sha256)).toBe(kept.size);

    site.files.set("/1.0.0.tgz", await tarball({ "main.tf": "moved tag" }));
    expect(await registry.failure("/v1/modules/acme/net/aws/1.0.0/download")).toMatch(/^502 .*has the checksum/);
    site.stop();
    expect(await registry.gc({ cap: 0 })).toMatchObject({ removed: [], spared: [{}, {}, {}] });
    expect(await bytesOf(await registry.zip("acme/net", "2.0.0"))).toEqual(releases[1].bytes);
  });

  test("a zip stays that was replaced behind its old checksum, or whose version is no longer listed", async () => {
    const { site, registry, releases } = await filled();
    site.module("acme/net/aws", "4.0.0", "/a.tgz");
    site.files.set("/a.tgz", await tarball({ "main.tf": "" }));
    await registry.get("/v1/modules/acme/net/aws/4.0.0/download");
    site.files.set(releases[0].zip, Buffer.from("rebuilt"));
    (site.files.get("/p/acme/net/versions") as { versions: object[] }).versions.splice(1, 1);
    site.files.set("/m/acme/net/aws/versions", { modules: [{ versions: [] }] });
    registry.pass(MINUTE);
    expect(names((await registry.gc({ cap: 0 })).removed)).toEqual(["3.0.0"]);
    expect(await registry.mirrored("acme/net")).toEqual(["3.0.0", "2.0.0", "1.0.0"]);

    const verdicts = new Map();
    for (const _ of [1, 2]) expect((await registry.gc({ cap: 0, verdicts })).spared).toHaveLength(3);
    expect(site.count(releases[0].zip)).toBe(3);
  });

  test("one file host that is gone keeps its own files, and no others", async () => {
    const [site, gone] = [await startSite(), await startSite()];
    const { answer, zip } = site.provider("acme/net", "1.0.0");
    gone.provider("acme/net", "1.0.0");
    answer.download_url = gone.url + zip;
    site.provider("acme/net", "2.0.0");
    const registry = await openRegistry([...from(site), "--upstream-origin", gone.url]);
    for (const version of ["1.0.0", "2.0.0"]) await registry.zip("acme/net", version).then(() => sleep(15));
    gone.stop();
    const { removed, spared } = await registry.gc({ cap: 0 });
    expect([names(removed), names(spared)]).toEqual([["2.0.0"], ["1.0.0"]]);
  });
});
