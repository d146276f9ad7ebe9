// @module-tag quick
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parserOf } from "../../cli/options.ts";
import { GuardedOutbound } from "../../node/net/guarded-outbound.ts";
import { localAdmin } from "../../registry/auth/admin/admins.ts";
import { createToken } from "../../registry/auth/admin/named-tokens.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { hostOf, parseHost, parseUpstream, tokenFor } from "../../registry/domain/host.ts";
import { SIZE } from "../../registry/domain/value-types.ts";
import { parseRule, whyDenied } from "../../registry/mirror/rules.ts";
import { isPublicAddress, whyNotPublic } from "../../registry/net/public-address.ts";
import { Remote } from "../../registry/net/remote.ts";
import { registryInProcess } from "../support/registry.ts";
import { from, openRegistry, setVariables, startSite, UP } from "./support.ts";

const guardedOutbound = new GuardedOutbound().send;
const SEEDED = { seed: 9, numRuns: 300 };
const redirectTo = (location: string) => (response) => response.writeHead(302, { location }).end();

// Nothing in this group makes a request.
describe("the rule over address text", () => {
  test.each(
    `127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0.0.0.0 10.1.2.3 172.16.0.0 172.31.255.255 192.168.0.1 169.254.1.1
    100.64.0.1 224.0.0.1 255.255.255.255 [::1] [::] [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::]
    [fd00::1] [fe80::1] [ff02::1] localhost LOCALHOST. a.localhost intranet db.internal printer.local`.split(/\s+/),
  )("%s is internal", (host) => expect(whyNotPublic(new URL(`https://${host}/`))).toBe("is an internal address"));

  test.each(
    "172.15.255.255 172.32.0.0 100.128.0.0 [2606:1::1] [::ffff:172.32.0.0] example.com local.example.com".split(" "),
  )("%s is public, over HTTPS", (host) => {
    expect(whyNotPublic(new URL(`https://${host}/`))).toBeUndefined();
    expect(whyNotPublic(new URL(`http://${host}/`))).toBe("is not HTTPS");
  });

  test("every spelling of an IPv4 address gets one verdict, and other text is not public", () => {
    const same = (address: string) => {
      const number = address.split(".").reduce((total, part) => total * 256 + Number(part), 0);
      const spellings = [`${number}`, `0x${number.toString(16)}`, `[::ffff:${address}]`, `[64:ff9b::${address}]`];
      return spellings.every(
        (host) => (whyNotPublic(new URL(`https://${host}`)) === undefined) === isPublicAddress(address),
      );
    };
    fc.assert(fc.property(fc.ipV4(), same), SEEDED);
    expect(["", "example.com", "fe80::1%eth0", "1.2.3", "08.8.8.8"].filter(isPublicAddress)).toEqual([]);
  });
});

describe("an upstream's links", () => {
  test.each(["zip", "redirect", "checksums", "service", "module"])(
    "a %s link to another loopback server is followed only once the operator names it",
    async (kind) => {
      const [site, other] = [await startSite(), await startSite()];
      const { answer, zip, sums } = site.provider("acme/net", "1.0.0");
      other.provider("acme/net", "1.0.0");
      site.module("acme/net/aws", "1.0.0", other.url + zip);
      if (kind === "zip") answer.download_url = other.url + zip;
      if (kind === "redirect") site.files.set(zip, redirectTo(other.url + zip));
      if (kind === "checksums") answer.shasums_url = other.url + sums;
      if (kind === "service") site.files.set("/.well-known/terraform.json", { "providers.v1": `${other.url}/p/` });
      const path =
        kind === "module"
          ? "/v1/modules/acme/net/aws/1.0.0/download"
          : `/v1/mirror/${UP}/acme/net/1.0.0/linux_amd64.zip`;
      setVariables({ TF_TOKEN_up_example_test: "upstream-secret" });
      const flags = [...from(site), "--upstream-public", UP];

      expect(await (await openRegistry(flags)).failure(path)).toMatch(/^502 .*internal address.*--upstream-origin/);
      expect(other.requests).toEqual([]);
      const registry = await openRegistry([...flags, "--upstream-origin", other.url]);
      expect((await registry.get(path, { headers: { authorization: "Bearer client-secret" } })).status).toBe(200);
      expect(other.requests.length).toBeGreaterThan(0);
      expect(JSON.stringify([kind === "service" || other.requests, registry.logged])).not.toContain("secret");
      for (const { path, headers } of [...site.requests, ...(kind === "service" ? other.requests : [])]) {
        expect(headers.authorization).toBe(path.startsWith("/files/") ? undefined : "Bearer upstream-secret");
      }
    },
  );

  test("a token does not follow a redirect to another origin, and a loop or a silence ends", async () => {
    const [site, other] = [await startSite(), await startSite()];
    site.files.set("/away", redirectTo(`${other.url}/.well-known/terraform.json`));
    site.files.set("/loop", redirectTo("/loop"));
    site.files.set("/stalls", (response) => response.write("a"));
    const options = { outbound: guardedOutbound, credentials: { origin: site.url, token: "secret" } };
    await new Remote(options).get(`${site.url}/away`, async () => undefined, true);
    expect([site, other].map(({ requests }) => requests[0].headers.authorization)).toEqual([
      "Bearer secret",
      undefined,
    ]);
    await expect(new Remote(options).bytes(`${site.url}/loop`, 99)).rejects.toThrow("redirects more than");
    await expect(new Remote({ ...options, timeout: 100 }).bytes(`${site.url}/stalls`, 99)).rejects.toThrow("silent");
  });

  test("a name that resolves to an internal address is not connected to", async () => {
    const site = await startSite();
    const url = new URL(site.url.replace("127.0.0.1", "localhost"));
    const request = { headers: {}, signal: new AbortController().signal, publicOnly: true };
    await expect(guardedOutbound(url, request)).rejects.toThrow("resolves to an internal address");
    expect(site.requests).toEqual([]);
  });
});

