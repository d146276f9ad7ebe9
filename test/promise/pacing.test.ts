// @module-tag quick
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { listen } from "../../node/server/listen.ts";
import { requestListener } from "../../node/server/request-listener.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { Pacer } from "../../registry/http/pacer.ts";
import { readPackageToShow } from "../../registry/status/shown-files.ts";
import { folderWith } from "../../testkit/files.ts";
import { importedProvider } from "../../testkit/trees.ts";
import { registryInProcess } from "../support/registry.ts";

type Request = (loop: { compute(milliseconds: number): void; sleep(milliseconds: number): Promise<void> }) => unknown;

/** An event loop with a clock of its own. Eight connections repeat a request, and the protocols use every free tick. */
async function simulate(request: Request, { hasProtocolLoad = true } = {}) {
  let [now, free, answered] = [0, 0, 0];
  let timers: { at: number; resolve(): void }[] = [];
  const sleep = (milliseconds: number) =>
    new Promise<void>((resolve) => timers.push({ at: now + milliseconds, resolve }));
  const pacer = new Pacer({ now: () => now, sleep, turn: () => sleep(0) });
  const compute = (milliseconds: number) => {
    now += milliseconds;
  };
  const connect = (): unknown =>
    sleep(0)
      .then(() => pacer.pace(async () => request({ compute, sleep })))
      .then(() => [answered++, connect()]);
  for (let connection = 0; connection < 8; connection++) connect();
  while (now < 6000) {
    [now, free] = [now + 1, free + 1];
    if (hasProtocolLoad) pacer.noteProtocolRequest();
    const due = timers.filter(({ at }) => at <= now);
    timers = timers.filter((timer) => !due.includes(timer));
    for (const { resolve } of due) resolve();
    await setImmediate();
  }
  return { protocolShare: free / now, answered };
}

test.each<[string, Request]>([
  ["computes briefly", ({ compute }) => compute(2)],
  ["computes for long", ({ compute }) => compute(400)],
  ["reads, and then computes", ({ compute, sleep }) => sleep(1).then(() => compute(60))],
  [
    "computes in turns",
    async ({ compute, sleep }) => {
      for (let turn = 0; turn < 10; turn++) await sleep(1).then(() => compute(50));
    },
  ],
])("beside a request that %s, the protocols have half the time, and it is still answered", async (_, request) => {
  const { protocolShare, answered } = await simulate(request);
  expect(protocolShare).toBeGreaterThan(0.5);
  expect(answered).toBeGreaterThanOrEqual(4);
});

test("a request that only waits holds up no other, and idle protocols hold up none", async () => {
  expect((await simulate(({ sleep }) => sleep(2500))).answered).toBe(16);
  expect((await simulate(({ compute }) => compute(60), { hasProtocolLoad: false })).answered).toBeGreaterThan(90);
});

test("every route but the protocols and the probes is paced, whatever its query and token", async () => {
  const { app, request } = await registryInProcess();
  const pace = vi.spyOn(app.adapters.pacer as Pacer, "pace");
  const routes = [...(await app.router.routes()), { method: "GET", path: "/no/such/page" }];
  const unpaced = new Set<string>();
  for (const { method, path } of routes) {
    for (const headers of [{}, { authorization: "Bearer tfr_unknown" }] as HeadersInit[]) {
      pace.mockClear();
      await request(`${path.replace(/:\w+(\{.*\})?/g, "a")}?page=2&q=a`, { method, headers });
      if (pace.mock.calls.length === 0) unpaced.add(path.split("/")[1] ?? "");
    }
  }
  expect([...unpaced].sort()).toEqual([".well-known", "engine", "healthz", "readyz", "v1"]);
});

test("the pacer learns of every protocol request, also of one that the cache answers, and of no page", async () => {
  const data = folderWith({ "providers/a/acme/cloud.json": importedProvider("acme/cloud", "1.0.0") });
  const { app } = await registryInProcess({ data });
  const { url, drain } = await listen({ host: "127.0.0.1", port: 0 }, requestListener(app));
  onTestFinished(drain);
  const noted = vi.spyOn(app.adapters.pacer as Pacer, "noteProtocolRequest");
  const [versions, counts] = ["/v1/providers/acme/cloud/versions", [] as number[]];
  for (const path of [versions, versions, "/providers/acme/cloud/status", "/api/v1/providers/acme/cloud/status"]) {
    await (await fetch(url + path)).text();
    counts.push(noted.mock.calls.length);
  }
  expect(counts).toEqual([1, 2, 2, 2]);
});

test("a status parses its package's file again only when that has changed", async () => {
  const path = "providers/a/acme/cloud.json";
  const data = folderWith({ [path]: importedProvider("acme/cloud", "1.0.0") });
  const { request, ports } = await registryInProcess({ data });
  const status = async () => (await request("/api/v1/providers/acme/cloud/status")).json();
  const shown = await readPackageToShow(ports.tree, parseAddress("acme/cloud"));
  const parse = vi.spyOn(JSON, "parse");
  expect((await status()).versions).toHaveLength(1);
  expect(parse.mock.calls.filter(([text]) => text.includes("shasums_url"))).toEqual([]);
  parse.mockRestore();
  expect(await readPackageToShow(ports.tree, parseAddress("acme/cloud"))).toBe(shown);
  folderWith({ [path]: importedProvider("acme/cloud", "1.1.0", "1.0.0") }, data);
  expect((await status()).versions).toHaveLength(2);
});
