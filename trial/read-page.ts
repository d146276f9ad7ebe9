// Reads the site's own HTML, whose shape is known.
import MarkdownIt from "markdown-it";

const { unescapeAll } = new MarkdownIt("zero").utils;

export interface ShownDeclaration {
  badges: string[];
  description: string;
  links: string[];
  validations: { condition: string; message: string }[];
  type?: string;
  default?: string;
}

/** `gap` takes the place of each tag. */
export function textOf(html: string, gap = ""): string {
  return html.replace(/<[^>]*>/g, gap).replace(/&#?\w+;/g, unescapeAll);
}

/** From the first `opening` to the next `closing`, or undefined. */
export function partOf(html: string, opening: string, closing: string): string | undefined {
  const start = html.indexOf(opening);
  return start < 0 ? undefined : html.slice(start, html.indexOf(closing, start));
}

export function linksIn(html = ""): string[] {
  return [...html.matchAll(/<a href="([^"]*)"/g)].map(([, href = ""]) => textOf(href));
}

function declarationIn(item: string): ShownDeclaration {
  const code = (html: string, label: string): string | undefined => {
    const part = partOf(html, `<code data-of="${label}">`, "</code>");
    return part && textOf(part);
  };
  const description = partOf(item, '<div class="description', "</div>")?.replace("<summary>More</summary>", "") ?? "";
  return {
    badges: [...item.matchAll(/<span class="badge[^>]*>([^<]*)/g)].map(([, badge = ""]) => badge),
    description: textOf(description),
    links: linksIn(description),
    type: code(item, "Type"),
    default: code(item, "Default"),
    validations: (item.match(/<div class="validation">.*?<\/div>/gs) ?? []).map((rule) => ({
      condition: code(rule, "Validation") ?? "",
      message: textOf(rule.replace(/<(span|details) class="detail">.*/s, "")).trim(),
    })),
  };
}

/** Those that a reader sees, in their order. */
export function declarationsIn(html: string, kind: "input" | "output"): Map<string, ShownDeclaration> {
  const items = html.matchAll(
    new RegExp(`<li id="${kind}-([^"]*)"( data-words="[^"]*")?>(.*?)(?=<li id=|</section>|$)`, "gs"),
  );
  return new Map([...items].map(([, name = "", , item = ""]) => [textOf(name), declarationIn(item)]));
}

/** A page whose text goes on over further pages, with all of that text in its article. */
export async function withWholeText(get: (page: number) => Promise<string>): Promise<string> {
  const first = await get(1);
  let rest = "";
  for (let [page, html] = [2, first]; /<\/article><nav class="pager".*?rel="next"/.test(html); page++) {
    html = await get(page);
    rest += partOf(html, '<article class="prose">', "</article>");
  }
  return first.replace("</article>", () => `${rest}</article>`);
}