test.each([
  ["providers/acme/net/versions", "acme/net"],
  ["providers/acme/net/1.0.0/download/linux/amd64", "acme/net"],
  ["providers/acme/1.0.0/linux_amd64.zip", "providers/acme"],
  ["providers/acme/index.json", "providers/acme"],
  ["modules/acme/net/aws/versions", "acme/net/aws"],
  ["modules/acme/1.0.0/SHA256SUMS", "modules/acme"],
])("a token for %s must cover %s", async (path, address) => {
  const { app, request } = await registryInProcess({ flags: { private: true } });
  async function toldWith(name: string, target: string) {
    const { token } = await createToken(
      app.guard.ports,
      { name, grants: [{ scope: "read", targets: [target] }] },
      localAdmin("test"),
    );
    return (await request(`/v1/mirror/${UP}/${path}`, { headers: { authorization: `Bearer ${token}` } })).text();
  }
  expect(await toldWith("covers", address)).toContain(`does not mirror ${UP}`);
  expect(await toldWith("other", "other")).toContain(` ${address}. Check the address`);
});

describe("what operators write", () => {
  const denies = (rule: string, address: string, version?: string) =>
    whyDenied({ allow: [], deny: [parseRule(rule)] }, parseHost(UP), parseAddress(address), version) !== undefined;

  test.each([
    ["acme", "acme/net/aws", undefined, true],
    [" ACME/* ", "acme/net", undefined, true],
    ["acme/net", "acme/net/aws", undefined, false],
    ["acme/net/*", "acme/net", undefined, false],
    ["*/n*t", "acme/net", undefined, true],
    ["acme/ne*et", "acme/net", undefined, false],
    ["acme", "acme-two/net", undefined, false],
    [UP, "acme/net", undefined, true],
    ["other.example.test/acme/net", "acme/net", undefined, false],
    ["acme/net@1.2", "acme/net", undefined, false],
    ["acme/net@v1.2", "acme/net", "1.2.0+build", true],
    ["acme/net@>= 1.9, < 2", "acme/net", "1.10.0", true],
    ["acme/net@<2", "acme/net", "2.0.0-rc1", true],
    ["acme/net@~> 1.2", "acme/net", "1.9.0", true],
    ["acme/net@~> 1.2.0", "acme/net", "1.20.0", false],
    ["acme/net@!=1.0.0", "acme/net", "1.0.0", false],
  ])("the rule %j on %s %s: %s", (rule, address, version, expected) =>
    expect(denies(rule, address, version)).toBe(expected),
  );

  test.each(["", "a/b/c/d", "a//b", "a/b@", "a/b@latest", "a/b@1@2", "*.example.test/a", "https://a.test/b"])(
    "%j is no rule",
    (text) => expect(() => parseRule(text)).toThrow("is not a rule"),
  );

  test("a host is one safe path segment, whatever the text", () => {
    const text = fc.oneof(fc.string(), fc.domain(), fc.string({ unit: fc.constantFrom(..."a.:/_-%4é") }));
    fc.assert(
      fc.property(text, (name) => /^[a-z0-9][a-z0-9.:-]*$/.test(hostOf(name) ?? "a") && !hostOf(name)?.includes("..")),
      SEEDED,
    );
    expect(parseUpstream(" Registry.OpenTofu.org:443 ")).toEqual({
      host: "registry.opentofu.org",
      url: "https://registry.opentofu.org",
    });
    expect(() => parseUpstream("a.test=https://me:secret@b.test")).toThrow(/^(?!.*secret).*TF_TOKEN_a_test/);
    expect(tokenFor(parseHost("my-host.test"), { TF_TOKEN_My__host_test: "t\n", TF_TOKEN_my_host_test: "other" })).toBe(
      "t",
    );
  });

  test("a size needs its unit", () => {
    const byteSize = parserOf(SIZE);
    expect(["0", "5B", "1.5 KiB", "20gb", "2G"].map(byteSize)).toEqual([0, 5, 1536, 2e10, 2e9]);
    for (const text of ["20", "-1GB", "big"]) expect(() => byteSize(text)).toThrow("with its unit");
  });
});
