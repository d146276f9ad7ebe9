import { quoted, RegistryError } from "../errors.ts";
import { atOnce, isTurnOver, type Work } from "../turns.ts";
import {
  heredocMarker,
  lineEnd,
  lineNumberAt,
  MAX_HCL_ITEMS,
  MAX_HCL_NESTING,
  matchEnd,
  shortTokenAt,
  type Token,
  templateText,
} from "./tokens.ts";

/** Nothing is evaluated. `text` is set for a string, and `fields` for an object that is an attribute's value. */
export interface Expression {
  source: string;
  readonly text?: string;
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

/** Few texts are ever asked for, and a long one is slow to unescape. */
class Template implements Expression {
  constructor(
    readonly source: string,
    readonly token: string,
  ) {}

  get text(): string {
    return templateText(this.token);
  }
}

/** A string's or a heredoc's token, or an object's fields. */
type Value = string | Map<string, Expression> | undefined;

const OPERATORS = new Set(["||", "&&", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "%"]);

// A lone surrogate stands for a byte that is not UTF-8.
const QUOTED_TEXT = /[^"\\$%\r\n\p{Cs}]{1,4096}|\\(?:[nrt"\\]|u[\da-fA-F]{4}|U[\da-fA-F]{8})|\$\$\{|%%\{|[$%](?!\{)/uy;
const HEREDOC_TEXT = /[^$%\n\p{Cs}]{1,4096}|\n|\$\$\{|%%\{|[$%](?!\{)/uy;
const BLANK_LINES = /(?:[ \t\n]|\r\n|(?:#|\/\/)[^\n]*){1,4096}/y;
const SEQUENCE_START = /[$%]\{~?/y;

class Parser {
  #at = 0;
  #items = 0;
  /** One entry for each open bracket: whether a line break ends an expression inside it. */
  readonly #linesCount = [true];
  #peeked?: Token & { text: string };

  constructor(private readonly source: string) {}

  *body(closer: "}" | ""): Work<Body> {
    const body: Body = { attributes: new Map(), blocks: [] };
    while (this.#next() !== closer) {
      if (isTurnOver()) yield;
      if (this.#accept("\n")) continue;
      if (body.attributes.has(this.#next()) && this.#isAttribute()) this.#fail("each argument only once");
      const name = this.#name();
      this.#count();
      if (this.#accept("=")) body.attributes.set(name, yield* this.#keptExpression(true));
      else body.blocks.push(yield* this.#block(name));
      if (this.#next() !== "") this.#expect("\n");
    }
    return body;
  }

  #isAttribute(): boolean {
    const { start, end } = shortTokenAt(this.source, this.#peek().end);
    return this.source.slice(start, end) === "=";
  }

  *#block(type: string): Work<Block> {
    const labels: string[] = [];
    while (!this.#accept("{")) {
      this.#count();
      labels.push(this.#peek().kind === "string" ? templateText(yield* this.#template()) : this.#name());
    }
    this.#open(true);
    const body = this.#next() === "\n" || this.#next() === "}" ? yield* this.body("}") : yield* this.#oneLineBody();
    this.#close("}");
    return { type, labels, ...body };
  }

  *#oneLineBody(): Work<Body> {
    const name = this.#name();
    this.#expect("=");
    return { attributes: new Map([[name, yield* this.#keptExpression(true)]]), blocks: [] };
  }

  *#keptExpression(keepsFields: boolean): Work<Expression> {
    const { start } = this.#peek();
    const value = yield* this.#expression(keepsFields);
    const source = this.source.slice(start, this.#at);
    return typeof value === "string" ? new Template(source, value) : { source, fields: value };
  }

  *#expression(keepsFields = false): Work<Value> {
    let value = yield* this.#term(keepsFields);
    // Precedence does not change where an expression ends, which is all that is needed of it.
    for (let next = this.#next(); OPERATORS.has(next) || next === "?"; next = this.#next()) {
      this.#take();
      if (next === "?") yield* this.#enclosed(":", this.#linesCount.at(-1) === true);
      yield* this.#term(false);
      value = undefined;
    }
    return value;
  }

  *#enclosed(closer: string, linesCount: boolean): Work<Value> {
    this.#open(linesCount);
    const value = yield* this.#expression();
    this.#close(closer);
    return value;
  }

  *#term(keepsFields: boolean): Work<Value> {
    let isPlain = true;
    for (; this.#accept("-") || this.#accept("!"); isPlain = false) if (isTurnOver()) yield;
    const value = yield* this.#primary(keepsFields);
    for (; ; isPlain = false) {
      if (isTurnOver()) yield;
      if (this.#accept("[")) {
        this.#open(false);
        if (!this.#accept("*")) yield* this.#expression();
        this.#close("]");
      } else if (!this.#accept(".")) return isPlain ? value : undefined;
      else if (this.#next() === "*" || (this.#peek().kind === "number" && !this.#next().includes("."))) this.#take();
      else this.#name();
    }
  }

  *#primary(keepsFields: boolean): Work<Value> {
    const { kind } = this.#peek();
    if (kind === "string" || kind === "heredoc") return yield* this.#template();
    if (this.#accept("(")) return yield* this.#enclosed(")", false);
    if (this.#accept("{")) return yield* this.#object(keepsFields ? new Map() : undefined);
    if (this.#accept("[")) yield* this.#list("]");
    else if (kind === "number") this.#take();
    else {
      for (this.#name(); this.#accept("::"); this.#name()) if (isTurnOver()) yield;
      if (this.#accept("(")) yield* this.#list(")");
    }
    return undefined;
  }

  *#list(closer: "]" | ")"): Work<void> {
    this.#open(false);
    if (closer === "]" && this.#accept("for")) yield* this.#loop();
    else {
      while (this.#next() !== closer) {
        yield* this.#expression();
        if (closer === ")") this.#accept("...");
        if (!this.#accept(",")) break;
      }
    }
    this.#close(closer);
  }

  *#object(fields: Map<string, Expression> | undefined): Work<Value> {
    this.#open(false);
    if (this.#accept("for")) {
      yield* this.#loop();
      return void this.#close("}");
    }
    this.#linesCount[this.#linesCount.length - 1] = true;
    while (this.#next() !== "}") {
      if (isTurnOver()) yield;
      if (this.#accept("\n")) continue;
      const key = yield* this.#keptExpression(false);
      if (!this.#accept(":")) this.#expect("=");
      const value = yield* this.#keptExpression(false);
      if (fields) this.#count();
      fields?.set(key.text ?? key.source, value);
      if (this.#next() !== "}" && !this.#accept(",")) this.#expect("\n");
    }
    this.#close("}");
    return fields;
  }

  *#loopHead(): Work<void> {
    this.#name();
    if (this.#accept(",")) this.#name();
    this.#expect("in");
    yield* this.#expression();
  }

  *#loop(): Work<void> {
    yield* this.#loopHead();
    this.#expect(":");
    yield* this.#expression();
    if (this.#accept("=>")) yield* this.#expression();
    this.#accept("...");
    if (this.#accept("if")) yield* this.#expression();
  }

  /** Reads a quoted string or a heredoc, and returns it as it is written. */
  *#template(): Work<string> {
    const { source } = this;
    const { kind, start } = this.#peek();
    const opening = this.#take();
    const marker = kind === "heredoc" ? heredocMarker(opening) : undefined;
    const directives: string[] = [];
    for (;;) {
      if (isTurnOver()) yield;
      const at = this.#at;
      const end = marker === undefined ? source[at] === '"' && at + 1 : this.#heredocEnd(marker);
      if (end && directives.length > 0) this.#failInText('"%{ endif }" or "%{ endfor }"');
      const next = end || matchEnd(marker === undefined ? QUOTED_TEXT : HEREDOC_TEXT, source, at);
      this.#at = next || matchEnd(SEQUENCE_START, source, at) || at;
      if (end) return source.slice(start, end);
      if (this.#at === at) this.#failInText(source[at] === "\\" ? "an escape such as \\\\" : "the end of the text");
      if (!next) yield* this.#sequence(source[at] === "%" ? directives : undefined);
    }
  }

  #heredocEnd(marker: string): number | false {
    const end = this.source[this.#at - 1] === "\n" && lineEnd(this.source, this.#at);
    return end && this.source.slice(this.#at, end).trim() === marker && end;
  }

  /** An interpolation, or with the directives that are open, a directive. */
  *#sequence(directives: string[] | undefined): Work<void> {
    this.#open(false);
    if (!directives) yield* this.#expression();
    else if (this.#accept("if")) {
      directives.push("if");
      yield* this.#expression();
    } else if (this.#accept("for")) {
      directives.push("for");
      yield* this.#loopHead();
    } else {
      const open = directives.pop() ?? this.#fail('"if" or "for"');
      if (open === "if" && this.#accept("else")) directives.push("else");
      else this.#expect(open === "for" ? "endfor" : "endif");
    }
    this.#accept("~");
    this.#close("}");
  }

  #open(linesCount: boolean): void {
    if (this.#linesCount.push(linesCount) > MAX_HCL_NESTING) {
      this.#fail(`at most ${MAX_HCL_NESTING} levels of nesting`, "too-large");
    }
  }

  #close(closer: string): void {
    this.#expect(closer);
    this.#linesCount.pop();
  }

  #count(): void {
    if (++this.#items > MAX_HCL_ITEMS) this.#fail(`at most ${MAX_HCL_ITEMS} blocks and arguments`, "too-large");
  }

  #peek(): Token & { text: string } {
    if (this.#peeked) return this.#peeked;
    let token = shortTokenAt(this.source, this.#at);
    while (token.kind === "comment" || (token.kind === "newline" && !this.#linesCount.at(-1))) {
      const skipped = token.kind === "newline" && matchEnd(BLANK_LINES, this.source, token.end);
      token = shortTokenAt(this.source, skipped || token.end);
    }
    const { kind, start, end } = token;
    this.#peeked = { kind, start, end, text: this.source.slice(start, end) };
    return this.#peeked;
  }

  /** The next token's text, which is empty at the end. */
  #next(): string {
    return this.#peek().text;
  }

  #take(): string {
    const { end, text } = this.#peek();
    this.#at = end;
    this.#peeked = undefined;
    return text;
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

  #failInText(expected: string): never {
    const [start, end] = [this.#at, this.#at + (this.source[this.#at] === "\\" ? 2 : 1)];
    this.#peeked = { kind: "invalid", start, end, text: this.source.slice(start, end) };
    this.#fail(expected);
  }

  #fail(expected: string, code: "invalid-file" | "too-large" = "invalid-file"): never {
    const { start, text } = this.#peek();
    const found =
      text === "" ? "the end of the file" : /^\p{Cs}$/u.test(text) ? "a byte that is not UTF-8" : quoted(text);
    throw new RegistryError(
      code,
      `line ${lineNumberAt(this.source, start)}: expected ${expected}, but found ${found}.`,
    );
  }
}

/**
 * Reads a file in HCL's native syntax. Throws a `RegistryError` that names the line of the first fault: `invalid-file`
 * if clients refuse the file too, and `too-large` if it is past our own limits.
 */
export function readHcl(source: string): Work<Body> {
  return new Parser(source).body("");
}

export function parseHcl(source: string): Body {
  return atOnce(readHcl(source));
}
