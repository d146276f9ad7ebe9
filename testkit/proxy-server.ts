import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { Socket } from "node:net";
import { onTestFinished } from "vitest";
import { createCertificate, listenOnLoopback, tlsOf } from "./servers.ts";

/** A self-signed certificate for 127.0.0.1 and every name under example.test. */
export function wildcardCertificate() {
  const files = createCertificate("IP:127.0.0.1,DNS:*.example.test");
  return { file: files.cert, ...tlsOf(files) };
}

/**
 * A company's proxy that wants a password and inspects TLS. It leads nowhere but to the loopback servers that
 * `routes` has for each name, and answers 403 for any other.
 */
export async function startProxy(routes: Record<string, string>) {
  const certificate = wildcardCertificate();
  const tunnels: { target: string; headers: object }[] = [];
  const forward = (incoming: IncomingMessage, response: ServerResponse) => {
    const { method, url = "", headers } = incoming;
    const { hostname, pathname, search } = new URL(url, `https://${headers.host}`);
    const { host, ...others } = headers;
    const onward = request(routes[hostname] + pathname + search, { method, headers: others }, (answer) => {
      // Redirects between the servers stay behind their names.
      for (const [name, origin] of Object.entries(routes))
        answer.headers.location &&= answer.headers.location.replace(origin, `https://${name}`);
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    incoming.pipe(onward).on("error", () => response.destroy());
  };
  const inspector = createTlsServer(certificate, forward);
  const sockets: Socket[] = [];
  const server = createServer(forward).on("connect", ({ url: target = "", headers }, socket) => {
    tunnels.push({ target, headers });
    const name = target.replace(/:443$/, "");
    if (headers["proxy-authorization"] !== `Basic ${btoa("me:p@ss-secret")}`) socket.end("HTTP/1.1 407 Who\r\n\r\n");
    else if (name === "hangs-up.example.test") socket.end();
    else if (routes[name]) socket.write("HTTP/1.1 200 OK\r\n\r\n", () => inspector.emit("connection", socket));
    else if (name !== "silent.example.test") socket.end("HTTP/1.1 403 No\r\n\r\n");
  });
  server.on("connection", (socket) => sockets.push(socket.on("error", () => undefined)));
  const port = await listenOnLoopback(server);
  const stop = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(stop);
  const url = `http://me:p%40ss-secret@127.0.0.1:${port}`;
  const env = { HTTPS_PROXY: url, HTTP_PROXY: url, NO_PROXY: "", no_proxy: "", SSL_CERT_FILE: certificate.file };
  return { env, tunnels, stop };
}
