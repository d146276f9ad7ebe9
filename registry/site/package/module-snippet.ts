import type { ModuleInput } from "../../docs/model.ts";
import { MAX_HCL_NESTING, tokenAt } from "../../domain/hcl/tokens.ts";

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
  const widthOf = (name: string): number => [...new Intl.Segmenter().segment(name)].length;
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

function tokensOf(type: string): string[] {
  const tokens: string[] = [];
  for (let token = tokenAt(type, 0); token.kind !== "end"; token = tokenAt(type, token.end)) {
    if (token.kind !== "comment" && token.kind !== "newline") tokens.push(type.slice(token.start, token.end));
  }
  return tokens;
}

/** A value of a type, with every attribute that is not optional. A type that was cut short still gives valid HCL. */
function placeholderFor(type: string): Lines {
  const rest = tokensOf(type).reverse();
  const accept = (token: string): boolean => rest.at(-1) === token && rest.pop() !== undefined;

  function skipPastBracket(): void {
    for (let open = 1; open > 0 && rest.length > 0; ) {
      const token = rest.pop();
      open += Number(token === "(") - Number(token === ")");
    }
  }

  function members<T>(opener: string, closer: string, read: () => T[]): T[] {
    const found: T[] = [];
    if (!accept(opener)) return found;
    while (rest.length > 0 && !accept(closer)) if (!accept(",")) found.push(...read());
    return found;
  }

  function field(depth: number): Argument[] {
    const name = rest.pop() ?? "";
    rest.pop();
    const isOptional = rest.at(-1) === "optional";
    const lines = value(depth);
    // Unquoted, this name would start a loop.
    return isOptional || !IDENTIFIER.test(name) ? [] : [[name === "for" ? '"for"' : name, lines]];
  }

  function inside(kind: string, depth: number): Lines | undefined {
    if (kind === "object") return objectOf(members("{", "}", () => field(depth)));
    if (kind === "tuple") return listOf(members("[", "]", () => [value(depth)]));
    if (!/^(list|set|map)$/.test(kind)) return undefined;
    // One element is shown where it has a shape to fill in.
    const element = value(depth);
    if (element.length === 1) return undefined;
    return kind === "map" ? objectOf([["key", element]]) : listOf([element]);
  }

  function value(depth: number): Lines {
    const kind = rest.pop() ?? "";
    const empty = [EMPTY_VALUES.get(kind) ?? '""'];
    if (!accept("(")) return kind === "(" && depth < MAX_HCL_NESTING ? enclosed(() => value(depth + 1)) : empty;
    return enclosed(() => (depth < MAX_HCL_NESTING && inside(kind, depth + 1)) || empty);
  }

  function enclosed(read: () => Lines): Lines {
    const lines = read();
    skipPastBracket();
    return lines;
  }

  return value(0);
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
    return [name, placeholderFor(length > SNIPPET_LIMITS.typesLength ? (/^\w{0,10}/.exec(type)?.[0] ?? "") : type)];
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
