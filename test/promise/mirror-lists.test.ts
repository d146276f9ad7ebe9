// @module-tag quick
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parseAddress } from "../../registry/domain/address.ts";
import { HOUR, MINUTE, SECOND } from "../../registry/domain/time.ts";
import { RegistryClient } from "../../registry/net/registry-client.ts";
import { Remote } from "../../registry/net/remote.ts";
import { zipOf } from "../../testkit/releases.ts";
import { from, openRegistry, type Registry, startSite, tarball, UP } from "../mirror/support.ts";

const AT = `/v1/mirror/${UP}/acme/net`;
const MODULE = "/v1/modules/acme/net/aws";
const LIST = "/p/acme/net/versions";

const moduleVersions = async ({ json }: Registry) =>
  (await json(`${MODULE}/versions`)).modules[0].versions.map(({ version }) => version);
const answering = (status: number, headers?: object) => (response) => response.writeHead(status, headers).end();

async function twoVersions() {
  const site = await startSite();
  site.provider("acme/net", "1.0.0");
  const newest = site.provider("acme/net", "2.0.0");
  const withdraw = () => (site.files.get(LIST) as { versions: object[] }).versions.pop();
  return { site, newest, withdraw, registry: await openRegistry(from(site)) };
}

describe("a provider version leaves the list", () => {
  test.each([
    ["is replaced", ({ zip }) => zip, zipOf({ "terraform-provider-net": "forged" }), "has the checksum"],
    ["is gone", ({ zip }) => zip, undefined, "answered 404"],
    ["has lost its SHA256SUMS", ({ sums }) => sums, undefined, "answered 404"],
  ])("when its zip %s, also after a restart, and returns once it is mended", async (_, pathOf, content, reason) => {
    const { site, newest, registry } = await twoVersions();
    const usual = site.files.get(pathOf(newest));
    site.files.set(pathOf(newest), content);
    expect((await registry.zip("acme/net", "2.0.0")).ok).toBe(false);
    const restarted = await openRegistry(from(site), { data: registry.data });
    for (const one of [registry, restarted]) expect(await one.mirrored("acme/net")).toEqual(["1.0.0"]);
    const { versions, warnings } = await registry.json("/v1/providers/acme/net/versions");
    expect([versions.length, warnings.join()]).toEqual([1, expect.stringContaining(reason)]);

    site.files.set(pathOf(newest), usual);
    registry.pass(2 * MINUTE);
    expect(await registry.mirrored("acme/net")).toEqual(["2.0.0", "1.0.0"]);
  });

  test("and a zip that stays bad is downloaded less and less often", async () => {
    const { site, newest, registry } = await twoVersions();
    site.files.set(newest.zip, Buffer.from("bad"));
    await registry.zip("acme/net", "2.0.0");
    for (let passed = 0; passed < HOUR; passed += MINUTE) {
      registry.pass(MINUTE);
      expect(await registry.mirrored("acme/net")).toEqual(["1.0.0"]);
    }
    expect(site.count(newest.zip)).toBeGreaterThan(3);
    expect(site.count(newest.zip)).toBeLessThan(10);
  });

  test("when the upstream withdraws it and no zip is stored", async () => {
    const { withdraw, registry } = await twoVersions();
    expect((await registry.get(`${AT}/2.0.0.json`)).status).toBe(200);
    withdraw();
    registry.pass(MINUTE);
    expect(await registry.mirrored("acme/net")).toEqual(["1.0.0"]);
    for (const path of [`${AT}/2.0.0.json`, "/v1/providers/acme/net/2.0.0/download/linux/amd64"])
      expect(await registry.failure(path)).toMatch(/^404 .*no longer offers/);
  });
});

