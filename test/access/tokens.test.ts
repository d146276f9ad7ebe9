import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bearer, listenOn } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { createWarmWorld } from "../support/warm.ts";
import { ADMIN_TOKEN, apiOf } from "./support.ts";

const withAdmin = { env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } };

test("a token is printed alone and once, stored hashed, and can be managed from another machine", async () => {
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: "too-short" } });
  const [created, server] = await Promise.all([world.ok("token", "create", "ops", "--scope", "admin"), world.serve()]);
  expect(created.output).toMatch(/^tfr_[\w-]{43}\n$/);
  const admin = created.stdout.trim();
  const remote = (token: string, ...args: string[]) =>
    world.run([...args, "--registry", server.url], { env: { TOFU_REGISTRY_TOKEN: token } });

  const flags = ["--scope", "publish", "--namespace", "Acme", "--package", "other/vpc/aws", "--expires", "90d"];
  const token = (await remote(admin, "token", "create", "ci", ...flags)).stdout.trim();
  const api = apiOf(server.url);
  const publishes = async (address: string) => (await api.publish(token, address)).status;
  expect([await publishes("acme/a/aws"), await publishes("other/vpc/aws"), await publishes("other/b/aws")]).toEqual([
    201, 201, 403,
  ]);

  const [listed, denied] = await Promise.all([remote(admin, "token", "list"), remote(token, "token", "list")]);
  expect(listed.lines).toMatchObject([
    { name: "ops", scope: "admin", targets: ["*"] },
    { name: "ci", targets: ["acme", "other/vpc/aws"], expires: expect.any(String), last_used: expect.any(String) },
  ]);
  expect([denied.code, denied.output]).toEqual([1, expect.stringContaining("token:ci is no admin")]);
  expect((await api.call("too-short", "GET", "/api/v1/whoami")).status).toBe(401);
  expect(server.output()).toContain("TOFU_REGISTRY_ADMIN_TOKEN is ignored");

  // A proxy logs paths, so a token that is revoked by its secret travels as its hash.
  const paths: string[] = [];
  const proxy = await listenOn(({ url = "", method, headers }, response) => {
    paths.push(url);
    request(server.url + url, { method, headers }, (answer) => answer.pipe(response)).end();
  });
  await world.run(["token", "revoke", token, "--registry", proxy.url], { env: { TOFU_REGISTRY_TOKEN: admin } });
  expect(paths).toEqual([`/api/v1/access/tokens/sha256%3A${sha256(token)}`]);
  expect(await publishes("acme/c/aws")).toBe(401);

  const log = await world.ok("log");
  expect(log.lines[0]).toMatchObject({ actor: "token:ops", action: "token-revoked", detail: "ci" });
  const files = readdirSync(world.data, { recursive: true }).map((path) => join(world.data, String(path)));
  const stored = files.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file, "latin1"));
  for (const secret of [admin, token])
    expect([...stored, listed.output, log.output].join()).not.toContain(secret.slice(4));
});

