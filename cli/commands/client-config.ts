import { Argument, type Command } from "commander";
import {
  DEFAULT_REGISTRIES,
  engineConfig,
  mirrorConfig,
  ownHostConfig,
  replacementConfig,
} from "../../registry/client/client-config.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { type Host, parseHost, parseUpstream } from "../../registry/domain/host.ts";
import { LIST_SEPARATOR, repeatable } from "../mirror-options.ts";
import { baseUrl } from "../options.ts";

const WAYS = ["own-host", "stand-in", "mirror", "engine"] as const;
type Way = (typeof WAYS)[number];

function configOf(way: Way, url: string, hosts: readonly Host[]): string {
  if (way === "engine") return engineConfig(url);
  if (way === "stand-in") return replacementConfig(url, hosts);
  const own = parseHost(new URL(url).host);
  if (way === "own-host") return ownHostConfig(url, own);
  if (url.startsWith("https:")) return mirrorConfig(url, own, hosts);
  throw new RegistryError(
    "invalid-input",
    "Clients take a network mirror over HTTPS only. Serve with --tls-cert or behind a proxy, or use `client-config stand-in`.",
  );
}

/** With no way named, all are shown as comments: no two of them go in one file. */
function overview(url: string, hosts: readonly Host[]): string {
  return WAYS.map((way) => {
    let text: string;
    try {
      text = configOf(way, url, hosts);
    } catch (error) {
      if (!(error instanceof RegistryError)) throw error;
      text = error.message;
    }
    return `### client-config ${way}\n${text.replace(/^(?!#)/gm, "#   ")}`;
  }).join("\n\n");
}

export function clientConfigCommand(program: Command): void {
  program
    .command("client-config")
    .description("print the CLI configuration for a way of using a registry, or with none an overview")
    .addArgument(new Argument("[way]", "engine prints shell lines for tenv").choices(WAYS))
    .option("--registry <url>", "the URL that clients reach it at", baseUrl, "http://127.0.0.1:8080")
    .option(
      "--upstream <host>",
      "a host that it answers for; repeatable (default: tofu's and terraform's default registries)",
      repeatable(LIST_SEPARATOR, (text) => parseUpstream(text).host),
    )
    .action((way: Way | undefined, { registry, upstream }: { registry: string; upstream?: Host[] }) => {
      const hosts = [...new Set(upstream ?? DEFAULT_REGISTRIES)];
      // Text also on a pipe, which leads to the configuration file.
      process.stdout.write(`${way ? configOf(way, registry, hosts) : overview(registry, hosts)}\n`);
    });
}
