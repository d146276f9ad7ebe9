import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { hasFailed } from "../../registry/domain/steps.ts";

async function check(folder: string, flags: { key: string }): Promise<void> {
  const { checkReleaseFolder } = await import("../../node/publish/release-folder.ts");
  const steps = await checkReleaseFolder(folder, flags.key);
  output.steps(steps);
  if (hasFailed(steps)) process.exitCode = 1;
  else output.info("This release would be listed, once this key is registered.");
}

export function checkCommand(program: Command): void {
  program
    .command("check <dir>")
    .description("test a provider's release folder against a key, offline, as the crawler would")
    .requiredOption("--key <file>", "the public key; - reads standard input")
    .action(check);
}