test("what cannot be a token or a rule is refused with the reason", async () => {
  const world = await createWarmWorld(withAdmin);
  const api = apiOf((await world.serve()).url);
  const token = { name: "ci", scope: "read" };
  await api.admin("POST", "tokens", token);
  const rule = { source: "github-actions", kind: "project", name: "acme/vpc", scope: "read", targets: ["acme"] };
  const first = await api.admin("POST", "rules", rule);
  expect(await api.admin("POST", "rules", { ...rule, name: " Acme/VPC/ " })).toEqual(first);
  for (const [path, body, said] of [
    ["tokens", token, "exists"],
    ["tokens", { ...token, name: "a b" }, "letters"],
    ["tokens", { ...token, name: "tfr_1" }, "start with"],
    ["tokens", { ...token, scope: "metrics", targets: ["acme"] }, "whole registry"],
    ["tokens", { ...token, scope: "admin", targets: ["acme/vpc"] }, "name no package"],
    ["tokens", { ...token, grants: [{ scope: "publish", targets: ["acme"] }] }, "either"],
    ["tokens", { name: "none" }, "either"],
    ["rules", { ...rule, targets: undefined }, "either"],
    ["rules", { ...rule, any_package: true }, "only to a group"],
    ["tokens", { ...token, targets: [] }, "name a namespace"],
    ["tokens", { ...token, targets: [""] }, "write a namespace"],
    ["tokens", { ...token, targets: ["acme/*"] }, "write a namespace"],
    ["tokens", { ...token, namespace: "acme" }, "Unrecognized key"],
    ["tokens", { ...token, expires_in: 0 }, "future"],
    ["rules", { ...rule, name: "acme/*" }, "no wildcard"],
    ["rules", { ...rule, name: "vpc" }, "with its group"],
    ["rules", { ...rule, ref: "v*" }, "refs/tags/v*"],
    ["rules", { ...rule, scope: "admin" }, "scope"],
    ["rules", { ...rule, issuer: "http://gitlab.example.com" }, "https"],
    ["rules", { ...rule, source: "github" }, "not by project"],
    ["rules", { ...rule, source: "oidc", kind: "group", protected: true }, "only to CI jobs"],
  ] as const) {
    await expect(api.admin("POST", path, body)).rejects.toThrow(said);
  }
  expect([await api.admin("GET", "tokens"), await api.admin("GET", "rules")].flat()).toHaveLength(2);
  const usage = await world.run(["trust", "add", "github", "--group", "acme", "--scope", "read"]);
  expect([usage.code, usage.output]).toEqual([2, expect.stringContaining("--namespace")]);
  for (const command of ["token create wide", "trust add github --group acme"]) {
    const wide = await world.run([...command.split(" "), "--scope", "read", "--package", "acme"]);
    expect([wide.code, wide.output]).toEqual([2, expect.stringContaining("is no package")]);
  }
  await api.admin("DELETE", "tokens/ci");
  expect(await api.admin("GET", "tokens")).toEqual([]);
});

test("a signed URL opens one file, whatever the order of its query, also on another server", async () => {
  const world = await createWarmWorld(withAdmin);
  const [server, other] = await Promise.all([world.serve(["--private"]), world.serve()]);
  const api = apiOf(server.url);
  async function linkTo(version: string) {
    await api.publish(ADMIN_TOKEN, "acme/vpc/aws", version, version);
    const response = await api.call(ADMIN_TOKEN, "GET", `/v1/modules/acme/vpc/aws/${version}/download`);
    expect(await response.json()).toEqual({ location: response.headers.get("x-terraform-get") });
    return response.headers.get("x-terraform-get")?.split(/[?&]/) as string[];
  }
  const [[path, expires, signature], [otherPath]] = [await linkTo("1.0.0"), await linkTo("2.0.0")];
  const part = await other.get(`${path}?${signature}&archive=tar.gz&${expires}`, { headers: { range: "bytes=0-1" } });
  expect([part.status, [...new Uint8Array(await part.arrayBuffer())]]).toEqual([206, [0x1f, 0x8b]]);
  for (const link of [
    path,
    `${otherPath}?${expires}&${signature}`,
    `${path}?${expires}0&${signature}`,
    `/metrics?${expires}&${signature}`,
  ]) {
    expect((await server.get(link)).status, link).toBe(401);
  }
  expect((await other.get(path)).status).toBe(401);

  // Nor does a path that starts at one package and climbs to another get a link.
  const [neighbour, { port }] = [await api.token("read", ["mine"]), new URL(server.url)];
  await api.publish(ADMIN_TOKEN, "mine/vpc/aws");
  for (const up of ["../", "%2e%2e/", ".%2E/", "..\\", "..%2f"]) {
    const path = `/v1/modules/mine/vpc/aws/${up.repeat(3)}acme/vpc/aws/1.0.0/download`;
    const [answer] = await once(request({ host: "127.0.0.1", port, path, ...bearer(neighbour) }).end(), "response");
    expect(answer.resume().statusCode, up).toBeOneOf([400, 404]);
  }

  // These packages are private, and their namespace is not, so `private remove` has no say over them.
  const removal = await world.run(["private", "remove", "acme", "--move"]);
  expect([removal.code, removal.output]).toEqual([1, expect.stringContaining("is not a private namespace")]);
  expect(world.snapshot()).toEqual({});

  const later = await world.serve([], {
    env: { NODE_OPTIONS: "--import=data:text/javascript,const{now}=Date;Date.now=()=>now()+901e3" },
  });
  expect(await (await later.get(`${path}?${expires}&${signature}`)).text()).toContain("has expired");
  expect(await (await server.get("/private/metrics", bearer(ADMIN_TOKEN))).text()).toMatch(
    /^tofu_registry_\w+\{kind="module"\} 3$/m,
  );
});
