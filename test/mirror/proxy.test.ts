import { expect, test, vi } from "vitest";
import { proxyFor } from "../../node/net/network-settings.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { startProxy, wildcardCertificate } from "../../testkit/proxy-server.ts";
import { bytesOf, from, openRegistry, setVariables, startSite, UP } from "./support.ts";

// No name is looked up: one is internal, and the others are unknown, as they are in a network with a proxy.
vi.mock("node:dns", () => ({
  lookup: (name, _, callback) =>
    name === "inside.example.test" ? callback(null, [{ address: "127.0.0.1", family: 4 }]) : callback(new Error(name)),
}));

const INDEX = `/v1/mirror/${UP}/acme/net/index.json`;
const ZIP = `/v1/mirror/${UP}/acme/net/1.0.0/linux_amd64.zip`;
const named = (url = `https://${UP}`) => from({ url });

test("an HTTPS upstream is discovered once its authority is trusted, and a link down to HTTP is not followed", async () => {
  const certificate = wildcardCertificate();
  const site = await startSite(certificate);
  const { bytes, answer, zip } = site.provider("acme/net", "1.0.0", { signer: createSigner() });
  const host = new URL(site.url).host;
  const path = ZIP.replace(UP, host);
  const failure = await (await openRegistry(from(site, host))).failure(path);
  expect(failure).toMatch(/^502 .*does not trust.*SSL_CERT_FILE/);
  expect(site.requests).toEqual([]);

  for (const variable of ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"]) {
    setVariables({ SSL_CERT_FILE: "", [variable]: certificate.file });
    const registry = await openRegistry(from(site, host));
    answer.download_url = `http://${host}${zip}`;
    expect(await registry.failure(path)).toMatch(/^502 .*not followed/);
    answer.download_url = zip;
    expect(await bytesOf(await registry.get(path))).toEqual(bytes);
  }
  expect(site.count("/.well-known/terraform.json")).toBe(2);
});

test("an upstream and its files are reached through the proxy, and what is held is served with that down", async () => {
  const [site, files] = [await startSite(), await startSite()];
  const { answer, zip, bytes } = site.provider("acme/net", "1.0.0");
  files.provider("acme/net", "1.0.0");
  answer.download_url = `https://files.example.test${zip}`;
  const proxy = await startProxy({ [UP]: site.url, "files.example.test": files.url });
  setVariables({ ...proxy.env, TF_TOKEN_up_example_test: "upstream-token" });
  const registry = await openRegistry([...named(), "--upstream-public", UP]);
  expect(await bytesOf(await registry.get(ZIP))).toEqual(bytes);
  expect(await registry.failure(`/v1/mirror/${UP}/acme/other/index.json`)).toMatch(/^404/);
  expect(site.requests[0].headers.authorization).toBe("Bearer upstream-token");
  expect(JSON.stringify([proxy.tunnels, files.requests])).not.toContain("upstream-token");
  expect(JSON.stringify([site.requests, files.requests])).not.toContain("proxy-authorization");

  const tunnels = proxy.tunnels.length;
  expect(await (await openRegistry([...named(`http://${UP}`), "--upstream-public", UP])).mirrored("acme/net")).toEqual([
    "1.0.0",
  ]);
  expect(proxy.tunnels).toHaveLength(tunnels);

  proxy.stop();
  registry.pass(MINUTE);
  expect(await registry.mirrored("acme/net")).toEqual(["1.0.0"]);
  expect(await bytesOf(await registry.get(ZIP))).toEqual(bytes);
  expect(await registry.failure(INDEX.replace("net", "new"))).toMatch(/^502 .*the proxy 127.0.0.1:\d+ failed/);
  expect(registry.logged.join()).not.toContain("secret");
});

test("a header in UTF-8 keeps its bytes through the proxy", async () => {
  const site = await startSite();
  const location = "git::ssh://git@git.example.test/é模块";
  site.module("acme/net/aws", "1.0.0", "unused");
  site.files.set("/m/acme/net/aws/1.0.0/download", (response) =>
    response.writeHead(204, { "x-terraform-get": Buffer.from(location).toString("latin1") }).end(),
  );
  setVariables((await startProxy({ [UP]: site.url })).env);
  const registry = await openRegistry(named());
  expect(await registry.json("/v1/modules/acme/net/aws/1.0.0/download")).toEqual({ location: encodeURI(location) });
});

test("the proxy is not asked for a link that is internal by its text, or by what it resolves to here", async () => {
  const [site, inside] = [await startSite(), await startSite()];
  const { answer, zip } = site.provider("acme/net", "1.0.0");
  inside.provider("acme/net", "1.0.0");
  const proxy = await startProxy({ [UP]: site.url, "inside.example.test": inside.url });
  setVariables(proxy.env);
  const registry = await openRegistry(named());
  for (const origin of [inside.url, "https://inside.example.test"]) {
    answer.download_url = origin + zip;
    expect(await registry.failure(ZIP)).toMatch(/^502 .*internal address.*--upstream-origin/);
  }
  expect(new Set(proxy.tunnels.map(({ target }) => target))).toEqual(new Set([`${UP}:443`]));
  expect(inside.requests).toEqual([]);
  const allowing = await openRegistry([...named(), "--upstream-origin", "https://inside.example.test"]);
  expect((await allowing.get(ZIP)).status).toBe(200);
});

test("a proxy that refuses, hangs up or is misspelt is named once, without its password", async () => {
  const proxy = await startProxy({ [UP]: (await startSite()).url });
  const { HTTPS_PROXY } = proxy.env;
  for (const [variables, host, expected] of [
    [{}, "other.example.test", "answered 403: have it allow"],
    [{}, "hangs-up.example.test", "failed: other side closed"],
    [{ HTTPS_PROXY: HTTPS_PROXY.replace("me:", "you:") }, UP, "answered 407: put its user"],
    [{ HTTPS_PROXY: HTTPS_PROXY.replace("http", "socks5") }, UP, "HTTPS_PROXY must be an http or https URL"],
    [{ SSL_CERT_FILE: "" }, UP, "set SSL_CERT_FILE"],
  ] as const) {
    setVariables({ ...proxy.env, ...variables });
    const failure = await (await openRegistry(named(`https://${host}`))).failure(INDEX);
    expect(failure).toContain(expected);
    expect(failure).not.toContain("secret");
  }
  // Only the one that hung up is asked again, twice.
  expect(proxy.tunnels).toHaveLength(6);
});

// No request is made.
test.each([
  ["a.example.test", "EXAMPLE.test", true],
  ["a.example.test", "b.test *.example.test", true],
  ["a.example.test", "a.example.test:443", true],
  ["a.example.test", "a.example.test:8443,ample.test,", false],
  ["a.example.test.", "", false],
  ["192.0.2.7", "b.test, 192.0.2.0/24", true],
  ["192.0.2.7", "192.0.3.0/24,192.0.2.0/99,::/0", false],
  ["[2001:db8::1]", "2001:db8::/32", true],
  ["[2001:db8::1]", "2001:db8::1", true],
  ["127.0.0.1", "", true],
])("%s with NO_PROXY=%j is reached directly: %s", (host, NO_PROXY, isDirect) =>
  expect(proxyFor(new URL(`https://${host}`), { https_proxy: "p:1", NO_PROXY })).toBe(
    isDirect ? undefined : "http://p:1",
  ),
);
