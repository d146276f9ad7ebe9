import { type Command, InvalidArgumentError } from "commander";
import type { TagFlags } from "../../node/import/publish-tags.ts";
import { output } from "../../node/output.ts";
import type { ProviderOptions } from "../../node/publish/publish.ts";
import type { CheckFlags } from "../../node/publish/release-folder.ts";
import { formatAddress, parseAddress, parseName } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { parseDirectory, parseTagPrefix } from "../../registry/domain/monorepo.ts";
import { sourceUrl } from "../../registry/domain/publication.ts";
import { hasFailed } from "../../registry/domain/steps.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import { baseUrl, forgeOption, refuseFlags, repeatable } from "../options.ts";
import { withHistoryOptions } from "./import.ts";

function source(text: string): string {
  if (sourceUrl.safeParse(text).success) return text;
  throw new InvalidArgumentError("Write the URL of the repository's page, without a user name or query.");
}

type ModuleFlags = TagFlags & { address: string; version?: string; allTags?: boolean };

const ONLY_FOR_ALL_TAGS = ["directory", "tagPrefix", "compare", "approve"];

/** A variable that is meant for the other form is no mistake. */
function requireOneForm({ allTags, version }: ModuleFlags, command: Command): void {
  if (allTags) refuseFlags(command, ["version", "include"], "cannot be used with '--all-tags'");
  else refuseFlags(command, ONLY_FOR_ALL_TAGS, "needs '--all-tags'");
  if (!allTags && version === undefined)
    command.error("error: required option '--version <version>' not specified. For every tag, give '--all-tags'.");
}

async function publishModule(dir: string | undefined, flags: ModuleFlags, command: Command): Promise<void> {
  // Loose files are uploaded only from a folder that was named.
  const folder = dir ?? (flags.allTags ? "." : command.error("error: missing required argument 'dir'"));
  requireOneForm(flags, command);
  const address = parseAddress(flags.address);
  if (address.kind !== "module") {
    throw new RegistryError(
      "invalid-input",
      `A module's address is NAMESPACE/NAME/SYSTEM, such as ${formatAddress(address)}/aws.`,
    );
  }
  if (flags.allTags) {
    const { publishAllTags } = await import("../../node/import/publish-tags.ts");
    const place = {
      directory: parseDirectory(flags.directory ?? ""),
      tagPrefix: parseTagPrefix(flags.tagPrefix ?? ""),
    };
    if (!(await publishAllTags(folder, address, { ...flags, ...place }))) process.exitCode = 1;
    return;
  }
  // A monorepo's tags name the module first, as in vpc/v1.2.0.
  const version = parseVersion((flags.version ?? "").replace(/^.*\//, ""));
  const { publishModuleFolder } = await import("../../node/publish/publish.ts");
  await publishModuleFolder(folder, { address, version }, flags);
}

async function publishProvider(folder: string, flags: ProviderOptions & { namespace: string }): Promise<void> {
  const namespace = parseName(flags.namespace, "namespace");
  const { publishReleaseFolder } = await import("../../node/publish/publish.ts");
  await publishReleaseFolder(folder, namespace, flags);
}

async function check(folder: string, flags: CheckFlags): Promise<void> {
  const { checkReleaseFolder } = await import("../../node/publish/release-folder.ts");
  const steps = await checkReleaseFolder(folder, flags);
  output.steps(steps);
  if (hasFailed(steps)) process.exitCode = 1;
  else output.info("This release would be listed, once this key is registered.");
}

export function publishCommands(program: Command): void {
  program
    .command("check <dir>")
    .description("test a provider's release folder against a key, offline, as the crawler would")
    .requiredOption("--key <file>", "the public key; - reads standard input")
    .option("--repository <url>", "also test that a provider can be crawled from there")
    .addOption(forgeOption("a code host that the registry crawls"))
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
  const module = command(
    "module [dir]",
    "pack a module's folder and publish it, or every tag of a clone (by default this one)",
  )
    .requiredOption("--address <address>", "NAMESPACE/NAME/SYSTEM")
    .option("--version <version>", "such as 1.2.0, or a tag such as vpc/v1.2.0")
    .option("--dry-run", "list and check the files, and send nothing")
    .option("--include <path>", "pack this file or folder although git ignores it; repeatable", repeatable(/,/, String))
    .option("--all-tags", "instead of --version: publish each tag that names a version, as a checkout of it")
    .option("--directory <path>", "with --all-tags: the module's folder, from the repository's root")
    .option("--tag-prefix <text>", "with --all-tags: what its tags have before the version, such as net-");
  withHistoryOptions(module, "with --all-tags: ").action(publishModule);
  command("provider <dist>", "publish the release in goreleaser's folder")
    .requiredOption("--namespace <namespace>", "whose provider it is; its name and version come from the files")
    .option("--docs-dir <dir>", "its docs folder, or the one that holds docs/ (default: beside or above <dist>)")
    .option("--no-docs", "send no docs")
    .action(publishProvider);
}
