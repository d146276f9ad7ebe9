import MarkdownIt from "markdown-it";
import xss from "xss";
import { escapeHtml } from "../../web/highlight.ts";
import { describePicture } from "./pictures.ts";
import { COLUMN_LABEL } from "./tables.ts";

// The package is CommonJS, and its types do not say that its default export carries the rest.
const { FilterXSS } = xss as unknown as typeof import("xss");
const { unescapeAll } = new MarkdownIt("zero").utils;

export const withoutEntities = (text: string): string => text.replace(/&#?\w+;/g, unescapeAll);

export const MAX_HTML_NESTING = 32;
/** A document's ids all start with this, so that none can pose as one of the page's own. */
export const ID_PREFIX = "doc-";

/** An anchor's name, as ids and links alike are reduced to it. GitHub puts `user-content-` before each. */
export const idOf = (name: string): string => name.toLowerCase().replace(/^#?(user-content-)?/, "");

/** Where a link in a document leads on this site, or undefined to drop it. */
export type LinkResolver = (href: string) => string | undefined;

const PLAIN_TAGS = `br hr pre code kbd samp b strong i em s strike del ins sub sup small mark q cite var ul dl dt dd
  summary table thead tbody tfoot tr caption`.split(/\s+/);
const ALLOWED: Record<string, string[]> = {
  ...Object.fromEntries(PLAIN_TAGS.map((tag) => [tag, []])),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((level) => [`h${level}`, ["id"]])),
  a: ["href", "id", "name"],
  p: ["id"],
  li: ["id", "class"],
  img: [],
  video: [],
  details: ["open"],
  ol: ["start"],
  td: ["colspan", "rowspan", "align", "data-label"],
  th: ["colspan", "rowspan", "align"],
  span: ["class", "id", "title"],
  blockquote: ["class"],
};
const VOID_TAGS = ["br", "hr"];
/** These only arrange things, and are dropped. Any other unknown tag is shown as text: most are `<placeholders>`. */
const LAYOUT_BLOCKS = /^(div|center|section|figure|figcaption|nav)$/;
const LAYOUT_TAGS = /^(picture|source|font|u|tt|abbr|colgroup|col|wbr)$/;
/** Marks a dropped block's edge. A browser may close a kept one early, and then its end tag would close the page's. */
const LINE_END = "<div>";
const NUMBER = /^\d{1,3}$/;
const VALUES: Record<string, RegExp> = {
  class: /^(hl-[a-z]+|callout-(info|warning|failed)|task)$/,
  "data-label": COLUMN_LABEL,
  title: /^:[\w+-]+:$/,
};

const ATTRIBUTE = /([^\s=/>]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?/g;

/** The library's own reader of attributes takes quadratic time: minutes for one tag that is full of spaces. */
function attributesIn(tag: string): Map<string, string> {
  const found = [...tag.matchAll(ATTRIBUTE)].slice(1);
  return new Map(
    found.map(([, name = "", a, b, c]) => [name.toLowerCase(), withoutEntities(a ?? b ?? c ?? "").trim()]),
  );
}

/** Writes an allowed tag anew, so that nothing of how it was spelled is kept. */
function rewritten(tag: string, source: string, resolve: LinkResolver): string {
  const given = attributesIn(source);
  // Pages load nothing from other hosts, so an image will be shown as its description.
  if (tag === "img" || tag === "video") {
    const description = given.get("alt") || given.get("title") || (tag === "video" ? "Video" : "");
    return `<img src="${escapeHtml(given.get("src") ?? "")}" alt="${escapeHtml(description)}">`;
  }
  const kept = [...given].map(([name, value]) => ALLOWED[tag]?.includes(name) && attribute(name, value, resolve));
  return `<${[tag, ...new Set(kept.filter(Boolean))].join(" ")}>`;
}

/** What is left of a dropped tag: a place for links to lead to, if it was one. */
function anchorIn(source: string, resolve: LinkResolver): string {
  const id = attributesIn(source).get("id");
  return id ? `<span ${attribute("id", id, resolve)}></span>` : "";
}

function attribute(name: string, value: string, resolve: LinkResolver): string {
  if (name === "href") return linkAttributes(resolve(value));
  if (name === "id" || name === "name") return `id="${ID_PREFIX}${escapeHtml(idOf(value))}"`;
  if (name === "open") return 'open=""';
  if (name === "align") return /^(center|right)$/i.test(value) ? `class="align-${value.toLowerCase()}"` : "";
  return (VALUES[name] ?? NUMBER).test(value) ? `${name}="${value}"` : "";
}

function linkAttributes(href: string | undefined): string {
  if (href === undefined) return "";
  if (/^(#|\/(?![/\\]))/.test(href)) return `href="${escapeHtml(href)}"`;
  return /^(https?:\/\/|mailto:)/i.test(href) ? `href="${escapeHtml(href)}" rel="nofollow ugc noopener"` : "";
}

/** `link` has the attributes of the link that the image is in, if it is in one. */
function picture(attributes: string, link: string | undefined, resolve: LinkResolver): string {
  const [, source = "", alt = ""] = (/src="(.*)" alt="(.*)"/s.exec(attributes) ?? []).map(withoutEntities);
  const shown = describePicture(source, alt, link && /href="([^"]*)"/.exec(link.slice(0, 500))?.[1]);
  if (!shown) return "";
  const [start, label] = [`class="picture${shown.isBadge ? "" : " figure"}"`, escapeHtml(shown.label)];
  const own = link === undefined && !shown.isBadge && attribute("href", source, resolve);
  return own ? `<a ${start} ${own}>${label}</a>` : `<span ${start}>${label}</span>`;
}

const closingTags = (tags: string[]): string => tags.reduceRight((html, tag) => `${html}</${tag}>`, "");

/**
 * Drops what a document never opened, and flattens what is nested too deeply. Lists get only items, as screen
 * readers need.
 */
function balanced(filtered: string, open: string[], resolve: LinkResolver): string {
  const closeFrom = (depth: number): string => closingTags(open.splice(depth));
  const isInList = (): boolean => open.at(-1) === "ul" || open.at(-1) === "ol";
  let lastLink = "";

  function start(tag: string, attributes: string): string {
    if (tag === "img") return picture(attributes, open.includes("a") ? lastLink : undefined, resolve);
    if (tag === "a") lastLink = attributes;
    if (VOID_TAGS.includes(tag)) return `<${tag}>`;
    if (open.length >= MAX_HTML_NESTING || (tag === "li" && !isInList())) return "";
    const scrolls = (tag === "pre" && !open.includes("table")) || tag === "table";
    open.push(tag);
    return `<${tag}${attributes}${scrolls ? ' tabindex="0"' : ""}>`;
  }

  // After the filter, every "<" starts a tag, and no attribute holds a ">".
  const html = filtered.replace(/<(\/?)(\w+)([^>]*)>|[^<]+/g, (whole, slash?: string, name?: string, rest = "") => {
    // The page has the only h1.
    const tag = name?.replace(/^h([1-5])$/, (_, level: string) => `h${Number(level) + 1}`);
    if (tag && slash) return open.includes(tag) ? closeFrom(open.lastIndexOf(tag)) : "";
    if (tag === "li") return (open.at(-1) === "li" ? closeFrom(open.length - 1) : "") + start(tag, rest);
    if (whole === LINE_END) return isInList() ? "" : '<span class="line-end"></span>';
    const item = isInList() && whole.trim() !== "" ? start("li", "") : "";
    return item + (tag ? start(tag, rest) : whole);
  });
  // A link with no text is left as a mere anchor.
  return html.replace(/<a [^>]*>(?=\s*(<\/a>|$))/g, (link) => link.replace(/ href="[^"]*"/, ""));
}

/**
 * Leaves a short list of tags and attributes, and closes what the document left open. Nothing that is left can run,
 * load, style or escape its container. A tag may open in one piece and close in a later one.
 */
export function* sanitize(pieces: Iterable<string>, resolve: LinkResolver): Generator<string> {
  const open: string[] = [];
  const filter = new FilterXSS({
    whiteList: ALLOWED,
    css: false,
    onTag: (tag, source, { isWhite, isClosing }) =>
      isWhite && !isClosing ? rewritten(tag, source, resolve) : undefined,
    onIgnoreTag(tag, source) {
      if (LAYOUT_BLOCKS.test(tag)) return LINE_END + anchorIn(source, resolve);
      return LAYOUT_TAGS.test(tag) ? anchorIn(source, resolve) : undefined;
    },
  });
  for (const html of pieces) yield balanced(filter.process(html), open, resolve);
  yield closingTags(open);
}
