// Reads the site's own HTML, whose shape is known.
import MarkdownIt from "markdown-it";

const { unescapeAll } = new MarkdownIt("zero").utils;

export interface ShownDeclaration {
  isRequired: boolean;
  description: string;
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

export function declarationsIn(html: string, kind: "input" | "output"): Map<string, ShownDeclaration> {
  const items = html.matchAll(new RegExp(`<li id="${kind}-([^"]*)">(.*?)</li>`, "gs"));
  return new Map(
    [...items].map(([, name = "", item = ""]) => {
      const detail = (label: string): string | undefined => {
        const part = partOf(item, `<span>${label}</span>`, "</div>");
        return part && textOf(part).slice(label.length);
      };
      const description = textOf(partOf(item, "<p>", "</p>") ?? "");
      const isRequired = item.includes('<span class="badge warning">required<');
      return [textOf(name), { isRequired, description, type: detail("Type"), default: detail("Default") }];
    }),
  );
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
