import type { StateBlock } from "markdown-it";

/** Each of these starts a block of HTML that, for GitHub, goes on until a blank line. */
const BLOCK_TAG = /^<\/?(div|center|section|details|summary|figure|p|h[1-6]|hr|table)(\s|\/?>|$)/i;
const LONE_TAG = /^<\/?(a|img|br|span|picture)(\s[^<>]*|\/)?>\s*$/i;
/** A heading, a fence, a list item, a table's row, a callout, an alert, an image or a bold start. */
const MARKDOWN_START = /^(#{1,6} |```|~~~|[-*+] |\d+\. |\|.*\||[-~!]> |> \[!|\[?!\[|\*\*\w)/;
/** What follows these is meant as it is written. */
const VERBATIM = /<(pre|code|script|style|textarea)\b|<!--(?!.{0,500}-->)/i;

function textOfLine({ src, bMarks, tShift, eMarks }: StateBlock, line: number): string {
  return src.slice((bMarks[line] ?? 0) + (tShift[line] ?? 0), eMarks[line]);
}

/**
 * A block of HTML that also ends at a line which is plainly Markdown. Docs that were written for terraform.io leave out
 * the blank line between a `</div>` and a heading, and GitHub shows that heading as text.
 */
export function htmlBeforeMarkdown(state: StateBlock, first: number, last: number): boolean {
  const indentOf = (line: number): number => (state.sCount[line] ?? 0) - state.blkIndent;
  const opening = textOfLine(state, first);
  if (!BLOCK_TAG.test(opening) && !LONE_TAG.test(opening)) return false;
  let [end, isVerbatim] = [first + 1, VERBATIM.test(opening)];
  for (; end < last && !state.isEmpty(end) && indentOf(end) >= 0; end++) {
    const text = textOfLine(state, end);
    if (!isVerbatim && indentOf(end) < 4 && MARKDOWN_START.test(text)) break;
    isVerbatim ||= VERBATIM.test(text);
  }
  const token = state.push("html_block", "", 0);
  token.map = [first, end];
  token.content = state.getLines(first, end, state.blkIndent, true);
  state.line = end;
  return true;
}
