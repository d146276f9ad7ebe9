import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { findTool } from "./tools.ts";

export interface NginxOptions {
  /** Added to the server block, such as "gzip on; gzip_types application/json;". */
  directives?: string;
  /** Put before the command, such as ["taskset", "-c", "0"]. */
  commandPrefix?: string[];
  tls?: { cert: string; key: string };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((done) => server.close(done));
  return port;
}

function configuration(site: string, port: number, { directives = "", tls }: NginxOptions) {
  const temporaryPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path tmp;`);
  return `daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events { worker_connections 4096; }
http {
  access_log off;
  ${temporaryPaths.join(" ")}
  server {
    listen 127.0.0.1:${port}${tls ? " ssl" : ""};
    ${tls ? `ssl_certificate "${tls.cert}"; ssl_certificate_key "${tls.key}";` : ""}
    root "${site}";
    include "${site}/.tofu-registry/nginx.conf";
    ${directives}
  }
}
`;
}

/** Serves an export on loopback with its own configuration, from a single process. The caller stops it. */
export async function startNginx(exportFolder: string, options: NginxOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), "registry-nginx-"));
  const port = await freePort();
  writeFileSync(join(folder, "nginx.conf"), configuration(resolve(exportFolder), port, options));
  const [command, ...args] = [...(options.commandPrefix ?? []), findTool("nginx") ?? "nginx"];
  const child = spawn(command as string, [...args, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  let running = true;
  child.stderr.on("data", (chunk) => (log += chunk));
  child.on("error", (error) => (log += error.message));
  const ended = new Promise<void>((done) =>
    child.on("close", () => {
      running = false;
      rmSync(folder, { recursive: true, force: true });
      done();
    }),
  );
  // nginx says this once its sockets are listening.
  while (running && !log.includes("getrlimit")) await setTimeout(10);
  if (!running) throw new Error(`nginx did not start: ${log}`);
  return {
    url: `${options.tls ? "https" : "http"}://127.0.0.1:${port}`,
    pid: child.pid as number,
    log: () => log,
    stop() {
      child.kill("SIGTERM");
      return ended;
    },
  };
}
