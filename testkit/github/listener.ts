import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { listenOnLoopback } from "../servers.ts";
import type { App, Exchange, LoggedRequest, RequestKind, Site } from "./context.ts";
import { type Faults, faultResponse } from "./faults.ts";

interface ListenerOptions {
  app: App;
  site: Site;
  faults: Faults;
  requests: LoggedRequest[];
  kindOf(path: string): RequestKind;
}

/** Serves `app` on loopback. It drives the socket itself, because faults hang it and cut it. */
export async function listen(options: ListenerOptions): Promise<{ url: string; close(): Promise<void> }> {
  const server = createServer((incoming, outgoing) => {
    serve(options, incoming, outgoing).catch((error) => {
      const clientLeft = incoming.socket.destroyed;
      if (!clientLeft) console.error("GitHub stand-in:", error);
      outgoing.destroy();
    });
  });
  // An idle connection closed just as a client reuses it would be a fault that no test asked for.
  server.keepAliveTimeout = 0;
  const port = await listenOnLoopback(server);
  return {
    url: `http://127.0.0.1:${port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

async function serve(options: ListenerOptions, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const { app, site } = options;
  const { method = "GET", headers } = incoming;
  const url = new URL(`http://127.0.0.1:${incoming.socket.localPort}${incoming.url}`);
  const path = url.pathname;
  const kind = options.kindOf(path);
  const authorized = headers.authorization !== undefined;
  const logged: LoggedRequest = { kind, method, path, query: url.search, status: 0, authorized, points: 0 };
  options.requests.push(logged);

  const received = await buffer(incoming);
  const body = headers["content-encoding"] === "gzip" ? gunzipSync(received) : received;
  const exchange: Exchange = { logged, body, caller: site.tokens.identify(headers.authorization), failingRepos: [] };

  const faults = options.faults.take({ kind, method, path, body: body.length > 0 ? body.toString() : undefined });
  let response: Response | undefined;
  for (const fault of faults) {
    if (fault === "hang") return;
    if (fault === "ignore-range") delete headers.range;
    if (typeof fault === "object" && "delayMs" in fault) await sleep(fault.delayMs, undefined, { ref: false });
    if (typeof fault === "object" && "graphqlFails" in fault)
      exchange.failingRepos.push(fault.graphqlFails.toLowerCase());
    response ??= faultResponse(fault, exchange);
  }
  if (incoming.socket.destroyed) return;

  response ??= await app.fetch(
    new Request(url, {
      method,
      headers: headers as Record<string, string>,
      body: method === "GET" || method === "HEAD" ? undefined : new Uint8Array(body),
    }),
    exchange,
  );
  logged.status = response.status;
  const quotaHeaders = kind === "rest" || kind === "graphql" ? site.limits.quotaFor(exchange).headers() : {};
  outgoing.writeHead(response.status, { ...quotaHeaders, ...Object.fromEntries(response.headers) });
  if (faults.includes("cut")) await sendHalf(response, outgoing);
  else if (faults.includes("trickle")) await sendSlowly(response, outgoing, options.faults);
  else if (response.body) await pipeline(response.body, outgoing);
  else outgoing.end();
}

/** A byte a second, and the rest at once when the faults are cleared. */
async function sendSlowly(response: Response, outgoing: ServerResponse, faults: Faults): Promise<void> {
  let rest = new Uint8Array(await response.arrayBuffer());
  for (; rest.length > 1 && faults.has("trickle") && !outgoing.destroyed; rest = rest.subarray(1)) {
    outgoing.write(rest.subarray(0, 1));
    await sleep(1000, undefined, { ref: false });
  }
  outgoing.end(rest);
}

async function sendHalf(response: Response, outgoing: ServerResponse): Promise<void> {
  let left = Math.floor(Number(response.headers.get("content-length")) / 2);
  // An answer with no body would be complete once its headers left, so it loses those too.
  if (response.body && left > 0) {
    for await (const chunk of response.body) {
      await new Promise((resolve) => outgoing.write(chunk.subarray(0, left), resolve));
      left -= chunk.length;
      if (left <= 0 || outgoing.destroyed) break;
    }
  }
  outgoing.destroy();
}
