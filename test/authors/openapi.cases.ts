import { expect, test } from "vitest";
import { registryInProcess } from "../support/registry.ts";
import { createWorld, eventually } from "../support/world.ts";
import { expectDescribed } from "./harness.ts";

test("the document describes exactly the routes under /api/v1", async () => {
  const { app, request } = await registryInProcess();
  const { paths } = await (await request("/api/v1/openapi.json")).json();
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, route: `${method} /api/v1${path}` })),
  );
  const mounted = (await app.router.routes())
    .map(({ method, path }) => `${method.toLowerCase()} ${path}`)
    .filter((route) => route.includes(" /api/v1/"));
  expect(mounted.length).toBeGreaterThan(40);
  expect(operations.map(({ route }) => route.replace(/\{(\w+)\}/g, ":$1")).sort()).toEqual(mounted.sort());
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
});

test("a running server serves the document, and its answers fit it", async () => {
  const adminToken = "an-admin-token-for-this-test";
  const world = await createWorld({ validate: false, env: { TOFU_REGISTRY_ADMIN_TOKEN: adminToken } });
  world.write(world.pathOf("acme/widget/aws"), { versions: [{ version: "v1.0.0" }] });
  const token = (await world.ok("token", "create", "root", "--scope", "admin")).stdout.trim();
  const server = await world.serve();
  const described = await server.json("/api/v1/openapi.json");
  expect(described).toEqual(await (await (await registryInProcess()).request("/api/v1/openapi.json")).json());
  await eventually(async () => expect((await server.json("/api/v1/search?q=widget")).results).toHaveLength(1));

  const rule = { source: "gitlab-ci", kind: "group", name: "acme", scope: "read", targets: ["acme"] };
  for (const [method, path, body] of [
    ["get", "/search?q=widget"],
    ["get", "/whoami"],
    ["post", "/access/tokens", { name: "reader", scope: "read" }],
    ["post", "/access/tokens/reader/rotate", {}],
    ["get", "/access/tokens"],
    ["put", "/access/token-limit", { longest_lifetime: 3600 }],
    ["get", "/access/token-limit"],
    ["put", "/access/blocks/reader"],
    ["get", "/access/blocks"],
    ["delete", "/access/tokens/reader"],
    ["post", "/access/rules", rule],
    ["get", "/access/rules"],
    ["get", "/access/namespaces"],
    ["get", "/admin/status"],
    ["get", "/admin/tree"],
    ["post", "/admin/files/sizes", ["0".repeat(64)]],
  ] as const) {
    const headers = { authorization: `Bearer ${path.startsWith("/admin") ? adminToken : token}` };
    const response = await server.get(`/api/v1${path}`, {
      method: method.toUpperCase(),
      headers,
      body: JSON.stringify(body),
    });
    const answer = await response.json();
    expect(response.ok, JSON.stringify(answer)).toBe(true);
    expectDescribed(described, method, path, response.status, answer);
  }
});
