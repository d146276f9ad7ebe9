import { join } from "node:path";
import type { Command } from "commander";
import type { GenerateFlags } from "../../node/export/generate.ts";
import { output } from "../../node/output.ts";
import { isFolder } from "../../node/paths.ts";
import { runCrawl } from "../commands/crawl.ts";
import { runGenerate, withExportFlags } from "../commands/generate.ts";
import { duration } from "../options.ts";
import { type AddFlags, addPackage } from "./add-package.ts";
import {
  type CheckoutFlags,
  dataFolderOf,
  dropInCommand,
  lacksKeys,
  namespaceFilters,
  withFolderFlags,
  workspaceOf,
} from "./checkout.ts";
import { withTwoDashes } from "./go-flags.ts";
import { verifyGpgKey } from "./verify-gpg-key.ts";

function bumpVersions(flags: CheckoutFlags & { targetDuration?: number }): Promise<void> {
  const filters = namespaceFilters(flags);
  const workspace = workspaceOf(flags);
  const withoutKeys = isFolder(flags.providerData) && lacksKeys(workspace);
  return runCrawl({ ...workspace, ...filters, targetDuration: flags.targetDuration, addOnly: true, withoutKeys });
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

function addCommand(kind: "provider" | "module"): (command: Command) => void {
  return (command) =>
    withFolderFlags(command, kind)
      .option("--repository <owner/repo>", `the ${kind}'s repository`)
      .option("--output <file>", "where to write the result as JSON")
      .action((flags: AddFlags) => addPackage(kind, flags));
}

const DROP_INS: Record<string, [description: string, define: (command: Command) => void]> = {
  "bump-versions": [
    "crawl, and only add versions",
    (command) =>
      withFolderFlags(command, "provider", "module")
        .option("--target-duration <duration>", "stop after this long; the next run goes on from there", duration)
        .action(bumpVersions),
  ],
  "generate-v1": [
    "generate, with unsigned providers as they are",
    (command) =>
      withExportFlags(withFolderFlags(command, "provider", "module"), "as-is")
        .option("--key-data <dir>", "the folder of keys (default: keys beside the providers, or else ../keys)")
        .option("--destination <dir>", "the site's folder", "../generated")
        .action(generateV1),
  ],
  "add-provider": ["add a provider that is new and has a version", addCommand("provider")],
  "add-module": ["add a module that is new and has a version", addCommand("module")],
  "verify-gpg-key": [
    "check a key and who submits it, and store nothing",
    (command) =>
      withFolderFlags(command, "provider")
        .requiredOption("--key-file <file>", "the public key")
        .requiredOption("--username <login>", "the GitHub user who submits it")
        .requiredOption("--org <namespace>", "the namespace that it is for")
        .option("--provider-name <name>", "the one provider that it signs (default: all in the namespace)")
        .option("--output <file>", "where to write the report, as a JSON string of Markdown")
        .action(verifyGpgKey),
  ],
};

export function dropInCommands(program: Command): void {
  for (const [name, [description, define]] of Object.entries(DROP_INS))
    define(dropInCommand(program, name, description));
}

/** The program's arguments, with a drop-in command's flags in the spelling of all others. */
export function respelledArguments(args: string[]): string[] {
  const [name = "", ...flags] = args;
  return Object.hasOwn(DROP_INS, name) ? [name, ...withTwoDashes(flags)] : args;
}
