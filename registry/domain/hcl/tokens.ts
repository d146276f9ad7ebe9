import { KIB } from "../limits.ts";
import { countSteps } from "../turns.ts";
// HCL's native syntax: https://github.com/hashicorp/hcl/blob/main/hclsyntax/spec.md
// It is written here because @cdktn/hcl2json and web-tree-sitter compile WebAssembly at run time, which Workers
// forbid. hcl2-parser is 3.8 MB of compiled Go from 2021, and codemirror-lang-hcl depends on the editor.

export const MAX_HCL_NESTING = 64;
/** The most blocks, attributes and fields that are kept of one file, which bounds the memory that it takes. */
export const MAX_HCL_ITEMS = 200_000;

export interface Token {
  kind: "comment" | "newline" | "name" | "number" | "string" | "heredoc" | "symbol" | "invalid" | "end";
  start: number;
  end: number;
}

const HEREDOC_START = /<<-?[\p{ID_Start}_][\p{ID_Continue}-]*\r?\n/uy;
const NAME = /[\p{ID_Start}_][\p{ID_Continue}-]*/uy;
const NUMBER = /\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const SYMBOL = /\.\.\.|::|=>|[=!<>]=|&&|\|\||[-+*/%<>!?:=.,~()[\]{}]/y;

/** Where a sticky pattern's match ends, or 0 if there is none. */
export function matchEnd(pattern: RegExp, source: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(source) ? pattern.lastIndex : 0;
}

export function lineEnd(source: string, from: number): number {
  const newline = source.indexOf("\n", from);
  return newline < 0 ? source.length : newline;
}

export function lineNumberAt(source: string, offset: number): number {
  let line = 1;
  for (let at = 0; at < offset; at++) if (source[at] === "\n") line++;
  return line;
}

/** The word that ends a heredoc, from its first line. */
export const heredocMarker = (opening: string): string => opening.replace(/^<<-?/, "").trimEnd();

/** As `tokenAt`, but a string or a heredoc is only its opening. */
export function shortTokenAt(source: string, from: number): Token {
  let start = from;
  while (source[start] === " " || source[start] === "\t" || (source[start] === "\r" && source[start + 1] === "\n"))
    start++;
  if (start >= source.length) return { kind: "end", start: source.length, end: source.length };
  const first = source[start];
  if (first === "\n") return { kind: "newline", start, end: start + 1 };
  if (first === '"') return { kind: "string", start, end: start + 1 };
  if (first === "#" || (first === "/" && source[start + 1] === "/")) {
    return { kind: "comment", start, end: lineEnd(source, start) };
  }
  if (first === "/" && source[start + 1] === "*") {
    const close = source.indexOf("*/", start + 2);
    return close < 0 ? { kind: "invalid", start, end: source.length } : { kind: "comment", start, end: close + 2 };
  }
  let end = first === "<" ? matchEnd(HEREDOC_START, source, start) : 0;
  if (end) return { kind: "heredoc", start, end };
  end = matchEnd(SYMBOL, source, start);
  if (end) return { kind: "symbol", start, end };
  end = matchEnd(NAME, source, start);
  if (end) return { kind: "name", start, end };
  end = matchEnd(NUMBER, source, start);
  if (end) return { kind: "number", start, end };
  return { kind: "invalid", start, end: start + ((source.codePointAt(start) ?? 0) > 0xffff ? 2 : 1) };
}

/** Just past the `}` that closes an interpolation or a directive. */
function interpolationEnd(source: string, from: number, depth: number): number | undefined {
  if (depth > MAX_HCL_NESTING) return undefined;
  for (let at = from, open = 1; ; ) {
    const { kind, start, end } = tokenAt(source, at, depth);
    if (kind === "end") return undefined;
    if (kind === "symbol" && source[start] === "{") open++;
    if (kind === "symbol" && source[start] === "}" && --open === 0) return end;
    at = end;
  }
}

function quotedAt(source: string, start: number, depth: number): Token {
  let at = start + 1;
  while (at < source.length && source[at] !== "\n") {
    const character = source[at];
    if (character === '"') return { kind: "string", start, end: at + 1 };
    const mayOpen = character === "$" || character === "%";
    if (character === "\\") at += 2;
    else if (mayOpen && source.startsWith(`${character}{`, at + 1)) at += 3;
    else if (mayOpen && source[at + 1] === "{") at = interpolationEnd(source, at + 2, depth + 1) ?? source.length;
    else at++;
  }
  return { kind: "invalid", start, end: Math.min(at, source.length) };
}

function heredocAt(source: string, { start, end: from }: Token): Token {
  const marker = heredocMarker(source.slice(start, from));
  for (let at = from; at < source.length; ) {
    const end = lineEnd(source, at);
    if (source.slice(at, end).trim() === marker) return { kind: "heredoc", start, end };
    at = end + 1;
  }
  return { kind: "invalid", start, end: source.length };
}

/** The next token. It never throws and always advances, so that broken code can still be highlighted. */
export function tokenAt(source: string, from: number, depth = 0): Token {
  const token = shortTokenAt(source, from);
  if (token.kind === "string") return quotedAt(source, token.start, depth);
  return token.kind === "heredoc" ? heredocAt(source, token) : token;
}

/** Far more than a page shows of one text. */
const LONGEST_TEXT = 128 * KIB;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\" };

function withoutIndent(lines: string[]): string[] {
  const indent = lines.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity);
  return lines.map((line) => (line.trim() ? line.slice(indent) : line));
}

/** The text of a quoted string or a heredoc. Interpolations stay as they are written. A very long one is cut. */
export function templateText(whole: string): string {
  const token = whole.slice(0, LONGEST_TEXT);
  countSteps(token.length / 4);
  if (token.startsWith("<<")) {
    const lines = token.split(/\r?\n/).slice(1, -1);
    const text = (token[2] === "-" ? withoutIndent(lines) : lines).map((line) => `${line}\n`).join("");
    return text.replace(/([$%])\1\{/g, "$1{");
  }
  return token.slice(1, -1).replace(/\\(?:u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)|\$\$\{|%%\{/g, (sequence) => {
    if (sequence[0] !== "\\") return sequence.slice(1);
    if (sequence.length === 2) return ESCAPES[sequence.slice(1)] ?? sequence;
    const code = Number.parseInt(sequence.slice(2), 16);
    return code <= 0x10ffff ? String.fromCodePoint(code) : sequence;
  });
}
