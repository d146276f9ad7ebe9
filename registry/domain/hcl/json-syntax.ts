// HCL's JSON syntax: https://github.com/hashicorp/hcl/blob/main/json/spec.md
import { type Node, parseTree, printParseErrorCode, visit } from "jsonc-parser";
import { RegistryError } from "../errors.ts";
import type { Block, Body, Expression } from "./parser.ts";
import { MAX_HCL_NESTING } from "./tokens.ts";

/** JSON does not tell a block from an attribute. These are the blocks that are read, with their number of labels. */
const BLOCKS_IN: Record<string, Record<string, number>> = {
  "": {
    terraform: 0,
    variable: 1,
    output: 1,
    module: 1,
    provider: 1,
    check: 1,
    run: 1,
    resource: 2,
    data: 2,
    ephemeral: 2,
  },
  terraform: { required_providers: 0 },
  check: { data: 2 },
  run: { module: 0 },
};

/** Runs first, since building the tree would follow any depth of nesting and mend any error. */
function checkSyntax(source: string): void {
  let depth = 0;
  function fail(offset: number, problem: string): never {
    throw new RegistryError("invalid-file", `line ${source.slice(0, offset).split("\n").length}: ${problem}.`);
  }
  function enter(offset: number): void {
    if (++depth > MAX_HCL_NESTING) fail(offset, `expected at most ${MAX_HCL_NESTING} levels of nesting`);
  }
  const leave = (): void => void depth--;
  const words = (name: string): string => name.replace(/\B[A-Z]/g, " $&").toLowerCase();
  visit(
    source,
    {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectEnd: leave,
      onArrayEnd: leave,
      onError: (code, offset) => fail(offset, `not valid JSON (${words(printParseErrorCode(code))})`),
    },
    { disallowComments: true },
  );
}

/** Wherever an object may stand, so may a list of them. */
function objectsIn(node: Node | undefined): Node[] {
  return (node?.type === "array" ? (node.children ?? []) : [node]).filter(
    (item): item is Node => item?.type === "object",
  );
}

/** In order, and with repeated names. `//` is a comment. */
function propertiesOf(object: Node): [string, Node][] {
  return (object.children ?? []).flatMap(({ children: [name, value] = [] }): [string, Node][] =>
    name && value && name.value !== "//" ? [[name.value, value]] : [],
  );
}

/** Reads a `.tf.json` or `.tofu.json` file. Throws a `RegistryError` that names the line of the first fault. */
export function parseHclJson(json: string): Body {
  function expressionOf(node: Node): Expression {
    const source = json.slice(node.offset, node.offset + node.length);
    if (node.type === "string") return { source, text: node.value };
    if (node.type === "array") return { source, items: node.children?.map(expressionOf) };
    if (node.type !== "object") return { source };
    return { source, fields: new Map(propertiesOf(node).map(([name, value]) => [name, expressionOf(value)])) };
  }

  /** Each label is one more level of objects. */
  function blocksOf(type: string, labels: string[], count: number, node: Node): Block[] {
    return objectsIn(node).flatMap((object) =>
      labels.length < count
        ? propertiesOf(object).flatMap(([label, inner]) => blocksOf(type, [...labels, label], count, inner))
        : [{ type, labels, ...bodyOf(type, propertiesOf(object)) }],
    );
  }

  function bodyOf(type: string, properties: [string, Node][]): Body {
    const counts = BLOCKS_IN[type] ?? {};
    const isBlock = (name: string): boolean => Object.hasOwn(counts, name);
    return {
      attributes: new Map(properties.flatMap(([name, value]) => (isBlock(name) ? [] : [[name, expressionOf(value)]]))),
      blocks: properties.flatMap(([name, value]) =>
        isBlock(name) ? blocksOf(name, [], counts[name] ?? 0, value) : [],
      ),
    };
  }

  checkSyntax(json);
  return bodyOf("", objectsIn(parseTree(json)).flatMap(propertiesOf));
}
