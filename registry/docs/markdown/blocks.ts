import type { MarkdownIt, Token } from "markdown-it";
import type { Work } from "../../domain/turns.ts";
import { sectionsOf } from "./sections.ts";

/** A top-level block of a text. */
export interface Block {
  /** Such as `h2`, `p`, `ul`, `table` or `code`. Empty for HTML. */
  tag: string;
  /** As it was written. */
  text: string;
  /** What follows it up to the next block: blank lines, and the definitions of links. */
  after: string;
  /** The Markdown within it: a row for each row of a table, and otherwise one row, with each paragraph or block of code. */
  rows: string[][];
}

function blocksIn(section: string, tokens: Token[]): Block[] {
  const lines = section.split(/(?<=\n)/);
  const blocks: Block[] = [{ tag: "", text: "", after: "", rows: [] }];
  let done = 0;
  function finish(line: number): void {
    const last = blocks.at(-1);
    if (last) last.after = lines.slice(done, line).join("");
  }
  for (const { type, tag, level, map, content, hidden } of tokens) {
    if (level === 0 && map && !hidden) {
      finish(map[0]);
      blocks.push({ tag, text: lines.slice(...map).join(""), after: "", rows: tag === "table" ? [] : [[]] });
      done = map[1];
    }
    if (type === "tr_open") blocks.at(-1)?.rows.push([]);
    if (type === "inline" || content) blocks.at(-1)?.rows.at(-1)?.push(content);
  }
  finish(lines.length);
  return blocks;
}

/** Joining each block's `text` and `after` gives the source again, with its lines ended by "\n". */
export function* blocksOf(source: string, markdown: MarkdownIt): Work<Block[]> {
  const found: Block[][] = [];
  const sections = yield* sectionsOf(source.replace(/\r\n?/g, "\n"), markdown, {});
  for (const section of sections) {
    const tokens: Token[] = [];
    markdown.block.parse(section, markdown, {}, tokens);
    found.push(blocksIn(section, tokens));
    if (sections.length > 1) yield;
  }
  return found.flat();
}
