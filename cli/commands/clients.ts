import { Argument, type Command } from "commander";
import { output } from "../../node/output.ts";
import { configFor, configOverview, WAYS, type Way } from "../../registry/client/client-config.ts";
import { addressOf, formatAddress, parseAddress } from "../../registry/domain/address.ts";
import { DEFAULT_REGISTRIES, type Host, parseHost, parseUpstream } from "../../registry/domain/host.ts";
import { LIST_SEPARATOR } from "../../registry/domain/settings.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import { baseUrl, platform, repeatable, THIS_PLATFORM } from "../options.ts";

function printConfig(way: Way | undefined, { registry, upstream }: { registry: string; upstream?: Host[] }): void {
  const hosts = [...new Set(upstream ?? DEFAULT_REGISTRIES)];
  // Text also on a pipe, which leads to the configuration file.
  output.text((way ? configFor(way, registry, hosts) : configOverview(registry, hosts)).split("\n"));
}

async function doctor(
  where: string,
  what: string | undefined,
  flags: { version?: string; platform: string },
): Promise<void> {
  // People paste a URL, or a whole source address.
  const [name = "", ...path] = where
    .trim()
    .replace(/^https?:\/\/([^/]*@)?|\/+$/gi, "")
    .split("//", 1)
    .join()
    .split("/");
  const host = parseHost(name);
  const written = what?.trim().split("//", 1).join().replace(`${name}/`, "");
  const address = written === undefined ? addressOf(path.join("/")) : parseAddress(written);
  const version = flags.version === undefined ? undefined : parseVersion(flags.version);
  const { diagnose } = await import("../../node/doctor/diagnose.ts");
  const isHealthy = await diagnose(host, { address, version, platform: flags.platform }, (step) =>
    output.steps([step]),
  );
  if (!isHealthy) process.exitCode = 1;
  else if (address) output.info(`${host}/${formatAddress(address)} can be installed from here.`);
  else output.info(`${host} answers. Add an address to try a download.`);
}

/** The commands that help on a machine that runs tofu. */
export function clientCommands(program: Command): void {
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
    .action(printConfig);
  program
    .command("doctor <host> [address]")
    .description("walk the steps of `tofu init` against any registry, and name the one that fails")
    .option("--version <version>", "the version to try (default: the newest)")
    .option("--platform <os_arch>", "the build to try", platform, THIS_PLATFORM)
    .action(doctor);
}
