import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { RegistryError } from "../../registry/domain/errors.ts";
import { DAY, SECOND } from "../../registry/domain/time.ts";
import type { BackgroundJob } from "../../registry/ports/background-job.ts";

const DRAIN_LIMIT = 25 * SECOND;
/** How long a drain waits for a first request. Browsers and proxies open connections that they may never use. */
const SILENCE_LIMIT = SECOND;
/** Longer than the idle time of the usual proxies, so that they close first and never hit a closed socket. */
const KEEP_ALIVE = 65 * SECOND;
/** Node's five minutes would cut a steady upload. One that stalls is ended where its body is read. */
const LONGEST_REQUEST = DAY;

export interface ListenOptions {
  host: string;
  port: number;
  tlsCert?: string;
  tlsKey?: string;
}

export interface Listening {
  url: string;
  jobs: BackgroundJob[];
  /** Stops accepting, and waits for the requests under way. */
  drain(): Promise<void>;
}

async function serverFor(
  { tlsCert, tlsKey }: ListenOptions,
  listener: RequestListener,
): Promise<[Server, ...BackgroundJob[]]> {
  if (!tlsCert && !tlsKey) return [createServer(listener)];
  if (!tlsCert || !tlsKey) throw new RegistryError("invalid-input", "Give both --tls-cert and --tls-key, or neither.");
  return (await import("./tls-server.ts")).createTlsServer(tlsCert, tlsKey, listener);
}

/** Node's own list leaves out connections that have yet to send a request, or to finish their handshake. */
function openSocketsOf(server: Server): Set<Socket> {
  const sockets = new Set<Socket>();
  for (const event of ["connection", "secureConnection"]) {
    server.on(event, (socket: Socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  }
  return sockets;
}

function cannotListen({ host, port }: ListenOptions, code: string | undefined): RegistryError {
  const remedies: Record<string, string> = {
    EADDRINUSE: "Another program uses the port. Choose another --port.",
    EACCES: "This user may not use the port. Choose a --port above 1023, or grant CAP_NET_BIND_SERVICE.",
  };
  const remedy =
    remedies[code ?? ""] ??
    "--host takes an address of this machine, or 0.0.0.0 for all. The URL that clients use goes in --public-url.";
  return new RegistryError("conflict", `Cannot listen on ${host}:${port} (${code}). ${remedy}`);
}

export async function listen(options: ListenOptions, listener: RequestListener): Promise<Listening> {
  const { host, port } = options;
  const [server, ...jobs] = await serverFor(options, listener);
  const sockets = openSocketsOf(server);
  server.keepAliveTimeout = KEEP_ALIVE;
  server.requestTimeout = LONGEST_REQUEST;
  await new Promise<void>((resolve, reject) => {
    server.once("error", ({ code }: NodeJS.ErrnoException) => reject(cannotListen(options, code)));
    server.listen(port, host, resolve);
  });
  const shownHost = host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host.includes(":") ? `[${host}]` : host;
  return {
    url: `${options.tlsCert ? "https" : "http"}://${shownHost}:${(server.address() as AddressInfo).port}`,
    jobs,
    async drain() {
      const start = performance.now();
      const sweeper = setInterval(() => {
        server.closeIdleConnections();
        const waited = performance.now() - start;
        for (const socket of sockets) {
          if (waited > (socket.bytesRead === 0 ? SILENCE_LIMIT : DRAIN_LIMIT)) socket.destroy();
        }
      }, 50);
      // A busy connection is never idle for long enough, so it is told to close with its next response.
      server.prependListener("request", (_, response) => response.setHeader("connection", "close"));
      await new Promise((resolve) => server.close(resolve));
      clearInterval(sweeper);
    },
  };
}
