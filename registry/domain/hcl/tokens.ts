// HCL's native syntax: https://github.com/hashicorp/hcl/blob/main/hclsyntax/spec.md
// It is written here because @cdktn/hcl2json and web-tree-sitter compile WebAssembly at run time, which Workers
// forbid. hcl2-parser is 3.8 MB of compiled Go from 2021, and codemirror-lang-hcl depends on the editor.

export const MAX_HCL_NESTING = 64;

export interface Token {
  kind: "comment" | "newline" | "name" | "number" | "string" | "heredoc" | "symbol" | "invalid" | "end";
  start: number;
  end: number;
}

const SPACE = /[ \t\r]*/y;
const HEREDOC_START = /<<-?([\p{ID_Start}_][\p{ID_Continue}-]*)\r?\n/uy;
const PATTERNS: [Token["kind"], RegExp][] = [
  ["newline", /\n/y],
  ["comment", /(?:#|\/\/)[^\n]*/y],
  ["name", /[\p{ID_Start}_][\p{ID_Continue}-]*/uy],
  ["number", /\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/y],
  ["symbol", /\.\.\.|::|=>|[=!<>]=|&&|\|\||[-+*/%<>!?:=.,~()[\]{}]/y],
];

function matchAt(pattern: RegExp, source: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(source);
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

function heredocAt(source: string, start: number, [opening, marker]: RegExpExecArray): Token {
  for (let at = start + opening.length; at < source.length; ) {
    const newline = source.indexOf("\n", at);
    const end = newline < 0 ? source.length : newline;
    if (source.slice(at, end).trim() === marker) return { kind: "heredoc", start, end };
    at = end + 1;
  }
  return { kind: "invalid", start, end: source.length };
}

/** The next token. It never throws and always advances, so that broken code can still be highlighted. */
export function tokenAt(source: string, from: number, depth = 0): Token {
  const start = from + (matchAt(SPACE, source, from)?.[0].length ?? 0);
  if (start >= source.length) return { kind: "end", start: source.length, end: source.length };
  if (source[start] === '"') return quotedAt(source, start, depth);
  if (source.startsWith("/*", start)) {
    const close = source.indexOf("*/", start + 2);
    return close < 0 ? { kind: "invalid", start, end: source.length } : { kind: "comment", start, end: close + 2 };
  }
  const heredoc = source[start] === "<" && matchAt(HEREDOC_START, source, start);
  if (heredoc) return heredocAt(source, start, heredoc);
  for (const [kind, pattern] of PATTERNS) {
    const match = matchAt(pattern, source, start);
    if (match) return { kind, start, end: start + match[0].length };
  }
  return { kind: "invalid", start, end: start + 1 };
}

const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\" };

function withoutIndent(lines: string[]): string[] {
  const indent = lines.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity);
  return lines.map((line) => (line.trim() ? line.slice(indent) : line));
}

/** The text of a quoted string or a heredoc. Interpolations stay as they are written. */
export function templateText(token: string): string {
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
