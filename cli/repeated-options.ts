import type { Command } from "commander";
import { isEqual } from "es-toolkit";

/** Whether an option's value still holds what it was given before: it is the same, or a list that has grown. */
function stillHolds(value: unknown, earlier: unknown): boolean {
  const isList = Array.isArray(value) && Array.isArray(earlier);
  return isEqual(isList ? value.slice(0, earlier.length) : value, earlier);
}

/**
 * Makes it wrong usage to give an option twice if the second would replace the first, which commander allows.
 * Call it once all options are added, so that commander has stored each value before it is compared.
 */
export function refuseRepeatedOptions(command: Command): void {
  // --x and --no-x set the same attribute.
  const given = new Map<string, { flag?: string; value: unknown }>();
  for (const option of command.options) {
    const [attribute, flag] = [option.attributeName(), option.long];
    command.on(`option:${option.name()}`, () => {
      const [earlier, value] = [given.get(attribute), command.getOptionValue(attribute)];
      given.set(attribute, { flag, value });
      if (!earlier || stillHolds(value, earlier.value)) return;
      // The values are left out, since one may be a secret.
      command.error(
        earlier.flag === flag
          ? `error: option '${flag}' takes one value, and was given different ones. Give it once.`
          : `error: options '${earlier.flag}' and '${flag}' contradict each other. Give one of them.`,
      );
    });
  }
  for (const subcommand of command.commands) refuseRepeatedOptions(subcommand);
}
