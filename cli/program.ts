import { type Command, CommanderError } from "commander";
import { output, printed } from "../node/output.ts";
import manifest from "../package.json" with { type: "json" };
import { messageOf, RegistryError } from "../registry/domain/errors.ts";
import { accessCommands } from "./commands/access.ts";
import { approvalCommand } from "./commands/approval.ts";
import { bundleCommand } from "./commands/bundle.ts";
import { clientCommands } from "./commands/clients.ts";
import { compareCommand } from "./commands/compare.ts";
import { crawlCommands } from "./commands/crawl.ts";
import { decisionCommands } from "./commands/decisions.ts";
import { deleteCommands } from "./commands/delete.ts";
import { deprecateCommands } from "./commands/deprecate.ts";
import { generateCommand } from "./commands/generate.ts";
import { importCommand } from "./commands/import.ts";
import { keyCommand } from "./commands/key.ts";
import { listCommand } from "./commands/list.ts";
import { maintenanceCommands } from "./commands/maintenance.ts";
import { mirrorCommand } from "./commands/mirror.ts";
import { notifyCommand } from "./commands/notify.ts";
import { privateCommand } from "./commands/private.ts";
import { publishCommands } from "./commands/publish.ts";
import { serveCommand } from "./commands/serve.ts";
import { statusCommands } from "./commands/status.ts";
import { submissionsCommand } from "./commands/submissions.ts";
import { usageCommand } from "./commands/usage.ts";
import { validateCommand } from "./commands/validate.ts";
import { checkDefaultDataFolder } from "./data-folder.ts";
import { dropInCommands, respelledArguments } from "./drop-in/commands.ts";
import { CommandWithVariables } from "./environment.ts";
import { refuseRepeatedOptions } from "./repeated-options.ts";

/** Each adds its commands to the program, in the order of the help. */
const COMMANDS: ((program: Command) => void)[] = [
  serveCommand,
  clientCommands,
  crawlCommands,
  keyCommand,
  submissionsCommand,
  publishCommands,
  importCommand,
  mirrorCommand,
  bundleCommand,
  accessCommands,
  privateCommand,
  listCommand,
  statusCommands,
  compareCommand,
  usageCommand,
  deprecateCommands,
  decisionCommands,
  deleteCommands,
  approvalCommand,
  notifyCommand,
  validateCommand,
  generateCommand,
  maintenanceCommands,
  dropInCommands,
];

const EXIT_FAILED = 1;
const EXIT_USAGE = 2;

/** commander's message, which may quote an argument, as one line. */
function usageError(text: string): string {
  // A key given in place of its file's name looks like a flag, and would be repeated into a CI log.
  if (text.includes("-----BEGIN")) return "error: a key was given as an argument. Name its file instead.";
  return text.trimEnd().replace(/\n(?=\(Did you mean .*\?\)$)/, " ");
}

export function createProgram(): Command {
  const program = new CommandWithVariables("tofu-registry")
    .description(manifest.description)
    .version(manifest.version)
    .enablePositionalOptions()
    .showHelpAfterError("Add --help to see the usage.")
    .configureOutput({ outputError: (text, write) => write(printed(usageError(text))) })
    .hook("preAction", (_, command) => checkDefaultDataFolder(command))
    .exitOverride();
  for (const register of COMMANDS) register(program);
  refuseRepeatedOptions(program);
  return program;
}

export async function runProgram(args: string[]): Promise<void> {
  try {
    const program = createProgram();
    await program.parseAsync(respelledArguments(program, args), { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE;
      return;
    }
    // A system error, such as a full disk, explains itself. Anything else is a fault of ours.
    const isExpected = error instanceof Error && "code" in error;
    output.error(messageOf(error), isExpected ? undefined : { stack: (error as Error | undefined)?.stack });
    process.exitCode = error instanceof RegistryError && error.code === "invalid-input" ? EXIT_USAGE : EXIT_FAILED;
  }
}
