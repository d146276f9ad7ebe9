import { Command, type Option } from "commander";
import { RegistryError } from "../registry/domain/errors.ts";
import { variableOfFlag } from "../registry/domain/settings.ts";
import { BOOLEAN } from "../registry/domain/value-types.ts";

/** A command whose every flag, and its subcommands' too, can also be set by a TOFU_REGISTRY_* variable. */
export class CommandWithVariables extends Command {
  override createCommand(name?: string): Command {
    return new CommandWithVariables(name);
  }

  override addOption(option: Option): this {
    const variable = variableOfFlag(`--${option.name()}`);
    const value = process.env[variable]?.trim();
    const isOn = value && (option.isBoolean() || option.negate) ? BOOLEAN.parse(value) : true;
    if (isOn === undefined) throw new RegistryError("invalid-input", `${variable} must be ${BOOLEAN.expected}.`);
    // commander takes a variable's mere presence for true, and an empty one for a value.
    if (value === "" || (!isOn && option.defaultValue !== true)) delete process.env[variable];
    if (!isOn && option.defaultValue === true) return super.addOption(option.default(false));
    return super.addOption(option.env(variable));
  }
}
