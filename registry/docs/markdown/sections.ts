import type { Env, MarkdownIt, Token } from "markdown-it";
import type { Work } from "../../domain/turns.ts";

/** A text's tokens take tens of times its size in memory, so a longer one is parsed a section at a time. */
export const SECTION_LENGTH = 256_000;

function offsetOfLine(text: string, line: number): number {
  let offset = 0;
  for (let passed = 0; passed < line; passed++) offset = text.indexOf("\n", offset) + 1;
  return offset;
}

/**
 * Cuts a text between top-level blocks, where the parser finds them. A link may be defined after its use, so the
 * definitions of a text that is cut are gathered in `env`.
 */
export function* sectionsOf(source: string, markdown: MarkdownIt, env: Env): Work<string[]> {
  if (source.length <= SECTION_LENGTH) return [source];
  const sections: string[] = [];
  let rest = source.replace(/\r\n?/g, "\n").replaceAll("\0", "\uFFFD");
  for (let length = SECTION_LENGTH; rest !== ""; ) {
    const isLast = rest.length <= length;
    const start = isLast ? rest : rest.slice(0, rest.lastIndexOf("\n", length) + 1);
    const tokens: Token[] = [];
    markdown.block.parse(start, markdown, env, tokens);
    // The last block may go on beyond what was parsed.
    const last = tokens.findLast(({ level, map }) => level === 0 && map);
    const end = isLast ? rest.length : offsetOfLine(start, last?.map?.[0] ?? 0);
    if (end > 0) sections.push(rest.slice(0, end));
    rest = rest.slice(end);
    length = end > 0 ? SECTION_LENGTH : 2 * length;
    yield;
  }
  return sections;
}
