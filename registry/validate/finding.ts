import sortedIndex from "es-toolkit/compat/sortedIndex";
import { findNodeAtLocation, parseTree } from "jsonc-parser";
import { decodeText, textIn } from "../domain/bytes.ts";
import { messageOf, quoted, RegistryError } from "../domain/errors.ts";
import { type Flaw, parseJson, repeatedFields } from "../domain/json-file.ts";
import { laidOut, styleOf } from "../domain/json-layout.ts";
import type { Misspelling } from "../domain/spelling.ts";

/** Something to put right in one file. */
export interface Problem {
  /** An error keeps something from installing, or from being served as the tree says. A warning does not. */
  severity: "error" | "warning";
  code: string;
  /** Such as `versions[3].protocols`. Empty for the file as a whole. */
  place: string;
  line?: number;
  message: string;
  remedy: string;
}

export interface Finding extends Problem {
  path: string;
}

type Describe = (code: string, place: string, message: string, remedy: string) => Problem;

export const errorAt: Describe = (code, place, message, remedy) => ({
  severity: "error",
  code,
  place,
  message,
  remedy,
});
export const warningAt: Describe = (...details) => ({ ...errorAt(...details), severity: "warning" });

export function invalidEntry({ place, message }: Flaw, describe = errorAt): Problem {
  const remedy = "Correct the entry as docs/reference/formats.md describes, or remove it.";
  return describe("invalid-entry", place, `The entry is left out: ${message}.`, remedy);
}

/** A file that cannot be used at all. Our own errors end in their remedy. */
export function unusableFile(code: string, error: unknown): Problem {
  const text = messageOf(error);
  const [, message = text, remedy = "Check the file and its permissions."] =
    (error instanceof RegistryError && /^(.+\.) (.+)$/s.exec(text)) || [];
  const line = /at line (\d+), column/.exec(message)?.[1];
  return { ...errorAt(code, "", message, remedy), line: line === undefined ? undefined : Number(line) };
}

function repeatProblems(text: string): Problem[] {
  return repeatedFields(text).map(({ field, line }) => {
    const message = `${quoted(field)} appears twice in one object, and only the last counts.`;
    return { ...errorAt("repeated-field", field, message, "Merge the two."), line };
  });
}

export function misspellingProblem({ written, meant }: Misspelling): Problem {
  return warningAt("unknown-field", written, `${quoted(written)} has no effect.`, `Write "${meant}".`);
}

function withLines(problems: Problem[], text: string): Problem[] {
  const root = problems.some(({ place }) => place !== "") ? parseTree(text) : undefined;
  if (!root) return problems;
  const lineEnds = Array.from(text.matchAll(/\r\n?|\n/g), ({ index }) => index);

  return problems.map((problem) => {
    const path = Array.from(problem.place.matchAll(/\[(\d+|".*")\]|\w+/g), ([name, key]) =>
      key ? JSON.parse(key) : name,
    );
    // A missing field is shown at the entry that lacks it.
    while (path.length > 0 && !findNodeAtLocation(root, path)) path.pop();
    const node = path.length > 0 ? findNodeAtLocation(root, path) : undefined;
    return { ...problem, line: node && sortedIndex(lineEnds, node.offset) + 1 };
  });
}

/** Runs a check on the JSON in a file, and adds the line of each problem and what parsing alone would hide. */
export function jsonFileProblems(bytes: Uint8Array, check: (json: unknown) => Problem[]): Problem[] {
  let json: unknown;
  try {
    json = parseJson(bytes);
  } catch (error) {
    return [unusableFile(textIn(bytes) === undefined ? "not-utf8" : "invalid-json", error)];
  }
  try {
    const text = decodeText(bytes);
    const problems = withLines(check(json), text);
    // No program repeats a field, so the slow look is only for files that none wrote.
    if (laidOut(json, styleOf(text)) !== text.trim()) problems.push(...repeatProblems(text));
    return problems;
  } catch (error) {
    const problem = unusableFile("invalid-file", error);
    const [, place, message] = (error instanceof RegistryError && /^([a-z_]+\S*): (.+)$/s.exec(problem.message)) || [];
    if (place && message) {
      const remedy = "Correct it as docs/reference/formats.md describes.";
      return withLines([errorAt(problem.code, place, `The file is invalid: ${message}`, remedy)], decodeText(bytes));
    }
    const tooDeep = new RegistryError("too-large", "The file is nested too deeply. Restore it.");
    return [error instanceof RangeError ? unusableFile(problem.code, tooDeep) : problem];
  }
}
