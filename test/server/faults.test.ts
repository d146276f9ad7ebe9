import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { requestListener } from "../../node/server/request-listener.ts";
import { RequestMetrics } from "../../registry/http/metrics.ts";
import { start, temporaryFolder } from "../../testkit/processes.ts";
import { PROGRAM } from "../../testkit/program.ts";
import { freePort } from "../../testkit/servers.ts";
import { refusal, registryForTest } from "../http/runtimes.ts";
import { startSite } from "../mirror/support.ts";
import { createWorld, eventually } from "../support/world.ts";

test.each(["/cached", "/throws", "/rejects"])("a fault in %s is a logged 500 for that request alone", async (path) => {
  const app = ({ url }: Request) => {
    if (url.includes("/throws")) throw new Error("a fault");
    return url.includes("/rejects") ? Promise.reject(new Error("a fault")) : new Response("well");
  };
  const unsendable = { body: "", length: 0, etag: '"a"', headers: { "x-terraform-get": "模块" } };
  const logged: string[] = [];
  const registry = {
    answers: { find: (url: string) => (url.startsWith("/cached") ? unsendable : undefined) },
    router: { fetch: app, metrics: { public: new RequestMetrics() } },
    guard: { isAnonymous: () => true },
    partitions: { public: { ports: { log: { error: (message: string) => logged.push(message) } } } },
  };
  const server = createServer(requestListener(registry as never));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  await refusal(fetch(`${url}${path}?token=secret`, { signal: AbortSignal.timeout(30_000) }), 500);
  expect(logged).toEqual([`GET ${path} failed`]);
  expect(await (await fetch(url)).text()).toBe("well");
});

test("an upstream's status beyond 599 is its fault, not ours", async () => {
  const site = await startSite();
  site.files.set("/m/acme/net/aws/versions", (response) => response.writeHead(999).end("Request denied"));
  const registry = await registryForTest("node", { TOFU_REGISTRY_UPSTREAM: `up.example.test=${site.url}` });
  expect(await refusal(registry.get("/v1/modules/acme/net/aws/versions"), 502)).toContain("answered 999");
});

test("a rejection that nothing awaits is logged, and the server goes on, also once its log has no reader", async () => {
  const world = await createWorld({ validate: false });
  const reject = `process.on("SIGUSR2", () => {
    Promise.reject(new Error("left behind"));
    setImmediate(() => setImmediate(() => console.log("went on")));
  });`;
  world.write("reject.cjs", reject);
  const server = await world.serve([], { env: { NODE_OPTIONS: "--require ./reject.cjs" } });
  const survives = async (times: number) => {
    server.child.kill("SIGUSR2");
    await eventually(() => expect(server.output().match(/^went on/gm)).toHaveLength(times));
  };
  await survives(1);
  await eventually(() => expect(server.output()).toMatch(/"level":"ERROR".*left behind/));
  await once(server.child.stderr?.destroy() as NodeJS.EventEmitter, "close");
  await survives(2);
  expect((await server.get("/healthz")).status).toBe(200);
  expect((await server.stop()).code).toBe(0);
});

test.runIf(process.platform === "linux")(
  "a full disk under the log is reported once, and the server goes on",
  async () => {
    const port = await freePort();
    const args = ["-c", 'exec "$@" >/dev/full', "sh", process.execPath, PROGRAM, "serve", "--port", String(port)];
    const server = start("sh", args, { cwd: temporaryFolder() });
    await eventually(async () => expect((await fetch(`http://127.0.0.1:${port}/readyz`)).status).toBe(200));
    server.child.kill("SIGTERM");
    const { code, stderr } = await server.finished;
    expect([code, stderr.match(/ENOSPC/g)?.length]).toEqual([1, 1]);
  },
);
