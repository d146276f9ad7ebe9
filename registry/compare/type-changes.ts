import { clipped } from "../domain/errors.ts";
import { type Attribute, NULL, nameOfType, spellValue, type Type } from "../domain/hcl/types.ts";
import { type Effect, paired } from "./comparison.ts";

const VALUE_LENGTH = 120;

export interface TypeChange {
  effect: Effect;
  sentence: string;
}

const at = (path: string, effect: Effect, what: string): TypeChange[] => [{ effect, sentence: `${path} ${what}.` }];

/** Whether two values of this type may be written in different shapes, which a collection of `any` refuses. */
function hasManyShapes(type: Type): boolean {
  if (type.kind === "tuple") return type.elements.some(hasManyShapes);
  if (type.kind === "object")
    return [...type.attributes.values()].some((one) => one.isOptional || hasManyShapes(one.type));
  return "element" in type ? hasManyShapes(type.element) : type.kind === "any";
}

function attributeChanges(path: string, before: Attribute | undefined, after: Attribute | undefined): TypeChange[] {
  if (!after) return at(path, "breaking", "was removed, and is ignored without a warning");
  if (!before)
    return after.isOptional ? at(path, "safe", "is new and optional") : at(path, "breaking", "is new and required");
  const changes = typeChanges(path, before.type, after.type);
  if (before.isOptional && !after.isOptional) return [...changes, ...at(path, "breaking", "is now required")];
  if (!before.isOptional) return after.isOptional ? [...changes, ...at(path, "safe", "is now optional")] : changes;
  const [old, now] = [before, after].map((one) => spellValue(one.default ?? NULL, after.type));
  if (old === now) return changes;
  const [from, to] = [before, after].map((one) =>
    clipped(spellValue(one.default ?? NULL, { kind: "any" }), VALUE_LENGTH),
  );
  return [...changes, ...at(path, "review", `now defaults to ${to}, not ${from}`)];
}

/** Undefined when some value of the first type can never be converted to the second. */
function innerChanges(path: string, before: Type, after: Type): TypeChange[] | undefined {
  if (before.kind === "object" && after.kind === "object") {
    return paired([...before.attributes], [...after.attributes], ([name]) => name).flatMap(([name, old, now]) =>
      attributeChanges(`${path}.${name}`, old?.[1], now?.[1]),
    );
  }
  if (before.kind === "tuple" && after.kind === "tuple") {
    if (before.elements.length !== after.elements.length) return undefined;
    return before.elements.flatMap((old, index) =>
      typeChanges(`${path}[${index}]`, old, after.elements[index] as Type),
    );
  }
  if (!("element" in after)) {
    const isPrimitive = before.kind === "number" || before.kind === "bool";
    return before.kind === after.kind || after.kind === "any" || (isPrimitive && after.kind === "string")
      ? []
      : undefined;
  }
  if ((after.kind === "map") !== (before.kind === "map" || before.kind === "object")) return undefined;
  const takesAny = after.element.kind === "any";
  if ("element" in before) {
    const mayDiffer = takesAny && before.element.kind !== "any" && hasManyShapes(before.element);
    if (mayDiffer) return at(path, "breaking", `is now ${nameOfType(after)}, whose elements must all have one type`);
    return typeChanges(`${path}[*]`, before.element, after.element);
  }
  if (before.kind !== "tuple" && before.kind !== "object") return undefined;
  const members =
    before.kind === "tuple" ? before.elements : Array.from(before.attributes.values(), ({ type }) => type);
  const [first = after.element] = members;
  if (takesAny && members.some((type) => hasManyShapes(type) || typeChanges(path, first, type).length > 0))
    return undefined;
  return members.flatMap((type) => typeChanges(`${path}[*]`, type, after.element));
}

/** How two types differ. A change breaks if a value that the first took is refused, or in part dropped, by the second. */
export function typeChanges(path: string, before: Type, after: Type): TypeChange[] {
  const inner = innerChanges(path, before, after);
  if (inner && before.kind === after.kind) return inner;
  const what = `was ${nameOfType(before)}, and is now ${nameOfType(after)}`;
  if (!inner) return at(path, "breaking", what);
  // A set has no order and no duplicates, and a map keeps the extra attributes that an object dropped.
  const alters = after.kind === "set" || after.kind === "map" || (before.kind === "set" && after.kind === "list");
  return [...at(path, alters ? "review" : "safe", what), ...inner];
}
