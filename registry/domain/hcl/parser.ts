import { quoted, RegistryError } from "../errors.ts";
import { MAX_HCL_NESTING, type Token, templateText, tokenAt } from "./tokens.ts";

/** Nothing is evaluated. `text` is set for a string, `items` for a list, and `fields` for an object. */
export interface Expression {
  source: string;
  text?: string;
  items?: Expression[];
  fields?: Map<string, Expression>;
}

export interface Body {
  attributes: Map<string, Expression>;
  blocks: Block[];
}

export interface Block extends Body {
  type: string;
  labels: string[];
}

type Value = Omit<Expression, "source">;

const OPERATORS = new Set(["||", "&&", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "%"]);

class Parser {
  #at = 0;
  /** One entry for each open bracket: whether a line break ends an expression inside it. */
  readonly #linesCount = [true];

  constructor(private readonly source: string) {}

  body(closer: "}" | ""): Body {
    const body: Body = { attributes: new Map(), blocks: [] };
    while (this.#skipLines() !== closer) {
      const name = this.#name();
      if (this.#accept("=")) body.attributes.set(name, this.#expression());
      else body.blocks.push(this.#block(name));
      if (this.#next() !== closer) this.#expect("\n");
    }
    return body;
  }

  #block(type: string): Block {
    const labels: string[] = [];
    while (!this.#accept("{")) labels.push(this.#peek().kind === "string" ? templateText(this.#take()) : this.#name());
    return { type, labels, ...this.#inside("}", true, () => this.body("}")) };
  }

  #expression(): Expression {
    const { start } = this.#peek();
    let value = this.#term();
    // Precedence does not change where an expression ends, which is all that is needed of it.
    for (let next = this.#next(); OPERATORS.has(next) || next === "?"; next = this.#next()) {
      this.#take();
      if (next === "?") this.#inside(":", this.#linesCount.at(-1) === true, () => this.#expression());
      this.#term();
      value = {};
    }
    return { source: this.source.slice(start, this.#at), ...value };
  }

  #term(): Value {
    let isPlain = true;
    while (this.#accept("-") || this.#accept("!")) isPlain = false;
    const value = this.#primary();
    for (; ; isPlain = false) {
      if (this.#accept("[")) this.#inside("]", false, () => this.#accept("*") || this.#expression());
      else if (!this.#accept(".")) return isPlain ? value : {};
      else if (this.#next() === "*" || this.#peek().kind === "number") this.#take();
      else this.#name();
    }
  }

  #primary(): Value {
    const { kind } = this.#peek();
    if (kind === "string" || kind === "heredoc") return { text: templateText(this.#take()) };
    if (this.#accept("(")) return this.#inside(")", false, () => ({ text: this.#expression().text }));
    if (this.#accept("{")) return this.#inside("}", true, () => this.#object());
    if (this.#accept("["))
      return this.#inside("]", false, () => (this.#accept("for") ? this.#loop() : this.#list("]")));
    if (kind === "number") this.#take();
    else {
      do this.#name();
      while (this.#accept("::"));
      if (this.#accept("(")) this.#inside(")", false, () => this.#list(")"));
    }
    return {};
  }

  #list(closer: string): Value {
    const items: Expression[] = [];
    while (this.#next() !== closer) {
      items.push(this.#expression());
      if (closer === ")") this.#accept("...");
      if (!this.#accept(",")) break;
    }
    return { items };
  }

  #object(): Value {
    if (this.#skipLines() === "for") {
      this.#take();
      this.#linesCount[this.#linesCount.length - 1] = false;
      return this.#loop();
    }
    const fields = new Map<string, Expression>();
    while (this.#skipLines() !== "}") {
      const key = this.#expression();
      if (!this.#accept(":")) this.#expect("=");
      fields.set(key.text ?? key.source, this.#expression());
      if (this.#next() !== "}" && !this.#accept(",")) this.#expect("\n");
    }
    return { fields };
  }

  #loop(): Value {
    this.#name();
    if (this.#accept(",")) this.#name();
    this.#expect("in");
    this.#expression();
    this.#expect(":");
    this.#expression();
    if (this.#accept("=>")) this.#expression();
    this.#accept("...");
    if (this.#accept("if")) this.#expression();
    return {};
  }

  #inside<T>(closer: string, linesCount: boolean, read: () => T): T {
    if (this.#linesCount.push(linesCount) > MAX_HCL_NESTING) this.#fail(`at most ${MAX_HCL_NESTING} levels of nesting`);
    const result = read();
    this.#expect(closer);
    this.#linesCount.pop();
    return result;
  }

  #peek(): Token {
    let token = tokenAt(this.source, this.#at);
    while (token.kind === "comment" || (token.kind === "newline" && !this.#linesCount.at(-1))) {
      token = tokenAt(this.source, token.end);
    }
    return token;
  }

  /** The next token's text, which is empty at the end. */
  #next(): string {
    const { start, end } = this.#peek();
    return this.source.slice(start, end);
  }

  #take(): string {
    const { start, end } = this.#peek();
    this.#at = end;
    return this.source.slice(start, end);
  }

  #accept(text: string): boolean {
    return this.#next() === text && this.#take() === text;
  }

  #expect(text: string): void {
    if (!this.#accept(text)) this.#fail(text === "\n" ? "a new line" : `"${text}"`);
  }

  #name(): string {
    return this.#peek().kind === "name" ? this.#take() : this.#fail("a name or a value");
  }

  #skipLines(): string {
    while (this.#accept("\n"));
    return this.#next();
  }

  #fail(expected: string): never {
    const line = this.source.slice(0, this.#peek().start).split("\n").length;
    const found = this.#next() === "" ? "the end of the file" : quoted(this.#next());
    throw new RegistryError("invalid-file", `line ${line}: expected ${expected}, but found ${found}.`);
  }
}

/** Reads a file in HCL's native syntax. Throws a `RegistryError` that names the line of the first fault. */
export function parseHcl(source: string): Body {
  return new Parser(source).body("");
}
