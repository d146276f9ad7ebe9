import { RegistryError } from "./errors.ts";
import type { ValueType } from "./value-types.ts";

export type Variables = Record<string, string | undefined>;

/** One setting. Its key in a table gives its flag and its variable: `publicUrl`, --public-url, TOFU_REGISTRY_PUBLIC_URL. */
export interface Setting<T = unknown> {
  type: ValueType<T>;
  help: string;
  /** As a user would write it. */
  default?: string;
  /** Makes it a list. Its flag may also be repeated. */
  separator?: RegExp;
  /** False for a secret and what goes with one, since other users of a machine can read a command line. */
  hasFlag?: false;
  /** Names that other programs have settled, in place of ours. The first that is set counts. */
  variables?: readonly string[];
  /** Set where a Worker has no use for it. */
  nodeOnly?: true;
}

export type SettingsTable = Record<string, Setting>;

type ValueOf<S> =
  S extends Setting<infer T>
    ? S extends { separator: RegExp }
      ? T[]
      : S extends { default: string }
        ? T
        : T | undefined
    : never;

/** The values of a table's settings. */
export type SettingsOf<Table> = { [Key in keyof Table]: ValueOf<Table[Key]> };

export const LIST_SEPARATOR = /[\s,;]+/;

export function flagOf(key: string): string {
  return `--${key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

export function variableOfFlag(flag: string): string {
  return `TOFU_REGISTRY_${flag.slice(2).toUpperCase().replaceAll("-", "_")}`;
}

export function variablesOf(key: string, setting: Setting): readonly string[] {
  return setting.variables ?? [variableOfFlag(flagOf(key))];
}

/** Text that holds only separators counts as one item, so that it is refused and not taken for an empty list. */
export function itemsOf(text: string, separator: RegExp): string[] {
  const items = text.split(separator).flatMap((item) => item.trim() || []);
  return items.length > 0 ? items : [text];
}

/** `name` is the variable that the text came from. No message repeats the text, which may be a secret. */
function parseSetting({ type, separator }: Pick<Setting, "type" | "separator">, text: string, name: string): unknown {
  function parse(item: string): unknown {
    const value = type.parse(item.trim());
    if (value !== undefined) return value;
    throw new RegistryError("invalid-input", `${name} must be ${type.expected}.`);
  }
  return separator ? itemsOf(text, separator).map(parse) : parse(text);
}

/** A flag that was given wins over its variable, and that over the default. An empty variable counts as unset. */
export function parseSettings<Table extends SettingsTable>(
  table: Table,
  variables: Variables,
  flags: Partial<SettingsOf<Table>> = {},
): SettingsOf<Table> {
  function read(key: string, setting: Setting): unknown {
    const name = variablesOf(key, setting).find((candidate) => variables[candidate]?.trim());
    const text = name === undefined ? setting.default : variables[name];
    if (text !== undefined) return parseSetting(setting, text, name ?? key);
    return setting.separator ? [] : undefined;
  }
  const entries = Object.entries(table).map(([key, setting]) => [key, flags[key] ?? read(key, setting)]);
  return Object.fromEntries(entries) as SettingsOf<Table>;
}
