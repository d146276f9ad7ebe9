import MarkdownIt, { type StateCore } from "markdown-it";
import { type LinkResolver, sanitize } from "../../docs/markdown/sanitize.ts";
import { isTurnOver, type Work } from "../../domain/turns.ts";

/** Stated in docs/using/modules.md, in characters. Past either, a description is shown as it was written. */
const FORMATTED_LENGTH = { one: 20_000, all: 500_000 };

/** `s3:*, ec2:*`, `**` in a path and `__init__` are not emphasis, so only `**words**` and `_words_` are. */
function keepWildcards({ tokens }: StateCore): void {
  for (const { children } of tokens) {
    const open: boolean[] = [];
    children?.forEach((token, at) => {
      if (!/^(em|strong)_/.test(token.type)) return;
      if (token.nesting === 1) {
        const next = children[at + 1];
        open.push(/^(\*\*|_)$/.test(token.markup) && (next?.type !== "text" || /^[\p{L}\p{N}]/u.test(next.content)));
      }
      if (!(token.nesting === 1 ? open.at(-1) : open.pop()))
        Object.assign(token, { type: "text", content: token.markup });
    });
  }
}

/**
 * A description is plain text to tofu, so only those marks count that cannot be meant otherwise. `<name>`, a backslash
 * and a line that starts with `#` stay as they are.
 */
const markdown = new MarkdownIt("zero", { breaks: true, linkify: true, maxNesting: 20 }).enable([
  "newline",
  "backticks",
  "emphasis",
  "link",
  "autolink",
  "linkify",
  "list",
  "fence",
  "table",
]);
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
markdown.core.ruler.push("wildcards", keepWildcards);

/** The HTML of each description, by its text. */
export function* formatDescriptions(texts: readonly string[], resolve: LinkResolver): Work<Map<string, string>> {
  const formatted = new Map<string, string>();
  let length = 0;
  for (const text of new Set(texts)) {
    if (text.length > FORMATTED_LENGTH.one) continue;
    length += text.length;
    if (length > FORMATTED_LENGTH.all) break;
    formatted.set(text, [...sanitize([markdown.render(text)], resolve)].join("").trim());
    if (isTurnOver(text.length / 2)) yield;
  }
  return formatted;
}
