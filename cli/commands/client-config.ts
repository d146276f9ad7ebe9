import { Argument, type Command } from "commander";
import { configFor, configOverview, DEFAULT_REGISTRIES, WAYS, type Way } from "../../registry/client/client-config.ts";
import { type Host, parseUpstream } from "../../registry/domain/host.ts";
import { LIST_SEPARATOR } from "../../registry/domain/settings.ts";
import { baseUrl, repeatable } from "../options.ts";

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
      process.stdout.write(`${way ? configFor(way, registry, hosts) : configOverview(registry, hosts)}\n`);
    });
}
