import { isDeepStrictEqual } from "node:util";
import { parse } from "@cdktn/hcl2json";
import type { Blocks, Declared } from "./module-reference.ts";
import { declarationsIn, type ShownDeclaration } from "./read-page.ts";

type Shown = Map<string, ShownDeclaration>;

const brief = (value: unknown): string => JSON.stringify(value)?.slice(0, 200) ?? "nothing";

/** Pages show backticks as a style, and hcl2json keeps the escape in `$${`. */
const plainText = (text: unknown = ""): string =>
  String(text ?? "")
    .replace(/([$%])\1+\{/g, "$1{")
    .replaceAll("`", "")
    .replace(/\s+/g, " ")
    .trim();

/** hcl2json gives a type, or any other expression that it cannot evaluate, as its source within `${}`. */
const plainCode = (code: unknown = ""): string =>
  String(code)
    .replace(/^\$\{(.*)\}$/s, "$1")
    .replace(/\s+/g, "");

/** Defaults are shown as code, so the same parser gives their values. */
async function defaultsOf(shown: Shown): Promise<Record<string, unknown>> {
  const lines = [...shown].map(([name, input]) => (input.default === undefined ? "" : `${name} = ${input.default}\n`));
  return lines.some(Boolean) ? parse("defaults.tf", lines.join("")) : {};
}

function compare(
  kind: string,
  shown: Shown,
  declared: Blocks,
  more: (name: string, shown: ShownDeclaration, block: Record<string, unknown>) => [string, unknown, unknown][],
): string[] {
  const invented = [...shown.keys()].filter((name) => !declared.has(name));
  return [
    ...invented.map((name) => `The ${kind} ${name} is shown, but not declared.`),
    ...[...declared].flatMap(([name, block]) => {
      const entry = shown.get(name);
      if (!entry) return [`The ${kind} ${name} is not shown.`];
      return [["description", plainText(entry.description), plainText(block.description)], ...more(name, entry, block)]
        .filter(([, actual, expected]) => !isDeepStrictEqual(actual, expected))
        .map(
          ([what, actual, expected]) => `The ${kind} ${name} has the ${what} ${brief(actual)}, not ${brief(expected)}.`,
        );
    }),
  ];
}

/** Where a page's inputs and outputs differ from what HashiCorp's parser reads. */
export async function declarationProblems(html: string, { variable, output }: Declared): Promise<string[]> {
  const inputs = declarationsIn(html, "input");
  const defaults = await defaultsOf(inputs);
  return [
    ...compare("input", inputs, variable, (name, shown, block) => [
      ["type", plainCode(shown.type), plainCode(block.type)],
      ["default", defaults[name], block.default],
      ["requiredness", shown.isRequired, !("default" in block)],
    ]),
    ...compare("output", declarationsIn(html, "output"), output, () => []),
  ];
}
