import { join } from "node:path";
import type { Command } from "commander";
import type { GenerateFlags } from "../../node/export/generate.ts";
import { output } from "../../node/output.ts";
import { isFolder } from "../../node/paths.ts";
import { runCrawl } from "../commands/crawl.ts";
import { runGenerate, withExportFlags } from "../commands/generate.ts";
import { duration } from "../options.ts";
import { type AddFlags, addPackage } from "./add-package.ts";
import { type CheckoutFlags, dataFolderOf, lacksKeys, namespaceFilters, workspaceOf } from "./checkout.ts";
import { withTwoDashes } from "./go-flags.ts";
import { verifyGpgKey } from "./verify-gpg-key.ts";

const HELP_GROUP = "The public registry's commands, whose flags also take one dash:";
const KINDS = ["provider", "module"] as const;

function bumpVersions(flags: CheckoutFlags & { targetDuration?: number }): Promise<void> {
  const filters = namespaceFilters(flags);
  const workspace = workspaceOf(flags);
  const withoutKeys = isFolder(flags.providerData) && lacksKeys(workspace);
  return runCrawl({
    ...workspace,
    ...filters,
    targetDuration: flags.targetDuration,
    addOnly: true,
    keepArchives: false,
    withoutKeys,
  });
}

function generateV1(flags: CheckoutFlags & GenerateFlags): Promise<void> {
  const filters = namespaceFilters(flags);
  const beside = join(dataFolderOf(flags), "keys");
  // The public generator reads ../keys wherever the providers are, and its workflows rely on that.
  const keyData = flags.keyData || ([beside, "../keys"].find(isFolder) ?? beside);
  const workspace = workspaceOf({ ...flags, keyData });
  if (!isFolder(keyData))
    output.warn(`There is no ${keyData}, so providers are exported without their keys. Check -key-data.`);
  return runGenerate({ ...flags, ...workspace, ...filters, takesOver: true });
}

/** Each kind's folder is a flag, and so is its namespace if the command takes both kinds. */
function dropInCommand(program: Command, name: string, description: string, kinds: readonly string[]): Command {
  const command = program
    .command(name)
    .helpGroup(HELP_GROUP)
    .description(description)
    .option("--state <dir>", "the state folder (default: .registry beside the data's folders)")
    .hook("preAction", () => {
      output.errorStream = process.stdout;
    });
  for (const kind of kinds) {
    command.option(`--${kind}-data <dir>`, `the folder of ${kind}s`, `../${kind}s`);
    if (kinds.length > 1)
      command.option(`--${kind}-namespace <prefix>`, `only ${kind}s whose namespace starts with this`);
  }
  return command;
}

export function dropInCommands(program: Command): void {
  dropInCommand(program, "bump-versions", "crawl, and only add versions", KINDS)
    .option("--target-duration <duration>", "stop after this long; the next run goes on from there", duration)
    .action(bumpVersions);
  const generate = dropInCommand(program, "generate-v1", "generate, with unsigned providers as they are", KINDS);
  withExportFlags(generate, "as-is")
    .option("--key-data <dir>", "the folder of keys (default: keys beside the providers, or else ../keys)")
    .option("--destination <dir>", "the site's folder", "../generated")
    .action(generateV1);
  for (const kind of KINDS) {
    dropInCommand(program, `add-${kind}`, `add a ${kind} that is new and has a version`, [kind])
      .option("--repository <owner/repo>", `the ${kind}'s repository`)
      .option("--output <file>", "where to write the result as JSON")
      .action((flags: AddFlags) => addPackage(kind, flags));
  }
  dropInCommand(program, "verify-gpg-key", "check a key and who submits it, and store nothing", ["provider"])
    .requiredOption("--key-file <file>", "the public key")
    .requiredOption("--username <login>", "the GitHub user who submits it")
    .requiredOption("--org <namespace>", "the namespace that it is for")
    .option("--provider-name <name>", "the one provider that it signs (default: all in the namespace)")
    .option("--output <file>", "where to write the report, as a JSON string of Markdown")
    .action(verifyGpgKey);
}

/** The program's arguments, with a drop-in command's flags in the spelling of all others. */
export function respelledArguments(program: Command, args: string[]): string[] {
  const [name = "", ...flags] = args;
  const isDropIn = program.commands.find((command) => command.name() === name)?.helpGroup() === HELP_GROUP;
  return isDropIn ? [name, ...withTwoDashes(flags)] : args;
}
