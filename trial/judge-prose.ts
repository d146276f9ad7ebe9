import MarkdownIt, { type Token } from "markdown-it";
import type { Declared } from "./module-reference.ts";
import { partOf, textOf } from "./read-page.ts";
import { tabbedTokens } from "./tabbed-text.ts";

const WORDS_NAMED = 5;
const FRONT_MATTER = /^\s*---\s*\n(?=(?:.*\r?\n)*?\w+:)[\s\S]*?\n---/;

/** With none of the registry's own rules and limits. */
const markdown = new MarkdownIt({ html: true });

const wordsIn = (text: string): string[] => text.toLowerCase().match(/[a-z]{4,}/g) ?? [];

function readableText(token: Token): string {
  const { type, content, children } = token;
  // The same image follows for light pages.
  if (String(token.attrGet("src")).endsWith("#gh-dark-mode-only")) return "";
  if (children) return children.map(readableText).join(" ");
  // Markdown within HTML is formatted, which hides a link's address and a fence's language.
  return type.startsWith("html_")
    ? textOf(content.replace(/<!--[\s\S]*?(-->|$)|\]\(\S*\)|```\w+/g, " "), " ")
    : content;
}

/** The lines of the source that start as headings, and that the page shows as they were written. */
function rawHeadings(article: string, source: string): string[] {
  const lines = new Set(source.split(/\r?\n/));
  const shown = textOf(article.replace(/<pre\b.*?<\/pre>/gs, "")).match(/^#{1,6} .*/gm) ?? [];
  return shown.filter((line) => lines.has(line));
}

/**
 * A page shows a Markdown file if it has each of its words at least as often, and has formatted them. `declared` is
 * given for a module's README, whose page may leave generated sections to its tabs.
 */
export function proseProblems(html: string, source: string, declared?: Declared): string[] {
  const article = partOf(html, '<article class="prose">', "</article>") ?? "";
  if (article.includes("too complex to format")) return ["It is shown as plain text."];
  const [heading] = rawHeadings(article, source);
  if (heading) return [`It shows a heading as text: ${heading}`];
  const shown = new Map<string, number>();
  // An emoji's title is its shortcode.
  const text = textOf(article.replace(/<span title="([^"]*)">/g, " $1 "), " ");
  for (const word of wordsIn(text)) shown.set(word, (shown.get(word) ?? 0) + 1);
  // A marker such as [!NOTE] is shown as a style.
  const tokens = markdown.parse(source.replace(FRONT_MATTER, "").replace(/\[![a-z]+\]/gi, ""), {});
  const tabbed = declared && tabbedTokens(tokens, declared, readableText);
  const expected = tokens.filter((token) => !tabbed?.has(token));
  const missing = wordsIn(expected.map(readableText).join(" ")).filter((word) => {
    const left = shown.get(word) ?? 0;
    shown.set(word, left - 1);
    return left <= 0;
  });
  if (missing.length === 0) return [];
  return [`It lacks ${missing.length} words of its text, such as: ${missing.slice(0, WORDS_NAMED).join(", ")}.`];
}

/** What the page itself says that it has left out. It must name each file that is not UTF-8, and no other. */
export function admittedGaps(html: string, undecodable: readonly string[] = []): string[] {
  const refusalOf = (path: string): string => `${path} was left out: it is not valid UTF-8.`;
  const notices = (html.match(/<div class="notice .*?<\/div><\/div>/gs) ?? []).map((notice) => textOf(notice, " "));
  const unnamed = undecodable.filter((path) => !notices.some((text) => text.includes(refusalOf(path))));
  const others = notices.map((text) => undecodable.reduce((rest, path) => rest.replace(refusalOf(path), ""), text));
  return [
    ...unnamed.map((path) => `It does not say that ${path} is not UTF-8.`),
    ...others.filter((text) => /left out/.test(text)).map((text) => text.trim().slice(0, 200)),
  ];
}
