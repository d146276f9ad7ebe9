import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo, Server } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { temporaryFolder } from "./processes.ts";

/** Listens on a free port of 127.0.0.1, and returns the port. The caller closes the server. */
export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

/** A port that a server of ours has just left. */
export async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listenOnLoopback(server);
  await once(server.close(), "close");
  return port;
}

/** A web server on loopback that ends with the test. */
export async function listenOn(listener: RequestListener, tls?: { cert: Buffer; key: Buffer }) {
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  const host = `127.0.0.1:${await listenOnLoopback(server)}`;
  let connections = 0;
  server.on("connection", () => connections++);
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { host, url: `${tls ? "https" : "http"}://${host}`, close, connections: () => connections };
}

/** The files of a self-signed certificate. `names` is written as OpenSSL's subjectAltName. */
export function createCertificate(names = "IP:127.0.0.1"): { cert: string; key: string } {
  const folder = temporaryFolder();
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test";
  const args = [...request.split(" "), "-addext", `subjectAltName=${names}`, "-out", cert, "-keyout", key];
  execFileSync("openssl", args, { stdio: "pipe" });
  return { cert, key };
}

/** A certificate's files, read for a server's options. */
export function tlsOf({ cert, key }: { cert: string; key: string }): { cert: Buffer; key: Buffer } {
  return { cert: readFileSync(cert), key: readFileSync(key) };
}

export const bearer = (token: string) => ({ headers: { authorization: `Bearer ${token}` } });
