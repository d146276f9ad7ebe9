import { RegistryError } from "../domain/errors.ts";
import { MAX_HCL_NESTING, type Token, templateText, tokenAt } from "../domain/hcl/tokens.ts";

type Json = Record<string, unknown>;

/**
 * Reads a client's own configuration into the form of its JSON twin. It is in the first version of HCL, where
 * line breaks and commas are optional, names may be quoted, and `a "b" {}` means `a = { b = {} }`.
 */
export function parseCliConfiguration(source: string): Json {
  let at = 0;
  function take(): Token & { text: string } {
    for (;;) {
      const token = tokenAt(source, at);
      const text = source.slice(token.start, token.end);
      at = token.end;
      if (token.kind !== "comment" && token.kind !== "newline" && text !== ",") return { ...token, text };
    }
  }
  function fail({ start }: Token): never {
    throw new RegistryError("invalid-file", `line ${source.slice(0, start).split("\n").length} is not valid HCL.`);
  }
  function scalar(token: ReturnType<typeof take>): string {
    if (token.kind === "string" || token.kind === "heredoc") return templateText(token.text);
    return token.kind === "name" || token.kind === "number" ? token.text : fail(token);
  }
  function value(token: ReturnType<typeof take>, depth: number, earlier?: unknown): unknown {
    if (depth > MAX_HCL_NESTING) fail(token);
    const object: Json = typeof earlier === "object" ? (earlier as Json) : Object.create(null);
    if (token.text === "{") return entries("}", object, depth);
    if (token.text !== "[") return scalar(token);
    const list = [];
    for (let item = take(); item.text !== "]"; item = take()) list.push(value(item, depth + 1));
    return list;
  }
  function entry(key: ReturnType<typeof take>, object: Json, depth: number): Json {
    if (depth > MAX_HCL_NESTING) fail(key);
    const [name, next] = [scalar(key), take()];
    const earlier = Array.isArray(object[name]) ? undefined : object[name];
    if (next.text === "=" || next.text === "{")
      object[name] = value(next.text === "=" ? take() : next, depth + 1, earlier);
    else object[name] = entry(next, typeof earlier === "object" ? (earlier as Json) : Object.create(null), depth + 1);
    return object;
  }
  function entries(closer: string, object: Json, depth: number): Json {
    for (let key = take(); key.text !== closer; key = take()) entry(key, object, depth);
    return object;
  }
  return entries("", Object.create(null), 0);
}