describe("a provider version stays listed", () => {
  const platforms = async ({ json }: Registry) =>
    (await json("/v1/providers/acme/net/versions")).versions[0].platforms.map(({ os }) => os);

  test.each([
    ["withdraws it", ({ withdraw }) => withdraw()],
    ["lists it with no platform", ({ site }) => site.files.get(LIST).versions[1].platforms.splice(0)],
  ])("with its stored platforms when the upstream %s", async (_, change) => {
    const { registry, ...upstream } = await twoVersions();
    await registry.zip("acme/net", "2.0.0", "darwin_arm64");
    change(upstream);
    registry.pass(MINUTE);
    expect(await platforms(registry)).toEqual(["darwin"]);
    expect(Object.keys((await registry.json(`${AT}/2.0.0.json`)).archives)).toEqual(["darwin_arm64"]);
    expect((await registry.json("/v1/providers/acme/net/versions")).warnings.join()).toContain("no longer lists 2.0.0");
    expect((await registry.zip("acme/net", "2.0.0", "darwin_arm64")).status).toBe(200);
  });

  test("without a platform whose zip is refused, if another is stored", async () => {
    const { site, newest, registry } = await twoVersions();
    await registry.zip("acme/net", "2.0.0", "darwin_arm64");
    site.files.set(newest.zip, Buffer.from("bad"));
    await registry.zip("acme/net", "2.0.0");
    expect(await registry.mirrored("acme/net")).toEqual(["2.0.0", "1.0.0"]);
    expect(await platforms(registry)).toEqual(["darwin"]);
  });

  test("when its zip's host is only down", async () => {
    const { site, newest, registry } = await twoVersions();
    site.files.set(newest.zip, answering(503));
    expect((await registry.zip("acme/net", "2.0.0")).status).toBe(502);
    expect(await registry.mirrored("acme/net")).toEqual(["2.0.0", "1.0.0"]);
  });
});

test.each([
  ["is refused", Buffer.from("<html>")],
  ["is gone", undefined],
])("a module version whose archive %s leaves the list until it is mended", async (_, content) => {
  const site = await startSite();
  for (const version of ["1.0.0", "2.0.0"]) site.module("acme/net/aws", version, `/${version}.tgz`);
  site.files.set("/2.0.0.tgz", content);
  const registry = await openRegistry(from(site));
  expect((await registry.get(`${MODULE}/2.0.0/download`)).ok).toBe(false);
  expect(await moduleVersions(registry)).toEqual(["1.0.0"]);
  site.files.set("/2.0.0.tgz", await tarball({ "main.tf": "" }));
  registry.pass(2 * MINUTE);
  expect(await moduleVersions(registry)).toEqual(["2.0.0", "1.0.0"]);
});

test.each([
  ["oci://images.example.test/acme/net?tag=1.0.0", true],
  ["git::deploy@git.example.test:acme/net.git?ref=v1", true],
  ["bucket.s3-eu-west-1.amazonaws.com/net.zip", true],
  ["s3::https://storage.example.test/net.zip?aws_access_key_secret=secret", false],
])("%s is passed on until it is withdrawn. While the upstream is down too: %s", async (location, isRemembered) => {
  const site = await startSite();
  site.module("acme/net/aws", "1.0.0", location);
  const registry = await openRegistry(from(site));
  expect(await registry.json(`${MODULE}/1.0.0/download`)).toEqual({ location });

  site.files.set("/m/acme/net/aws/versions", { modules: [{ versions: [] }] });
  registry.pass(MINUTE);
  expect(await moduleVersions(registry)).toEqual([]);
  expect((await registry.get(`${MODULE}/1.0.0/download`)).status).toBe(404);

  site.files.set("/m/acme/net/aws/versions", answering(501));
  registry.pass(MINUTE);
  expect((await registry.json(`${MODULE}/1.0.0/download`)).location).toBe(isRemembered ? location : undefined);
  if (isRemembered) expect(await moduleVersions(registry)).toEqual(["1.0.0"]);
});

test("a module's archive that starts to come after 30 s is waited for", async () => {
  const [site, archive] = [await startSite(), await tarball({ "main.tf": "" })];
  site.module("acme/net/aws", "1.0.0", "/slow.tgz");
  site.files.set("/slow.tgz", (response) => {
    vi.advanceTimersByTime(30 * SECOND);
    response.end(archive);
  });
  const registry = await openRegistry(from(site));
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const answer = await registry.get(`/v1/mirror/${UP}/modules/acme/net/aws/1.0.0/archive.tar.gz`);
  expect([answer.status, site.count("/slow.tgz")]).toEqual([200, 1]);
});

