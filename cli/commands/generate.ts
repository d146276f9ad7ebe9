import type { Command } from "commander";
import type { GenerateFlags } from "../../node/export/generate.ts";
import { output } from "../../node/output.ts";
import type { UnsignedPolicy } from "../../registry/domain/trust.ts";
import { baseUrl, localCommand, settingOption } from "../options.ts";

export async function runGenerate(flags: GenerateFlags): Promise<void> {
  const { generateSite } = await import("../../node/export/generate.ts");
  const result = await generateSite(flags);
  const { packages, written, unchanged, removed, failed, nginx } = result;
  if (packages === 0) output.warn("No package matches the namespace flags. Check them.");
  output.info(
    `Exported ${packages} packages: ${written} files written, ${unchanged} unchanged, ${removed} removed, ${failed} failures. For nginx, include ${nginx}`,
    result,
  );
  if (failed > 0) process.exitCode = 1;
}

export function withExportFlags(command: Command, unsigned?: UnsignedPolicy): Command {
  return command
    .addOption(settingOption("unsigned", unsigned))
    .option("--even-if-closed", "export a closed registry, although the site asks nobody for a token")
    .option("--signing-key <file>", "the armored private key to countersign with")
    .option("--public-url <url>", "where the site will be served (default: links relative to the host)", baseUrl);
}

export function generateCommand(program: Command): void {
  const description = "write the protocol routes as a static site, with a configuration for nginx";
  withExportFlags(localCommand(program, "generate", description))
    .requiredOption("--destination <dir>", "the site's folder; a later run changes only what differs")
    .option("--provider-namespace <prefix>", "only providers whose namespace starts with this")
    .option("--module-namespace <prefix>", "only modules whose namespace starts with this")
    .action(runGenerate);
}
