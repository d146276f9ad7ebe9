import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { platform, THIS_PLATFORM } from "../../node/platforms.ts";
import { addressOf, formatAddress, parseAddress } from "../../registry/domain/address.ts";
import { parseHost } from "../../registry/domain/host.ts";
import { parseVersion } from "../../registry/domain/version.ts";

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
  const { StepFailure, Session } = await import("../../node/doctor/session.ts");
  const { readClientSettings } = await import("../../node/net/client-settings.ts");
  const { diagnose } = await import("../../node/doctor/walk.ts");
  try {
    await diagnose(new Session(host, readClientSettings(), (step) => output.steps([step])), {
      address,
      version,
      platform: flags.platform,
    });
    output.info(
      address
        ? `${host}/${formatAddress(address)} can be installed from here.`
        : `${host} answers. Add an address to try a download.`,
    );
  } catch (error) {
    if (!(error instanceof StepFailure)) throw error;
    output.steps([error.step]);
    process.exitCode = 1;
  }
}

export function doctorCommand(program: Command): void {
  program
    .command("doctor <host> [address]")
    .description("walk the steps of `tofu init` against any registry, and name the one that fails")
    .option("--version <version>", "the version to try (default: the newest)")
    .option("--platform <os_arch>", "the build to try", platform, THIS_PLATFORM)
    .action(doctor);
}
