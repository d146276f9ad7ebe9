import { byteString } from "../bytes.ts";
import { isTurnOver, type Work } from "../turns.ts";
import { wildmatch } from "./wildmatch.ts";

// https://git-scm.com/docs/gitattributes

/** Set, unset, or a value. Undefined takes back what other rules say. */
type State = boolean | string | undefined;
export type Attributes = ReadonlyMap<string, State>;

type Assignments = [name: string, state: State][];

export interface AttributeFile {
  /** How many folders are above it. */
  depth: number;
  /** The bytes of its rules and macros. */
  size: number;
  /** Last first: the first word on an attribute stands. */
  rules: { matches(path: readonly string[]): boolean; assignments: Assignments; size: number }[];
  macros: Map<string, Assignments>;
}

const BUILT_IN_MACROS = new Map<string, Assignments>([["binary", [["text", false]]]]);
const LONGEST_LINE = 2047;
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

function unquoted(text: string): string {
  return text.replace(/\\([0-3][0-7]{2}|.)/g, (_, code: string) =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
  );
}

/** Git passes over a line with an invalid name. */
function assignmentsIn(text: string): Assignments {
  const assignments: Assignments = [];
  for (const word of text.match(/[^ \t\r]+/g) ?? []) {
    const [, sign, name, value] = /^([-!]?)([\w.][\w.-]*)(?:=(.*))?$/.exec(word) ?? [];
    if (name === undefined) return [];
    assignments.push([name, sign === "!" ? undefined : sign === "-" ? false : (value ?? true)]);
  }
  return assignments;
}

export function* readAttributeFile(content: Uint8Array, depth: number): Work<AttributeFile> {
  const file: AttributeFile = { depth, size: 0, rules: [], macros: new Map(BUILT_IN_MACROS) };
  for (const line of byteString(content).split("\n")) {
    if (isTurnOver(line.length)) yield;
    if (line.length > LONGEST_LINE) continue;
    const [, quoted, plain, rest = ""] = /^[ \t\r]*(?:"((?:[^"\\]|\\.)*)"|([^ \t\r#][^ \t\r]*))(.*)$/s.exec(line) ?? [];
    const pattern = quoted === undefined ? plain : unquoted(quoted);
    if (!pattern || pattern.startsWith("!")) continue;
    const assignments = assignmentsIn(rest);
    file.size += line.length + 1;
    if (/^\[attr\]./.test(pattern)) file.macros.set(pattern.slice("[attr]".length), assignments);
    else file.rules.push({ matches: wildmatch(pattern), assignments, size: line.length });
  }
  file.rules.reverse();
  return file;
}

/** Matching takes at most about this many comparisons for each byte of rules. */
export function comparisonsPerByte(path: readonly string[]): number {
  return 4 + path.join("/").length / 4;
}

/** A file's attributes, by the `.gitattributes` of its folders, the nearest first. Only the top one's macros count. */
export function* attributesOf(path: readonly string[], files: readonly AttributeFile[]): Work<Attributes> {
  const attributes = new Map<string, State>();
  const top = files.at(-1);
  const macros = top?.depth === 0 ? top.macros : BUILT_IN_MACROS;
  const stepsPerByte = comparisonsPerByte(path) / 100;
  for (const { depth, rules } of files) {
    const relative = path.slice(depth);
    for (const { matches, assignments, size } of rules) {
      if (isTurnOver(size * stepsPerByte)) yield;
      const pending = matches(relative) ? [...assignments] : [];
      for (let next = pending.pop(); next; next = pending.pop()) {
        const [name, state] = next;
        if (attributes.has(name)) continue;
        attributes.set(name, state);
        if (state === true) pending.push(...(macros.get(name) ?? []));
      }
    }
  }
  return attributes;
}
