// Type constraints: https://opentofu.org/docs/language/expressions/type-constraints/
import { compact } from "es-toolkit";
import { readTerm, type Term } from "./terms.ts";

export type Type =
  | { kind: "any" | "string" | "number" | "bool" }
  | { kind: "list" | "set" | "map"; element: Type }
  | { kind: "tuple"; elements: Type[] }
  | { kind: "object"; attributes: Map<string, Attribute> };

export interface Attribute {
  type: Type;
  isOptional: boolean;
  default?: Term;
}

export const ANY: Type = { kind: "any" };
export const NULL: Term = { kind: "name", text: "null" };

function attributeOf(term: Term): Attribute | undefined {
  const isOptional = term.kind === "call" && term.name === "optional";
  const type = typeOf(isOptional ? term.items[0] : term);
  return type && { type, isOptional, default: isOptional ? term.items[1] : undefined };
}

function typeOf(term: Term | undefined): Type | undefined {
  if (term?.kind === "name") {
    const { text } = term;
    if (text === "list" || text === "map") return { kind: text, element: ANY };
    return text === "any" || text === "string" || text === "number" || text === "bool" ? { kind: text } : undefined;
  }
  if (term?.kind !== "call") return undefined;
  const [name, inner] = [term.name, term.items[0]];
  if (name === "list" || name === "set" || name === "map") {
    const element = typeOf(inner);
    return element && { kind: name, element };
  }
  if (name === "tuple" && inner?.kind === "list") {
    const elements = inner.items.flatMap((item) => typeOf(item) ?? []);
    return elements.length === inner.items.length ? { kind: name, elements } : undefined;
  }
  if (name !== "object" || inner?.kind !== "object") return undefined;
  const attributes = new Map<string, Attribute>();
  for (const [key, field] of inner.fields) {
    const attribute = attributeOf(field);
    if (!attribute) return undefined;
    attributes.set(key, attribute);
  }
  return { kind: name, attributes };
}

/** An input without a type takes any. Undefined if the text is no type. */
export function readType(source: string | undefined): Type | undefined {
  return source === undefined ? ANY : typeOf(readTerm(source));
}

/** Without an object's attributes. */
export function nameOfType(type: Type): string {
  return "element" in type ? `${type.kind}(${nameOfType(type.element)})` : type.kind;
}

/** A value as its type converts it, in one spelling: `"80"` and `80` are the same number. */
export function spellValue(value: Term, type: Type): string {
  if (value.kind === "list" || value.kind === "call") {
    const typeAt = (at: number): Type =>
      "element" in type ? type.element : (type.kind === "tuple" && type.elements[at]) || ANY;
    const items = value.items.map((item, at) => spellValue(item, typeAt(at)));
    const name = value.kind === "call" ? value.name : "";
    return `${name}[${(type.kind === "set" ? [...new Set(items)].sort() : items).join(", ")}]`;
  }
  if (value.kind === "object") {
    const fields = Array.from(value.fields, ([key, field]) => {
      const spelled =
        type.kind === "object"
          ? spellAttribute(field, type.attributes.get(key))
          : spellValue(field, "element" in type ? type.element : ANY);
      return spelled && `${JSON.stringify(key)} = ${spelled}`;
    });
    const sorted = compact(fields).sort();
    return `{${sorted.join(", ")}}`;
  }
  if (isNull(value)) return "null";
  const isString =
    type.kind === "string" || (value.kind === "string" && type.kind !== "number" && type.kind !== "bool");
  return isString ? JSON.stringify(value.text) : value.text;
}

const isNull = (value: Term): boolean => value.kind === "name" && value.text === "null";

/** Each is spelled once, since defaults that hold each other would take exponential time. */
const spelledDefaults = new WeakMap<Attribute, string>();

/** Undefined where leaving the attribute out gives the same value. */
function spellAttribute(value: Term, attribute: Attribute | undefined): string | undefined {
  if (!attribute || isNull(value)) return undefined;
  const usual = spelledDefaults.get(attribute) ?? spellValue(attribute.default ?? NULL, attribute.type);
  spelledDefaults.set(attribute, usual);
  const spelled = spellValue(value, attribute.type);
  return spelled === usual ? undefined : spelled;
}
