import { TrieRouter } from "hono/router/trie-router";
import { expect, onTestFinished, test, vi } from "vitest";
import { startLocalWorker } from "../../deploy/local-worker/local-worker.ts";
import { SHARE } from "../../worker/budget.ts";
import { createHandlers } from "../../worker/handlers.ts";

test("with every feature on, the Worker's protocols keep Hono's fast router", async () => {
  const miniflare = startLocalWorker({ script: "export default {}", variables: {}, port: 0, onOutput: console.log });
  onTestFinished(() => miniflare.dispose());
  const token = "an-admin-token-of-some-length";
  const env = {
    ...(await miniflare.getBindings()),
    JOBS: { sendBatch: async () => undefined },
    TOFU_REGISTRY_ADMIN_TOKEN: token,
    TOFU_REGISTRY_PUBLIC_URL: "https://registry.test",
    TOFU_REGISTRY_GITHUB_CLIENT_ID: "id",
    TOFU_REGISTRY_GITHUB_CLIENT_SECRET: "secret",
    GITHUB_SERVER_URL: "http://127.0.0.1:1",
  };
  const slowRoutes = vi.spyOn(TrieRouter.prototype, "add");
  const handlers = createHandlers(SHARE, () => undefined);
  for (const path of ["/healthz", "/private/healthz"]) {
    const request = new Request(`https://registry.test${path}`, { headers: { authorization: `Bearer ${token}` } });
    expect((await handlers.fetch(request, env, { waitUntil() {} })).status).toBe(200);
  }
  expect(slowRoutes.mock.calls.map(([, path]) => path).filter((path) => /^\/v1\/(?!mirror)/.test(path))).toEqual([]);
});
