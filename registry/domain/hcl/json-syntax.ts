// HCL's JSON syntax: https://github.com/hashicorp/hcl/blob/main/json/spec.md
import { quoted, RegistryError } from "../errors.ts";
import { isTurnOver, type Work } from "../turns.ts";
import type { Block, Body, Expression } from "./parser.ts";
import { lineNumberAt, MAX_HCL_ITEMS, MAX_HCL_NESTING, matchEnd } from "./tokens.ts";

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
    moved: 0,
    removed: 0,
    resource: 2,
    data: 2,
    ephemeral: 2,
  },
  terraform: { required_providers: 0 },
  variable: { validation: 0 },
  removed: { lifecycle: 0 },
  check: { data: 2 },
  run: { module: 0 },
};

/** A JSON value. Of a list, only the objects are kept. */
interface Value {
  source: string;
  /** In order, and with repeated names. */
  properties?: [string, Value][];
  objects?: Value[];
}

const SPACE = /[ \t\r\n]*/y;
const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const TEXT = /[ !#-[\]-\uffff]+|\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;

/** `JSON.parse` and jsonc-parser cannot pause, and the first also drops repeated names. */
class JsonParser {
  #at = 0;
  #items = 0;

  constructor(private readonly json: string) {}

  *file(): Work<Value> {
    const value = /^[[{]/.test(this.#next()) ? yield* this.#value(1) : this.#fail("an object");
    return this.#next() === "" ? value : this.#fail("the end of the file");
  }

  *#value(depth: number): Work<Value> {
    if (isTurnOver()) yield;
    if (depth > MAX_HCL_NESTING) this.#exceed(`${MAX_HCL_NESTING} levels of nesting`);
    const [first, start] = [this.#next(), this.#at];
    const value: Value = { source: "" };
    if (first === '"') yield* this.#string();
    else if (this.#accept("{")) value.properties = yield* this.#properties(depth + 1);
    else if (this.#accept("[")) value.objects = yield* this.#objects(depth + 1);
    else this.#at = matchEnd(SCALAR, this.json, start) || this.#fail("a value");
    value.source = this.json.slice(start, this.#at);
    return value;
  }

  *#properties(depth: number): Work<[string, Value][]> {
    const properties: [string, Value][] = [];
    if (this.#accept("}")) return properties;
    do {
      const name: string = JSON.parse(yield* this.#string());
      this.#expect(":");
      const value = yield* this.#value(depth);
      this.#count();
      // This name marks a comment.
      if (name !== "//") properties.push([name, value]);
    } while (this.#accept(","));
    this.#expect("}");
    return properties;
  }

  *#objects(depth: number): Work<Value[]> {
    const objects: Value[] = [];
    if (this.#accept("]")) return objects;
    do {
      const value = yield* this.#value(depth);
      if (!value.properties) continue;
      this.#count();
      objects.push(value);
    } while (this.#accept(","));
    this.#expect("]");
    return objects;
  }

  *#string(): Work<string> {
    this.#expect('"');
    const start = this.#at - 1;
    while (this.json[this.#at] !== '"') {
      this.#at = matchEnd(TEXT, this.json, this.#at) || this.#fail("the end of the text");
      if (isTurnOver()) yield;
    }
    return this.json.slice(start, ++this.#at);
  }

  #next(): string {
    this.#at = matchEnd(SPACE, this.json, this.#at);
    return this.json[this.#at] ?? "";
  }

  #accept(sign: string): boolean {
    return this.#next() === sign && ++this.#at > 0;
  }

  #expect(sign: string): void {
    if (!this.#accept(sign)) this.#fail(quoted(sign));
  }

  #count(): void {
    if (++this.#items > MAX_HCL_ITEMS) this.#exceed(`${MAX_HCL_ITEMS} objects and properties`);
  }

  #exceed(limit: string): never {
    throw new RegistryError("too-large", `line ${lineNumberAt(this.json, this.#at)}: expected at most ${limit}.`);
  }

  #fail(expected: string): never {
    const line = lineNumberAt(this.json, this.#at);
    throw new RegistryError("invalid-file", `line ${line}: not valid JSON (expected ${expected}).`);
  }
}

/** Wherever an object may stand, so may a list of them. */
function propertyListsIn({ properties, objects = [] }: Value): [string, Value][][] {
  return properties ? [properties] : objects.map((object) => object.properties ?? []);
}

function expressionOf({ source, properties }: Value, keepsFields: boolean): Expression {
  if (source.startsWith('"')) return { source, text: JSON.parse(source) };
  if (!properties || !keepsFields) return { source };
  return { source, fields: new Map(properties.map(([name, value]) => [name, expressionOf(value, false)])) };
}

/** Each label is one more level of objects. */
function* addBlocks(blocks: Block[], type: string, labels: string[], count: number, value: Value): Work<void> {
  for (const properties of propertyListsIn(value)) {
    if (isTurnOver()) yield;
    if (labels.length === count) blocks.push({ type, labels, ...(yield* bodyOf(type, properties)) });
    else for (const [label, inner] of properties) yield* addBlocks(blocks, type, [...labels, label], count, inner);
  }
}

function* bodyOf(type: string, properties: [string, Value][]): Work<Body> {
  const counts = BLOCKS_IN[type] ?? {};
  const body: Body = { attributes: new Map(), blocks: [] };
  for (const [name, value] of properties) {
    if (isTurnOver()) yield;
    if (Object.hasOwn(counts, name)) yield* addBlocks(body.blocks, name, [], counts[name] ?? 0, value);
    else body.attributes.set(name, expressionOf(value, true));
  }
  return body;
}

/** Reads a `.tf.json` or `.tofu.json` file. It throws as `readHcl` does. */
export function* readHclJson(json: string): Work<Body> {
  return yield* bodyOf("", propertyListsIn(yield* new JsonParser(json).file()).flat());
}
