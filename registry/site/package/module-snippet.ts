import type { ModuleInput } from "../../docs/model.ts";
import { readType, type Type } from "../../domain/hcl/types.ts";

/** Stated in docs/using/modules.md. Past the second, a placeholder is empty whatever its type holds. */
const SNIPPET_LIMITS = { inputs: 1000, typesLength: 50_000 };

const IDENTIFIER = /^[\p{ID_Start}_][\p{ID_Continue}-]{0,199}$/u;
/** A module block gives these another meaning, so clients refuse an input of such a name. */
const RESERVED = /^(source|version|providers|count|for_each|depends_on|lifecycle|locals)$/;
const EMPTY_VALUES = new Map(
  Object.entries({ number: "0", bool: "false", list: "[]", set: "[]", tuple: "[]", map: "{}", object: "{}" }),
);

/** A value, as its lines. */
type Lines = string[];
type Argument = [name: string, value: Lines];

export const isRequired = (input: ModuleInput): boolean => input.default === undefined;

/** As `tofu fmt` writes them: it aligns each run of arguments that take one line. */
function aligned(all: Argument[]): Lines {
  const widthOf = (name: string): number => [...name.replace(/\p{M}/gu, "")].length;
  const runs: Argument[][] = [[]];
  for (const argument of all) {
    if (argument[1].length === 1) runs.at(-1)?.push(argument);
    else runs.push([argument], []);
  }
  return runs.flatMap((run) => {
    const width = Math.max(...run.map(([name]) => widthOf(name)));
    return run.flatMap(([name, [first, ...rest]]) => [
      `${name}${" ".repeat(width - widthOf(name))} = ${first}`,
      ...rest,
    ]);
  });
}

const indented = (lines: Lines): Lines => lines.map((line) => `  ${line}`);

const objectOf = (fields: Argument[]): Lines => (fields.length > 0 ? ["{", ...indented(aligned(fields)), "}"] : ["{}"]);

function listOf(items: Lines[]): Lines {
  if (items.every((item) => item.length === 1)) return [`[${items.join(", ")}]`];
  return ["[", ...indented(items.flatMap((item) => item.with(-1, `${item.at(-1)},`))), "]"];
}

const emptyValue = (kind: string): Lines => [EMPTY_VALUES.get(kind) ?? '""'];

/** A value of a type, with every attribute that is not optional. */
function placeholderFor(type: Type): Lines {
  if (type.kind === "tuple") return listOf(type.elements.map(placeholderFor));
  if (type.kind === "object") {
    const required = [...type.attributes].filter(([name, { isOptional }]) => !isOptional && IDENTIFIER.test(name));
    // Unquoted, `for` would start a loop.
    return objectOf(required.map(([name, field]) => [name === "for" ? '"for"' : name, placeholderFor(field.type)]));
  }
  // One element is shown where it has a shape to fill in.
  const element = "element" in type ? placeholderFor(type.element) : [];
  if (element.length <= 1) return emptyValue(type.kind);
  return type.kind === "map" ? objectOf([["key", element]]) : listOf([element]);
}

const quotedString = (text: string): string => JSON.stringify(text).replace(/([$%])\{/g, "$1$1{");

/** A `module` block with a placeholder for each required input, formatted as `tofu fmt` does. */
export function moduleBlock(label: string, source: string, version: string, inputs: readonly ModuleInput[]): string {
  const required = inputs.filter(
    (input) => isRequired(input) && IDENTIFIER.test(input.name) && !RESERVED.test(input.name),
  );
  let length = 0;
  const filled = required.slice(0, SNIPPET_LIMITS.inputs).map(({ name, type = "any" }): Argument => {
    length += type.length;
    const read = length > SNIPPET_LIMITS.typesLength ? undefined : readType(type);
    return [name, read ? placeholderFor(read) : emptyValue(type.slice(0, 10).replace(/\W.*/s, ""))];
  });
  const more = required.length - filled.length;
  return [
    `module "${label.replace(/[^\w-]/g, "_").replace(/^(?=[\d-])/, "_")}" {`,
    `  source  = ${quotedString(source)}`,
    `  version = ${quotedString(version)}`,
    ...(filled.length > 0 ? ["", ...indented(aligned(filled))] : []),
    ...(more > 0 ? [`  # and ${more} more`] : []),
    "}",
  ].join("\n");
}
