import { type Node, parseTree } from "jsonc-parser";
import { groupBy } from "./lists.ts";

/** How a JSON file is written, apart from what it says. */
export interface JsonStyle {
  indent: string;
  newline: string;
  /** Go writes `<`, `>` and `&` as escapes. */
  escapesHtml: boolean;
}

export function styleOf(text: string): JsonStyle {
  return {
    indent: /\n([ \t]+)\S/.exec(text)?.[1]?.slice(0, 10) ?? "  ",
    newline: text.includes("\r\n") ? "\r\n" : "\n",
    escapesHtml: !/[<>&]/.test(text),
  };
}

export function laidOut(value: unknown, { indent, newline, escapesHtml }: JsonStyle, margin = ""): string {
  const text = JSON.stringify(value, null, indent).replace(
    escapesHtml ? /[<>&\u2028\u2029]/g : /[\u2028\u2029]/g,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return newline + margin === "\n" ? text : text.replaceAll("\n", newline + margin);
}

/**
 * Lays out a value, but copies from `before` the text of every part that is unchanged. That keeps what
 * parsing forgets: lists on one line, escapes, and the digits of large numbers.
 */
export function laidOutLike(value: unknown, before: string, style: JsonStyle): string {
  const textOf = (node: Node): string => before.slice(node.offset, node.offset + node.length);
  const meaningOf = (node: Node): string => JSON.stringify(JSON.parse(textOf(node)));

  /** For each item the old one that equals it, or else the next of those that none equals. */
  function counterparts(items: unknown[], old: Node[]): (Node | undefined)[] {
    const byMeaning = groupBy(old.toReversed(), meaningOf);
    const equal = items.map((item) => byMeaning.get(JSON.stringify(item))?.pop());
    const taken = new Set(equal);
    const spare = old.filter((node) => !taken.has(node)).reverse();
    // Additions are mostly at the top, where the newest versions are.
    let added = items.length - old.length;
    return equal.map((node) => node ?? (added-- > 0 ? undefined : spare.pop()));
  }

  function write(part: unknown, node: Node | undefined, margin: string): string {
    if (node && meaningOf(node) === JSON.stringify(part)) return textOf(node);
    const inner = margin + style.indent;
    const enclose = (open: string, lines: string[], close: string): string =>
      lines.length === 0
        ? open + close
        : `${open}${lines.map((line) => style.newline + inner + line).join(",")}${style.newline}${margin}${close}`;
    if (node?.type === "array" && Array.isArray(part)) {
      const old = counterparts(part, node.children ?? []);
      return enclose(
        "[",
        part.map((item, position) => write(item, old[position], inner)),
        "]",
      );
    }
    if (node?.type === "object" && typeof part === "object" && part !== null && !Array.isArray(part)) {
      const old = new Map(node.children?.map(({ children = [] }) => [children[0]?.value, children[1]]));
      const fields = Object.entries(part).map(
        ([key, item]) => `${laidOut(key, style)}: ${write(item, old.get(key), inner)}`,
      );
      return enclose("{", fields, "}");
    }
    return laidOut(part, style, margin);
  }

  return write(JSON.parse(JSON.stringify(value)), parseTree(before), "");
}
