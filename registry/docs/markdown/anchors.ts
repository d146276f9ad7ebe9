import type { Token } from "markdown-it";
import { ID_PREFIX } from "./sanitize.ts";

export type Outline = { id: string; text: string }[];

const WRITTEN_ANCHOR = /\s(?:id|name)=["']?([\w.-]+)/gi;

function headingText(inline: Token | undefined): string {
  const words = inline?.children?.filter(({ type }) => type === "text" || type === "code_inline") ?? [];
  return words
    .map(({ content }) => content)
    .join("")
    .trim();
}

/**
 * Authors' links count on the ids that GitHub gives to headings, and that the public registry gives to list items
 * that start with an argument's name. Returns the second-level headings. `uses` counts the names that the document
 * has given so far.
 */
export function nameAnchors(tokens: Token[], source: string, uses: Map<string, number>): Outline {
  function name(token: Token, slug: string): string {
    const earlier = uses.get(slug) ?? 0;
    uses.set(slug, earlier + 1);
    const id = earlier > 0 ? `${slug}-${earlier}` : slug;
    token.attrSet("id", id);
    return ID_PREFIX + id;
  }

  const outline = tokens.flatMap((token, at) => {
    if (token.type !== "heading_open") return [];
    const text = headingText(tokens[at + 1]);
    const slug = text.toLowerCase().replace(/[^\p{L}\p{M}\p{N} _-]/gu, "");
    const id = name(token, slug.replaceAll(" ", "-"));
    return token.tag === "h2" && text ? [{ id, text }] : [];
  });
  // An item never takes the name of a heading, or of an anchor that the author wrote.
  for (const [, id = ""] of source.matchAll(WRITTEN_ANCHOR))
    uses.set(id.toLowerCase(), uses.get(id.toLowerCase()) ?? 1);
  for (const [at, token] of tokens.entries()) {
    const argument = token.type === "list_item_open" && /^`([\w.-]+)`/.exec(tokens[at + 2]?.content ?? "")?.[1];
    if (argument) name(token, argument.toLowerCase());
  }
  return outline;
}
