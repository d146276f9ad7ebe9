import { takeWhile } from "es-toolkit";
import { raw } from "hono/html";
import type { JSX } from "hono/jsx/jsx-runtime";
import { docUrl } from "../../docs/doc-files.ts";
import { DOC_CATEGORIES, type DocPage } from "../../docs/model.ts";
import { utf8Length } from "../../domain/bytes.ts";
import { groupBy } from "../../domain/lists.ts";
import { escapeHtml } from "../../web/highlight.ts";
import { packageUrl } from "../../web/links.ts";
import { PAGE_BYTES } from "../../web/page-size.ts";
import { FirstOf } from "../../web/parts.tsx";
import { DocsSearch } from "./docs-search.tsx";

/** With more pages than this, only the group of the current page starts open. */
const OPEN_UP_TO = 40;
/** The markup of a group, without its label. */
const GROUP_BYTES = 100;

/** A large provider has thousands of items, and every one of its pages lists them all. */
const writtenItems = new WeakMap<DocPage, { base: string; html: string }>();

/** It starts folded, for a phone. A wide screen's styles show it anyway. */
export function docsSidebar(
  all: DocPage[],
  current: DocPage | undefined,
  address: string,
  version: string,
  searched = "",
): JSX.Element {
  const base = packageUrl(address, version);
  function item(page: DocPage): string {
    const written = writtenItems.get(page);
    if (written?.base === base && page !== current) return written.html;
    const href = escapeHtml(docUrl(address, version, page));
    const title = escapeHtml(page.title).replaceAll("_", "_<wbr>");
    const mark = page === current ? ' aria-current="page"' : "";
    // Joined, since a string made by concatenation is put together from its parts again at every use.
    const html = ['<li><a href="', href, '"', mark, ">", title, "</a></li>"].join("");
    if (page !== current) writtenItems.set(page, { base, html });
    return html;
  }
  let left: number = PAGE_BYTES.sidebar;
  const groups = new Set<string | undefined>();
  const pages = takeWhile(all, (page) => {
    const groupBytes = groups.has(page.subcategory) ? 0 : GROUP_BYTES + utf8Length(escapeHtml(page.subcategory ?? ""));
    groups.add(page.subcategory);
    left -= utf8Length(item(page)) + groupBytes;
    return left >= 0;
  });
  // Written as text, which is much quicker for the hundreds of groups that a large provider has.
  const list = (members: DocPage[]): string => (members.length > 0 ? `<ul>${members.map(item).join("")}</ul>` : "");
  function group(label: string, members: DocPage[], content: string): string {
    const isOpen = pages.length <= OPEN_UP_TO || members.some((page) => page === current);
    const summary = `<summary>${escapeHtml(label)} <span class="muted">${members.length}</span></summary>`;
    return `<details${isOpen ? ' open=""' : ""}>${summary}${content}</details>`;
  }
  function category([name, label]: [string, string]): string {
    const members = pages.filter((page) => page.category === name);
    if (name === "overview" || members.length === 0) return list(members);
    const bySubcategory = groupBy(members, ({ subcategory = "" }) => subcategory);
    const sorted = [...bySubcategory].sort(([a], [b]) => (a.toLowerCase() < b.toLowerCase() ? -1 : 1));
    const lists = sorted.map(([title, some]) => (title ? group(title, some, list(some)) : list(some)));
    return group(label, members, lists.join(""));
  }
  return (
    <DocsSearch address={address} version={version} searched={searched}>
      <details class="sidebar" data-folds="56rem">
        <summary>Contents</summary>
        <nav aria-label="Docs">
          {raw(Object.entries(DOC_CATEGORIES).map(category).join(""))}
          <FirstOf shown={pages.length} total={all.length} />
        </nav>
      </details>
    </DocsSearch>
  );
}
