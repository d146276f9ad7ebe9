import MarkdownIt, { type Env, type Token } from "markdown-it";
import type { Work } from "../../domain/turns.ts";
import { escapeHtml, highlightHcl, isHcl } from "../../web/highlight.ts";
import { addAnchors, type Outline } from "./anchors.ts";
import { endsParagraph, markCallouts } from "./callouts.ts";
import { gfm } from "./gfm.ts";
import { htmlBeforeMarkdown } from "./html-blocks.ts";
import { type LinkResolver, sanitize } from "./sanitize.ts";
import { sectionsOf } from "./sections.ts";
import { arrangeTables } from "./tables.ts";
import { type TabbedFolder, withoutTabbedSections } from "./terraform-docs.ts";

// A few lines can stand for millions of table cells, or repeat a long link thousands of times.
const MAX_BLOCK_TOKENS = 100_000;
const MAX_EXPANDED_SIZE = 4_000_000;
const SIZE_OF_A_TAG = 40;
const MAX_HTML_LENGTH = 2_000_000;
/** A long document may pass that limit in proportion. Generated docs grow by about half, and again with their anchors. */
const MAX_GROWTH = 2;
const MAX_GROWTH_WITH_ANCHORS = 3;
const MAX_NESTING = 20;

export interface Document {
  html: string;
  /** Its second-level headings. */
  outline: Outline;
}

class TooComplex extends Error {}

const markdown = new MarkdownIt({
  html: true,
  linkify: true,
  maxNesting: MAX_NESTING,
  // Unlabelled code in a registry's docs is HCL if it has a block.
  highlight: (code, language) =>
    isHcl(language) || (!language && /^\w+( "[^"\n]*"){0,2} \{$/m.test(code)) ? highlightHcl(code) : "",
});
markdown.use(gfm);
const isSafeLink = markdown.validateLink.bind(markdown);
// `[a-z]([-a-z0-9]*)` is a pattern, and half of it would be hidden as a link's address.
markdown.validateLink = (url) => isSafeLink(url) && !/^(%5B(?!http)|\?:)/.test(url);
markdown.block.State = class extends markdown.block.State {
  override push(...token: Parameters<InstanceType<typeof markdown.block.State>["push"]>): Token {
    if (this.tokens.length >= MAX_BLOCK_TOKENS) throw new TooComplex();
    return super.push(...token);
  }
};

markdown.block.ruler.before("html_block", "html_before_markdown", htmlBeforeMarkdown);
markdown.block.ruler.before("paragraph", "callout", endsParagraph, { alt: ["paragraph"] });
markdown.core.ruler.after("block", "callouts", markCallouts);
markdown.core.ruler.after("block", "tables", arrangeTables);

function expandedSize(tokens: Token[] | null): number {
  const sizeOf = ({ attrs, children }: Token): number =>
    (attrs ?? []).reduce((size, [, value]) => size + String(value).length, SIZE_OF_A_TAG + expandedSize(children));
  return (tokens ?? []).reduce((size, token) => size + sizeOf(token), 0);
}

function asText(source: string): string {
  const rest = source.length > MAX_HTML_LENGTH ? "\n\n(The rest is left out.)" : "";
  return escapeHtml(source.slice(0, MAX_HTML_LENGTH)) + rest;
}

function* renderSections(sections: string[], env: Env): Generator<string> {
  for (const section of sections) {
    const tokens = markdown.parse(section, env);
    if (expandedSize(tokens) > MAX_EXPANDED_SIZE) throw new TooComplex();
    yield markdown.renderer.render(tokens, markdown.options, env);
  }
}

function checkLength(length: number, source: string, growth: number): void {
  if (length > growth * Math.max(MAX_HTML_LENGTH / MAX_GROWTH, source.length)) throw new TooComplex();
}

/**
 * Someone else's Markdown as HTML that is safe to put in a page. What is too complex is shown as it was written.
 * With `tabbed`, it is that folder's README, and does not repeat what the folder's tabs show.
 */
export function* renderMarkdown(source: string, resolve: LinkResolver, tabbed?: TabbedFolder): Work<Document> {
  try {
    const { text, moved } = tabbed
      ? yield* withoutTabbedSections(source, markdown, tabbed)
      : { text: source, moved: new Map<string, string>() };
    const env: Env = {};
    const sections = yield* sectionsOf(text, markdown, env);
    const pieces: string[] = [];
    let length = 0;
    for (const piece of sanitize(renderSections(sections, env), resolve)) {
      pieces.push(piece);
      length += piece.length;
      checkLength(length, source, MAX_GROWTH);
      if (sections.length > 1) yield;
    }
    const outline = yield* addAnchors(pieces, moved);
    const html = pieces.join("");
    checkLength(html.length, source, MAX_GROWTH_WITH_ANCHORS);
    return { html, outline };
  } catch (error) {
    if (!(error instanceof TooComplex)) throw error;
    const note =
      '<blockquote class="callout-info">This text is too complex to format, so it is shown as written.</blockquote>';
    return { html: `${note}<pre tabindex="0">${asText(source)}</pre>`, outline: [] };
  }
}
