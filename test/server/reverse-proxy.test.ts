import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject, useModule } from "../../testkit/clients.ts";
import { NGINX_LISTENS } from "../../testkit/nginx.ts";
import { run, start, temporaryFolder } from "../../testkit/processes.ts";
import { PROGRAM } from "../../testkit/program.ts";
import { createCertificate, listenOnLoopback } from "../../testkit/servers.ts";
import { findTool, lacks, ROOT } from "../../testkit/tools.ts";
import { ADMIN_TOKEN, registryForTest } from "../http/runtimes.ts";
import { eventually } from "../support/world.ts";

test.skipIf(lacks("tofu", "nginx"))(
  "behind deploy/nginx.conf, a private module is published and installed",
  async () => {
    const probe = createServer();
    const host = `127.0.0.1:${await listenOnLoopback(probe)}`;
    const registry = await registryForTest("node", {
      TOFU_REGISTRY_PUBLIC_URL: `https://${host}`,
      TOFU_REGISTRY_PRIVATE: "true",
    });
    const [folder, module, { cert, key }] = [temporaryFolder(), temporaryFolder(), createCertificate()];
    const site = readFileSync(join(ROOT, "deploy/nginx.conf"), "utf8")
      .replace("127.0.0.1:8080", new URL(registry.url).host)
      .replace("listen 443", `listen ${host}`)
      .replace(/\S+fullchain\.pem/, cert)
      .replace(/\S+privkey\.pem/, key)
      .replace(/\S+tofu-registry\.log/, "access.log");
    const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
      .map((kind) => `${kind}_temp_path tmp;`)
      .join(" ");
    const main = "daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}";
    writeFileSync(join(folder, "nginx.conf"), `${main} http { access_log off; ${paths} ${site} }`);
    await once(probe.close(), "close");
    const nginx = start(findTool("nginx"), ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]);
    await eventually(() => expect(nginx.output()).toContain(NGINX_LISTENS));

    writeFileSync(join(module, "main.tf"), 'output "answer" { value = 42 }');
    // Over nginx's default limit of a request.
    writeFileSync(
      join(module, "payload.bin"),
      Buffer.concat(Array.from({ length: 32 }, () => crypto.getRandomValues(new Uint8Array(65_536)))),
    );
    const args = [
      PROGRAM,
      "publish",
      "module",
      module,
      "--address",
      "corp/secret/aws",
      "--version",
      "1.0.0",
      "--registry",
      `https://${host}`,
    ];
    const published = await run(process.execPath, args, {
      env: { NODE_EXTRA_CA_CERTS: cert, TOFU_REGISTRY_TOKEN: ADMIN_TOKEN },
    });
    expect(published.code, published.output).toBe(0);
    const cliConfig = `credentials "${host}" { token = "${await registry.token("reader", "read")}" }`;
    const init = await createProject("tofu", useModule(`${host}/corp/secret/aws`), {
      cliConfig,
      env: { SSL_CERT_FILE: cert },
    }).init();
    expect(init.code, init.output).toBe(0);
    const log = readFileSync(join(folder, "access.log"), "utf8");
    expect([log.includes("/v1/files/"), log.includes("signature")]).toEqual([true, false]);
  },
);
