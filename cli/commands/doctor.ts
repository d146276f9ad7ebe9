import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { addressOf, formatAddress, parseAddress } from "../../registry/domain/address.ts";
import { parseHost } from "../../registry/domain/host.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import { platform, THIS_PLATFORM } from "../options.ts";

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

export function doctorCommand(program: Command): void {
  program
    .command("doctor <host> [address]")
    .description("walk the steps of `tofu init` against any registry, and name the one that fails")
    .option("--version <version>", "the version to try (default: the newest)")
    .option("--platform <os_arch>", "the build to try", platform, THIS_PLATFORM)
    .action(doctor);
}
