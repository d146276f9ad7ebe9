import type { Token } from "markdown-it";
import type { Declared } from "./module-reference.ts";

const TITLE = /^(Requirements|Providers|Modules|Resources|(Required |Optional )?Inputs|Outputs)$/i;
const STOCK_SENTENCE =
  /^(No( \w+){1,2}\.|The following [\w ]+ (module|called|required|exported|\(have default values\)):)$/;
const COLUMN = /^(Name|Description|Type|Default|Required|Sensitive|Source|Version)$/i;
const LABEL = /^(Type|Default|Source|Version):/;

const lettersOf = (text: unknown): string => String(text ?? "").replace(/<\/?(br|pre) ?\/?>|```\w*|&\w+;|[^a-z]/gi, "");

/**
 * The tokens of a module's README that its page may leave to the tabs: terraform-docs' headings and stock sentences,
 * its lists of dependencies and resources, and what it says of an input or output that the code declares. A description
 * counts only if the code has it. `textOf` gives a token's text.
 */
export function tabbedTokens(tokens: Token[], declared: Declared, textOf: (token: Token) => string): Set<Token> {
  const found = new Set<Token>();
  let section: { tag: string; blocks?: Declared["variable"] } | undefined;
  let [columns, column, entry, label] = [[] as string[], -1, undefined as Record<string, unknown> | undefined, ""];
  for (const [at, token] of tokens.entries()) {
    const [parent, text] = [tokens[at - 1], textOf(token).trim()];
    if (token.type === "table_open") columns = [];
    if (token.type === "tr_open") column = -1;
    if (token.type !== "inline" && token.type !== "fence") continue;
    const isHeading = parent?.type === "heading_open";
    if (isHeading && section && parent.tag <= section.tag) section = undefined;
    if (isHeading && !section && TITLE.test(text)) {
      const blocks = /inputs/i.test(text) ? declared.variable : /outputs/i.test(text) ? declared.output : undefined;
      [section, entry] = [{ tag: parent.tag, blocks }, undefined];
      found.add(token);
    }
    if (!section) continue;
    const name = text.replaceAll(" ", "");
    if (parent?.type === "th_open") columns.push(text);
    if (parent?.type === "td_open") column++;
    if (isHeading || (parent?.type === "td_open" && column === 0)) entry = section.blocks?.get(name) ?? entry;
    const said = lettersOf(token.content.replace(/^Description:|n\/a$/g, ""));
    const isDeclared = section.blocks?.has(name) || lettersOf(entry?.description).includes(said);
    const isValue =
      parent?.tag === "th" || parent?.tag === "td"
        ? columns.every((title) => COLUMN.test(title)) &&
          (parent.tag === "th" || !section.blocks || (column > 0 && !/description/i.test(columns[column] ?? "")))
        : LABEL.test(token.type === "fence" ? label : text);
    const isListed =
      !section.blocks && (isHeading || /^(<a name|\[\S+\]\(\S+\) \([a-z ]+\)$|\S+ \([\d<>=~])/.test(token.content));
    if (isDeclared || isValue || isListed || STOCK_SENTENCE.test(text)) found.add(token);
    label = text;
  }
  return found;
}
