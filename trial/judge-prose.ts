import MarkdownIt, { type Token } from "markdown-it";
import { partOf, textOf } from "./read-page.ts";

const WORDS_NAMED = 5;
const FRONT_MATTER = /^\s*---\s*\n(?=(?:.*\r?\n)*?\w+:)[\s\S]*?\n---/;

/** With none of the registry's own rules and limits. */
const markdown = new MarkdownIt({ html: true });

const wordsIn = (text: string): string[] => text.toLowerCase().match(/[a-z]{4,}/g) ?? [];

function readableText({ type, content, children }: Token): string {
  if (children) return children.map(readableText).join(" ");
  return type.startsWith("html_") ? textOf(content.replace(/<!--[\s\S]*?(-->|$)/g, " "), " ") : content;
}

/** A page shows a Markdown file if it has each of its words at least as often, and has formatted them. */
export function proseProblems(html: string, source: string): string[] {
  const article = partOf(html, '<article class="prose">', "</article>") ?? "";
  if (article.includes("too complex to format")) return ["It is shown as plain text."];
  const shown = new Map<string, number>();
  for (const word of wordsIn(textOf(article, " "))) shown.set(word, (shown.get(word) ?? 0) + 1);
  // A marker such as [!NOTE] is shown as a style.
  const tokens = markdown.parse(source.replace(FRONT_MATTER, "").replace(/\[![a-z]+\]/gi, ""), {});
  const missing = wordsIn(tokens.map(readableText).join(" ")).filter((word) => {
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
