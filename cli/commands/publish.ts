import { type Command, InvalidArgumentError } from "commander";
import { output } from "../../node/output.ts";
import type { PublishOptions } from "../../node/publish/publish.ts";
import { formatAddress, parseAddress, parseName } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { sourceUrl } from "../../registry/domain/publication.ts";
import { hasFailed } from "../../registry/domain/steps.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import { baseUrl, repeatable } from "../options.ts";

function source(text: string): string {
  if (sourceUrl.safeParse(text).success) return text;
  throw new InvalidArgumentError("Write the URL of the repository's page, without a user name or query.");
}

async function publishModule(
  folder: string,
  flags: PublishOptions & { address: string; version: string; dryRun?: boolean },
): Promise<void> {
  const address = parseAddress(flags.address);
  if (address.kind !== "module") {
    throw new RegistryError(
      "invalid-input",
      `A module's address is NAMESPACE/NAME/SYSTEM, such as ${formatAddress(address)}/aws.`,
    );
  }
  // A monorepo's tags name the module first, as in vpc/v1.2.0.
  const version = parseVersion(flags.version.replace(/^.*\//, ""));
  const { publishModuleFolder } = await import("../../node/publish/publish.ts");
  await publishModuleFolder(folder, { address, version }, flags);
}

async function publishProvider(folder: string, flags: PublishOptions & { namespace: string }): Promise<void> {
  const namespace = parseName(flags.namespace, "namespace");
  const { publishReleaseFolder } = await import("../../node/publish/publish.ts");
  await publishReleaseFolder(folder, namespace, flags);
}

async function check(folder: string, flags: { key: string }): Promise<void> {
  const { checkReleaseFolder } = await import("../../node/publish/release-folder.ts");
  const steps = await checkReleaseFolder(folder, flags.key);
  output.steps(steps);
  if (hasFailed(steps)) process.exitCode = 1;
  else output.info("This release would be listed, once this key is registered.");
}

export function publishCommands(program: Command): void {
  program
    .command("check <dir>")
    .description("test a provider's release folder against a key, offline, as the crawler would")
    .requiredOption("--key <file>", "the public key; - reads standard input")
    .action(check);
  const publish = program
    .command("publish")
    .description("upload a version, with the token in TOFU_REGISTRY_TOKEN or the CI job's own");
  const command = (usage: string, description: string): Command =>
    publish
      .command(usage)
      .description(description)
      .requiredOption("--registry <url>", "where to publish", baseUrl)
      .option("--source <url>", "where people find the code (default: the CI job's repository)", source)
      .option("--public", "let it be the first public package of its namespace")
      .option("--hide-upstream", "let it take the place of an upstream's package of this address");
  command("module <dir>", "pack a module's folder and publish it")
    .requiredOption("--address <address>", "NAMESPACE/NAME/SYSTEM")
    .requiredOption("--version <version>", "such as 1.2.0, or a tag such as vpc/v1.2.0")
    .option("--dry-run", "list and check the files, and send nothing")
    .option("--include <path>", "pack this file or folder although git ignores it; repeatable", repeatable(/,/, String))
    .action(publishModule);
  command("provider <dist>", "publish the release in goreleaser's folder")
    .requiredOption("--namespace <namespace>", "whose provider it is; its name and version come from the files")
    .action(publishProvider);
}
