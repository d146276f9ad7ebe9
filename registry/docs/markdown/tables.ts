import type { StateCore, Token } from "markdown-it";

/** With this many columns, a block of code has no room in one of them. */
const CROWDED_COLUMNS = 4;
export const COLUMN_LABEL = /^[\p{L}\p{N} ]{1,30}$/u;

/** The rows of a crowded table are shown one below the other, so each cell needs its column's title. */
function labelIfCrowded(table: Token[]): void {
  const titles = table.flatMap(({ type }, at) => (type === "th_open" ? (table[at + 1]?.content ?? "") : []));
  if (titles.length < CROWDED_COLUMNS || !titles.every((title) => COLUMN_LABEL.test(title))) return;
  if (!table.some(({ content }) => content.includes("<pre>"))) return;
  for (const [at, cell] of table.filter(({ type }) => type === "td_open").entries()) {
    cell.attrs = [["data-label", titles[at % titles.length] ?? ""]];
  }
}

export function arrangeTables({ tokens }: StateCore): void {
  let start = 0;
  for (const [at, token] of tokens.entries()) {
    // markdown-it aligns a cell with a style, which pages may not have.
    const style = token.attrGet("style");
    if (style) token.attrs = [["align", String(style).replace("text-align:", "")]];
    if (token.type === "table_open") start = at;
    if (token.type === "table_close") labelIfCrowded(tokens.slice(start, at));
  }
}