describe("a request that fails for the moment", () => {
  test("is repeated when its connection is cut, before the answer or within it", async () => {
    const { site, newest, registry } = await twoVersions();
    site.once(newest.sums, (response) => response.writeHead(200).write("0", () => response.destroy()));
    site.once(newest.zip, (response) => response.writeHead(200).write("PK", () => response.destroy()));
    site.once(LIST, (response) => response.destroy());
    expect((await registry.zip("acme/net", "2.0.0")).status).toBe(200);
  });

  test("is not repeated before its Retry-After", async () => {
    const { site, registry } = await twoVersions();
    const list = JSON.stringify(site.files.get(LIST));
    let opensAt: number | undefined;
    site.files.set(LIST, (response) => {
      opensAt ??= Date.now() + 2000;
      if (Date.now() < opensAt) answering(429, { "retry-after": "2" })(response);
      else response.end(list);
    });
    expect(await registry.mirrored("acme/net")).toEqual(["2.0.0", "1.0.0"]);
    expect(site.count(LIST)).toBe(2);
  });

  test("passes on a Retry-After that a client would not wait out, and is not repeated meanwhile", async () => {
    const { site, registry } = await twoVersions();
    site.files.set(LIST, answering(429, { "retry-after": "50" }));
    const [first, second] = [await registry.get(`${AT}/index.json`), await registry.get(`${AT}/index.json`)];
    expect([first.status, first.headers.get("retry-after"), second.status]).toEqual([503, "50", 503]);
    expect(site.count(LIST)).toBe(1);
  });

  test("is not waited for once the server stops", async () => {
    const [site, stop] = [await startSite(), new AbortController()];
    site.files.set("/a.zip", (response) => {
      answering(429, { "retry-after": "50" })(response);
      stop.abort();
    });
    await expect(new Remote({ stopping: stop.signal }).get(`${site.url}/a.zip`, async () => 0)).rejects.toThrow("429");
    expect(site.count("/a.zip")).toBe(1);
  });

  test("does not hide the versions that are not stored, though the list then takes a while", async () => {
    const { site, registry } = await twoVersions();
    await registry.zip("acme/net", "1.0.0");
    site.once(LIST, answering(429, { "retry-after": "3" }));
    registry.pass(MINUTE);
    expect(await registry.mirrored("acme/net")).toEqual(["2.0.0", "1.0.0"]);
  });
});

describe("an upstream's token", () => {
  /** A client whose requests are answered here, with no connection made. */
  function clientOf(answerOf: (url: URL) => Response, trustedOrigins: string[] = []) {
    const tokenAt: Record<string, string | undefined> = {};
    async function outbound(url: URL, { headers }) {
      tokenAt[url.host] = headers.authorization;
      return url.host === UP ? Response.json({ "providers.v1": "https://api.example.test/p/" }) : answerOf(url);
    }
    const client = new RegistryClient({ url: `https://${UP}`, token: "secret", trustedOrigins, outbound });
    return { tokenAt, list: () => client.versions(parseAddress("acme/net")) };
  }

  test.each([401, 404])("goes to no service that is not named, and a %i from there names the flag", async (status) => {
    const { tokenAt, list } = clientOf(() => new Response("", { status }));
    await expect(list()).rejects.toThrow("--upstream-origin https://api.example.test");
    expect(tokenAt).toEqual({ [UP]: "Bearer secret", "api.example.test": undefined });
  });

  test("does not follow a redirect to a host that is named for its files", async () => {
    const origins = ["https://api.example.test", "https://files.example.test"];
    const { tokenAt, list } = clientOf(
      ({ origin }) => (origin === origins[0] ? Response.redirect(origins[1]) : Response.json({ versions: [] })),
      origins,
    );
    await list();
    expect(tokenAt).toStrictEqual({
      [UP]: "Bearer secret",
      "api.example.test": "Bearer secret",
      "files.example.test": undefined,
    });
  });
});
