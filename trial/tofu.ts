import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { hostBlock } from "../registry/client/client-config.ts";
import { HOST } from "../testkit/clients.ts";
import { listenOnLoopback } from "../testkit/servers.ts";
import type { Subject } from "./subject.ts";

/** Runs tofu on a configuration in a folder. A request for any host but loopback is refused, and added to `refused`. */
export async function runTofuOffline(
  { session, registry }: Subject,
  folder: string,
  configuration: string,
  command: "get" | "init",
  refused: string[] = [],
): Promise<void> {
  const proxy = createServer(({ url, socket }) => {
    refused.push(String(url));
    socket.destroy();
  });
  proxy.on("connect", (request) => proxy.emit("request", request));
  const proxyUrl = `http://127.0.0.1:${await listenOnLoopback(proxy)}`;

  const cliConfig = join(folder, "cli.tfrc");
  writeFileSync(cliConfig, hostBlock(HOST, registry.url));
  writeFileSync(join(folder, "main.tf"), configuration);
  const env = {
    TF_CLI_CONFIG_FILE: cliConfig,
    http_proxy: proxyUrl,
    https_proxy: proxyUrl,
    TF_REGISTRY_DISCOVERY_RETRY: "0",
    no_proxy: "127.0.0.1",
    GIT_ALLOW_PROTOCOL: "http",
    GIT_CONFIG_NOSYSTEM: "1",
  };
  try {
    await session.run("tofu", [command, "-no-color"], { cwd: folder, env });
  } finally {
    proxy.close();
  }
}

/** As `runTofuOffline`, where a request for another host is an error. */
export async function runTofu(
  subject: Subject,
  folder: string,
  configuration: string,
  command: "get" | "init",
): Promise<void> {
  const refused: string[] = [];
  try {
    await runTofuOffline(subject, folder, configuration, command, refused);
  } finally {
    subject.session.problems.push(...[...new Set(refused)].map((target) => `tofu asked for ${target}.`));
  }
}
