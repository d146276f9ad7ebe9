import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { utf8Length } from "../domain/bytes.ts";
import { isTurnOver, type Work } from "../domain/turns.ts";

/** Stated in docs/reference/package-docs.md. The parts that one page can have add up to less than the whole. */
export const PAGE_BYTES = {
  whole: 4_900_000,
  prose: 1_500_000,
  sidebar: 2_000_000,
  outline: 250_000,
  inputs: 1_500_000,
  outputs: 500_000,
  /** An example's files. */
  code: 3_000_000,
  table: 1_000_000,
  /** Each other list of a module. */
  moduleList: 250_000,
} as const;

/** Of a reason, a warning or a name, in characters. */
export const SHOWN_LENGTH = 2000;

/** The first items that fit in so many bytes, rendered. No other is rendered. */
export function fitting<T>(items: readonly T[], bytes: number, render: (item: T) => JSX.Element): Child[] {
  const shown: Child[] = [];
  let left = bytes;
  for (const item of items) {
    const html = String(render(item));
    left -= utf8Length(html);
    if (left < 0) break;
    shown.push(raw(html));
  }
  return shown;
}

/** A tag, or a run of text that ends neither within an entity nor within a character. */
const PIECE = /<(\/?)(\w+)[^>]*>|[^<]{1,8192}(?:[#\w]{0,32};)?/gu;
const VOID_TAG = /^(br|hr|wbr|img|input)$/;
const LONGEST_TAG = 8192;
/** From this share of its size on, a part ends at the next place that is inside no element. */
const NEARLY_FULL = 0.8;

/** Cuts well-formed HTML into well-formed parts of about so many bytes at most. What is open is opened again. */
export function* splitHtml(html: string, bytes: number): Work<string[]> {
  if (html.length <= bytes && utf8Length(html) <= bytes) return [html];
  const parts: string[] = [];
  const open: { name: string; tag: string }[] = [];
  let [pieces, size] = [[] as string[], 0];
  for (const [whole, slash, name] of html.matchAll(PIECE)) {
    if (isTurnOver()) yield;
    const piece = name && whole.length > LONGEST_TAG ? `<${name}>` : whole;
    const length = utf8Length(piece);
    if (!slash && size + length > bytes * (open.length === 0 ? NEARLY_FULL : 1)) {
      parts.push(pieces.join("") + open.reduceRight((closing, element) => `${closing}</${element.name}>`, ""));
      pieces = open.map(({ tag }) => tag.replace(/ id="[^"]*"/, ""));
      size = utf8Length(pieces.join(""));
    }
    pieces.push(piece);
    size += length;
    if (slash) open.pop();
    else if (name && !VOID_TAG.test(name)) open.push({ name, tag: piece });
  }
  return [...parts, pieces.join("")];
}
