import { beforeAll, describe, expect, test } from "vitest";
import { parseAddress } from "../../registry/domain/address.ts";
import { DAY, isoTime, MINUTE } from "../../registry/domain/time.ts";
import { editPackage } from "../../registry/tree/edit-tree.ts";
import { createSigner, gpgVerify, type Signer } from "../../testkit/gpg.ts";
import { zipOf } from "../../testkit/releases.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { bytesOf, from, openRegistry, startSite, UP } from "./support.ts";

const AT = `/v1/mirror/${UP}/acme/net`;
let signer: Signer;
let stranger: Signer;
beforeAll(() => {
  [signer, stranger] = [createSigner(), createSigner()];
});

describe("pulling a provider through", () => {
  test("a hundred requests at once cause one fetch of each thing, and other platforms none", async () => {
    const site = await startSite();
    const { bytes } = site.provider("acme/net", "1.0.0", { signer });
    const registry = await openRegistry(from(site));
    const install = async () => {
      const [version] = await registry.mirrored("acme/net");
      const { archives } = await registry.json(`${AT}/${version}.json`);
      return bytesOf(await registry.get(archives.linux_amd64.url));
    };
    for (const got of await Promise.all(Array.from({ length: 100 }, install))) expect(got.equals(bytes)).toBe(true);
    expect([site.count("_SHA256SUMS"), site.count("linux_amd64.zip"), site.count("darwin_arm64.zip")]).toEqual([
      1, 1, 0,
    ]);
    const document = await registry.json(`${AT}/1.0.0.json`);
    expect(document.signer).toBe(signer.fingerprint);
    expect(document.archives.linux_amd64.hashes).toEqual([expect.stringMatching(/^h1:/), `zh:${sha256(bytes)}`]);
    const [event] = await registry.ports.auditLog.read({ subject: `${UP}/acme/net`, limit: 1 });
    expect(event.actor).toBe("mirror");
  });

  test("with the upstream down or no longer named, exactly what was fetched is listed and served", async () => {
    const site = await startSite();
    const { bytes } = site.provider("acme/net", "1.0.0", { signer });
    site.provider("acme/net", "1.1.0", { signer });
    site.provider("acme/net", "1.2.0", { signer });
    const first = await openRegistry(from(site));
    await first.zip("acme/net", "1.0.0");
    await first.get(`${AT}/1.1.0.json`);
    site.stop();
    first.pass(MINUTE);
    const { data } = first;
    for (const registry of [first, await openRegistry(from(site), { data }), await openRegistry([], { data })]) {
      expect(await registry.mirrored("acme/net")).toEqual(["1.0.0"]);
      expect(await bytesOf(await registry.zip("acme/net", "1.0.0"))).toEqual(bytes);
      const { versions } = await registry.json("/v1/providers/acme/net/versions");
      expect(versions).toMatchObject([{ protocols: ["6.0"], platforms: [{ os: "linux", arch: "amd64" }] }]);
    }
    expect(await first.failure(`/v1/mirror/${UP}/acme/other/index.json`)).toMatch(/^502 .*could not be read/);
  });

  test("an upstream that never answers does not hold up what is held, and one that drops a version does not take it away", async () => {
    const site = await startSite();
    site.provider("acme/net", "1.0.0");
    const registry = await openRegistry(from(site));
    await registry.zip("acme/net", "1.0.0");
    for (const list of [{ versions: [] }, () => undefined]) {
      site.files.set("/p/acme/net/versions", list);
      registry.pass(MINUTE);
      expect(await registry.mirrored("acme/net")).toEqual(["1.0.0"]);
    }
  });

  test("a tampered zip is neither served nor kept, even if the upstream changes its checksums to suit", async () => {
    const site = await startSite();
    const { zip, bytes } = site.provider("acme/net", "1.0.0", { signer });
    const registry = await openRegistry(from(site));
    const forged = zipOf({ "terraform-provider-net": "forged" });
    site.files.set(zip, forged);
    expect(await registry.failure(`${AT}/1.0.0/linux_amd64.zip`)).toMatch(/^502 .*refused.*has the checksum/);
    const resigned = site.provider("acme/net", "1.0.0", { signer, binary: Buffer.from("forged") });
    expect(await registry.failure(`${AT}/1.0.0/linux_amd64.zip`)).toMatch(/^502 .*refused/);
    for (const name of [sha256(forged), sha256(resigned.bytes), "staged"])
      expect(registry.stateFiles()).not.toContain(name);
    expect(await registry.ports.auditLog.read({ limit: 1 })).toMatchObject([{ action: "download-refused" }]);

    site.files.set(zip, (response) =>
      response.writeHead(200, { "content-length": bytes.length }).write("PK", () => response.destroy()),
    );
    expect(await registry.failure(`${AT}/1.0.0/linux_amd64.zip`)).toMatch(/^502 .*could not be read/);
    site.files.set(zip, bytes);
    expect(await bytesOf(await registry.zip("acme/net", "1.0.0"))).toEqual(bytes);
  });

  test.each([
    ["signed by another key", () => ({ signer: stranger, keys: [signer.publicKey()] }), "not registered"],
    ["with a key and no signature", () => ({ keys: [signer.publicKey()] }), "must be signed"],
    ["with an unreadable key", () => ({ signer, keys: ["rubbish"] }), "cannot be read"],
    ["unsigned after a signed one", () => ({}), "must be signed"],
    [
      "whose checksums were edited",
      () => ({ signer: { ...signer, sign: () => signer.sign("other") } }),
      "does not match",
    ],
  ])("a release %s is refused, leaves the list, and returns once it is mended", async (_, options, reason) => {
    const site = await startSite();
    site.provider("acme/net", "1.0.0", { signer });
    site.provider("acme/net", "2.0.0", options());
    const registry = await openRegistry(from(site));
    await registry.zip("acme/net", "1.0.0");
    expect(await registry.failure(`${AT}/2.0.0.json`)).toMatch(new RegExp(`^502 .*${reason}`));
    expect((await registry.zip("acme/net", "2.0.0")).status).toBe(502);
    expect(await registry.mirrored("acme/net")).toEqual(["1.0.0"]);
    expect((await registry.json("/v1/providers/acme/net/versions")).warnings.join()).toContain(reason);
    site.provider("acme/net", "2.0.0", { signer });
    registry.pass(2 * MINUTE);
    expect(await registry.mirrored("acme/net")).toEqual(["2.0.0", "1.0.0"]);
  });

  test("an old release's signed files do not pass for a new version", async () => {
    const site = await startSite();
    const old = site.provider("acme/net", "1.0.0", { signer, platforms: ["linux_amd64"] });
    Object.assign(site.provider("acme/net", "2.0.0", { signer, platforms: ["linux_amd64"] }).answer, old.answer);
    expect(await (await openRegistry(from(site))).failure(`${AT}/2.0.0.json`)).toMatch(/^502 .*names no zip/);
  });

  test("a provider with no key is labelled, and countersigned under our own name, unless those are denied", async () => {
    const site = await startSite();
    site.provider("acme/net", "1.0.0");
    const registry = await openRegistry(from(site));
    expect((await registry.json(`${AT}/1.0.0.json`)).signer).toBe("none");
    expect((await registry.json("/v1/providers/acme/net/versions")).warnings.join()).toContain("has no key for 1.0.0");
    const download = await registry.json("/v1/providers/acme/net/1.0.0/download/linux/amd64");
    const [sums, sig] = [await registry.get(download.shasums_url), await registry.get(download.shasums_signature_url)];
    const [{ ascii_armor }] = download.signing_keys.gpg_public_keys;
    expect(gpgVerify(ascii_armor, await bytesOf(sums), await bytesOf(sig))).toBe(true);

    const deny = [...from(site), "--upstream-deny", "unsigned"];
    expect(await (await openRegistry(deny)).failure(`${AT}/1.0.0.json`)).toContain("signed releases only");
    const later = await openRegistry(deny, { data: registry.data });
    expect(await later.mirrored("acme/net")).toEqual([]);
    expect((await later.zip("acme/net", "1.0.0")).status).toBe(404);
  });

  test("an upstream's countersignature does not pass for an author's signature", async () => {
    const site = await startSite();
    const { answer, sums } = site.provider("acme/net", "1.0.0", { signer });
    answer.shasums_url = "/v1/providers/acme/net/1.0.0/countersigned/SHA256SUMS";
    site.files.set(answer.shasums_url, site.files.get(sums));
    site.provider("acme/countersigned", "1.0.0", { signer });
    expect((await (await openRegistry(from(site))).json(`${AT}/1.0.0.json`)).signer).toBe("none");
    const strict = await openRegistry([...from(site), "--upstream-deny", "unsigned"]);
    expect(await strict.failure(`${AT}/1.0.0.json`)).toContain("signed releases only");
    expect((await strict.zip("acme/countersigned", "1.0.0")).status).toBe(200);
  });

  test("an upstream that wants a token is said to", async () => {
    const site = await startSite();
    site.files.set("/p/acme/net/versions", (response) => response.writeHead(401).end());
    expect(await (await openRegistry(from(site))).failure(`${AT}/index.json`)).toContain("TF_TOKEN_up_example_test");
  });

  test.each([
    ["no JSON", Buffer.from("<html>")],
    ["the wrong shape", { versions: 7 }],
    ["too much", Buffer.alloc(9 << 20, " ")],
  ])("a list that is %s is the upstream's failure", async (_, list) => {
    const site = await startSite();
    site.files.set("/p/acme/net/versions", list);
    expect(await (await openRegistry(from(site))).failure(`${AT}/index.json`)).toMatch(/^502 .*not what the protocol/);
  });
});

