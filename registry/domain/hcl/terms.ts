import { unlessThrown } from "../errors.ts";
import { countSteps } from "../turns.ts";
import { MAX_HCL_NESTING, type Token, templateText, tokenAt } from "./tokens.ts";

/** A type or a literal value, without its layout. A string's or a number's `text` is its value in one spelling. */
export type Term =
  | { kind: "string" | "number" | "name"; text: string }
  | { kind: "list"; items: Term[] }
  | { kind: "object"; fields: Map<string, Term> }
  | { kind: "call"; name: string; items: Term[] };

interface Word {
  kind: Token["kind"];
  text: string;
}

function wordsOf(source: string): Word[] {
  const words: Word[] = [];
  for (let token = tokenAt(source, 0); token.kind !== "end"; token = tokenAt(source, token.end)) {
    const { kind, start, end } = token;
    if (kind !== "comment" && kind !== "newline") words.push({ kind, text: source.slice(start, end) });
  }
  countSteps(words.length);
  return words;
}

/** The same for two expressions that differ only in spaces, comments, line breaks and commas. */
export function withoutLayout(source: string): string {
  return wordsOf(source)
    .flatMap(({ text }) => (text === "," ? [] : text.replaceAll("\r\n", "\n")))
    .join(" ");
}

function stringOf(token: string): string {
  // Only the JSON syntax has these escapes.
  const json = /\\[/bf]/.test(token) && !/([$%])\1\{/.test(token) ? unlessThrown(() => JSON.parse(token)) : undefined;
  return json ?? templateText(token);
}

/** A long whole number keeps the digits that a float would lose. */
const numberOf = (token: string): string => (/^\d+$/.test(token) ? token.replace(/^0+(?=.)/, "") : `${Number(token)}`);

class TermReader {
  #at = 0;

  constructor(private readonly words: Word[]) {}

  whole(): Term | undefined {
    const term = this.#term(0);
    return this.#at === this.words.length ? term : undefined;
  }

  #term(depth: number): Term | undefined {
    const word = this.words[this.#at++];
    if (!word || depth > MAX_HCL_NESTING) return undefined;
    const { kind, text } = word;
    if (kind === "string" || kind === "heredoc") return { kind: "string", text: stringOf(text) };
    if (kind === "number") return { kind, text: numberOf(text) };
    if (text === "{") return this.#object(depth + 1);
    if (text === "-") {
      const number = this.#term(depth + 1);
      return number?.kind === "number" ? { kind: "number", text: `-${number.text}` } : undefined;
    }
    if (text === "[") {
      const items = this.#items("]", depth + 1);
      return items && { kind: "list", items };
    }
    if (text === "(") return this.#items(")", depth + 1)?.[0];
    if (kind !== "name") return undefined;
    if (!this.#accept("(")) return { kind, text };
    const items = this.#items(")", depth + 1);
    return items && { kind: "call", name: text, items };
  }

  #items(closer: string, depth: number): Term[] | undefined {
    const items: Term[] = [];
    while (!this.#accept(closer)) {
      const item = this.#term(depth);
      if (!item || !(this.#accept(",") || this.words[this.#at]?.text === closer)) return undefined;
      items.push(item);
    }
    return items;
  }

  #object(depth: number): Term | undefined {
    const fields = new Map<string, Term>();
    while (!this.#accept("}")) {
      const key = this.#term(depth);
      const value = this.#accept("=") || this.#accept(":") ? this.#term(depth) : undefined;
      if (!key || !("text" in key) || !value) return undefined;
      fields.set(key.text, value);
      this.#accept(",");
    }
    return { kind: "object", fields };
  }

  #accept(text: string): boolean {
    return this.words[this.#at]?.text === text && ++this.#at > 0;
  }
}

/** Reads an expression in either syntax. Undefined if it would have to be evaluated, as `1 + 2` would. */
export function readTerm(source: string): Term | undefined {
  return new TermReader(wordsOf(source)).whole();
}
