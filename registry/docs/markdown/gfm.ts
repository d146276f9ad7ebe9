import { nameToEmoji } from "gemoji";
import type { Env, MarkdownIt, StateBlock, StateCore, StateInline, Token } from "markdown-it";

// What GitHub's Markdown has beyond markdown-it's own rules.

const LONGEST_BARE_LINK = 2000;
const TASK = /^\[([ xX])\][ \t]+(?=\S)/;
/** Not within a word, so that `arn:aws:iam::1:key:a` keeps its `:key:`. */
const SHORTCODES = /(?<![\w:+-])(?::[\w+-]{1,40}:){1,20}(?![\w:])/g;
/** Stricter than GitHub, which also strikes out what is between `=~` and `!~`. */
const STRUCK = /(?<=^|[\s(])~(`[^`~\n]{1,200}`|\w(?:[\w -]{0,200}\w)?)~(?![\w~])/y;
const FOOTNOTE = /\[\^([\w-]{1,50})\](:?)/y;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

function markTasks({ tokens }: StateCore): void {
  for (const [at, token] of tokens.entries()) {
    const item = tokens[at - 2];
    const [marker, tick] =
      (token.type === "inline" && item?.type === "list_item_open" && TASK.exec(token.content)) || [];
    if (!marker) continue;
    item?.attrSet("class", "task");
    token.content = `${tick === " " ? "☐" : "☑"} ${token.content.slice(marker.length)}`;
  }
}

function withEmoji(html: string): string {
  const emoji = (code: string, name: string): string =>
    Object.hasOwn(nameToEmoji, name) ? `<span title="${code}">${nameToEmoji[name]}</span>` : code;
  return html.includes(":") ? html.replace(SHORTCODES, (codes) => codes.replace(/:([^:]+):/g, emoji)) : html;
}

function singleTilde(state: StateInline, isProbe: boolean): boolean {
  const [whole, text = ""] = (state.src[state.pos] === "~" && matchAt(STRUCK, state.src, state.pos)) || [];
  if (!whole || state.pos + whole.length > state.posMax) return false;
  if (!isProbe) {
    const isCode = text.startsWith("`");
    state.push("s_open", "s", 1);
    state.push(isCode ? "code_inline" : "text", isCode ? "code" : "", 0).content = text.replaceAll("`", "");
    state.push("s_close", "s", -1);
  }
  state.pos += whole.length;
  return true;
}

function footnotesOf(env: Env): Set<string> {
  env.footnotes ??= new Set();
  return env.footnotes as Set<string>;
}

/** A footnote is a paragraph that stays where it was written, so a long text can still be rendered in sections. */
function footnote(state: StateBlock, first: number, last: number, isProbe: boolean): boolean {
  const definitionAt = (line: number): RegExpExecArray | undefined => {
    const found = matchAt(FOOTNOTE, state.src, (state.bMarks[line] ?? 0) + (state.tShift[line] ?? 0));
    return found?.[2] ? found : undefined;
  };
  const [marker, label = ""] = definitionAt(first) ?? [];
  if (!marker || isProbe) return marker !== undefined;
  const enders = state.md.block.ruler.getRules("paragraph");
  let end = first + 1;
  while (end < last && !state.isEmpty(end) && !enders.some((ends) => ends(state, end, last, true))) end++;
  footnotesOf(state.env).add(label.toLowerCase());
  const text = state.getLines(first, end, state.blkIndent, false).trim().slice(marker.length);
  Object.assign(state.push("footnote_open", "p", 1), { attrs: [["id", `fn-${label}`]], map: [first, end] });
  Object.assign(state.push("inline", "", 0), { content: `<sup>\\[${label}\\]</sup>${text}`, children: [] });
  state.push("footnote_close", "p", -1);
  state.line = end;
  return true;
}

function footnoteLink(state: StateInline, isProbe: boolean): boolean {
  const label = state.src[state.pos] === "[" && matchAt(FOOTNOTE, state.src, state.pos)?.[1];
  if (!label || isProbe || !footnotesOf(state.env).has(label.toLowerCase())) return false;
  state.push("html_inline", "", 0).content = `<sup><a href="#fn-${label}">[${label}]</a></sup>`;
  state.pos += `[^${label}]`.length;
  return true;
}

/** linkify-it takes a full stop for part of an address when a tag follows it, as terraform-docs' `<br>` does. */
function endBareLinks({ tokens, Token }: StateCore): void {
  for (const block of tokens.filter(({ children }) => children?.some(({ markup }) => markup === "linkify"))) {
    block.children = (block.children ?? []).flatMap((token, at, all) => {
      const [link, text] = [all[at - 2], all[at - 1]];
      if (token.type !== "link_close" || token.markup !== "linkify" || !text?.content.endsWith(".")) return token;
      link?.attrSet("href", String(link.attrGet("href")).slice(0, -1));
      text.content = text.content.slice(0, -1);
      return [token, Object.assign(new Token("text", "", 0), { content: "." })];
    });
  }
}

export function gfm(markdown: MarkdownIt): void {
  // Otherwise main.tf would be a link to a host in the French Southern Territories. Addresses of the form
  // name@host and //host/path are examples and resource names in these docs.
  markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false }).add("//", null);
  markdown.linkify.add("www.", {
    validate(text, at, self) {
      const start = "//www.";
      return Math.max(0, self.testSchemaAt(start + text.slice(at, at + LONGEST_BARE_LINK), "http:", 0) - start.length);
    },
    normalize(match) {
      match.url = `http://${match.url}`;
    },
  });
  markdown.block.ruler.before("reference", "footnote", footnote, { alt: ["paragraph", "reference"] });
  markdown.inline.ruler.before("link", "footnote_link", footnoteLink);
  markdown.inline.ruler.after("strikethrough", "single_tilde", singleTilde);
  markdown.core.ruler.after("block", "tasks", markTasks);
  markdown.core.ruler.after("linkify", "end_bare_links", endBareLinks);
  markdown.renderer.rules.text = (tokens: Token[], at: number) => {
    const html = markdown.utils.escapeHtml(tokens[at]?.content ?? "");
    return tokens[at - 1]?.info === "auto" && tokens[at - 1]?.nesting === 1 ? html : withEmoji(html);
  };
}
