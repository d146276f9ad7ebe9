import { type ParseError, printParseErrorCode, visit } from "jsonc-parser";
import * as z from "zod";
import { type Bytes, decodeText, encodeText, hasUtf8Bom } from "./bytes.ts";
import { RegistryError } from "./errors.ts";
import { laidOut, laidOutLike, styleOf } from "./json-layout.ts";
import { LIMITS } from "./limits.ts";

/** Something wrong at one place of a file, such as `versions[3].targets[0].shasum`. */
export interface Flaw {
  place: string;
  message: string;
  /** The canonical version whose entry it is in. */
  version?: string;
}

function describeSyntaxError(text: string): string {
  if (text.trim() === "") return "the file is empty";
  let first: ParseError | undefined;
  const onError = (error: ParseError["error"], offset: number, length: number): void => {
    first ??= { error, offset, length };
  };
  try {
    visit(text, { onError }, { disallowComments: true });
  } catch {
    return "it is nested too deeply";
  }
  if (!first) return "it cannot be parsed";
  const lines = text.slice(0, first.offset).split("\n");
  const what = printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&");
  return `${what.toLowerCase()} at line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
}

/** A parsed value takes tens of bytes, however short its text. Marks within strings count too, which is quicker. */
function hasTooManyValues(text: string): boolean {
  if (text.length <= LIMITS.valuesPerFile) return false;
  const marks = /[,[{]/g;
  let count = 0;
  while (count <= LIMITS.valuesPerFile && marks.test(text)) count++;
  return count > LIMITS.valuesPerFile;
}

function overLimit(limit: number, what: string): RegistryError {
  return new RegistryError(
    "invalid-file",
    `It has over ${limit.toLocaleString("en")} ${what}. See docs/reference/limits.md.`,
  );
}

export function parseJson(bytes: Uint8Array): unknown {
  const text = decodeText(bytes);
  if (hasTooManyValues(text)) throw overLimit(LIMITS.valuesPerFile, "values");
  try {
    return JSON.parse(text);
  } catch {
    throw new RegistryError(
      "invalid-file",
      `Not valid JSON: ${describeSyntaxError(text)}. Correct it, or restore the file.`,
    );
  }
}

export function flawsOf(error: z.ZodError, within: readonly PropertyKey[] = []): Flaw[] {
  return error.issues.slice(0, 20).map((issue) => ({
    place: [...within, ...issue.path]
      .map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`))
      .join("")
      .replace(/^\./, ""),
    message: issue.message,
  }));
}

/** Gives up on a file that has too many, since each costs time and memory. */
export function addFlaws(flaws: Flaw[], error: z.ZodError, within: readonly PropertyKey[]): void {
  if (flaws.push(...flawsOf(error, within)) > LIMITS.flawsPerFile) throw overLimit(LIMITS.flawsPerFile, "flaws");
}

/** A list whose length is checked first. `z.array().max()` would report every bad entry before it. */
export function listOf<T>(entry: z.ZodType<T>, most: number = LIMITS.entriesPerList): z.ZodType<T[]> {
  const message = `must have at most ${most.toLocaleString("en")} entries`;
  return z.custom((list) => !Array.isArray(list) || list.length <= most, message).pipe(z.array(entry));
}

export function describeFlaws(flaws: readonly Flaw[]): string {
  const shown = flaws.slice(0, 3).map(({ place, message }) => (place ? `${place}: ${message}` : message));
  return shown.join("; ") + (flaws.length > shown.length ? `; and ${flaws.length - shown.length} more` : "");
}

export function checked<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new RegistryError("invalid-file", `${describeFlaws(flawsOf(result.error))}. See docs/reference/formats.md.`);
}

/** The object without those of the given fields that are invalid, so that each costs only itself. */
export function withoutInvalid(json: unknown, fields: Record<string, z.ZodType>, flaws: Flaw[]): unknown {
  if (typeof json !== "object" || json === null) return json;
  let rest = json as Record<string, unknown>;
  for (const name in rest) {
    const error = Object.hasOwn(fields, name) && fields[name]?.safeParse(rest[name]).error;
    if (!error) continue;
    addFlaws(flaws, error, [name]);
    rest = { ...rest, [name]: undefined };
  }
  return rest;
}

/** Each field that appears again in one object, where parsing keeps only the last. Lines count from 1. */
export function repeatedFields(text: string): { field: string; line: number }[] {
  const repeated: { field: string; line: number }[] = [];
  const open: Set<string>[] = [];
  visit(text, {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty(field, _offset, _length, line) {
      if (open.at(-1)?.has(field)) repeated.push({ field, line: line + 1 });
      open.at(-1)?.add(field);
    },
  });
  return repeated;
}

/** Checks the entries of a list one by one, so that a bad one costs only itself. */
export function checkedEntries<T>(
  schema: z.ZodType<T>,
  entries: readonly unknown[] | null | undefined,
  field: string,
  flaws: Flaw[],
): T[] {
  const valid: T[] = [];
  entries?.forEach((entry, position) => {
    const result = schema.safeParse(entry);
    if (result.success) valid.push(result.data);
    else addFlaws(flaws, result.error, [field, position]);
  });
  return valid;
}

/**
 * Writes JSON as the public registry's Go tools do. Given the valid JSON that it replaces, it keeps the
 * layout and the text of all that is unchanged, so that a diff shows only what changed.
 */
export function formatJson(value: unknown, previous?: Uint8Array): Bytes {
  const before = previous ? decodeText(previous) : "";
  const [style, body] = [styleOf(before), before.trim()];
  if (previous === undefined || body === "") return encodeText(laidOut(value, style));
  const isMachineWritten = laidOut(JSON.parse(body), style) === body;
  const text = isMachineWritten ? laidOut(value, style) : laidOutLike(value, body, style);
  const start = before.length - before.trimStart().length;
  const head = (hasUtf8Bom(previous) ? "\ufeff" : "") + before.slice(0, start);
  return encodeText(head + text + before.slice(start + body.length));
}
