import { isDeepStrictEqual } from "node:util";
import { parse } from "@cdktn/hcl2json";
import type { Blocks } from "./module-reference.ts";
import { declarationsIn, type ShownDeclaration } from "./read-page.ts";

type Block = Record<string, unknown>;
type Comparison = [what: string, actual: unknown, expected: unknown];

const brief = (value: unknown): string => JSON.stringify(value)?.slice(0, 200) ?? "nothing";

export const differences = (subject: string, all: Comparison[]): string[] =>
  all
    .filter(([, actual, expected]) => !isDeepStrictEqual(actual, expected))
    .map(([what, actual, expected]) => `${subject} has the ${what} ${brief(actual)}, not ${brief(expected)}.`);

/** Without the marks that pages show as a style. hcl2json keeps the escape in `$${`. */
const plainText = (text: unknown): string =>
  String(text ?? "")
    .replace(/([$%])\1+\{/g, "$1{")
    .replace(/^\s*(```.*|[|:\s-]{3,}$|([-*+]|\d+[.)])\s)/gm, "")
    .replace(/\[([^\]]*)\]\([^\s)]*\)|<(https?:[^\s>]*)>/g, "$1$2")
    .replace(/\*\*|[`_|\s]/g, "");

/** hcl2json gives a type, or any other expression that it cannot evaluate, as its source within `${}`. */
const sourceOf = (code: unknown = ""): string => String(code).replace(/^\$\{(.*)\}$/s, "$1");

const plainCode = (code: unknown): string => sourceOf(code).replace(/\s+/g, "");

/** Defaults and conditions are shown as code, so the same parser gives their values. */
async function valuesOf(shown: ShownDeclaration[]): Promise<(code: string | undefined) => unknown> {
  const codes = shown.flatMap((input) =>
    [input.default ?? [], input.validations.map(({ condition }) => condition)].flat(),
  );
  const values =
    codes.length > 0 ? await parse("shown.tf", codes.map((code, at) => `v${at} = ${code}\n`).join("")) : {};
  return (code) => (code === undefined ? undefined : values[`v${codes.indexOf(code)}`]);
}

const isSet = (value: unknown, to: boolean): boolean => String(value) === String(to);

function ofAny(shown: ShownDeclaration, block: Block): Comparison[] {
  const targets = [...String(block.description).matchAll(/\[[^\]]+\]\((https?:[^\s()]+)\)/g)].map(
    ([, url = ""]) => url,
  );
  const isLinked = (url: string): boolean => shown.links.includes(new URL(url).href) || shown.description.includes(url);
  return [
    ["description", plainText(shown.description), plainText(block.description)],
    ["links", targets.filter(isLinked), targets],
    ["sensitivity", shown.badges.includes("sensitive"), isSet(block.sensitive, true)],
    ["deprecation", shown.badges.includes("deprecated"), "deprecated" in block],
  ];
}

/** Where a tab's inputs or outputs differ from what HashiCorp's parser reads. */
export async function declarationProblems(html: string, kind: "input" | "output", declared: Blocks): Promise<string[]> {
  const shown = declarationsIn(html, kind);
  const parsed = await valuesOf([...shown.values()]);
  const ofInput = (input: ShownDeclaration, block: Block): Comparison[] => [
    ["type", plainCode(input.type), plainCode(block.type ?? "any")],
    ["default", parsed(input.default), block.default],
    ["requiredness", input.badges.includes("required"), !("default" in block)],
    ["nullability", !input.badges.includes("not nullable"), !isSet(block.nullable, false)],
    [
      "validations",
      input.validations.map(({ condition, message }) => [plainCode(parsed(condition)), plainText(sourceOf(message))]),
      [(block.validation ?? []) as Block[]]
        .flat()
        .map((rule: Block) => [plainCode(rule.condition), plainText(sourceOf(rule.error_message))]),
    ],
  ];
  const order = [...shown.values()].map(({ badges }) => Number(!badges.includes("required"))).join("");
  return [
    ...[...shown.keys()].flatMap((name) =>
      declared.has(name) ? [] : `The ${kind} ${name} is shown, but not declared.`,
    ),
    ...[...declared].flatMap(([name, block]) => {
      const entry = shown.get(name);
      if (!entry) return `The ${kind} ${name} is not shown.`;
      return differences(`The ${kind} ${name}`, [
        ...ofAny(entry, block),
        ...(kind === "input" ? ofInput(entry, block) : []),
      ]);
    }),
    ...(order.includes("10") ? ["A required input follows an optional one."] : []),
  ];
}
