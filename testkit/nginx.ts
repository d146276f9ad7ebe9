import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { launch, whenPrinted } from "./processes.ts";
import { freePort } from "./servers.ts";
import { findTool } from "./tools.ts";

/** What nginx logs once its sockets are listening. */
export const NGINX_LISTENS = "getrlimit";

export interface NginxOptions {
  /** Added to the server block, such as "gzip on; gzip_types application/json;". */
  directives?: string;
  /** Put before the command, such as ["taskset", "-c", "0"]. */
  commandPrefix?: string[];
  tls?: { cert: string; key: string };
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
  const nginx = launch(command as string, [...args, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]);
  nginx.child.on("close", () => rmSync(folder, { recursive: true, force: true }));
  await whenPrinted(nginx, NGINX_LISTENS);
  return { url: `${options.tls ? "https" : "http"}://127.0.0.1:${port}`, stop: nginx.stop };
}
