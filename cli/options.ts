import { type Command, InvalidArgumentError, Option } from "commander";
import { output } from "../node/output.ts";
import { reasonSchema } from "../registry/domain/reason.ts";
import { flagOf, itemsOf, type Setting } from "../registry/domain/settings.ts";
import { BASE_URL, DURATION, type ValueType, wholeNumber } from "../registry/domain/value-types.ts";
import { SETTINGS } from "../registry/settings.ts";

export function parserOf<T>({ parse, expected }: ValueType<T>): (text: string) => T {
  return (text) => {
    const value = parse(text.trim());
    if (value === undefined) throw new InvalidArgumentError(`It must be ${expected}.`);
    return value;
  };
}

export const duration = parserOf(DURATION);
export const baseUrl = parserOf(BASE_URL);
export const integerFrom = (least: number, most: number): ((text: string) => number) =>
  parserOf(wholeNumber(least, most));

/** A flag that may be repeated, or hold a list, which is the only way for its variable. */
export function repeatable<T>(separator: RegExp, parse: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...earlier, ...itemsOf(text, separator).map(parse)];
}

/** The flag of one of the server's settings. */
export function settingOption(key: keyof typeof SETTINGS, fallback?: string): Option {
  const { type, help, separator, ...setting }: Setting = SETTINGS[key];
  const option = new Option(
    flagOf(key) + (type.placeholder ? ` <${type.placeholder}>` : ""),
    separator ? `${help}; repeatable` : help,
  );
  const [parse, usual] = [parserOf(type), fallback ?? setting.default];
  if (type.placeholder)
    option.argParser<unknown>(
      separator ? (text, earlier) => repeatable(separator, parse)(text, earlier as unknown[]) : parse,
    );
  return usual === undefined ? option : option.default(parse(usual), JSON.stringify(usual));
}

/** `--forge`, for a command that does not crawl. */
export function forgeOption(help: string): Option {
  return Object.assign(settingOption("forge"), { description: `${help}; repeatable` });
}

export function withSettings(command: Command, ...keys: (keyof typeof SETTINGS)[]): Command {
  for (const key of keys) {
    const option = settingOption(key);
    command.addOption(option);
    if (option.defaultValue === true) command.addOption(new Option(`--no-${option.name()}`, `turn ${option.long} off`));
  }
  return command;
}

/** A command that works on a data folder on this machine. */
export function localCommand(parent: Command, usage: string, description: string): Command {
  return withSettings(parent.command(usage).description(description), "data", "state");
}

/** --data and --state name this machine's state, so they beat the variable of --registry, and contradict the flag. */
function chooseRegistry(command: Command): void {
  const source = command.getOptionValueSource("registry");
  const local = ["data", "state"].find((name) => command.getOptionValueSource(name) === "cli");
  if (!local || !source) return;
  if (source === "cli")
    command.error(`error: options '--${local}' and '--registry' name two registries. Give one of them.`);
  command.setOptionValue("registry", undefined);
}

/** A command that works on this machine's state, or on a registry elsewhere. */
export function adminCommand(
  parent: Command,
  usage: string,
  description: string,
  registryHelp = "do it there instead, as an admin: by TOFU_REGISTRY_TOKEN, or by `tofu login`",
): Command {
  return localCommand(parent, usage, description)
    .option("--registry <url>", registryHelp, baseUrl)
    .option("--json", "print JSON, as on a pipe")
    .hook("preAction", (command) => {
      chooseRegistry(command);
      if (command.getOptionValue("json")) output.isTerminal = false;
    });
}

/** An admin's command that changes something, and may say why. */
export function changeCommand(parent: Command, usage: string, description: string): Command {
  return adminCommand(parent, usage, description).addOption(reasonOption().makeOptionMandatory(false));
}

/** One that must say why. */
export function decisionCommand(parent: Command, usage: string, description: string): Command {
  return adminCommand(parent, usage, description).addOption(reasonOption());
}

export const KEEP_FLAGS = ["keepArchives", "keepSize", "keepBudget"] as const;

export function reasonText(text: string): string {
  const { data: reason } = reasonSchema.safeParse(text);
  if (reason) return reason;
  throw new InvalidArgumentError("Give a reason of at most 500 characters.");
}

function reasonOption(): Option {
  return new Option("--reason <text>", "why, for the record").makeOptionMandatory().argParser(reasonText);
}

const GO_NAMES: Record<string, string> = { win32: "windows", sunos: "solaris", x64: "amd64", ia32: "386" };

export const THIS_PLATFORM = [process.platform, process.arch].map((name) => GO_NAMES[name] ?? name).join("_");

export function platform(text: string): string {
  const name = text.trim().toLowerCase().replace("/", "_");
  if (/^[a-z0-9]{1,32}_[a-z0-9]{1,32}$/.test(name)) return name;
  throw new InvalidArgumentError("Write a platform as OS_ARCH, such as linux_amd64.");
}

/** Refuses those of these flags that were typed, or --dry-run however it was set: the command would do something else. */
export function refuseFlags(command: Command, keys: readonly string[], why: string): void {
  const isGiven = (key: string): boolean =>
    key === "dryRun" ? command.getOptionValue(key) : command.getOptionValueSource(key) === "cli";
  const option = command.options.find((one) => keys.includes(one.attributeName()) && isGiven(one.attributeName()));
  if (option) command.error(`error: option '${option.long}' ${why}`);
}
