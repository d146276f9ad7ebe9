// @module-tag quick
import { once } from "node:events";
import type { Server } from "node:http";
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { ApiClient } from "../../node/net/api-client.ts";
import { listen } from "../../node/server/listen.ts";
import { requestListener } from "../../node/server/request-listener.ts";
import { HOUR, MINUTE, SECOND } from "../../registry/domain/time.ts";
import { bearer } from "../../testkit/servers.ts";
import { moduleArchive } from "../access/support.ts";
import { ADMIN_TOKEN } from "../http/runtimes.ts";
import { headOf, openConnection } from "../server/raw-http.ts";
import { registryInProcess } from "../support/registry.ts";

function stopTimers() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
}

/** Starts an upload whose bytes the test sends, and returns once the registry has its head. */
async function startUpload(length: number) {
  const { app } = await registryInProcess({ variables: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  const listener = requestListener(app);
  const requests = new EventTarget();
  let server: Server | undefined;
  const { url, drain } = await listen({ host: "127.0.0.1", port: 0 }, (request, response) => {
    server = (request.socket as unknown as { server: Server }).server;
    listener(request, response);
    requests.dispatchEvent(new Event("request"));
  });
  onTestFinished(drain);
  const connection = await openConnection(url);
  const headers = { ...bearer(ADMIN_TOKEN).headers, "content-length": length, connection: "close" };
  stopTimers();
  connection.socket.write(headOf("PUT", "/api/v1/modules/acme/vpc/aws/1.0.0?public=true", headers));
  await once(requests, "request");
  while (vi.getTimerCount() === 0) await setImmediate();
  return { ...connection, server };
}

test("an upload may take hours while its bytes keep coming", async () => {
  const archive = await moduleArchive();
  const { socket, received, server } = await startUpload(archive.length);
  for (const byte of archive) {
    vi.advanceTimersByTime(50 * SECOND);
    const timers = vi.spyOn(globalThis, "clearTimeout");
    socket.write(Uint8Array.of(byte));
    while (timers.mock.calls.length === 0) await setImmediate();
    timers.mockRestore();
  }
  expect(await received).toMatch(/^HTTP\/1.1 201 /);
  // Node enforces this by a clock that no test can move.
  expect(server?.requestTimeout).toBeGreaterThan(12 * HOUR);
});

test("an upload that stalls is answered with the reason", async () => {
  const { received } = await startUpload(1000);
  vi.advanceTimersByTime(MINUTE);
  expect(await received).toMatch(/^HTTP\/1.1 408 .*No more of the request arrived for 1 min/s);
});

test("the client's time limit is on silence, not on the whole upload", async () => {
  stopTimers();
  const sendingWith = (pause: number) => {
    const send = async (_: unknown, { body, signal }: RequestInit) => {
      for await (const _chunk of new Response(body).body ?? []) {
        vi.advanceTimersByTime(pause);
        await setImmediate();
        signal?.throwIfAborted();
      }
      return new Response(null, { status: 204 });
    };
    const tokens = { place: "A_VARIABLE", token: async () => "a-secret" };
    const api = new ApiClient({ url: "http://127.0.0.1", tokens, timeout: MINUTE, fetch: send as typeof fetch });
    return api.send("PUT /a", { bytes: new Uint8Array(1_000_000) });
  };
  await sendingWith(10 * SECOND);
  await expect(sendingWith(2 * MINUTE)).rejects.toThrow("did not answer in time");
});