describe("whose package answers", () => {
  async function twoUpstreams() {
    const [first, second] = [await startSite(), await startSite()];
    second.provider("acme/net", "2.0.0");
    return { first, second, args: [...from(first), ...from(second, "second.example.test")] };
  }
  const own = async (registry) =>
    (await registry.json("/v1/providers/acme/net/versions")).versions?.map(({ version }) => version);

  test("a host's path answers from that host alone, and no other host is asked", async () => {
    const { first, second, args } = await twoUpstreams();
    const registry = await openRegistry(args);
    expect(await registry.failure(`${AT}/index.json`)).toMatch(/^404/);
    expect(second.requests).toEqual([]);
    first.requests.length = 0;
    const named = `/v1/mirror/${new URL(first.url).host}/acme/net/index.json`;
    expect(await registry.failure(named)).toMatch(/^404 .*does not mirror/);
    expect(first.requests).toEqual([]);
    expect(await registry.mirrored("ACME/Net", "Second.Example.Test:443")).toEqual(["2.0.0"]);
    expect(registry.stateFiles()).not.toContain("net.json");
  });

  test("under our own name the first upstream that has it answers, and keeps answering", async () => {
    const { first, args } = await twoUpstreams();
    const registry = await openRegistry(args);
    first.files.set("/p/acme/net/versions", (response) => response.writeHead(503).end());
    expect(await registry.failure("/v1/providers/acme/net/versions")).toMatch(/^502/);
    first.files.delete("/p/acme/net/versions");
    expect(await own(registry)).toEqual(["2.0.0"]);
    expect((await registry.get("/v1/providers/acme/net/2.0.0/download/linux/amd64")).status).toBe(200);
    first.provider("acme/net", "9.0.0");
    registry.pass(MINUTE);
    expect(await own(registry)).toEqual(["2.0.0"]);
    expect(await registry.mirrored("acme/net", "localhost")).toEqual(["2.0.0"]);
    expect(await registry.mirrored("acme/net")).toEqual(["9.0.0"]);
    const direct = `/v1/mirror/${UP}/providers/acme/net`;
    expect((await registry.json(`${direct}/versions`)).versions).toMatchObject([{ version: "9.0.0" }]);
    expect((await registry.json(`${direct}/9.0.0/download/linux/amd64`)).download_url).toContain(AT);
    expect(await registry.failure(`${direct}/2.0.0/download/linux/amd64`)).toMatch(/^404/);
  });

  test("a local package shadows the upstream's whole, even a broken one, but not under the upstream's name", async () => {
    const site = await startSite();
    site.provider("acme/net", "1.0.0");
    site.provider("acme/broken", "1.0.0");
    const registry = await openRegistry(from(site));
    expect(await own(registry)).toEqual(["1.0.0"]);
    await editPackage(registry.ports, parseAddress("acme/net"), { actor: "test", create: true }, () => undefined);
    await registry.ports.tree.write("providers/a/acme/broken.json", Buffer.from("{"), undefined);
    expect(await own(registry)).toEqual([]);
    for (const [name, status] of [
      ["net", /^404/],
      ["broken", /^422 .*Not valid JSON/],
    ] as const) {
      expect(await registry.failure(`/v1/providers/acme/${name}/1.0.0/download/linux/amd64`)).toMatch(status);
    }
    expect(await registry.mirrored("acme/net", "localhost")).toEqual([]);
    expect(await registry.mirrored("acme/net")).toEqual(["1.0.0"]);
  });

  test("a private namespace is never asked for, nor served from what was fetched before", async () => {
    const site = await startSite();
    site.provider("acme/net", "1.0.0");
    const before = await openRegistry(from(site));
    await before.zip("acme/net", "1.0.0");
    site.requests.length = 0;
    const registry = await openRegistry(from(site), { data: before.data, privateNamespaces: ["acme"] });
    const paths = [
      "/v1/providers/acme/net/versions",
      "/v1/modules/acme/a/b/versions",
      `${AT}/index.json`,
      `/v1/mirror/${UP}/providers/acme/net/versions`,
      `${AT}/1.0.0/linux_amd64.zip`,
    ];
    for (const path of paths) expect(await registry.failure(path)).toMatch(/^404/);
    expect(JSON.stringify(site.requests)).not.toMatch(/acme|\/net|\/files/);
  });
});

