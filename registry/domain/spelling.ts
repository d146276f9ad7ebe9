import * as z from "zod";
import { quoted } from "./errors.ts";
import type { Flaw } from "./json-file.ts";

// People write the tree's files by hand, and the public registry's Go tools read field names in any letter case.

type Json = Record<string, unknown>;

/** Returns a value as its schema spells it. That is the same value, and no copy, if it is spelled so already. */
export type Respell = (value: unknown) => unknown;

export function isJsonObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const asWritten: Respell = (value) => value;

function unquotedNumber(value: unknown): unknown {
  return typeof value === "string" && /^\s*\d{1,15}\s*$/.test(value) ? Number(value) : value;
}

function unquotedBoolean(value: unknown): unknown {
  const word = typeof value === "string" ? value.trim().toLowerCase() : undefined;
  return word === "true" ? true : word === "false" ? false : value;
}

function listRespeller(entry: z.core.$ZodType, keepsBlanks: boolean): Respell {
  const respell = respeller(entry, { keepsBlanks });
  return (list) => {
    if (typeof list === "string" && list !== "" && entry instanceof z.ZodString) return [list];
    if (!Array.isArray(list) || respell === asWritten) return list;
    let copy: unknown[] | undefined;
    for (let position = 0; position < list.length; position++) {
      const respelled = respell(list[position]);
      if (respelled === list[position]) continue;
      copy ??= [...list];
      copy[position] = respelled;
    }
    return copy ?? list;
  };
}

/** One value for a field that is written in two spellings. Undefined if they disagree. */
function merged(a: unknown, b: unknown): unknown {
  if (Array.isArray(a) && Array.isArray(b)) return [...a, ...b];
  return a === b ? a : undefined;
}

function objectRespeller({ shape }: z.ZodObject, keepsBlanks: boolean): Respell {
  const fields = new Map(
    Object.entries(shape).map(([name, schema]) => [
      name,
      { respell: respeller(schema, { keepsBlanks }), isOptional: schema instanceof z.ZodOptional },
    ]),
  );
  /** Go reads null or "" as a field that is not there, and people write them so. */
  const isBlank = (value: unknown): boolean => !keepsBlanks && (value === null || value === "");

  function rewritten(object: Json): Json {
    const result = new Map<string, unknown>();
    for (const [written, value] of Object.entries(object)) {
      const name = written.toLowerCase();
      const field = fields.get(name);
      if (field?.isOptional && isBlank(value)) continue;
      if (!field) result.set(written, value);
      else if (!result.has(name) && (name === written || !Object.hasOwn(object, name)))
        result.set(name, field.respell(value));
      else if (name !== written) {
        // The usual spelling stays in force. `misspelledFields` reports another that disagrees with it.
        const both = merged(result.get(name) ?? field.respell(object[name]), field.respell(value));
        if (both === undefined) result.set(written, value);
        else result.set(name, both);
      }
    }
    return Object.fromEntries(result);
  }

  return (object) => {
    if (!isJsonObject(object)) return object;
    for (const name in object) {
      const [field, value] = [fields.get(name), object[name]];
      const isPlain = field
        ? field.respell(value) === value && !(field.isOptional && isBlank(value))
        : !fields.has(name.toLowerCase());
      if (!isPlain) return rewritten(object);
    }
    return object;
  };
}

/**
 * Reads what has only one meaning: a field's name in any case, a quoted number or boolean, one text for a list of
 * texts, and a blank for an optional field. The rest is left for the schema to judge.
 */
export function respeller(schema: z.core.$ZodType, { keepsBlanks = false } = {}): Respell {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable)
    return respeller(schema.unwrap(), { keepsBlanks });
  if (schema instanceof z.ZodPipe) return respeller(schema.out, { keepsBlanks });
  if (schema instanceof z.ZodObject) return objectRespeller(schema, keepsBlanks);
  if (schema instanceof z.ZodArray) return listRespeller(schema.element, keepsBlanks);
  if (schema instanceof z.ZodNumber) return unquotedNumber;
  if (schema instanceof z.ZodBoolean) return unquotedBoolean;
  if (schema instanceof z.ZodEnum)
    return (value) =>
      schema.options.find((word) => typeof value === "string" && word === value.trim().toLowerCase()) ?? value;
  return asWritten;
}

/** Whether two names are the same but for case, separators, and one letter that is added, lost, changed or swapped. */
function isNearly(written: string, known: string): boolean {
  const [a = "", b = ""] = [written, known].map((name) => name.toLowerCase().replace(/[\s_-]/g, ""));
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const endsAlike = (inA: number, inB: number): boolean => a.slice(at + inA) === b.slice(at + inB);
  const isSwap = a[at] === b[at + 1] && a[at + 1] === b[at];
  return endsAlike(1, 0) || endsAlike(0, 1) || endsAlike(1, 1) || (isSwap && endsAlike(2, 2));
}

export interface Misspelling {
  written: string;
  meant: string;
}

/** Fields of the operator's own are welcome. One that is nearly ours was meant to have an effect. */
export function misspelledFields(respelled: unknown, known: readonly string[]): Misspelling[] {
  return Object.keys(isJsonObject(respelled) ? respelled : {}).flatMap((written) => {
    const meant = known.includes(written) ? undefined : known.find((name) => isNearly(written, name));
    return meant ? { written, meant } : [];
  });
}

export function misspellingFlaw({ written, meant }: Misspelling): Flaw {
  return { place: "", message: `${quoted(written)} has no effect, and may be meant as "${meant}"` };
}