describe("the operator's rules", () => {
  test("they keep packages and versions out, held ones too, and a denied package is not asked for", async () => {
    const site = await startSite();
    for (const version of ["1.0.0", "1.5.0", "2.0.0"]) site.provider("acme/net", version);
    site.provider("other/net", "1.0.0");
    const { data, zip } = await openRegistry(from(site));
    await zip("acme/net", "1.5.0");
    const rules = ["--upstream-allow", "acme/*@< 2", "--upstream-deny", `x/y; ${UP}/acme/net@1.5.0`];
    const registry = await openRegistry([...from(site), ...rules], { data });
    expect(await registry.mirrored("acme/net")).toEqual(["1.0.0"]);
    expect(await registry.failure(`${AT}/1.5.0/linux_amd64.zip`)).toMatch(/^404 .*denies/);
    expect(await registry.failure("/v1/providers/acme/net/2.0.0/download/linux/amd64")).toMatch(/^404 .*allows/);
    expect(await registry.failure("/v1/providers/other/net/versions")).toMatch(/^404/);
    expect(site.requests.filter(({ path }) => path.includes("other"))).toEqual([]);
  });

  test("a new release waits out the minimum age, from its date or else from when it was first seen", async () => {
    const site = await startSite();
    const daysAgo = (days: number) => ({ discovered: isoTime(Date.now() - days * DAY) });
    site.provider("acme/net", "0.9.0");
    site.provider("acme/net", "1.0.0", daysAgo(30));
    site.provider("acme/net", "1.1.0", daysAgo(5));
    site.provider("acme/plain", "1.0.0");
    site.provider("acme/plain", "2.0.0");
    site.provider("acme/plain", "3.0.0");
    site.files.set("/p/acme/plain/3.0.0", { published_at: daysAgo(1).discovered });
    site.files.set("/p/acme/plain/2.0.0", { published_at: daysAgo(9).discovered });
    const args = [...from(site), "--upstream-min-age", "7d"];
    const first = await openRegistry(args);
    expect(await first.mirrored("acme/net")).toEqual(["1.0.0", "0.9.0"]);
    expect(await first.mirrored("acme/plain")).toEqual(["2.0.0", "1.0.0"]);
    expect(await first.failure(`${AT}/1.1.0/linux_amd64.zip`)).toMatch(/^404 .*holds new releases back/);
    expect((await first.json("/v1/providers/acme/net/versions")).warnings.join()).toMatch(/held back.*1.1.0/);
    site.provider("acme/undated", "1.0.0");
    expect(await first.mirrored("acme/undated")).toEqual([]);
    expect(first.logged.join()).toMatch(/undated lists nothing.*--upstream-min-age/);
    site.provider("acme/net", "0.9.1");
    first.pass(3 * DAY);
    expect(await first.mirrored("acme/net")).toEqual(["1.1.0", "1.0.0", "0.9.0"]);
    const restarted = await openRegistry(args, { data: first.data });
    restarted.pass(11 * DAY);
    expect(await restarted.mirrored("acme/net")).toContain("0.9.1");
    expect(await restarted.mirrored("acme/plain")).toContain("3.0.0");
  });
});
